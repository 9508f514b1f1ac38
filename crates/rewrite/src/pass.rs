//! One pass over the original: in the file's order if that will do, and otherwise in time order.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use tachy_analysis::{Batch, Delivery, Events, Item, RunError, Session, Worker};
use tachy_format::features::FeatureId;
use tachy_format::{AttrFlags, Event, Header, RawRecord, RecordKind as Kind, Writer};

use crate::build_ids::Stamper;
use crate::copier::Copier;
use crate::identify::Identifier;
use crate::jit::Jit;
use crate::sink::Sink;
use crate::sleeps::Sleeps;
use crate::usage::{Usage, Use};
use crate::{BuildIds, Changes, Error, Rewritten, traced};

/// A copy that is ready to be made.
pub struct Rewrite {
    session: Session,
    changes: Changes,
    sleeps: Option<Sleeps>,
    recorded_at: Option<SystemTime>,
}

impl Rewrite {
    /// Checks that the recording suits the changes. Files that are younger than `recorded_at` are warned of.
    pub fn new(mut session: Session, mut changes: Changes, recorded_at: Option<SystemTime>) -> Result<Self, Error> {
        let header = session.recording().header().clone();
        changes.decoding = changes.decoding.filter(|it| header.has_spe_trace() && !it.spe_events.is_empty());
        if changes.strips && changes.decoding.is_none() {
            return Err(Error::Unsuitable("has no Arm SPE trace to decode, so --strip would leave no sample"));
        }
        let keeps_trace = header.has_trace() && changes.decoding.is_none();
        if changes.merges_sleeps && header.has_trace() {
            return Err(Error::Unsuitable("has hardware trace, which -s cannot keep; record the waits on their own"));
        }
        // Trace may lead anywhere, and deferred frames come after the samples that they belong to.
        if keeps_trace || header.events().iter().any(|event| event.attr.flags.contains(AttrFlags::DEFER_CALLCHAIN)) {
            changes.build_ids = changes.build_ids.map(|style| match style {
                BuildIds::ListUsed | BuildIds::ListAll => BuildIds::ListAll,
                BuildIds::MapUsed | BuildIds::MapAll => BuildIds::MapAll,
            });
        }
        if let Some(derivation) = changes.decoding {
            session = session.with_derivation(derivation);
        }
        let sleeps = changes.merges_sleeps.then(|| Sleeps::new(&header)).transpose()?;
        Ok(Self { session, changes, sleeps, recorded_at })
    }

    /// The header that the copy must begin with.
    pub fn header(&self, is_pipe: bool) -> Header {
        copied_header(self.original(), &self.changes, is_pipe)
    }

    fn original(&self) -> &Arc<Header> {
        if self.changes.decoding.is_some() { self.session.header() } else { self.session.recording().header() }
    }

    /// Writes the copy, to a writer that has begun with the [`header`](Self::header). Fails soon after `stop` is set.
    pub fn run(self, writer: Writer, stop: &AtomicBool) -> Result<Rewritten, Error> {
        let (original, is_pipe) = (self.original().clone(), writer.position().is_none());
        let (header, Self { session, changes, sleeps, recorded_at }) = (self.header(is_pipe), self);
        let identifier = || Identifier::new(&original, &changes.known_build_ids, recorded_at);
        let mut copier = Copier {
            sink: Sink::new(writer, &header),
            stamper: changes.build_ids.map(|style| Stamper::new(style, identifier())),
            jit: changes.jit.then(Jit::default),
            sleeps,
            form: original.form(),
            sent: (session.recording().header().events().len(), original.features.build_ids.len()),

            header,
        };
        if is_pipe {
            copier.sink.copy_all(&original.features.late_notes)?;
        }
        let needs_usage = matches!(changes.build_ids, Some(BuildIds::ListUsed | BuildIds::MapUsed));
        // Workers are not given trace that is not decoded. Generated code needs the order only where it races an exec.
        let is_ordered =
            needs_usage || changes.merges_sleeps || changes.decoding.is_some() || changes.jit && !original.has_trace();
        let (last, damage) = if is_ordered {
            let shared = Mutex::new(Shared { copier, header: original.clone(), failure: None });
            let (symbols, as_written) = (session.symbols().clone(), changes.decoding.is_none());
            let usage = || needs_usage.then(|| Usage::new(&symbols, &original));
            let worker = || InOrder { shared: &shared, changes: &changes, stop, usage: usage(), uses: Vec::new() };
            let delivery = Delivery {
                all_records: true,
                as_written,
                leaves_deferred: true,
                emit_in_order: true,
                ..Delivery::default()
            };
            let result = session.run(delivery, worker).map(|(_, summary)| summary.damage);
            let shared = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
            shared.failure.map_or(Ok(()), Err)?;
            copier = shared.copier;
            (shared.header, result?)
        } else {
            let mut recording = session.into_recording();
            recording.keep_trace();
            while let Some(chunk) = recording.next_chunk().map_err(RunError::Input)? {
                check(stop)?;
                copier.follow(chunk.header())?;
                chunk.records().try_for_each(|record| copier.take(record))?;
                copier.sink.copy_trace(chunk.trace().unwrap_or_default())?;
                copier.sink.flush()?;
            }
            (recording.header().clone(), recording.damage().to_vec())
        };
        copier.finish(copied_header(&last, &changes, is_pipe), damage)
    }
}

fn check(stop: &AtomicBool) -> Result<(), Error> {
    if stop.load(Ordering::Relaxed) { Err(Error::Stopped) } else { Ok(()) }
}

fn copied_header(original: &Arc<Header>, changes: &Changes, is_pipe: bool) -> Header {
    let names = Events::new(original.clone());
    let named = original.events().iter().map(|event| Event { name: Some(names.name(event)), ..event.clone() });
    let events = named.map(|event| if changes.decoding.is_some() { traced::identified(event) } else { event });
    let mut header = Header::new(events, original.features.clone());
    header.byte_order = original.byte_order;
    let features = &mut header.features;
    (features.directory_version, features.auxtrace_index) = (None, None);
    // These become records.
    features.other.remove(&FeatureId::SIMPLEPERF_INIT_MAP);
    if is_pipe {
        features.late_notes.clear();
    }
    for entry in &mut features.build_ids {
        let known = changes.known_build_ids.iter().rfind(|(path, _)| *path == entry.path);
        known.into_iter().for_each(|(_, id)| entry.id.clone_from(id));
    }
    header
}

struct Shared {
    copier: Copier,
    /// A pipe's header grows as it is read.
    header: Arc<Header>,
    failure: Option<Error>,
}

/// Finds what its batch's samples use, which may take unwinding, and then copies the batch in its turn.
struct InOrder<'a> {
    shared: &'a Mutex<Shared>,
    changes: &'a Changes,
    stop: &'a AtomicBool,
    usage: Option<Usage>,
    uses: Vec<Use>,
}

impl Worker for InOrder<'_> {
    fn process(&mut self, batch: &Batch) {
        self.uses = self.usage.as_mut().map(|usage| usage.of(batch)).unwrap_or_default();
    }

    fn emit(&mut self, batch: &Batch) -> io::Result<()> {
        let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        shared.header = batch.header().clone();
        shared.failure = self.copy(batch, &mut shared.copier).err();
        if shared.failure.is_some() { Err(io::ErrorKind::Other.into()) } else { Ok(()) }
    }
}

impl InOrder<'_> {
    fn copy(&self, batch: &Batch, copier: &mut Copier) -> Result<(), Error> {
        check(self.stop)?;
        copier.follow(batch.header())?;
        let mut uses = self.uses.iter().peekable();
        for (index, item) in batch.items().enumerate() {
            while let Some(used) = uses.next_if(|used| used.item == index) {
                copier.prepare_for(used, &item, batch.header())?;
            }
            match self.changes.decoding {
                Some(_) => self.copy_decoded(&item, batch.header(), copier)?,
                None => copier.take(item.record)?,
            }
        }
        Ok(copier.sink.flush()?)
    }

    fn copy_decoded(&self, item: &Item<'_>, header: &Header, copier: &mut Copier) -> Result<(), Error> {
        let is_dropped = match item.record.kind() {
            Kind::AUXTRACE | Kind::AUXTRACE_INFO | Kind::ITRACE_START | Kind::AUX_OUTPUT_HW_ID => true,
            Kind::AUX | Kind::SWITCH | Kind::SWITCH_CPU_WIDE => self.changes.strips,
            // A group's sample comes once for each member.
            Kind::SAMPLE if !header.is_traced(item.event) => {
                self.changes.strips || header.event_of(item.record) != Some(item.event)
            }
            _ => false,
        };
        if is_dropped {
            return Ok(());
        }
        let bytes = if item.record.kind().is_from_kernel() { traced::rewritten(item, header)? } else { None };
        copier.take(bytes.as_ref().and_then(|bytes| RawRecord::first(bytes, header.byte_order)).unwrap_or(item.record))
    }
}
