//! Crowds of tasks, small rings, high rates and slow readers.

use std::process::Stdio;
use std::time::{Duration, Instant};

use tachy_format::{Record, RecordKind};

use super::{Account, HITS, account_for, folder, trust};
use crate::support::{Folder, stderr, succeeded};

/// Records the page faults of a running `./stress`, which `stat` counts at the same time.
fn account_for_attached(folder: &Folder, flags: &str, work: &str) -> Account {
    let target = folder.start(&format!("exec ./stress {work} wait"));
    let pid = target.child.id();
    // The target's end is the recording's, which then ends the counting.
    let counting =
        format!("\"$TACHY\" stat -x, -o counts -e faults:u -p {pid} sh -c 'kill -USR1 {pid}; exec sleep 300'");
    let messages = stderr(&succeeded(&mut folder.record(&format!("-e faults:u -c 1 {flags} -p {pid} {counting}"))));
    let counts = folder.text("counts");
    let count = counts.lines().last().unwrap().split(',').next().unwrap().parse().unwrap();
    assert!(count > 0, "{counts}");
    Account::of_file(folder).assert_is(count, &messages)
}

fn account_for_threads(threads: usize) {
    let folder = folder();
    account_for(&folder, "-g", &format!("threads {threads}"));
    account_for_attached(&folder, "-m 1", &format!("threads {threads}"));
    let is_named = |record: &Record<'_>| matches!(record, Record::Comm(comm) if comm.name == b"stress");
    assert_eq!(folder.read("perf.data").records().filter(is_named).count(), threads + 1);
}

fn account_for_processes(processes: usize) {
    let folder = folder();
    // The rings hold all of it, so nothing depends on when the recorder runs.
    let (account, messages) =
        account_for(&folder, &format!("-m {}K", processes.next_power_of_two()), &format!("forks {processes}"));
    let recorded = folder.read("perf.data");
    let births = (recorded.count(RecordKind::FORK), recorded.count(RecordKind::EXIT));
    assert_eq!((account.lost, births), (0, (processes, processes + 1)), "{messages}");
    assert!(messages.contains("100% of frames named"), "{messages}");
}

#[test]
fn many_threads_and_processes() {
    account_for_threads(100);
    account_for_processes(100);
    account_for_attached(&folder(), "-m 1", "forks 30");
}

#[test]
#[ignore = "needs root, to raise the limit on open files"]
fn two_thousand_threads() {
    account_for_threads(2000);
}

#[test]
#[ignore = "needs root, for large rings, and a few seconds"]
fn ten_thousand_short_processes() {
    account_for_processes(10_000);
}

#[test]
fn a_ring_of_one_page_loses_samples_and_no_mapping() {
    let folder = folder();
    for flags in ["-m 1", "-m 1 --per-thread -z", "-m 1 --call-graph dwarf"] {
        let (account, messages) = account_for(&folder, flags, "flood 1000");
        assert!(account.written > 0 && account.lost > 0, "{flags}: {messages}");
        assert_eq!(messages.contains("copies of stacks are cut to"), flags.contains("dwarf"), "{messages}");
        assert!(folder.read("perf.data").mappings().filter(|mmap| mmap.path == b"//anon").count() == 1000);
    }
}

#[test]
fn lost_mappings_are_counted_apart() {
    let folder = folder();
    // On one CPU, so that one ring gets them all.
    let (account, messages) =
        account_for(&folder, "-m 1 taskset -c \"$(cut -d' ' -f39 /proc/self/stat)\"", "flood 4000");
    let (recorded, trust) = (folder.read("perf.data"), trust(&folder));
    let kept = recorded.mappings().filter(|mmap| mmap.path == b"//anon").count() as u64;
    let lost_exit = 1 - recorded.count(RecordKind::EXIT) as u64;
    let lost = 4000 - kept + lost_exit;
    assert!(lost > 0 && messages.contains(&format!("lost {lost} records of tasks and mappings")), "{lost}: {messages}");
    assert!(trust["lost_side_band"] == lost && trust["lost"] == account.lost, "{trust}");
}

#[test]
fn the_highest_rate() {
    let folder = folder();
    let (recorded, messages) = folder.recorded("-e cpu-clock:u -F max -g ./stress spin 50");
    let account = Account::of_file(&folder);
    assert!(account.written > 100 && recorded.attr().sample_period > 4000, "{messages}");
    account.assert_is(recorded.count(RecordKind::SAMPLE) as u64 + account.lost, &messages);
    assert_eq!(messages.contains("throttled"), recorded.count(RecordKind::THROTTLE) > 0, "{messages}");
}

/// Records into a pipe that is not read until the work is done, and returns the recorder's peak memory in KiB too.
fn account_for_slow_pipe(flags: &str, work: &str) -> (Account, u64) {
    let folder = folder();
    let command = format!("sh -c './stress {work} >hits; grep VmHWM /proc/$PPID/status >peak; echo >done'");
    let script = format!(
        "mkfifo done; \"$TACHY\" record {HITS} {flags} -o - {command} | (read line <done; \"$TACHY\" report -i - --stats --json)"
    );
    let output = succeeded(&mut folder.shell(&script));
    let account =
        Account::of_stats(&output.stdout).assert_is(folder.text("hits").trim().parse().unwrap(), &stderr(&output));
    (account, folder.text("peak").split_whitespace().nth(1).unwrap().parse().unwrap())
}

#[test]
fn a_slow_pipe_holds_up_neither_the_command_nor_the_rings() {
    assert_eq!(account_for_slow_pipe("", "hits 8000").0.lost, 0);
}

#[test]
#[ignore = "needs 400 MB of memory"]
fn a_slow_pipe_takes_bounded_memory() {
    // The copies come to 2 GB.
    let (account, peak) = account_for_slow_pipe("--call-graph dwarf --raw-stacks", "deep 30000");
    assert!(account.lost > 0 && peak < 400 << 10, "{account:?}, {peak} KiB");
}

#[test]
fn a_signal_ends_the_wait_for_a_pipe_that_is_never_read() {
    let folder = folder();
    let script = format!("exec \"$TACHY\" record {HITS} -o - sh -c './stress hits 8000 >/dev/null; touch done'");
    let mut tachy = folder.shell(&script).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A signal that came just as tachy ends would kill it, so each has time to take effect.
    let mut signalled = None::<Instant>;
    while tachy.try_wait().unwrap().is_none() {
        if folder.path("done").exists() && signalled.is_none_or(|time| time.elapsed().as_secs() >= 3) {
            succeeded(&mut folder.shell(&format!("kill -TERM {}", tachy.id())));
            signalled = Some(Instant::now());
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    let output = tachy.wait_with_output().unwrap();
    assert!(output.status.code() == Some(1) && stderr(&output).contains("is incomplete"), "{}", stderr(&output));
}
