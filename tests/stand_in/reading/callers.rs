//! LLVM's and BOLT's converters, and perf's own parallel script, which each run `perf` from the `PATH`.

use std::fs;
use std::path::Path;

use super::program::{Program, SAMPLES, TURNS};
use crate::support::link::{Linked, required};

/// The sorted lines of what a converter writes to `out`, which must be the same with tachy and with stock perf.
#[track_caller]
fn converted(converter: &str, flags: &str, program: &Program, recording: &Path) -> Vec<String> {
    let converter = Path::new(&required("TACHY_CONSUMERS")).join("bin").join(converter);
    assert!(converter.exists(), "{} is missing; run tools/get-consumers", converter.display());
    let [ours, stock] = [Linked::tachy(), Linked::stock()].map(|linked| {
        fs::copy(recording, linked.path("perf.data")).unwrap();
        linked.sh(&format!("{} {flags} {}", converter.display(), program.path.display()));
        let mut lines: Vec<String> = fs::read_to_string(linked.path("out")).unwrap().lines().map(Into::into).collect();
        lines.sort();
        lines
    });
    assert_eq!(ours, stock);
    ours
}

#[test]
#[ignore = "needs perf 6.12, llvm-profgen and perf2bolt"]
fn branches_become_the_same_profiles_for_llvm_and_bolt() {
    let program = Program::build();
    let (saved, calls) = (program.with_branches(), SAMPLES * TURNS);
    let flags = "--perfdata perf.data --format text --output out --binary";
    let profile = converted("llvm-profgen", flags, &program, &saved.path);
    assert!(profile.iter().any(|line| line.ends_with(&format!(" step:{calls}"))), "{profile:?}");
    let edges = converted("perf2bolt", "-p perf.data -o out", &program, &saved.path);
    assert!(
        edges.iter().any(|line| line.starts_with("1 spin ") && line.ends_with(&format!(" step 0 0 {calls}"))),
        "{edges:?}"
    );
}

#[test]
#[ignore = "needs perf 6.12 and perf2bolt"]
fn a_real_recording_becomes_the_same_profile_for_bolt() {
    let (program, linked) = (Program::build(), Linked::tachy());
    linked.sh(&format!("perf record -o perf.data -e cpu-clock:u {} 50000000", program.path.display()));
    let samples = converted("perf2bolt", "-nl -p perf.data -o out", &program, &linked.path("perf.data"));
    assert!(samples.iter().any(|line| line.starts_with("1 step ")), "{samples:?}");
}

#[test]
#[ignore = "needs perf 6.12 and python3"]
fn perfs_parallel_script_splits_a_recording_without_losing_a_sample() {
    let (program, linked) = (Program::build(), Linked::tachy());
    let script =
        Path::new(&required("TACHY_PERF_6_12")).with_file_name("../lib/perf-core/scripts/python/parallel-perf.py");
    linked.sh(&format!("perf record -o perf.data -e cpu-clock:u --sample-cpu {} 20000000", program.path.display()));
    let whole = linked.sh("perf script -i perf.data --ns | sort");
    assert!(whole.contains(" step+"));
    for (folder, flags) in [("by_time", ""), ("by_cpu", "--per-cpu")] {
        linked
            .sh(&format!("python3 {} -o {folder} --jobs 4 {flags} -- perf script --ns -i perf.data", script.display()));
        assert_eq!(linked.sh(&format!("find {folder} -name out.txt -exec cat {{}} + | sort")), whole);
    }
}
