//! What `mem record` and `c2c record` take, and what they do without the hardware.

use std::fs;

use tachy_format::{AttrFlags, Recording, SampleType};

use crate::support::recording::{Outcome, Saved, tachy};

/// Runs on a machine that has no PMU, whatever this one has.
fn run(saved: &Saved, args: &str) -> Outcome {
    let sysfs = saved.folder.path().join("sys");
    fs::create_dir_all(&sysfs).unwrap();
    Outcome::of(tachy().current_dir(&saved.folder).env("SYSFS_PATH", sysfs).args(args.split_whitespace()))
}

#[test]
fn without_the_hardware_an_estimate_is_announced() {
    let saved = Saved::new();
    let outcome = run(&saved, "mem -t load record -U true");
    assert!(outcome.code == Some(0) && outcome.stderr.contains("is an estimate from a timer"), "{}", outcome.stderr);
    let outcome = run(&saved, "c2c record --software -u true");
    assert!(outcome.code == Some(0) && !outcome.stderr.contains("no PEBS"), "{}", outcome.stderr);
    assert!(run(&saved, "mem record -e list").success().starts_with("timer-loads  : available, as an estimate"));
}

#[test]
fn records_own_letters_come_after_two_dashes() {
    let saved = Saved::new();
    run(&saved, "c2c record --software -u -- -k realtime -o clock.data -- true").success();
    let recording = Recording::open(&saved.folder.path().join("clock.data")).unwrap();
    let attr = &recording.header().events()[0].attr;
    assert!(attr.clockid == libc::CLOCK_REALTIME && attr.flags.contains(AttrFlags::EXCLUDE_KERNEL));
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    let cases = [
        ("mem record --ldlat 50 true", 1, "--ldlat needs the hardware's sampling, but"),
        ("mem record -p true", 1, "--phys-data needs"),
        ("c2c record -l 50 --software true", 129, "leave out that or --software"),
        ("c2c record -k --software true", 129, "--all-kernel needs"),
        ("mem record --software -- -e faults true", 129, "another event"),
        ("mem record -e cycles true", 129, "`-- -e cycles`"),
        ("mem record -t 1234", 129, "use --tid"),
        ("mem record -p 1234", 129, "with --pid"),
        ("mem record -- --wall true", 129, "--off-cpu"),
    ];
    for (args, code, words) in cases {
        let saved = Saved::new();
        let outcome = run(&saved, args);
        assert!(outcome.code == Some(code) && outcome.stderr.contains(words), "{args}: {}", outcome.stderr);
        assert!(!saved.folder.path().join("perf.data").exists(), "{args}");
    }
}

#[test]
fn record_takes_page_sizes() {
    let saved = Saved::new();
    let outcome = run(&saved, "record -o perf.data -e faults:u -c 1 -d --data-page-size --code-page-size true");
    if outcome.stderr.contains("use Linux 5.11") {
        return assert_eq!(outcome.code, Some(1));
    }
    let recording = Recording::open(&saved.folder.path().join("perf.data")).unwrap();
    assert!(recording.header().events()[0].attr.sample_type.contains(SampleType::DATA_PAGE_SIZE));
    assert!(run(&saved, "script -i perf.data -F code_page_size").success().contains('K'));
}
