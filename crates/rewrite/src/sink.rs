//! The copy's records, and what its header must say of them.

use std::collections::BTreeSet;
use std::io;

use tachy_format::features::BuildId;
use tachy_format::{ByteOrder, CpuMode, Header, RawRecord, Record, RecordKind, Writer};

/// Trace that a cut file lacks is made up of zeros, which decoders take for padding, up to this size.
const MAX_PADDING: u64 = 1 << 30;

pub(crate) struct Sink {
    writer: Writer,
    order: ByteOrder,
    /// The kernel's records since the last one of another kind. Only those may be compressed.
    run: Vec<u8>,
    /// The bytes that the latest AUXTRACE record has promised and that have not come.
    trace_left: u64,
    trace_index: Vec<(u64, u64)>,
    build_ids: Vec<BuildId>,
    listed: BTreeSet<(CpuMode, Vec<u8>, Vec<u8>)>,
    sample_times: Option<(u64, u64)>,
    pub samples: u64,
}

impl Sink {
    /// `writer` has begun with `header`.
    pub fn new(writer: Writer, header: &Header) -> Self {
        let (order, build_ids) = (header.byte_order, header.features.build_ids.clone());
        let listed = build_ids.iter().map(|it| (it.mode, it.path.clone(), it.id.clone())).collect();
        let (run, trace_left, trace_index, sample_times, samples) = Default::default();
        Self { writer, order, run, trace_left, trace_index, build_ids, listed, sample_times, samples }
    }

    pub fn is_pipe(&self) -> bool {
        self.writer.position().is_none()
    }

    /// Appends a record that is no sample.
    pub fn copy(&mut self, record: RawRecord<'_>) -> io::Result<()> {
        if record.kind().is_from_kernel() {
            self.run.extend(record.bytes());
            return Ok(());
        }
        self.end_run()?;
        if record.kind() == RecordKind::AUXTRACE
            && let Ok(Record::Auxtrace(trace)) = Record::parse(record)
        {
            self.trace_left = trace.size;
            self.trace_index.extend(self.writer.position().map(|position| (position, record.bytes().len() as u64)));
        }
        self.writer.write_uncompressed(record.bytes())
    }

    pub fn copy_all(&mut self, records: &[u8]) -> io::Result<()> {
        RawRecord::all(records, self.order).try_for_each(|record| self.copy(record))
    }

    pub fn copy_sample(&mut self, bytes: &[u8], time: Option<u64>) {
        self.samples += 1;
        if let Some(time) = time {
            self.sample_times = Some(self.sample_times.map_or((time, time), |it| (it.0.min(time), it.1.max(time))));
        }
        self.run.extend(bytes);
    }

    /// Appends a new record of the kernel's kinds.
    pub fn add(&mut self, record: &Record<'_>, trailer: &[u8]) -> io::Result<()> {
        record.encode(trailer, self.order, &mut self.run)
    }

    pub fn copy_trace(&mut self, piece: &[u8]) -> io::Result<()> {
        let piece = &piece[..self.trace_left.min(piece.len() as u64) as usize];
        self.trace_left -= piece.len() as u64;
        self.writer.write_uncompressed(piece)
    }

    /// Adds to the list of build ids, which in a pipe is a record.
    pub fn list(&mut self, entry: BuildId) -> io::Result<()> {
        if !self.listed.insert((entry.mode, entry.path.clone(), entry.id.clone())) {
            return Ok(());
        }
        if self.is_pipe() {
            let mut record = Vec::new();
            Record::BuildId(entry.clone()).encode(&[], self.order, &mut record)?;
            self.copy_all(&record)?;
        }
        self.build_ids.push(entry);
        Ok(())
    }

    /// Hands everything on, so that the reader of a live pipe does not wait.
    pub fn flush(&mut self) -> io::Result<()> {
        if !self.run.is_empty() {
            self.end_run()?;
        }
        self.writer.flush()
    }

    pub fn finish(mut self, mut header: Header) -> io::Result<()> {
        self.end_run()?;
        let features = &mut header.features;
        (features.build_ids, features.sample_times) = (self.build_ids, self.sample_times.or(features.sample_times));
        features.auxtrace_index = Some(self.trace_index).filter(|index| !index.is_empty());
        self.writer.finish(&header)
    }

    fn end_run(&mut self) -> io::Result<()> {
        if self.trace_left > MAX_PADDING {
            return Err(io::Error::other(
                "the original lacks over 1 GiB of its trace, so it needs `tachy repair` first",
            ));
        }
        while self.trace_left > 0 {
            self.copy_trace(&[0; 4096])?;
        }
        self.writer.write_records(&self.run)?;
        self.run.clear();
        Ok(())
    }
}
