//! Registers, counts, containers and the other things that perf's rarer flags record.

use std::os::unix::fs::MetadataExt;

use tachy_format::{AttrFlags as Flag, Context, Record, RecordKind as Kind, SampleType as Field};

use crate::support::{FAULTS, Folder, pages, require_root, succeeded};

const COUNTER: &str = if cfg!(target_arch = "x86_64") { "ip" } else { "PC" };

#[test]
fn registers_are_those_of_the_sample() {
    let folder = Folder::new();
    let (recorded, _) = folder.recorded(&format!("{FAULTS} -I{COUNTER} --user-regs=sp,{COUNTER} ./workload touch 5"));
    assert!(recorded.samples().count() > 5);
    for sample in recorded.samples() {
        assert_eq!(
            (sample.intr_regs.values.get(0), sample.user_regs.values.get(1)),
            (Some(sample.ip), Some(sample.ip))
        );
    }
    let (recorded, _) = folder.recorded(&format!("{FAULTS} --user-regs --call-graph dwarf ./workload touch 5"));
    assert_eq!(recorded.attr().sample_type & (Field::REGS_USER | Field::STACK_USER), Field::REGS_USER);
    assert!(recorded.samples().all(|sample| sample.user_regs.values.iter().any(|value| value == sample.ip)));
    succeeded(&mut folder.record("'--intr-regs=?'"));
    let first = if cfg!(target_arch = "x86_64") { "AX BX CX DX SI DI BP SP IP FLAGS CS SS R8 R9" } else { "x0 x1" };
    assert!(folder.text("stdout").starts_with(&format!("available registers: {first} ")));
}

#[test]
fn a_leader_alone_may_copy_stacks_when_its_group_is_read() {
    let events = "-c 1 -e '{faults/call-graph=dwarf/,minor-faults}:Su'";
    let (recorded, _) = Folder::new().recorded(&format!("{events} ./workload touch 5"));
    assert!(recorded.samples().count() > 5);
    assert!(recorded.samples().all(|sample| sample.counters.values().len() == 2 && !sample.callchain.is_empty()));
}

#[test]
fn threads_are_counted_without_samples() {
    let (recorded, messages) = Folder::new().recorded("-s -n -e faults:u ./workload family 0");
    let count = |record| match record {
        Record::Read { values, .. } => Some(u64::from_ne_bytes(*values.first_chunk()?)),
        _ => None,
    };
    // The second thread and the child touch ten pages each.
    assert!(recorded.records().filter_map(count).sum::<u64>() >= 20);
    assert!(recorded.samples().count() == 0 && !messages.contains("Trust"), "{messages}");
}

#[test]
fn chains_may_leave_out_user_mode() {
    let (recorded, _) = Folder::new().recorded(&format!("{FAULTS} --call-graph dwarf --kernel-callchains true"));
    assert!(recorded.samples().count() > 0 && recorded.samples().all(|sample| sample.callchain.is_empty()));
}

#[test]
fn synth_chooses_what_is_made_up() {
    let folder = Folder::new();
    let running = folder.start("exec ./workload threads 1");
    for (kinds, has_tasks, has_mappings) in [("no", false, false), ("task", true, false), ("cgroup,MMAP", true, true)] {
        let (recorded, _) = folder.recorded(&format!("-e cpu-clock:u --synth={kinds} -p {} true", running.child.id()));
        assert_eq!((recorded.count(Kind::COMM) > 0, recorded.count(Kind::MMAP2) > 0), (has_tasks, has_mappings));
    }
}

#[test]
fn moving_or_waking_the_reader_changes_no_sample() {
    for flags in ["--affinity=cpu", "--affinity=NODE", "--threads=0-1/0", "--no-buffering"] {
        assert_eq!(Folder::new().recorded(&format!("{FAULTS} {flags} ./workload touch 20")).0.touched(), pages(0..20));
    }
}

#[test]
fn a_dry_run_touches_nothing_and_a_name_may_get_the_time() {
    let folder = Folder::new();
    succeeded(&mut folder.record("--dry-run -e faults touch ran"));
    succeeded(&mut folder.record("--timestamp-filename sh -c 'kill -USR2 $PPID; sleep 0.05'"));
    let names =
        String::from_utf8(succeeded(&mut folder.shell("ls -d perf.data* ran 2>/dev/null || true")).stdout).unwrap();
    assert!(names.starts_with("perf.data.2") && names.lines().count() == 1, "{names}");
}

#[test]
fn a_folder_is_replaced_only_if_it_is_a_recording() {
    let folder = Folder::new();
    for _ in 0..2 {
        succeeded(
            &mut folder
                .shell("\"$TACHY\" record -o data true && rm -f perf.data && mkdir perf.data && mv data perf.data"),
        );
        folder.recorded("true");
        assert!(folder.path("perf.data.old/data").is_file());
    }
    succeeded(&mut folder.shell("touch perf.data.old/thesis"));
    assert!(!folder.record("true").output().unwrap().status.success() && folder.path("perf.data.old/thesis").exists());
}

#[test]
#[ignore = "needs root"]
fn root_gets_containers_kernel_chains_and_priority() {
    require_root();
    let folder = Folder::new();
    let (recorded, _) = folder.recorded(&format!("{FAULTS} --namespaces unshare --uts true"));
    let uts = |record| if let Record::Namespaces { links, .. } = record { Some(links[1].1) } else { None };
    let seen = Vec::from_iter(recorded.records().filter_map(uts));
    assert_eq!(seen[0], std::fs::metadata("/proc/self/ns/uts").unwrap().ino());
    assert!(seen.last() != seen.first());

    for (event, lacks_stacks) in
        [("cs", true), ("cs/call-graph=no/", true), ("cs/CALL-GRAPH=fp/", false), ("cs/max-stack=4/", false)]
    {
        let messages = folder.recorded(&format!("-e {event} --user-callchains true")).1;
        assert_eq!(messages.contains("add -g"), lacks_stacks, "{event}: {messages}");
    }
    let (recorded, messages) = folder.recorded("-e cs -c 1 -g --user-callchains sleep 0.01");
    assert!(!messages.contains("add -g"), "{messages}");
    assert!(recorded.attr().flags.contains(Flag::EXCLUDE_CALLCHAIN_KERNEL));
    assert!(
        recorded
            .samples()
            .map(|sample| sample.callchain.get(0))
            .eq(vec![Some(Context::USER); recorded.samples().count()])
    );

    // The policy is the 41st field; 1 is SCHED_FIFO.
    folder.recorded("-r 7 sh -c 'cut -d\" \" -f40,41 /proc/$PPID/stat /proc/$$/stat'");
    assert_eq!(folder.text("stdout"), "7 1\n0 0\n");
}

#[test]
#[ignore = "needs root"]
fn an_empty_file_keeps_its_owner_only_if_that_user_asked_for_root() {
    require_root();
    let folder = Folder::new();
    for (asker, owner) in [("4242", 4242), ("4243", 0)] {
        succeeded(&mut folder.shell(": >perf.data; chown 4242 perf.data"));
        succeeded(folder.record("true").env("PKEXEC_UID", asker));
        assert_eq!(folder.path("perf.data").metadata().unwrap().uid(), owner);
    }
}

#[test]
#[ignore = "needs root, and unshare"]
fn a_time_namespace_does_not_shift_the_recorders_own_times() {
    require_root();
    let folder = Folder::new();
    let now = || tachy_kernel::machine::time_on(libc::CLOCK_MONOTONIC).unwrap();
    let before = now();
    succeeded(
        &mut folder.shell(r#"unshare --fork --time --monotonic=100000 "$TACHY" record --wall sleep 0.1 >stdout"#),
    );
    let (span, recorded) = (before..=now(), folder.read("perf.data"));
    assert!(span.contains(&recorded.header.features.clock.unwrap().clock_ns));
    assert!(recorded.samples().count() > 0 && recorded.samples().all(|sample| span.contains(&sample.time.unwrap())));
}

#[test]
fn tasks_too_brief_to_sample_are_told_of() {
    let folder = Folder::new();
    let tells = |tasks: u32| {
        // A period is half a second.
        let (_, messages) =
            folder.recorded(&format!("-e cpu-clock:u -F 2 sh -c 'for n in $(seq {tasks}); do env true; done'"));
        let report = folder.shell("\"$TACHY\" report --json -i perf.data").output().unwrap().stdout;
        [messages.contains("lived for under two samples"), String::from_utf8_lossy(&report).contains("\"brief_tasks\"")]
    };
    assert_eq!([tells(3), tells(100)], [[false; 2], [true; 2]]);
}
