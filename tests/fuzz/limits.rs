//! Input that is past one of `docs/limits.md`'s limits is refused by name, in 256 MiB.

use std::fs::{self, File};
use std::path::Path;

use tachy_format::record::{FileIdentity, Mmap, MmapDetails};
use tachy_format::{Attr, ByteOrder, Record};
use tachy_tracepoint::TracefsTexts;

use crate::capped::capped;
use crate::recording::{Builder, KERNEL_START, Outcome, Saved, event, mmap};

const COMPRESSED: u32 = 81;
const MIB: u64 = 1 << 20;

#[track_caller]
fn assert_refused(saved: &Saved, args: &str, code: i32, words: &str) -> Outcome {
    let outcome = capped(saved, 256, &format!("{args} --jobs 1"));
    assert!(outcome.code == Some(code) && outcome.stderr.contains(words), "wanted `{words}`: {outcome:?}");
    outcome
}

fn record(kind: u32, body: &[u8]) -> Vec<u8> {
    [&kind.to_ne_bytes()[..], &[0; 2], &(body.len() as u16 + 8).to_ne_bytes(), body].concat()
}

fn one_sample() -> Builder {
    let mut recording = Builder::new();
    recording.sample(1, 1, &[0x1000]);
    recording
}

/// A pipe of one sample, and then these records.
fn pipe_with(records: &[u8]) -> Saved {
    Saved::from_bytes(&[&one_sample().pipe().bytes(), records].concat())
}

/// Records that expand to `copies` of `records`. The smaller those are, the less they can be compressed.
fn compressed(records: &[u8], copies: usize) -> Vec<u8> {
    let frames = zstd::bulk::compress(records, 1).unwrap().repeat(copies);
    frames.chunks(60_000).flat_map(|piece| record(COMPRESSED, piece)).collect()
}

fn word(bytes: &[u8], at: usize) -> usize {
    u64::from_ne_bytes(bytes[at..at + 8].try_into().unwrap()) as usize
}

/// The file with another word at this offset, and zeros up to a gibibyte that take no room.
fn stretched(mut bytes: Vec<u8>, at: usize, word: u64) -> Saved {
    bytes[at..at + 8].copy_from_slice(&word.to_ne_bytes());
    let saved = Saved::from_bytes(&bytes);
    zeros_up_to(&saved.path, 1024 * MIB);
    saved
}

fn zeros_up_to(path: &Path, size: u64) {
    File::options().append(true).create(true).open(path).unwrap().set_len(size).unwrap();
}

#[test]
fn compressed_records_that_expand_without_end() {
    let samples = Builder::new().sample(1, 1, &[0x1000; 500]).records.repeat(2048);
    for round in [Vec::new(), record(68, &[])] {
        let saved = pipe_with(&compressed(&[&samples[..], &round].concat(), 1000));
        let outcome = assert_refused(&saved, "report --stats", 3, "expands more than 8192 times");
        assert!(outcome.samples() > 2048);
    }
}

/// Samples with one time and no rounds, which a reader that sorts might keep to the end.
#[test]
fn a_small_file_that_expands_within_the_limit_is_read_in_little_memory() {
    let samples = Builder::new().sample(1, 1, &[0x1000; 4087]).records.repeat(16);
    let outcome = capped(&pipe_with(&compressed(&samples, 600)), 256, "report --stats --jobs 1");
    assert_eq!((outcome.code, outcome.samples()), (Some(0), 1 + 16 * 600), "{}", outcome.stderr);
}

#[test]
fn many_small_samples_without_rounds_wait_in_little_more_than_they_need() {
    let samples = Builder::new().sample(1, 1, &[0x1000]).records.repeat(1000);
    let outcome = capped(&pipe_with(&compressed(&samples, 600)), 256, "report --stats --jobs 1");
    assert_eq!((outcome.code, outcome.samples()), (Some(0), 600_001), "{}", outcome.stderr);
}

#[test]
fn events_and_their_ids() {
    let bytes = one_sample().file().bytes();
    let (entry_size, attrs) = (word(&bytes, 16), word(&bytes, 24));
    let events = stretched(bytes.clone(), 32, 70_000 * entry_size as u64);
    assert_refused(&events, "report --stats", 1, "more than 65,536 events");
    assert_refused(&stretched(bytes, attrs + entry_size - 8, 65 * MIB), "report --stats", 1, "8 million event ids");
}

#[test]
fn header_features() {
    let bytes = one_sample().file().bytes();
    let table = word(&bytes, 40) + word(&bytes, 48);
    let saved = stretched(bytes, table + 8, 900 * MIB);
    assert_eq!(assert_refused(&saved, "report --stats", 0, "limit of 100 MiB, so its HOSTNAME").samples(), 1);
}

#[test]
fn records_that_add_to_the_header() {
    let with_ids = [Attr::default().to_bytes(ByteOrder::NATIVE, 128), vec![1; 32_632]].concat();
    let build_id = [&[0; 28][..], &[b'x'; 32_732]].concat();
    for (kind, body, copies) in [(64, with_ids, 90), (67, build_id, 600), (32772, vec![0; 32_760], 600)] {
        let saved = pipe_with(&compressed(&record(kind, &body).repeat(4), copies));
        assert_refused(&saved, "report --stats", 3, "more records that describe it than the limit");
    }
}

/// An empty trace ends a chunk, and each chunk keeps the header as it was.
#[test]
fn a_large_header_that_changes_between_all_samples() {
    let large = record(67, &[&[0; 28][..], &[b'x'; 32_732]].concat()).repeat(64);
    let change = [record(67, &[0; 32]), one_sample().records, record(71, &[0; 40])].concat();
    let saved = pipe_with(&[large, change.repeat(10_000)].concat());
    let outcome = assert_refused(&saved, "report --stats", 3, "more records that describe it than the limit");
    assert_eq!(outcome.samples(), 10_001);
}

#[test]
fn tracepoint_formats() {
    let mut tracepoint = event("a:b", 1);
    tracepoint.attr.kind = Attr::TRACEPOINT;
    let (mut recording, events) = (Builder::with_events([tracepoint]), vec![Default::default(); 65_537]);
    recording.header.features.tracing_data = Some(TracefsTexts { events, ..TracefsTexts::default() }.encode());
    assert_refused(&recording.sample(1, 1, &[0x1000]).file(), "report --stdio", 0, "than the limit of 65536");
}

#[test]
fn counters_on_every_cpu() {
    let on_all = [3, 100, 2 | 0xffff << 48].map(u64::to_le_bytes).concat();
    let outcome = capped(
        &Saved::from_bytes(&[Builder::new().pipe().bytes(), record(78, &on_all).repeat(70)].concat()),
        256,
        "stat report",
    );
    assert!(outcome.code == Some(1) && outcome.stderr.contains("CPUs are over the limit"), "{outcome:?}");
}

#[test]
fn lists_of_symbols() {
    let file = FileIdentity::Inode { major: 0, minor: 0, inode: 0, generation: 0 };
    let details = Some(MmapDetails { file, protection: 7, flags: 2 });
    let mut recording = Builder::new();
    recording.record((1, 1), Record::Mmap(Mmap { details, ..mmap(1, "//anon", 0x1000..0x2000, 0) }));
    recording.mapping(-1, "[kernel.kallsyms]_text", KERNEL_START..KERNEL_START + 0x1000, KERNEL_START);
    let saved = recording.sample(1, 1, &[KERNEL_START, 0x1000]).file();
    fs::create_dir(saved.folder.path().join("tmp")).unwrap();
    for (name, size, flags, words) in [
        ("tmp/perf-1.map", 4000 * MIB, "", "a line over the limit of 1 MiB"),
        ("tmp/perf-1.map", 5000 * MIB, "", "over the limit of 4 GiB"),
        ("kallsyms", 900 * MIB, "--kallsyms kallsyms", "over the limit of 128 MiB"),
    ] {
        zeros_up_to(&saved.folder.path().join(name), size);
        assert_refused(&saved, &format!("report --stdio --symfs . {flags}"), 0, words);
    }
}

#[test]
fn a_compressed_program_that_expands_without_end() {
    let saved = Builder::new().mapping(1, "/bomb", 0..0x2000, 0).sample(1, 1, &[0x1000]).file();
    fs::write(saved.folder.path().join("bomb"), zstd::bulk::compress(&[0; 1 << 20], 1).unwrap().repeat(40_000))
        .unwrap();
    assert_refused(&saved, "report --stdio --symfs .", 0, "the limit of 200 times");
}

#[test]
fn the_longest_call_chains_are_shown() {
    let mut recording = Builder::new();
    for leaf in 1..3 {
        recording.sample(1, 1, &Vec::from_iter([leaf].into_iter().chain(0x1000..0x1000 + 8180)));
    }
    let saved = recording.file();
    for args in ["report --stdio --no-children", "script", "export --addresses --format folded -o -"] {
        let text = capped(&saved, 256, &format!("{args} --jobs 1")).success();
        assert!(text.contains("1000") && text.contains("2ff3"), "{args}");
    }
}

#[test]
fn threads_that_cannot_be_started() {
    let (saved, mut command) = (one_sample().file(), std::process::Command::new(env!("CARGO_BIN_EXE_tachy")));
    // No machine has room for such a stack.
    command.args(["report", "--stdio"]).current_dir(&saved.folder).env("RUST_MIN_STACK", (1_u64 << 60).to_string());
    let outcome = Outcome::of(&mut command);
    assert!(outcome.code == Some(1) && outcome.stderr.starts_with("tachy: cannot start a thread"), "{outcome:?}");
}
