//! Which tasks are sampled.

use tachy_format::{Record, RecordKind};

use crate::support::{FAULTS, Folder, fails, pages};

/// A command that tells the target to go on, and would outlast it.
fn release(pid: u32) -> String {
    format!("sh -c 'sleep 0.02; kill -USR1 {pid}; exec sleep 100'")
}

#[test]
fn a_commands_threads_and_children_are_followed_unless_asked_not_to() {
    let folder = Folder::new();
    for (flags, expected) in [("", 30), ("-i", 10), ("--per-thread", 10), ("-i --inherit", 30)] {
        let (recorded, _) = folder.recorded(&format!("{FAULTS} {flags} ./workload family 0"));
        assert_eq!(recorded.touched(), pages(0..expected), "{flags}");
    }
}

#[test]
fn a_running_process_is_described_and_recorded_until_it_ends() {
    let folder = Folder::new();
    for flags in ["", "--per-thread -m 4", "-i"] {
        let target = folder.start("exec ./workload threads 5");
        let pid = target.child.id();
        let (recorded, _) = folder.recorded(&format!("{FAULTS} {flags} -p {pid} {}", release(pid)));
        assert_eq!(recorded.touched(), pages(0..50), "{flags}");
        assert!(recorded.samples().all(|sample| sample.pid == pid as i32));
        let made_up: Vec<_> = recorded.records().take_while(|record| *record != Record::FinishedInit).collect();
        let named = made_up.iter().filter(|record| matches!(record, Record::Comm(comm) if comm.name == b"workload"));
        assert_eq!(named.count(), 6);
        for sample in recorded.samples() {
            assert!(recorded.mappings().any(|mmap| (mmap.start..mmap.start + mmap.length).contains(&sample.ip)));
        }
        assert!(made_up.iter().any(|record| matches!(record, Record::ThreadMap(threads) if threads.len() == 6)));
        assert_eq!((recorded.count(RecordKind::ID_INDEX), recorded.count(RecordKind::CPU_MAP)), (1, 1));
    }
}

#[test]
fn one_thread_can_be_chosen() {
    let folder = Folder::new();
    let target = folder.start("exec ./workload threads 5");
    let pid = target.child.id();
    let tid = tachy_kernel::proc::threads(pid as i32).last().unwrap().tid;
    let (recorded, _) = folder.recorded(&format!("{FAULTS} -t {tid} {}", release(pid)));
    assert_eq!(recorded.touched().len(), 10);
    assert!(recorded.samples().all(|sample| sample.tid == tid));
    assert!(recorded.mappings().any(|mmap| mmap.pid == pid as i32 && mmap.path.ends_with(b"/workload")));
}

#[test]
fn threads_born_while_attaching_are_sampled_exactly_once() {
    let folder = Folder::new();
    for events in [FAULTS, "-e '{page-faults,major-faults}:u' -c 1 -d"] {
        let mut target = folder.start("exec ./workload growing 100");
        let pid = target.child.id();
        let (recorded, messages) = folder.recorded(&format!("{events} -m 512 -p {pid} {}", release(pid)));
        let expected = target.line().parse().unwrap();
        assert!(expected > 1000, "no thread was born");
        assert!(recorded.touched() == pages(0..expected), "{} of {expected}: {messages}", recorded.touched().len());
    }
}

#[test]
fn children_born_while_attaching_are_sampled_exactly_once() {
    let folder = Folder::new();
    let mut target = folder.start("exec ./workload children 100");
    let pid = target.child.id();
    let (recorded, _) = folder.recorded(&format!("{FAULTS} -m 512 -p {pid} {}", release(pid)));
    // The first children were there before, and do not belong. From the first that does, none may be missing.
    let touched = recorded.touched();
    assert_eq!(touched, pages(touched[0]..target.line().parse().unwrap()));
}

#[test]
fn a_command_bounds_the_time_and_gives_the_exit_code() {
    let folder = Folder::new();
    let mut target = folder.start("exec ./workload threads 1");
    fails(&mut folder.record(&format!("-p {} sh -c 'exit 7'", target.child.id())), 7, "wrote");
    assert!(target.child.try_wait().unwrap().is_none(), "the target must be left running");
}

#[test]
fn the_descriptor_limit_is_raised_as_far_as_needed() {
    let folder = Folder::new();
    let target = folder.start("exec ./workload threads 20");
    let script = format!("ulimit -Sn 16; exec \"$TACHY\" record -p {} sh -c 'ulimit -Sn'", target.child.id());
    crate::support::succeeded(folder.shell(&script).stdout(std::fs::File::create(folder.path("limit")).unwrap()));
    assert_eq!(folder.text("limit"), "16\n", "the command keeps the limit that it was given");
}

#[test]
fn a_missing_target_is_an_error() {
    let folder = Folder::new();
    fails(&mut folder.record("-p 2147483647"), 1, "cannot attach to 2147483647: no such process");
    fails(&mut folder.record("-C 60000 true"), 1, "cannot watch CPU 60000");
    assert!(!folder.path("perf.data").exists());
}
