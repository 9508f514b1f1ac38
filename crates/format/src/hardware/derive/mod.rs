//! Reading a recording as if the kernel had written ordinary memory samples.

mod registers;
mod trace;

use std::sync::Arc;

use trace::Trace;

use super::spe::Kinds;
use crate::{Chunk, Damage, Header, ReadError, Recording};

/// Which samples and fields to work out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Derivation {
    /// The events that an SPE trace gives samples of. With none, the trace is skipped.
    pub spe_events: Kinds,
    /// `INSTRUCTIONS` has a sample for each this many operations.
    pub instruction_period: u64,
    /// Raw IBS registers also fill in fields that were recorded, if a kernel before 6.1 left those blank.
    pub fills_blanks: bool,
}

impl Default for Derivation {
    /// Each access once, with all that is known of it.
    fn default() -> Self {
        Self { spe_events: Kinds::MEMORY, instruction_period: 1, fills_blanks: true }
    }
}

impl Derivation {
    /// A recording's header, with the events and fields that are worked out.
    pub fn header(&self, written: &Arc<Header>) -> Arc<Header> {
        let mut header = written.clone();
        registers::add_fields(&mut header);
        trace::add_events(&mut header, self);
        header
    }
}

/// A recording whose SPE trace comes as samples, and whose IBS samples have the fields that their registers give.
pub struct DerivedRecording {
    recording: Recording,
    derivation: Option<Derivation>,
    /// The latest header, as it was written and as it is given out.
    headers: Option<[Arc<Header>; 2]>,
    trace: Trace,
}

impl DerivedRecording {
    /// Without a derivation, records come as they were written.
    pub fn new(recording: Recording, derivation: Option<Derivation>) -> Self {
        Self { recording, derivation, headers: None, trace: Trace::default() }
    }

    /// The next records.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, ReadError> {
        let chunk = self.recording.next_chunk()?;
        let Some(derivation) = &self.derivation else { return Ok(chunk) };
        let Some(mut chunk) = chunk else { return Ok(None) };
        self.headers.take_if(|[written, _]| !Arc::ptr_eq(written, chunk.header()));
        let [written, header] =
            self.headers.get_or_insert_with(|| [chunk.header().clone(), derivation.header(chunk.header())]);
        let records = match chunk.trace().filter(|_| header.has_traced_events()) {
            Some(piece) => Some(self.trace.samples(piece, header, derivation)),
            None => {
                if header.has_traced_events() {
                    chunk.records().for_each(|record| self.trace.follow(record, written));
                }
                registers::rewrite(&chunk, header, derivation)
            }
        };
        chunk.replace(records, header.clone());
        Ok(Some(chunk))
    }

    /// The recording.
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// What has been found missing so far.
    pub fn damage(&self) -> Vec<Damage> {
        let in_trace = (self.trace.bad_bytes > 0).then_some(Damage::BadTrace(self.trace.bad_bytes));
        self.recording.damage().iter().cloned().chain(in_trace).collect()
    }
}
