//! Verdicts on lines, from made-up samples.

use serde_json::{Value, json};
use tachy_format::event_name::{MEMORY_ESTIMATE, MEMORY_WATCH};
use tachy_format::{DataSource, Operation, Sample, SampleType};

use crate::built::*;
use crate::support::recording::{Builder, Saved, TICK, event};

/// A thread, the offset and width that it touches, whether it writes, and which of two files its code is in.
type Step = (i32, u64, u8, bool, bool);

const LIBRARY: u64 = 0x50_0000;

const fn reads(thread: i32, offset: u64) -> Step {
    (thread, offset, 8, false, false)
}

const fn writes(thread: i32, offset: u64) -> Step {
    (thread, offset, 8, true, false)
}

/// What a lock's code does: it reads a word that never changes, and writes another.
const fn locks(thread: i32) -> [Step; 2] {
    [(thread, 16, 4, false, true), (thread, 0, 4, true, true)]
}

/// An estimate in which each phase's steps are repeated that many times.
fn estimate(phases: &[(usize, &[Step])]) -> Saved {
    estimate_every(TICK, phases)
}

/// The same with this many nanoseconds between steps.
fn estimate_every(tick: u64, phases: &[(usize, &[Step])]) -> Saved {
    let events = [MEMORY_ESTIMATE, MEMORY_WATCH].map(|name| {
        let mut made = event(name, 0);
        made.attr.sample_type |= SampleType::ADDR | SampleType::DATA_SRC | SampleType::RAW;
        made
    });
    let mut builder = machine("GenuineIntel,6,85,7", events);
    builder.mapping(PID, "/nowhere/libc.so", LIBRARY..LIBRARY + 0x1000, 0);
    let steps = phases.iter().flat_map(|(times, steps)| std::iter::repeat_n(*steps, *times).flatten());
    for &(thread, offset, width, is_write, in_library) in steps {
        let source = DataSource::of(if is_write { Operation::STORE } else { Operation::LOAD }, false);
        builder.cpu = thread as u32 % 4;
        let sample = Sample { tid: PID + thread, raw: &[width], ..access(source.0, HEAP + offset, 0) };
        builder.sample_with(&[if in_library { LIBRARY } else { CODE } + offset, CODE + 0x800], sample);
        builder.time -= TICK - tick;
    }
    builder.file()
}

#[test]
fn brief_threads_are_judged_by_what_they_do_at_one_moment() {
    let pairs = |second_offset, tick| {
        let steps =
            Vec::from_iter((0..40).flat_map(|round| [writes(2 * round, 0), writes(2 * round + 1, second_offset)]));
        verdicts(&json(&estimate_every(tick, &[(1, &steps)]), "c2c report --json")).join(" ")
    };
    assert_eq!([pairs(8, TICK / 2), pairs(0, TICK / 2), pairs(8, TICK)], ["false-sharing", "true-sharing", ""]);
}

#[test]
fn every_view_of_an_estimate_says_that_it_is_one() {
    let saved = estimate(&[(20, &[writes(1, 0), writes(2, 8)])]);
    for args in ["mem report", "mem report -D", "mem report -s sym", "c2c report --stats"] {
        assert!(saved.tachy(args).success().contains("ESTIMATE"), "{args}");
    }
    let counts = json!({ "false-sharing": 1, "true-sharing": 0, "unclear": 0 });
    assert_eq!(json(&saved, "c2c report --stats --json")["verdicts"], counts);
    assert!(squeezed(&saved.tachy("mem report -t load").success()).contains("(0 of 40 samples)"));
}

fn verdicts(report: &Value) -> Vec<&str> {
    report["lines"].as_array().unwrap().iter().map(|line| line["verdict"].as_str().unwrap()).collect()
}

#[test]
fn estimates_tell_false_sharing_from_true_and_from_none() {
    let with = |a: &[Step], b: &[Step], c: &[Step]| [a, b, c].concat();
    type Phases<'a> = &'a [(usize, &'a [Step])];
    let cases: [(&str, Phases<'_>, &[&str]); 18] = [
        ("a word each", &[(20, &[writes(1, 0), writes(2, 8)])], &["false-sharing"]),
        ("a byte each", &[(20, &[(1, 0, 1, true, false), (2, 1, 1, true, false)])], &["false-sharing"]),
        ("a reader beside a writer", &[(20, &[writes(1, 0), reads(2, 56)])], &["false-sharing"]),
        ("data beside a busy lock", &[(20, &with(&locks(1), &locks(2), &[writes(3, 40)]))], &["false-sharing"]),
        (
            "own data beside their lock",
            &[(20, &with(&locks(1), &locks(2), &[writes(1, 40), writes(2, 48)]))],
            &["false-sharing"],
        ),
        ("a flag that is set once", &[(40, &[writes(1, 0), reads(2, 8)]), (1, &[writes(1, 8)])], &["false-sharing"]),
        ("one word", &[(20, &[writes(1, 0), writes(2, 0)])], &["true-sharing"]),
        ("part of a wide store", &[(20, &[(1, 0, 32, true, false), reads(2, 24)])], &["true-sharing"]),
        (
            "a counter beside its limit",
            &[(20, &[writes(1, 0), reads(1, 8), writes(2, 0), reads(2, 8)])],
            &["true-sharing"],
        ),
        (
            "a lock and its data",
            &[(20, &with(&locks(1), &locks(2), &[writes(1, 40), writes(2, 40)]))],
            &["true-sharing"],
        ),
        ("strays on another's access", &[(30, &with(&[writes(1, 0); 25], &[writes(2, 0)], &[]))], &[]),
        ("too many for strays", &[(30, &with(&[writes(1, 0); 8], &[writes(2, 0)], &[]))], &["true-sharing"]),
        ("a rare reader", &[(30, &with(&[writes(1, 0); 25], &[reads(2, 0)], &[]))], &["true-sharing"]),
        ("two lines", &[(20, &[writes(1, 56), writes(2, 64)])], &[]),
        ("readers, then a flag", &[(20, &[reads(1, 0), reads(2, 8)]), (1, &[writes(3, 16)]), (2, &[reads(1, 0)])], &[]),
        ("one thread", &[(20, &[writes(1, 0), writes(1, 8)])], &[]),
        ("by turns", &[(3, &with(&[writes(1, 0); 20], &[writes(2, 8); 20], &[]))], &[]),
        ("one after the other", &[(20, &[writes(1, 0)]), (20, &[writes(2, 8)])], &[]),
    ];
    for (name, phases, expected) in cases {
        assert_eq!(verdicts(&json(&estimate(phases), "c2c report --json")), expected, "{name}");
    }
    let neighbours = estimate(&[(20, &[writes(1, 56), writes(2, 64)])]);
    assert_eq!(verdicts(&json(&neighbours, "c2c report --double-cl --json")), ["false-sharing"]);
}

#[test]
fn every_view_of_an_estimate_says_so_and_shows_no_latency() {
    let saved = estimate(&[(20, &[writes(1, 0), writes(2, 8)])]);
    for args in ["c2c report", "c2c report --stats", "mem report", "mem report -s type", "report"] {
        let text = saved.tachy(args).success();
        assert!(text.contains("ESTIMATE") && !text.contains("HITM") && !text.contains("Median"), "{args}: {text}");
    }
    assert_eq!(json(&saved, "mem report --json")["estimate"], true);
    let report = json(&saved, "c2c report --json");
    assert_eq!((&report["estimate"], &report["counts"]), (&json!(true), &json!(null)));
    let second = &report["lines"][0]["accesses"][1];
    assert_eq!([&second["offset"], &second["writes"], &second["threads"][0]["tid"]], [8, 20, 12]);
    assert_eq!(second["stacks"][0]["frames"], json!(["app+0x8", "app+0x800"]));
}

/// Each thread loads a changed line and stores to it, this many times.
fn contend(builder: &mut Builder, times: usize, source: u64, places: [(i32, i32, u64); 2]) {
    for (pid, tid, address) in std::iter::repeat_n(places, times).flatten() {
        for (event, source, weight) in [(0, LOAD | source | MODIFIED, 300), (1, STORE | L1, 0)] {
            (builder.event, builder.cpu) = (event, tid as u32 % 4);
            builder.sample_with(&[CODE + 0x10 * event as u64], Sample { pid, tid, ..access(source, address, weight) });
        }
    }
}

pub fn measured() -> Saved {
    let mut builder = intel();
    contend(&mut builder, 5, REMOTE_CACHE, [(PID, 11, HEAP + 0x40), (PID, 12, HEAP + 0x40)]);
    contend(&mut builder, 20, L3, [(PID, 11, HEAP), (PID, 12, HEAP + 4)]);
    builder.event = 0;
    builder.sample_with(&[CODE], access(LOAD | L3 | MODIFIED, HEAP + 0x80, 200));
    for source in [L1, L3, RAM, REMOTE_RAM, RAM | 4 << 19, REMOTE_CACHE | 4 << 19, L1 | LOCKED | 2 << 40, 4 << 5] {
        for address in [HEAP + 0x1000, 0, 0x10] {
            builder.sample_with(&[CODE], access(LOAD | source, address, 40));
        }
    }
    builder.file()
}

#[test]
fn measured_lines_are_ranked_by_loads_of_changed_lines() {
    let saved = measured();
    let report = json(&saved, "c2c report --json");
    assert_eq!(verdicts(&report), ["false-sharing", "true-sharing", "unclear"]);
    let first = &report["lines"][0];
    assert_eq!(
        (&first["address"], &first["variable"], &first["cost"]),
        (&json!("0x1000000"), &json!("heap"), &json!(40))
    );
    assert_eq!(first["accesses"][0]["mean_cycles"]["local"], 300.0);
    assert_eq!(
        [&report["counts"]["local_hitm"], &report["counts"]["remote_hitm"], &report["shared_lines"]],
        [41, 10, 3]
    );
    assert_eq!(verdicts(&json(&saved, "c2c report -d rmt --json")), ["true-sharing"]);
    let by_peers = json(&saved, "c2c report -d peer --json");
    let notes = by_peers["notes"].to_string();
    assert!(
        verdicts(&by_peers).is_empty() && notes.contains("another with -d") && !notes.contains("Zen 3"),
        "{by_peers}"
    );
    assert!(notes.contains("slower than a threshold"), "{notes}");
    let text = squeezed(&saved.tachy("c2c report -c tid -NN").success());
    assert!(text.contains("#0 false-sharing: heap") && text.contains("alignas(64)") && text.contains("1{3}"), "{text}");
}

#[test]
fn processes_share_a_line_only_through_shared_memory() {
    let mut builder = intel();
    builder.fork(PID, 20, 20);
    map_data(&mut builder, PID, "/dev/shm/queue", 0x2000_0000, true);
    map_data(&mut builder, 20, "/dev/shm/queue", 0x3000_0000, true);
    contend(&mut builder, 9, L3, [(PID, PID, 0x2000_0000), (20, 20, 0x3000_0008)]);
    contend(&mut builder, 4, L3, [(PID, PID, HEAP), (20, 20, HEAP + 8)]);
    assert_eq!(verdicts(&json(&builder.file(), "c2c report --json")), ["false-sharing", "unclear", "unclear"]);
}

#[test]
fn hiding_every_sample_is_said_and_a_column_of_weight_is_a_mean() {
    let saved = measured();
    assert!(saved.tachy("report -U").stderr.contains("no sample passes the filters"));
    assert_eq!(
        rows(&saved.tachy("report -s dso -F weight,dso").success()),
        rows(&saved.tachy("report -s dso -F weight1,dso").success())
    );
}
