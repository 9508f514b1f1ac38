//! What flags put in the attribute, and which are refused.

use tachy_format::{AttrFlags as Flag, SampleType as Field};

use crate::support::{Folder, fails, sysctl};

#[test]
fn flags_choose_the_fields_of_samples() {
    let folder = Folder::new();
    for (flags, added) in [
        ("-T -N", Field::empty()),
        ("-P", Field::PERIOD),
        ("-g", Field::CALLCHAIN),
        ("--call-graph fp", Field::CALLCHAIN),
        ("-d", Field::ADDR | Field::DATA_SRC),
        ("-R", Field::RAW | Field::CPU),
        ("--sample-cpu", Field::CPU),
        ("--sample-identifier", Field::IDENTIFIER),
        ("--transaction", Field::TRANSACTION),
        ("--aio=2 --threads=numa --mmap-flush 4K --tail-synthesize --timestamp-boundary", Field::empty()),
    ] {
        let (recorded, _) = folder.recorded(&format!("-e cpu-clock -c 100000 {flags} true"));
        assert_eq!(recorded.attr().sample_type, Field::IP | Field::TID | Field::TIME | added, "{flags}");
    }
    assert!(folder.recorded("-W true").0.attr().sample_type.intersects(Field::WEIGHT | Field::WEIGHT_STRUCT));
    assert_eq!(folder.recorded("--call-graph fp,5 -g true").0.attr().sample_max_stack, 5);
    assert!(folder.recorded("--all-user true").0.attr().flags.contains(Flag::EXCLUDE_KERNEL));
    assert_eq!(folder.recorded("-k CLOCK_MONOTONIC_RAW true").0.attr().clockid, 4);
}

#[test]
fn events_keep_their_order_and_names() {
    let (recorded, _) = Folder::new().recorded("-e task-clock:u,faults:u -e '{cpu-clock,minor-faults}:u' true");
    assert_eq!(recorded.names(), ["task-clock:u", "faults:u", "cpu-clock", "minor-faults"]);
    assert_eq!((recorded.header.features.groups[0].leader, recorded.header.features.groups[0].members), (2, 2));
}

#[test]
fn a_rate_that_cannot_be_had_is_changed_aloud() {
    let folder = Folder::new();
    let (recorded, messages) = folder.recorded("-F 2000000000 true");
    assert!(messages.contains(&format!("sampling at {} Hz, not", recorded.attr().sample_period)), "{messages}");
    assert!(folder.recorded("-F max true").0.attr().sample_period >= sysctl("perf_event_max_sample_rate") as u64);
    assert_eq!(folder.recorded("-F 99 true").0.attr().sample_period, 99);
    fails(&mut folder.record("--strict-freq -F 2000000000 true"), 1, "perf_event_max_sample_rate is");
    let (recorded, messages) = folder.recorded("-e cpu-clock -c 5 true");
    assert!(recorded.attr().sample_period == 10_000 && messages.contains("every 10000 ns"), "{messages}");
}

#[test]
fn a_compression_level_must_be_attached() {
    let folder = Folder::new();
    for (flags, level) in [("-z", Some(1)), ("-z3", Some(3)), ("-z=4", Some(4)), ("--compression-level=0", None)] {
        let (recorded, _) = folder.recorded(&format!("{flags} true"));
        assert_eq!(recorded.header.features.compression.map(|how| how.level), level, "{flags}");
    }
    fails(&mut folder.record("-z 3 true"), 127, "cannot run \"3\"");
}

#[test]
fn quiet_and_verbose() {
    let folder = Folder::new();
    assert_eq!(folder.recorded("-q true").1, "");
    assert!(folder.recorded("-v -m 100K true").1.contains("buffers of 128 KiB"));
}

#[test]
fn bad_flags_are_refused_before_anything_happens() {
    let folder = Folder::new();
    for (flags, code, text) in [
        ("-F 0", 129, "must be from 1"),
        ("-c 0", 129, "must be from 1"),
        ("-F 99 -c 5", 129, "give one"),
        ("-D -1", 129, "only --control"),
        ("-D 20-10", 129, "later than the last"),
        ("--control fifo:workload", 1, "not a FIFO"),
        ("--exclude-perf", 129, "the -e before it"),
        ("--intr-regs=nope", 129, "no register"),
        ("--user-callchains --kernel-callchains", 129, "give one"),
        ("--raw-stacks -e cs/call-graph=fp,stack-size=64/", 129, "--call-graph dwarf"),
        ("-e cs/stack-size=64,max-stack=4/", 1, "max-stack limits frame pointers"),
        ("--synth=tsk", 129, "did you mean `task`"),
        ("--threads=0/1:2", 129, "not CPUS/CPUS"),
        ("--affinity=socket", 129, "choose from node, cpu"),
        ("-r 100", 129, "1 to 99"),
        ("--kcore --switch-output", 129, "one folder"),
        ("--dry-run -e cylces", 129, "did you mean cycles?"),
        ("--aux-sample", 129, "not supported"),
        ("-m 0", 129, "one page to 4G"),
        ("-m 99999999999999999G", 129, "one page to 4G"),
        ("-z23", 129, "1 to 22"),
        ("-k monotone", 129, "did you mean `monotonic`"),
        ("-j any_cal", 129, "did you mean `any_call`"),
        ("-p ''", 129, "not a list of ids"),
        ("-C 3-1", 129, "not a list of CPUs"),
        ("-u no-such-user", 129, "no user"),
        ("-G a -p 2147483647", 129, "cannot go with"),
        ("--call-graph dwarf,70000", 129, "65528"),
        ("--all-user -e cpu-clock:k", 1, "contradict --all-user"),
        ("--call-graph lbr -b", 129, "use --call-graph fp"),
        ("--all-user --all-kernel", 129, "give one"),
        ("-e cylces", 129, "did you mean cycles?"),
        ("-e cpu-clock/period=1,overwrite/", 1, "use --overwrite"),
        ("-e cpu-clock -G a,b", 1, "an event of its own"),
        ("-e cpu-clock -b", 1, "cannot record branches for cpu-clock"),
        ("-e cpu-clock -k 99", 1, "use -k monotonic"),
        ("--call-graph fp,65535", 1, "perf_event_max_stack is"),
    ] {
        fails(&mut folder.record(&format!("{flags} touch ran")), code, text);
        assert!(!folder.path("ran").exists() && !folder.path("perf.data").exists(), "{flags}");
    }
}
