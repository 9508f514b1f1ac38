//! Where counts go, and command lines that make no sense.

use crate::support::{Folder, fails};
use crate::{fields, printed, stat};

#[test]
fn counts_go_to_a_file_or_a_descriptor() {
    let folder = Folder::new();
    for (flags, runs) in [("-o counts", 1), ("-o counts --append", 2), ("-o counts", 1)] {
        assert_eq!(printed(&folder, &format!("-x';' -e faults:u {flags} true")), "");
        let text = folder.text("counts");
        assert_eq!((text.matches("# started on ").count(), fields(&text).len()), (runs, runs));
    }
    printed(&folder, "-x '\\t' -e faults:u --log-fd 1 true");
    assert!(folder.text("stdout").contains("\t\tfaults:u\t"));
    assert_eq!(printed(&folder, "--quiet true"), "");
    fails(&mut stat(&folder, "-e faults:u -o /dev/full -j true"), 1, "No space left");
}

#[test]
fn flags_that_do_not_go_together_are_refused() {
    let folder = Folder::new();
    for (flags, text) in [
        ("-x, -j", "give one"),
        ("-A", "add -a or -C"),
        ("--per-thread", "add -p, -t or -a"),
        ("-p 1 -a", "give one kind"),
        ("-r 2 -I 10", "give one"),
        ("--interval-count 2", "needs -I"),
        ("--table", "add -r"),
        ("--append", "add -o"),
        ("-x, -I 10 --no-csv-summary", "add -x and --summary"),
        ("-o a --log-fd 2", "give one"),
        ("-D -1", "--control"),
        ("-n -e faults", "counts no events"),
        ("--per-cache=L9", "L1 to L4"),
        ("-I 1e3", "not a number"),
        ("--bpf-counters", "not supported"),
        ("--tag a=b", "unknown flag"),
        ("-e faults report", "unknown flag `-e`"),
    ] {
        fails(&mut stat(&folder, &format!("{flags} touch ran")), 129, text);
    }
    for (flags, text) in [
        ("--log-fd 9", "descriptor 9 is not open"),
        ("--control fifo:workload", "not a FIFO"),
        ("--control 3", "is not fifo:CTL"),
        ("-o absent/counts", "cannot write to absent/counts"),
        ("-e faults/call-graph=fp/", "use `tachy record`"),
        ("-p 2147483647", "no such process"),
        ("--all-user -e faults:k", "contradict --all-user"),
        ("--all-kernel -e '{faults}:uk'", "contradict --all-kernel"),
        ("-i -e user_time", "includes new threads and children"),
        ("-p $$ --per-thread -e system_time", "read for whole processes"),
        ("--cputype absent", "no kind of core"),
    ] {
        fails(&mut stat(&folder, &format!("{flags} touch ran")), 1, text);
    }
    assert!(!folder.path("ran").exists());
    fails(&mut stat(&folder, "-e insn_per_cycle touch ran"), 129, "tachy stat -M insn_per_cycle");
}

#[test]
fn what_changes_no_count_is_accepted_as_in_perf() {
    printed(&Folder::new(), "--all-user -e faults/period=5/,faults/freq=5/,faults:S,faults:u true");
}

#[test]
fn too_few_descriptors_get_advice_that_helps_counting() {
    let script = format!("ulimit -n 12; exec \"$TACHY\" stat -e {} true", ["faults"; 20].join(","));
    fails(&mut Folder::new().shell(&script), 1, "or count fewer events");
}
