//! perf.data, and the hardware trace in it.

#[allow(dead_code)]
#[path = "../../../crates/format/tests/format/common.rs"]
mod common;
#[allow(dead_code)]
#[path = "../../../crates/format/tests/format/generate.rs"]
mod generate;
mod seeds;
mod views;

use std::io::sink;

use tachy_analysis::Events;
use tachy_counts::{Aggregation, StatFile};
use tachy_format::hardware::spe::{Decoder, Sources};
use tachy_format::note::Note;
use tachy_format::{Form, Header, RawRecord, Record, RecordKind, Recording, Sample};
use tachy_render::inspect::{self, EventDetail, EventListing, FileFacts};
pub use views::ANALYSIS;

use super::{Scratch, Target};

/// The reader: the header, and every record in it.
pub const PERF_DATA: Target = Target {
    name: "perf_data",
    run: |bytes| {
        let Some((recording, records)) = read(bytes, check_record) else { return false };
        show_header(&recording);
        if recording.header().form() == Form::Pipe {
            let before_cut = read(&bytes[..bytes.len() * 3 / 4], |_, _| {}).map(|(_, records)| records);
            assert!(records.starts_with(&before_cut.unwrap_or_default()));
        }
        recording.damage().iter().map(ToString::to_string).count() == 0
    },
    seeds: seeds::recordings,
};

/// The files of `stat record`.
pub const COUNTS: Target = Target {
    name: "counts",
    run: |bytes| {
        let recording = Recording::from_file(Scratch::with(bytes).0);
        let Ok(Ok(mut file)) = recording.map(StatFile::open) else { return false };
        let Ok(rounds) = file.runs() else { return false };
        for aggregation in [file.settings().aggregation, Aggregation::Cpu, Aggregation::Core, Aggregation::Thread] {
            let topology = file.settings().topology.clone();
            let tally = tachy_counts::Tally { aggregation, topology, ..Default::default() };
            rounds.iter().take(4).for_each(|round| _ = tally.totals(file.setup(), round));
        }
        file.damage().is_empty()
    },
    seeds: seeds::counts,
};

/// An SPE trace gives the same operations however it is divided.
pub const SPE: Target = Target {
    name: "spe",
    run: |bytes| {
        let decode = |size: usize| {
            let (mut decoder, mut all) = (Decoder::default(), Vec::new());
            bytes.chunks(size).for_each(|piece| decoder.feed(piece, |sampled| all.push(*sampled)));
            (all, decoder.bad_bytes)
        };
        let whole = decode(usize::MAX);
        [1, 2 + bytes.len() % 19].into_iter().for_each(|size| assert_eq!(decode(size), whole));
        for cpu in [None, Some("0x00000000410fd0c0"), Some("0x00000000c00fac30")] {
            whole.0.iter().for_each(|sampled| _ = (sampled.kinds(), sampled.to_sample(Sources::of(cpu))));
        }
        whole.1 == 0
    },
    seeds: || vec![seeds::SPE_TRACE.into()],
};

/// Enough to see whether a cut changes them.
const RECORDS_KEPT: usize = 1 << 20;

/// The recording once it has been read, and its first records.
fn read(bytes: &[u8], check: fn(&Header, RawRecord<'_>)) -> Option<(Recording, Vec<u8>)> {
    let (mut recording, mut records) = (Recording::from_file(Scratch::with(bytes).0).ok()?, Vec::new());
    while let Some(chunk) = recording.next_chunk().unwrap() {
        assert_eq!(chunk.records().map(|record| record.bytes().len()).sum::<usize>(), chunk.bytes().len());
        chunk.records().for_each(|record| check(chunk.header(), record));
        records.extend(&chunk.bytes()[..chunk.bytes().len().min(RECORDS_KEPT - records.len())]);
    }
    Some((recording, records))
}

/// The short ways to a sample's thread and time agree with the long one, and what is decoded can be written again.
fn check_record(header: &Header, record: RawRecord<'_>) {
    let (order, time, mut written) = (header.byte_order, header.time_of(record), Vec::new());
    if record.kind() != RecordKind::SAMPLE {
        if let Ok(parsed) = Record::parse(record)
            && (Note::of(&parsed), parsed.encode(&[], order, &mut written)).1.is_ok()
        {
            assert!(Record::parse(RawRecord::first(&written, order).unwrap()).is_ok());
        }
    } else if let Some(event) = header.event_of(record)
        && let attr = &header.events()[event].attr
        && let Ok(sample) = Sample::parse(record, attr)
    {
        assert_eq!((header.sample_prefix(event, record), time), (Ok(((sample.pid, sample.tid), time)), sample.time));
        _ = (sample.counters.values().last(), sample.branches.iter().last(), sample.user_stack.bytes());
        if sample.encode(attr, order, &mut written).is_ok() {
            let again = Sample::parse(RawRecord::first(&written, order).unwrap(), attr).unwrap();
            // A payload is padded when it is written.
            assert_eq!(Sample { raw: &again.raw[..sample.raw.len()], ..again }, sample);
        }
    }
}

fn show_header(recording: &Recording) {
    let (header, facts) = (recording.header(), FileFacts { modified: None, data: recording.data_section() });
    _ = (header.features.embedded_files(), header.bpf_functions());
    let events = Events::new(header.clone());
    inspect::header_json(&events);
    inspect::write_header(&mut sink(), &events, &facts, true).unwrap();
    for detail in [EventDetail::Attribute, EventDetail::Group] {
        inspect::write_events(&mut sink(), &events, EventListing { detail, trace_fields: true }).unwrap();
    }
}
