//! Copying whatever can be read of a recording into one that stock perf reads.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use tachy_format::configuration::CAVEATS;
use tachy_format::features::CpuCounts;
use tachy_format::note::Note;
use tachy_format::{
    Attr, AttrFlags, ByteOrder, Context, Event, Form, Header, Record, RecordKind as Kind, Sample, Words, Writer,
    deferred_cookie,
};

use crate::pipeline::lock;
use crate::{Batch, Delivery, Item, RunError, Session, Summary, Worker};

/// The most that Linux can be built for.
const MAX_CPUS: u32 = 8192;

/// What a repair did.
pub struct Repaired {
    /// The samples in the new file.
    pub samples: u64,
    /// The records that perf would have stopped at.
    pub left_out: u64,
    /// Tracepoints became raw events, because their formats were lost.
    pub lacks_formats: bool,
    /// What was wrong with the old file.
    pub summary: Summary,
}

/// The header that a repaired copy starts with.
pub fn repaired_header(old: &Header) -> Header {
    let mend = |event: &Event| {
        let mut event = event.clone();
        event.attr.flags -= AttrFlags::DEFER_CALLCHAIN | AttrFlags::DEFER_OUTPUT;
        // perf reads no sample of a file that has a tracepoint without its format.
        if lacks_format(old, &event) {
            event.name = event.name.or_else(|| Some(format!("tracepoint-{}", event.attr.config)));
            event.attr.kind = Attr::RAW;
        }
        event
    };
    let mut header = Header::new(old.events().iter().map(mend), old.features.clone());
    header.byte_order = old.byte_order;
    (header.features.directory_version, header.features.auxtrace_index) = (None, None);
    header
}

fn lacks_format(header: &Header, event: &Event) -> bool {
    event.attr.kind == Attr::TRACEPOINT && header.features.tracing_data.is_none()
}

#[derive(Default)]
struct Counts {
    samples: u64,
    left_out: u64,
    times: Option<(u64, u64)>,
    last_cpu: u32,
}

struct Shared {
    writer: Writer,
    /// A pipe's header grows as it is read.
    header: Arc<Header>,
    counts: Counts,
}

struct Copier<'a> {
    shared: &'a Mutex<Shared>,
    events: usize,
    keeps_rounds: bool,
}

/// Writes every sound record to `writer`, which must have begun with the [`repaired_header`].
pub fn repair(session: Session, writer: Writer) -> Result<Repaired, RunError> {
    let first = session.header().clone();
    // Rounds promise an order that several files, or samples that waited for their frames, do not have.
    let keeps_rounds = first.form() != Form::Directory
        && !first.events().iter().any(|it| it.attr.flags.contains(AttrFlags::DEFER_CALLCHAIN));
    let shared = Mutex::new(Shared { writer, header: first.clone(), counts: Counts::default() });
    let delivery = Delivery {
        all_records: true,
        as_written: true,
        in_file_order: true,
        emit_in_order: true,
        ..Delivery::default()
    };
    let (_, summary) =
        session.run(delivery, || Copier { shared: &shared, events: first.events().len(), keeps_rounds })?;

    let Shared { writer, header: last, counts } = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
    let mut header = repaired_header(&first);
    header.features = repaired_header(&last).features;
    header.features.sample_times = counts.times;
    if summary.is_incomplete() {
        header.features.tags.set(format!("{CAVEATS}.repaired"), "part of it was lost, and the rest has been repaired");
    }
    // perf warns of a file that does not say how many CPUs there were.
    header.features.cpu_counts.get_or_insert(CpuCounts { available: counts.last_cpu + 1, online: counts.last_cpu + 1 });
    writer.finish(&header).map_err(RunError::Output)?;
    let lacks_formats = first.events().iter().any(|event| lacks_format(&first, event));
    Ok(Repaired { samples: counts.samples, left_out: counts.left_out, lacks_formats, summary })
}

impl Worker for Copier<'_> {
    fn process(&mut self, _: &Batch) {}

    fn emit(&mut self, batch: &Batch) -> io::Result<()> {
        let (mut shared, mut records) = (lock(self.shared), Vec::new());
        shared.header = batch.header().clone();
        batch.items().try_for_each(|item| self.copy(&item, batch.header(), &mut shared.counts, &mut records))?;
        shared.writer.write_uncompressed(&records)
    }
}

impl Copier<'_> {
    fn copy(&self, item: &Item<'_>, header: &Header, counts: &mut Counts, out: &mut Vec<u8>) -> io::Result<()> {
        let (record, kind) = (item.record, item.record.kind());
        let event = header.event_of(record).filter(|event| *event < self.events).map(|event| &header.events()[event]);
        let is_sound = match kind {
            // These go into the header, or have been joined or expanded.
            Kind::ATTR | Kind::EVENT_TYPE | Kind::TRACING_DATA | Kind::BUILD_ID | Kind::FEATURE => return Ok(()),
            Kind::COMPRESSED | Kind::COMPRESSED2 | Kind::CALLCHAIN_DEFERRED => return Ok(()),
            Kind::FINISHED_ROUND if !self.keeps_rounds => return Ok(()),
            Kind::SAMPLE => {
                let Some((attr, Ok(sample))) = event.map(|event| (&event.attr, Sample::parse(record, &event.attr)))
                else {
                    counts.left_out += 1;
                    return Ok(());
                };
                counts.samples += 1;
                counts.last_cpu = counts.last_cpu.max(sample.cpu.filter(|cpu| *cpu < MAX_CPUS).unwrap_or(0));
                let times = sample
                    .time
                    .map(|time| counts.times.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
                counts.times = times.or(counts.times);
                if let Some((_, marker)) = deferred_cookie(sample.callchain) {
                    let user = item
                        .deferred_frames()
                        .into_iter()
                        .flat_map(|frames| [Context::USER].into_iter().chain(frames.iter()));
                    let chain: Vec<u8> =
                        sample.callchain.iter().take(marker).chain(user).flat_map(u64::to_ne_bytes).collect();
                    return Sample { callchain: Words::new(&chain, ByteOrder::NATIVE), ..sample }.encode(
                        attr,
                        header.byte_order,
                        out,
                    );
                }
                true
            }
            // A trace's bytes are not read, so what describes them must go too.
            Kind::AUXTRACE | Kind::AUXTRACE_INFO | Kind::AUXTRACE_ERROR => false,
            _ if kind.name().is_none() || kind > Kind::FINISHED_INIT => false,
            _ => match Record::parse(record) {
                Ok(parsed) if matches!(Note::of(&parsed), Some(Note::Feature(_))) => return Ok(()),
                Ok(Record::EventUpdate { id, .. }) => header.event_with_id(id).is_some() || self.events == 1,
                Ok(Record::IdIndex(entries)) => entries.iter().all(|entry| header.event_with_id(entry.id).is_some()),
                Ok(_) => !kind.is_from_kernel() || event.is_some() && header.trailer_of(record).is_ok(),
                Err(_) => false,
            },
        };
        counts.left_out += u64::from(!is_sound);
        out.extend(if is_sound { record.bytes() } else { &[] });
        Ok(())
    }
}
