//! Files from old, foreign and careless recorders.

use tachy_format::ByteOrder::{Big, Little};
use tachy_format::features::FeatureId;
use tachy_format::{AttrFlags, Damage, Event, Features, Form, Header, RawRecord, RecordKind, SampleType};
use tempfile::TempDir;

use crate::common::*;

#[test]
fn attributes_whose_stated_size_is_not_their_real_one() {
    let samples = plain_samples(Little, 2);
    for (stated, size) in [(0, 64), (0, 72), (72, 72), (96, 128), (128, 96), (200, 200)] {
        let attr = plain_attr(Little, stated, size);
        let file = read_whole(&file_by_hand(attr.clone().words(&IDS), &samples, &[]));
        assert_eq!((&file.header.events()[0].ids[..], file.samples().count()), (&[11, 12][..], 2), "{stated} {size}");

        let ids: &[u64] = if stated > size as u64 { &[] } else { &[11, 12] };
        let pipe = read_whole(&pipe_by_hand(attr.words(ids), &samples));
        assert_eq!((&pipe.header.events()[0].ids[..], pipe.samples().count()), (ids, 2), "{stated} {size}");
        assert_eq!(pipe.header.events()[0].attr.sample_period, 1000);
    }
}

#[test]
fn ids_that_follow_a_short_attribute_within_its_entry() {
    let found =
        read_whole(&file_by_hand(plain_attr(Little, 80, 80).words(&IDS).pad(144), &plain_samples(Little, 1), &[]));
    let event = &found.header.events()[0];
    assert_eq!((&event.ids[..], event.attr.sample_regs_user), (&[11, 12][..], 0));
}

#[test]
fn the_magic_of_perf_before_3_4() {
    for order in ORDERS {
        let (attr, samples) = (plain_attr(order, 0, 72), plain_samples(order, 2));
        for mut bytes in [file_by_hand(attr.clone().words(&IDS), &samples, &[]), pipe_by_hand(attr, &samples)] {
            bytes[..8].copy_from_slice(b"PERFFILE");
            let found = read_whole(&bytes);
            assert_eq!((found.header.byte_order, found.header.version(), found.samples().count()), (order, 0, 2));
        }
    }
}

#[test]
fn the_feature_bitmap_of_a_32_bit_big_endian_machine() {
    let (host, line) = (Bytes::new(Big).string("ppc").0, Bytes::new(Big).halves(&[32]).0);
    let entry = plain_attr(Big, 112, 112).words(&IDS);
    let mut bytes = file_by_hand(entry, &plain_samples(Big, 1), &[(3, &host), (34, &line)]);
    bytes[72..80].copy_from_slice(&Bytes::new(Big).halves(&[1 << 3, 1 << 2]).0);
    let features = read_whole(&bytes).header.features.clone();
    assert_eq!((features.hostname.as_deref(), features.cache_line_size), (Some("ppc"), Some(32)));
}

#[test]
fn features_that_are_flagged_but_empty() {
    let features: Vec<(u64, &[u8])> = (1..=40).map(|id| (id, &[][..])).collect();
    let found = read_whole(&plain_file(&plain_samples(Little, 2), &features));
    assert_eq!((found.header.listed_features().len(), found.samples().count()), (40, 2));
}

#[test]
fn features_that_are_flagged_but_absent_or_unreadable_lose_nothing() {
    let host = Bytes::little().string("box.example.org").0;
    let mut bytes = plain_file(&plain_samples(Little, 2), &[(3, &host), (7, &[1, 2])]);
    // CPUDESC has no entry in the table, so the host's name is taken for one.
    bytes[73] |= 1;
    let found = read(&bytes).unwrap();
    assert_eq!(found.damage, [Damage::BadFeature(FeatureId::NRCPUS), Damage::BadFeature(FeatureId::CPUDESC)]);
    assert!(!found.is_incomplete() && found.samples().count() == 2);
    assert_eq!(found.header.features.hostname.as_deref(), Some("box.example.org"));
}

#[test]
fn build_ids_before_a_damaged_one_are_kept() {
    let whole = Bytes::little().pad(28).raw(b"/lib/x").pad(40).record(0, 2);
    let found = read(&plain_file(&plain_samples(Little, 1), &[(2, &[&whole[..], &whole[..20]].concat())])).unwrap();
    assert_eq!(
        (found.header.features.build_ids.len(), found.damage),
        (1, vec![Damage::BadFeature(FeatureId::BUILD_ID)])
    );
}

#[test]
fn a_finished_file_with_no_records() {
    let found = read_whole(&plain_file(&[], &[(3, &Bytes::little().string("box").0)]));
    assert_eq!((found.header.features.hostname.as_deref(), found.records.len()), (Some("box"), 0));
}

#[test]
fn records_whose_size_is_not_a_multiple_of_8() {
    let odd = Bytes::little().raw(b"odd").record(200, 0);
    let records = [&odd[..], &plain_samples(Little, 2), &odd, &plain_samples(Little, 1)].concat();
    assert_eq!(read_whole(&plain_file(&records, &[])).records, records);

    let mut event = plain_header(Little).events()[0].clone();
    (event.attr.sample_type, event.attr.flags) = (SampleType::IDENTIFIER, AttrFlags::SAMPLE_ID_ALL);
    let header = Header::new([event.clone(), Event { ids: vec![8], ..event }], Features::default());
    let name = Bytes::little().halves(&[1, 1]).raw(b"sh\0").words(&[8]).record(3, 0);
    assert_eq!(header.event_of(RawRecord::first(&name, Little).unwrap()), Some(1));
}

#[test]
fn bytes_that_follow_a_record_are_not_records() {
    let looks_like_samples = plain_samples(Little, 20_000);
    let trace = Bytes::little().words(&[looks_like_samples.len() as u64]).pad(40).record(71, 0);
    // The record that announces formats had no padding at first.
    for formats in [Bytes::little().halves(&[8]), Bytes::little().halves(&[8, 0])] {
        let parts = [&formats.record(66, 0)[..], b"formats!", &trace, &looks_like_samples, &plain_samples(Little, 3)];
        let found = read_whole(&plain_pipe(&parts.concat()));
        assert_eq!(found.samples().count(), 3);
        assert_eq!(found.first_header.features.tracing_data.as_deref(), Some(&b"formats!"[..]));
    }
}

#[test]
fn text_at_the_end_of_a_pipe() {
    for text in ["\n", "ok\n", "[ perf record: Woken up 1 times to write data ]\n"] {
        let found = read(&plain_pipe(&[&plain_samples(Little, 2), text.as_bytes()].concat())).unwrap();
        assert_eq!(found.damage, [Damage::TrailingText(text.len() as u64)]);
        assert!(!found.is_incomplete() && found.samples().count() == 2);
    }
}

#[test]
fn a_pipe_pads_its_features() {
    let feature = |id, body: Bytes| Bytes::little().words(&[id]).raw(&body.0).halves(&[0]).record(80, 0);
    let domains = Bytes::little().halves(&[16, 1, 0, 1, 0]).string("3").string("0-1");
    let topology = Bytes::little().halves(&[1]).string("0-1").halves(&[1]).string("0");
    let features = [feature(7, Bytes::little().halves(&[2, 2])), feature(13, topology), feature(32, domains)];
    let features = read_whole(&plain_pipe(&features.concat())).header.features.clone();
    assert_eq!(features.cpu_topology.unwrap().cpus, []);
    assert_eq!(features.scheduler_domains.unwrap().cpus[0].1[0].cpus, "0-1");
}

#[test]
fn an_old_pipe_names_its_tracepoints_in_records() {
    let attr = Bytes::little().halves(&[2, 80]).words(&[55]).pad(80);
    let found = read_whole(&pipe_by_hand(attr, &Bytes::little().words(&[55]).raw(b"a:b").pad(16).record(65, 0)));
    assert_eq!(found.header.events()[0].name.as_deref(), Some("a:b"));
}

#[test]
fn a_pipe_that_names_its_events_before_it_sends_them() {
    let attr = plain_attr(Little, 112, 112);
    let names = Bytes::little().words(&[12]).halves(&[1, 112]).raw(&attr.0).halves(&[0]).string("early").record(80, 0);
    let mut bytes = pipe_by_hand(attr, &[]);
    bytes.splice(16..16, names);
    assert_eq!(read_whole(&bytes).header.events()[0].name.as_deref(), Some("early"));
}

#[test]
fn a_directory_with_one_file() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("data"), plain_file(&plain_samples(Little, 2), &[(24, &[0; 8])])).unwrap();
    let found = read_path(folder.path()).unwrap();
    assert_eq!((found.header.form(), found.samples().count()), (Form::File, 2));
}

#[test]
fn a_file_of_counts() {
    let stat = Bytes::little().words(&[11]).halves(&[0, 0]).words(&[5, 6, 7]).record(76, 0);
    let found = read_whole(&plain_file(&stat, &[(19, &[]), (27, &[0; 20])]));
    assert!(found.header.features.stat && found.records().map(|record| record.kind()).eq([RecordKind::STAT]));
}
