//! The same command lines with tachy and with stock perf, on one recording.

use super::events::allocations;
use super::program::Program;
use super::squeezed;
use crate::support::link::Linked;

/// Runs each command line with both on a copy of `recording`, and compares their words outside comments.
#[track_caller]
fn compare(recording: &std::path::Path, lines: &[&str]) {
    let both = [Linked::tachy(), Linked::stock()];
    both.iter().for_each(|linked| _ = std::fs::copy(recording, linked.path("perf.data")).unwrap());
    for line in lines {
        let [ours, stock] = both.each_ref().map(|linked| squeezed(&linked.sh(&format!("{line} | grep -v '^#'"))));
        assert_eq!(ours, stock, "{line}");
    }
}

#[test]
#[ignore = "needs perf 6.12"]
fn a_real_recording_is_reported_and_printed_as_perf_does() {
    let (program, linked) = (Program::build(), Linked::tachy());
    linked.sh(&format!("perf record -o perf.data -g -e cpu-clock:u -F 999 {} 50000000", program.path.display()));
    compare(
        &linked.path("perf.data"),
        &[
            "perf report -H -n -g none -s comm,dso,sym --percent-limit 5 | sort",
            "perf report --no-children -g none -s parent -p '^(step|spin)$' -x | sort",
            "perf report --no-children -g none -s comm,dso -w 9,4,5 --percent-limit 5",
            "perf report --no-children -g none -F sample,symbol_size -S step,spin | sort",
            "perf report --tasks",
            "perf script --force --no-inline -F +pid -G -S step --no-itrace",
            "perf script --header -G -F ip,insn,insnlen,srccode -S step,spin",
        ],
    );
    let line = format!("! perf script -F pid,event,addr,ip -f -i {} 2>&1", linked.path("perf.data").display());
    let [ours, stock] = [&linked, &Linked::stock()].map(|linked| linked.sh(&line));
    assert!(stock.contains("ADDR") && ours.contains(stock.trim()), "{ours}{stock}");
}

#[test]
#[ignore = "needs perf 6.12"]
fn branches_and_tracepoints_are_reported_and_printed_as_perf_does() {
    let program = Program::build();
    compare(
        &program.with_branches().path,
        &[
            "perf script -F ip,brstackinsn",
            "perf script -F ip,brstackinsnlen,srccode --max-blocks 2",
            // perf's third column does not add up to 100%.
            "perf report --total-cycles --stdio | awk '{ $3 = \"\"; print }'",
            "perf script --per-event-dump -F ip,sym && cat *.dump",
        ],
    );
    compare(
        &allocations().path,
        &[
            "perf report -g none --no-children -s size,zeroed | sort",
            "perf report -g none --no-children --raw-trace | sort",
            "perf script -G -F event,trace --switch-off heap:give --show-on-off-events",
        ],
    );
}
