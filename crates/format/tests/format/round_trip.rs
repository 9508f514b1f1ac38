//! What is written is what is read.

use std::collections::BTreeSet;

use tachy_format::features::FeatureId;
use tachy_format::{ByteOrder, Features, Form, Header, RawRecord, Record, RecordKind, Sample, SampleId, SampleType};
use tempfile::TempDir;

use crate::common::*;
use crate::generate::{self, Dice};

const FORMS: [Form; 3] = [Form::File, Form::Pipe, Form::Directory];

#[test]
fn every_kind_of_record() {
    let mut kinds = BTreeSet::new();
    for (seed, order) in (0..200).zip(ORDERS.into_iter().cycle()) {
        let dice = &mut Dice(seed);
        let mut header = Header::new(generate::events(dice), Features::default());
        header.byte_order = order;
        for record in [generate::kernel_records(dice, order), generate::recorder_records(dice)].concat() {
            let index = dice.below(header.events().len());
            let event = &header.events()[index];
            let (trailer, mut bytes) = (generate::trailer(dice, &event.attr, event.ids[0]), Vec::new());
            record.encode(&trailer.to_bytes(&event.attr, order), order, &mut bytes).unwrap();
            let raw = RawRecord::first(&bytes, order).unwrap();
            assert_eq!((raw.bytes().len(), bytes.len() % 8), (bytes.len(), 0));
            assert_eq!(Record::parse(raw), Ok(record), "seed {seed}");
            if raw.kind().is_from_kernel() {
                assert_eq!(header.trailer_of(raw), Ok((index, trailer)), "seed {seed}");
            }
            kinds.insert(raw.kind().0);
        }
    }
    let from_kernel = (1..=22).filter(|kind| ![RecordKind::READ.0, RecordKind::SAMPLE.0].contains(kind));
    assert_eq!(kinds, from_kernel.chain([67, 68, 69, 71, 73, 74, 78, 79, 82]).collect());
}

#[test]
fn read_records_and_undecoded_kinds_keep_their_bytes() {
    for order in ORDERS {
        for kind in [8, 40, 70, 72, 84, 85, 86, 200] {
            let (bytes, mut again) = (Bytes::new(order).words(&[1, 2, 3]).record(kind, 0), Vec::new());
            let record = Record::parse(RawRecord::first(&bytes, order).unwrap()).unwrap();
            record.encode(&[0xff; 8], order, &mut again).unwrap();
            assert_eq!(again, bytes, "kind {kind}");
        }
    }
}

#[test]
fn every_sample_field() {
    let alone = SampleType::all().iter().map(Some).chain([Some(SampleType::all()), Some(SampleType::empty())]);
    for (seed, fields) in (0..1000).zip(alone.chain(std::iter::repeat(None))) {
        for order in ORDERS {
            let dice = &mut Dice(seed);
            let mut attr = generate::attr(dice);
            attr.sample_type = fields.unwrap_or(attr.sample_type);
            let (sample, mut bytes) = (generate::sample(dice, &attr, seed + 1, order), Vec::new());
            sample.encode(&attr, order, &mut bytes).unwrap();
            assert_eq!(Sample::parse(RawRecord::first(&bytes, order).unwrap(), &attr), Ok(sample), "seed {seed}");
            if let Some(body) = bytes[8..].split_last_chunk::<8>() {
                let short = Bytes::new(order).raw(body.0).record(9, 0);
                assert!(Sample::parse(RawRecord::first(&short, order).unwrap(), &attr).is_err(), "seed {seed}");
            }
        }
    }
}

#[test]
fn an_id_is_found_without_the_identifier_field() {
    for (seed, order) in (0..200).zip(ORDERS.into_iter().cycle()) {
        let dice = &mut Dice(seed);
        let mut events = generate::events(dice);
        let fields = (events[0].attr.sample_type - SampleType::IDENTIFIER) | SampleType::ID;
        events.iter_mut().for_each(|event| event.attr.sample_type = fields);
        let (last, mut bytes) = (events.last().unwrap().clone(), Vec::new());
        let sample = generate::sample(dice, &last.attr, last.ids[0], order);
        sample.encode(&last.attr, order, &mut bytes).unwrap();
        let trailer = SampleId { time: sample.time, ..generate::trailer(dice, &last.attr, last.ids[0]) };
        Record::LostSamples(1).encode(&trailer.to_bytes(&last.attr, order), order, &mut bytes).unwrap();
        let header = Header::new(events, Features::default());
        for record in RawRecord::all(&bytes, order) {
            assert_eq!(header.event_of(record), Some(header.events().len() - 1), "seed {seed}");
            assert_eq!(header.time_of(record), sample.time, "seed {seed}");
        }
    }
}

/// What a pipe cannot carry.
fn without_file_features(features: Features) -> Features {
    let (scheduler_domains, elf_machine, cache_line_size, other) = Default::default();
    Features { branch_stack: false, stat: false, scheduler_domains, elf_machine, cache_line_size, other, ..features }
}

#[test]
fn every_feature_in_every_form() {
    let ways = ORDERS.into_iter().flat_map(|order| FORMS.map(|form| [(order, form, None), (order, form, Some(1))]));
    for (seed, (order, form, level)) in (0..120).zip(ways.flatten().cycle()) {
        let (header, records) = generate::recording(seed, order);
        let folder = TempDir::new().unwrap();
        write_path(&folder.path().join("out"), &header, form, level, &[&records]);
        let found = read_path(&folder.path().join("out")).unwrap();

        assert_eq!((&found.damage[..], found.header.form(), found.header.byte_order), (&[][..], form, order));
        assert_eq!(found.first_header.events(), header.events(), "seed {seed}");
        let mut features = found.first_header.features.clone();
        assert_eq!(features.compression.take().map(|how| how.level as i32), level);
        assert_eq!(features.directory_version.take(), (form == Form::Directory).then_some(1));
        let expected = if form == Form::Pipe { without_file_features(header.features) } else { header.features };
        assert_eq!(features, expected, "seed {seed}");
        let from_kernel = found.records().filter(|record| record.kind().is_from_kernel());
        assert!(from_kernel.eq(RawRecord::all(&records, order)), "seed {seed}");
        if form == Form::Directory && level.is_some() {
            assert_eq!(found.header.listed_features(), Vec::from_iter((1..=34).chain([255]).map(FeatureId)));
        }
    }
}

#[test]
fn recordings_of_many_buffers() {
    let samples = plain_samples(ByteOrder::Little, 50_000);
    for (form, level) in FORMS.into_iter().flat_map(|form| [(form, None), (form, Some(1))]) {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("out");
        write_path(&path, &plain_header(ByteOrder::Little), form, level, &[&samples[..160], &[], &samples[160..]]);
        let found = read_path(&path).unwrap();
        assert!(found.damage.is_empty() && found.samples().eq(RawRecord::all(&samples, ByteOrder::Little)));
    }
}

#[test]
fn records_span_compressed_records_of_both_kinds() {
    for (order, kind) in ORDERS.into_iter().flat_map(|order| [(order, 81), (order, 83)]) {
        let (header, records) = generate::recording(kind, order);
        // Flushing in the middle of records makes the decoder give them out in parts.
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        for part in records.chunks(333) {
            std::io::Write::write_all(&mut encoder, part).and_then(|()| std::io::Write::flush(&mut encoder)).unwrap();
        }
        for (form, piece_size) in [(Form::File, 37), (Form::Pipe, 101), (Form::File, 60_000)] {
            let pieces = compressed_records(order, kind, encoder.get_ref(), piece_size);
            let found = read_whole(&write(&header, form, None, &[&pieces]));
            let from_kernel = found.records().filter(|record| record.kind().is_from_kernel());
            assert!(from_kernel.eq(RawRecord::all(&records, order)), "kind {kind} in pieces of {piece_size}");
        }
    }
}

#[test]
fn a_record_of_over_64_kib_is_refused() {
    let mut bytes = vec![1];
    let error = Record::Cgroup { id: 1, path: &[b'x'; 70_000] }.encode(&[], ByteOrder::Little, &mut bytes).unwrap_err();
    assert!(error.to_string().contains("65535") && bytes == [1]);
}
