//! Wrong command lines, recordings and kernels.

use tachy_format::{Attr, AttrFlags, Header, SampleType};

use super::built::{APP, ASLEEP, IDLE, Trace, schedule};
use crate::support::recording::{Builder, Outcome, Saved, tachy};

#[track_caller]
fn assert_fails(outcome: Outcome, code: i32, text: &str) {
    assert!(outcome.code == Some(code) && outcome.stderr.contains(text), "{outcome:?}");
}

#[test]
fn bad_command_lines_are_named() {
    let saved = schedule().save();
    for (args, text) in [
        ("sched", "choose from record, latency"),
        ("sched replay -r 3", "`sched replay` is not supported"),
        ("sched latncy", "did you mean `latency`"),
        ("sched latency -s avg,maxx", "did you mean `max`"),
        ("sched timehist -s -w", "use -S"),
        ("sched timehist --prio 140", "0 to 139"),
        ("sched timehist --time 2,1", "ends before it starts"),
        ("sched -i x record true", "go after it"),
        ("lock contention -o", "only BPF"),
        ("lock contention -t -l", "give one"),
        ("lock contention -Y futex", "spinlock"),
        ("lock contention -x :", "cells have"),
        ("lock contention -i perf.data -p 1", "one or the other"),
        ("lock report -k held", "wait_total"),
        ("lock report --output ./perf.data", "is the recording"),
    ] {
        assert_fails(saved.tachy(args), 129, text);
    }
    assert!(saved.tachy("sched record --help").success().contains("--mmap-pages"));
}

#[test]
fn a_recording_of_something_else_says_how_to_make_one() {
    let saved = Builder::new().sample(1, 1, &[1]).file();
    assert_fails(saved.tachy("sched timehist"), 1, "perf.data does not have the tracepoint sched:sched_switch");
    assert_fails(saved.tachy("lock report"), 1, "`tachy lock record`");
    let empty = Trace::new("", &[]).save();
    assert!(empty.tachy("sched latency").stderr.contains("no context switches"));
    assert!(empty.tachy("lock contention").stderr.contains("no waits for locks"));
}

#[test]
fn samples_that_cannot_be_paired_are_refused() {
    let changed = |change: fn(&mut Attr)| {
        let mut builder = Trace::new("", &[]).builder;
        let mut events = builder.header.events().to_vec();
        events.iter_mut().for_each(|event| change(&mut event.attr));
        (builder.header, builder.records) = (Header::new(events, builder.header.features), Vec::new());
        builder.file()
    };
    assert_fails(changed(|attr| attr.sample_period = 10).tachy("sched latency"), 1, "only some hits");
    assert_fails(changed(|attr| attr.flags |= AttrFlags::FREQ).tachy("lock contention"), 1, "only some hits");
    assert_fails(changed(|attr| attr.sample_type -= SampleType::CPU).tachy("sched map"), 1, "--sample-cpu");
    assert_fails(
        changed(|attr| attr.sample_type -= SampleType::CALLCHAIN).tachy("lock contention"),
        1,
        "record with -g",
    );
    assert_fails(changed(|attr| attr.sample_type -= SampleType::CGROUP).tachy("lock con -G a"), 1, "--all-cgroups");
}

#[test]
fn short_payloads_and_impossible_cpus_are_damage() {
    let mut trace = schedule();
    trace.on(0, 11_000).hit("sched_switch", APP, &[]).on(u32::MAX - 1, 12_000).switch(APP, ASLEEP, IDLE);
    assert_fails(trace.save().tachy("sched timehist -V -S"), 3, "2 samples are too short");
}

#[test]
fn no_damage_to_records_makes_a_view_panic() {
    let mut random = fastrand::Rng::with_seed(8);
    for view in ["sched latency", "sched timehist -SVMwn", "sched timehist -Is", "sched map", "lock report"].repeat(3) {
        let mut trace = if view.starts_with("lock") { super::locks::with_lockdep() } else { schedule() };
        let records = &mut trace.builder.records;
        let mut start = 0;
        while let Some(&[.., low, high]) = records.get(start..start + 8) {
            let size = usize::from(u16::from_ne_bytes([low, high]));
            records[start + random.usize(16..size)] = random.choice([0, 0x80, 0xff]).unwrap();
            start += size;
        }
        let outcome = trace.save().tachy(view);
        assert!(matches!(outcome.code, Some(0 | 3)), "{view}: {outcome:?}");
    }
}

#[test]
fn a_kernel_without_the_tracepoints_gets_the_cause_and_the_fix() {
    let empty = Saved::new();
    let run = |args: &str| {
        let folder = empty.folder.path();
        Outcome::of(tachy().current_dir(folder).env("TRACEFS_PATH", folder).args(args.split(' ')))
    };
    assert_fails(run("lock record -o x true"), 1, "does not have the tracepoint lock:contention_begin; use Linux 5.19");
    assert_fails(run("lock contention true"), 1, "--off-cpu");
    // With -p, not even a fault in this check makes it watch the whole machine.
    let own_process = format!("sched record -o x -p {} true", std::process::id());
    assert_fails(run(&own_process), 1, "does not have the tracepoint sched:sched_switch");
}
