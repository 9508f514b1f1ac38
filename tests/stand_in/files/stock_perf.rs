//! What passes between tachy and stock perf.

use std::fs;

use super::{attempt, with_program, with_recording};
use crate::support::link::{Linked, required};

pub(super) fn stock() -> String {
    required("TACHY_PERF_6_12")
}

#[test]
#[ignore = "needs stock perf"]
fn perf_reads_the_same_from_each_copy_and_json_is_as_perfs() {
    let (home, perf) = (with_program(), stock());
    home.sh(&format!("{perf} record -B -N -z -g -e cpu-clock:u -o perf.data ./app"));
    let expected = home.sh(&format!("{perf} script -i perf.data"));
    assert!(expected.contains("busy_leaf"));
    for flags in ["", "-z", "-b", "-B", "--buildid-all", "--mmap2-buildid-all"] {
        let inject = format!("perf inject {flags} -i perf.data");
        assert_eq!(home.sh(&format!("{inject} -o copy; {perf} script -i copy")), expected, "{flags}");
        assert_eq!(home.sh(&format!("{inject} | {perf} script -i -")), expected, "{flags}");
    }
    home.sh(&format!("perf inject -b -i perf.data -o ours; {perf} inject -b -i ours -o theirs"));
    let list = |file: &str| home.sh(&format!("{perf} buildid-list -i {file} | grep -v vdso | sort"));
    assert_eq!(list("ours"), list("theirs"));
    home.sh(&format!("perf data convert -i ours --to-json a; {perf} data convert -i ours --to-json b; diff a b"));
}

#[test]
#[ignore = "needs stock perf, tar and bzip2"]
fn caches_and_archives_pass_both_ways() {
    let perf = stock();
    let script = format!("bash $(dirname {perf})/../lib/perf-core/perf-archive");
    // perf's script runs the `perf` on the path.
    let stock_archive = format!("env PATH=$(dirname {perf}):$PATH {script}");
    for (tool, archive, unpack) in
        [("perf", "perf archive", &*stock_archive), (&*perf, &*stock_archive, "perf archive")]
    {
        let (home, other) = (with_program(), Linked::tachy());
        // The C library's debug file would take seconds to pack.
        home.sh("cc -g -static -Wl,--build-id=md5 -o app app.c");
        home.sh(&format!("{tool} record -e cpu-clock:u -o perf.data ./app; {tool} buildid-cache -a app"));
        assert_eq!(
            home.sh(&format!("{perf} buildid-cache -l | grep app")),
            home.sh("perf buildid-cache -l | grep app")
        );
        home.sh(&format!("{archive} --all; mv perf.all-* {}", other.path("").display()));
        drop(home);
        other.sh(&format!("mkdir .debug; {unpack} --unpack"));
        assert!(other.sh(&format!("{perf} report -i perf.data --stdio")).contains("busy_leaf"), "{tool}");
        assert!(other.sh("perf report -i perf.data -s srcline").contains("app.c:3"), "{tool}");
    }
}

#[test]
#[ignore = "needs stock perf"]
fn perf_reads_decoded_trace() {
    let home = with_recording(&super::inject::traced(4, 3).pipe());
    let text = home.sh(&format!(
        "perf inject --itrace=M --strip -i perf.data -o copy; {} script -i copy -F comm,event,ip",
        stock()
    ));
    assert_eq!(Vec::from_iter(text.split_whitespace()), ["app", "memory:", "1010"].repeat(3));
}

#[test]
#[ignore = "needs TACHY_CORPUS"]
fn other_peoples_recordings_keep_every_sample() {
    let home = Linked::tachy();
    let small = crate::support::recording::corpus()
        .into_iter()
        .filter(|(path, _)| fs::metadata(path).unwrap().len() < 300 << 10);
    for ((path, samples), flags) in small.zip(["", "-z", "-B", "--mmap2-buildid-all"].into_iter().cycle()) {
        let line =
            format!("perf inject {flags} -i {} | perf inject -o copy; perf report --stats -i copy", path.display());
        assert_eq!(attempt(&home, &line).samples(), samples, "{line}");
    }
}

#[test]
#[ignore = "needs stock perf, and libstdc++ with its markers"]
fn perf_learns_of_the_markers_in_a_file_that_was_added() {
    let [ours, theirs] = ["perf", &stock()].map(|tool| {
        let add = format!("{tool} buildid-cache -a $(cc -print-file-name=libstdc++.so.6)");
        Linked::tachy().sh(&format!("{add}; {} probe --cache --list | sort; sort .debug/.build-id/*/*/probes", stock()))
    });
    assert!(ours.contains("sdt_libstdcxx:throw=throw"), "{ours}");
    assert_eq!(ours, theirs);
}
