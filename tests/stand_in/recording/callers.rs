//! The command lines of cargo-flamegraph, inferno, pprof, rustc-perf and toplev.

use tachy_format::{Recording, SampleType};

use super::{hot_stacks, with_split};
use crate::support::link::{Linked, required};

const FLAMEGRAPH: &str = "perf record -F 997 --call-graph dwarf,64000 -g";
const RUSTC_PERF: &str =
    "instructions:u,cycles:u,task-clock,cpu-clock,faults,context-switches,branch-misses,cache-misses";
const TOPLEV: &str =
    "'{software/config=2,name=FAULTS.ANY/,emulation-faults},duration_time,dummy,{cpu-clock,minor-faults}:u'";

fn folded(text: &str) -> Vec<(String, u64)> {
    let split = |line: &str| line.rsplit_once(' ').map(|(stack, weight)| (stack.into(), weight.parse().unwrap()));
    text.lines().filter_map(split).collect()
}

fn column(text: &str, index: usize) -> Vec<&str> {
    text.lines().filter_map(|line| line.split(';').nth(index)).collect()
}

#[test]
fn cargo_flamegraph_gets_whole_stacks_and_the_exit_code() {
    let linked = with_split(Linked::tachy(), "-fomit-frame-pointer");
    let text = linked
        .sh(&format!("{FLAMEGRAPH} -z=3 -o perf.data ./split 20000; perf script --force --no-inline -i perf.data"));
    let is_whole = |sample: &str| sample.contains(" main+0x") && sample.contains(" _start+0x");
    let hot = Vec::from_iter(text.split("\n\n").filter(|sample| sample.contains(" thirty+0x")));
    assert!(!hot.is_empty() && hot.iter().all(|sample| sample.starts_with("split ") && is_whole(sample)), "{text}");
    assert_eq!(linked.sh(&format!("{FLAMEGRAPH} -o perf.data sh -c 'exit 7' || echo $?")), "7\n");
}

/// perf_to_profile, through which pprof reads perf.data, takes neither.
#[test]
fn pprof_meets_no_copies_of_stacks_and_no_compression() {
    let linked = Linked::tachy();
    linked.sh("perf record --call-graph dwarf -o perf.data true");
    let header = Recording::open(&linked.path("perf.data")).unwrap().header().clone();
    let fields = SampleType::CALLCHAIN | SampleType::REGS_USER | SampleType::STACK_USER | SampleType::REGS_INTR;
    assert_eq!(header.events()[0].attr.sample_type & fields, SampleType::CALLCHAIN);
    assert!(header.features.compression.is_none());
}

#[test]
fn rustc_perf_gets_only_rows_on_standard_output() {
    let text = Linked::tachy().sh(&format!("perf stat -x';' -e {RUSTC_PERF} --log-fd 1 true"));
    // As in perf, a user who may not count in the kernel gets `:u` added.
    let plain = |names: &str| names.replace(":u", "");
    assert_eq!(plain(&column(&text, 2).join(",")), plain(RUSTC_PERF));
    assert!(text.lines().count() == 8 && column(&text, 4).iter().all(|percent| percent.starts_with("100.")), "{text}");
}

#[test]
fn toplev_gets_its_rows_in_order_live_and_from_a_file() {
    let linked = Linked::tachy();
    let names = "FAULTS.ANY emulation-faults duration_time dummy cpu-clock minor-faults";
    let names_in = |text: &str, index| column(text, index).join(" ").replace(":u", "");
    let text = linked.sh(&format!("perf stat -x';' --log-fd 3 -I 50 --interval-count 2 -e {TOPLEV} sleep 0.3 3>&1"));
    assert!(names_in(&text, 3).starts_with(names) && text.lines().count().is_multiple_of(6), "{text}");
    assert_eq!(linked.sh(&format!("perf stat record --quiet -o counts -x';' -e {TOPLEV} true 2>&1")), "");
    assert_eq!(names_in(&linked.sh("perf stat report -x';' -i counts 2>&1"), 2), names);
}

#[test]
fn a_pipe_of_counts_is_called_so() {
    let text = Linked::tachy().sh("perf stat record -e task-clock -o - true | perf stat report -i - 2>&1");
    assert!(text.contains("Performance counter stats for 'pipe':"), "{text}");
}

#[test]
#[ignore = "needs stock perf and root"]
fn counts_have_the_fields_that_stock_perf_gives_rustc_perf_and_toplev() {
    for events in [RUSTC_PERF, TOPLEV, "msr/tsc/,faults/percore=1/"] {
        let [ours, theirs] = [Linked::tachy(), Linked::stock()].map(|linked| {
            let text = linked.sh(&format!("perf stat -x';' -e {events} --log-fd 1 true"));
            let is_absent = Vec::from_iter(column(&text, 0).into_iter().map(|count| count.starts_with('<')));
            (is_absent, [1, 2, 4].map(|index| column(&text, index).join(" ")))
        });
        assert_eq!(ours, theirs);
    }
}

#[test]
#[ignore = "needs stock perf, cargo-flamegraph and inferno"]
fn cargo_flamegraph_and_inferno_draw_what_they_do_with_stock_perf() {
    let bin = format!("{}/bin", required("TACHY_CONSUMERS"));
    let [ours, theirs] = [Linked::tachy(), Linked::stock()].map(|linked| {
        let linked = with_split(linked, "-fno-omit-frame-pointer");
        // It hands its folded stacks to the program of --post-process.
        linked.sh(&format!("{bin}/flamegraph --no-inline --post-process 'tee folded' -o out.svg -- ./split 60000"));
        assert!(linked.sh("cat out.svg").contains("<title>thirty ("));
        let script = "perf record -g -o fp.data ./split 20000 >&2; perf script --header -F +pid -i fp.data";
        let by_frame_pointers = linked.sh(&format!("{script} | {bin}/inferno-collapse-perf"));
        [linked.sh("cat folded"), by_frame_pointers].map(|text| hot_stacks(folded(&text)))
    });
    assert_eq!(ours, theirs);
}
