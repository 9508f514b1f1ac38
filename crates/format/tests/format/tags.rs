//! Tags, and the configuration that they are part of.

use std::fs::File;

use tachy_format::configuration::{DURATION, HAS_SETTINGS, Relevance, differences};
use tachy_format::features::PmuCaps;
use tachy_format::{Attr, AttrFlags, ByteOrder, Event, Features, Form, Header, Recording, Tags, Writer};
use tempfile::NamedTempFile;

use crate::common::*;
use crate::generate::Dice;

fn real_pmus(count: usize) -> Vec<PmuCaps> {
    (0..count).map(|n| PmuCaps { pmu: format!("uncore_{n}"), caps: vec![("branches".into(), "32".into())] }).collect()
}

#[track_caller]
fn assert_come_back(tags: &Tags, pmus: &[PmuCaps]) {
    for (order, form) in ORDERS.into_iter().flat_map(|order| [(order, Form::File), (order, Form::Pipe)]) {
        let mut header = plain_header(order);
        (header.features.tags, header.features.pmu_caps) = (tags.clone(), pmus.to_vec());
        let found = read_whole(&write(&header, form, None, &[&plain_samples(order, 3)])).first_header;
        assert!(found.features.tags.iter().eq(tags.iter()), "{form:?}");
        assert_eq!(found.features.pmu_caps, pmus, "{form:?}");
    }
}

#[test]
fn any_text_comes_back() {
    let parts = ["\\", "\n", "\r", "\0", "=", ",", "+", "x", "n", "4", "é", "語", "\u{85}", "🦀", ".", " ", "branches"];
    let dice = &mut Dice(1);
    let mut text = |most| (0..dice.below(most)).map(|_| parts[dice.below(parts.len())]).collect::<String>();
    assert_come_back(&(0..2000).map(|_| (text(4), text(12))).collect(), &real_pmus(2));
    assert_come_back(&(0..6).map(|n| (format!("tag.{n}"), text(100_000))).collect(), &real_pmus(0));
    assert_come_back(&Tags::from_iter([("tag.zeros", "\0".repeat(100_000))]), &real_pmus(280));
}

/// The PMUs of a PMU_CAPS feature, as a reader that knows nothing of tags sees them.
fn as_perf_sees(tags: Tags) -> Vec<PmuCaps> {
    let mut header = plain_header(ByteOrder::Little);
    header.features.tags = tags;
    let mut bytes = write(&header, Form::File, None, &[]);
    let names: Vec<_> = memchr::memmem::find_iter(&bytes, "tachy/v1/").collect();
    names.into_iter().for_each(|name| bytes[name + 7] = b'2');
    let features = &read_whole(&bytes).header.features;
    assert!(features.has_newer_tags() && features.tags.is_empty());
    features.pmu_caps.clone()
}

#[test]
fn the_layout_is_the_documented_one() {
    let pmus = as_perf_sees(Tags::from_iter([("tag.a=b", "x=1,\\\n\x1b[0m語"), ("tag.e", ""), ("branches", "9")]));
    let pairs = |pairs: &[(&str, &str)]| pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    let expected = [
        PmuCaps { pmu: "tachy/v2/tag".into(), caps: pairs(&[(r"tag.a\x3db", r"x=1,\\\n\x1b[0m語"), ("tag.e", "")]) },
        PmuCaps { pmu: "tachy/v2/".into(), caps: pairs(&[(r"\x62ranches", "9")]) },
    ];
    assert_eq!(pmus, expected);
    let many = as_perf_sees((0..1100).map(|n| (format!("tag.{n}"), "")).collect());
    assert_eq!(Vec::from_iter(many.iter().map(|pmu| pmu.caps.len())), [512, 512, 76]);
}

#[test]
fn a_pipe_ends_with_the_tags_that_came_late() {
    let (file, mut header) = (NamedTempFile::new().unwrap(), plain_header(ByteOrder::Little));
    header.features.pmu_caps = real_pmus(1);
    header.features.tags.extend([(HAS_SETTINGS, "yes"), ("tag.a", "first"), ("tag.b", "kept")]);
    let mut writer = Writer::pipe(File::create(&file).unwrap(), &header, Some(1)).unwrap();
    writer.write_records(&plain_samples(ByteOrder::Little, 100_000)).unwrap();
    header.features.tags.extend([("tag.a", &"second".repeat(20_000)[..]), (DURATION, "1.0")]);
    writer.finish(&header).unwrap();

    let mut recording = Recording::open(file.path()).unwrap();
    assert_eq!(recording.header().features.tags.get("tag.a"), Some("first"));
    recording.read_last_tags().unwrap();
    assert!(recording.header().features.tags.iter().eq(header.features.tags.iter()));
    assert_eq!(recording.header().features.pmu_caps, real_pmus(1));
}

fn relevances(first: &[(&str, &str)], second: &[(&str, &str)]) -> Vec<(String, Relevance)> {
    let found = differences(&first.iter().copied().collect(), &second.iter().copied().collect());
    found.into_iter().map(|difference| (difference.key, difference.relevance)).collect()
}

#[test]
fn differences_that_matter_come_first() {
    let first = [(HAS_SETTINGS, "yes"), ("run.started", "1"), ("tag.x", "1"), ("cpu.smt", "on"), ("same", "")];
    let second = [(HAS_SETTINGS, "yes"), ("run.started", "2"), ("same", ""), ("future.key", "1")];
    let expected = [
        ("cpu.smt".into(), Relevance::Measurement),
        ("future.key".into(), Relevance::Measurement),
        ("tag.x".into(), Relevance::Label),
        ("run.started".into(), Relevance::Incidental),
    ];
    assert_eq!(relevances(&first, &second), expected);
}

#[test]
fn what_one_side_did_not_store_is_not_said_to_differ() {
    let full = [(HAS_SETTINGS, "yes"), ("cpu.smt", "on"), ("event.cs.definition", "switches")];
    let unrecorded = |key: &str| (key.to_owned(), Relevance::Unrecorded);
    assert_eq!(relevances(&full, &[])[..2], [unrecorded("cpu.smt"), unrecorded("event.cs.definition")]);
    assert_eq!(relevances(&full, &[(HAS_SETTINGS, "no"), full[2]])[0], unrecorded("cpu.smt"));
}

#[test]
fn memory_differs_only_by_more_than_a_reboot_takes() {
    let with = |size| relevances(&[("machine.memory_kb", "16000000")], &[("machine.memory_kb", size)])[0].1;
    assert_eq!([with("16000040"), with("8000000")], [Relevance::Incidental, Relevance::Measurement]);
}

#[test]
fn events_are_described_without_the_numbers_of_one_boot() {
    let configuration = |kind: u32, flags| {
        let event = |name: &str, attr| Event { attr, ids: Vec::new(), name: Some(name.into()) };
        let tsc = event("msr/tsc/", Attr { kind, config1: 3, sample_period: 9, flags, ..Attr::default() });
        let point = event("a:b", Attr { kind: Attr::TRACEPOINT, config: kind.into(), ..Attr::default() });
        let features = Features { pmu_mappings: vec![(kind, "msr".into())], ..Features::default() };
        Header::new([tsc, point.clone(), point], features).configuration()
    };
    let plain = configuration(8, AttrFlags::empty());
    assert_eq!(plain.get("event.msr/tsc/.encoding"), Some("msr config=0x0 config1=0x3"));
    assert_eq!(plain.get("event.a:b#2.encoding"), Some("tracepoint"));
    assert_eq!(differences(&plain, &configuration(11, AttrFlags::empty())), []);
    let found = differences(&plain, &configuration(8, AttrFlags::EXCLUDE_KERNEL | AttrFlags::FREQ));
    let seconds: Vec<_> = found.iter().map(|difference| (difference.second.as_deref(), difference.relevance)).collect();
    assert_eq!(seconds, [(Some("all but kernel"), Relevance::Measurement), (Some("9 Hz"), Relevance::Measurement)]);
}
