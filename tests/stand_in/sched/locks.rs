//! `lock report`, `lock contention` and `lock info`.

use tachy_format::Record;

use super::built::{APP, DISK, FIRST, IDLE, Trace, at, lines};
use crate::support::recording::Saved;

const SPIN: i64 = 1;
const READ: i64 = 2;
const MUTEX: i64 = 32;
const INTERRUPTED: i64 = -4;
const PIPE: u64 = 0xffff_9000_0000_1000;
const MEMORY: u64 = 0xffff_9000_0000_2000;
const SPINNING: &str = "_raw_spin_lock do_fault do_syscall";
const IN_PIPE: &str = "__mutex_lock.isra.0 pipe_read vfs_read do_syscall";

fn contended() -> Trace {
    let mut trace = Trace::new("lock:contention", &[APP, FIRST, DISK]);
    trace
        .builder
        .record((0, 0), Record::Cgroup { id: 7, path: b"/web" })
        .record((0, 0), Record::Cgroup { id: 1, path: b"/" });
    trace.cgroup = 7;
    trace.on(0, 0).end(APP, MEMORY, 0);
    trace.on(0, 100).begin(APP, PIPE, MUTEX | SPIN, IN_PIPE).on(0, 110).begin(APP, PIPE, MUTEX, IN_PIPE);
    trace.on(1, 200).begin(FIRST, PIPE, MUTEX | SPIN, IN_PIPE).on(1, 1200).end(FIRST, PIPE, 0);
    trace.on(1, 3100).end(APP, PIPE, 0);
    trace.cgroup = 1;
    trace.on(0, 4000).begin(DISK, at("tasklist_lock"), SPIN, SPINNING).on(0, 4002).end(DISK, at("tasklist_lock"), 0);
    trace.on(0, 5000).begin(DISK, MEMORY, READ, "rwsem_down_read_slowpath do_fault do_syscall");
    trace.on(0, 5500).end(DISK, MEMORY, 0);
    trace
}

/// The table, which goes to standard error.
#[track_caller]
fn table(saved: &Saved, args: &str) -> Vec<String> {
    let outcome = saved.tachy(&format!("lock --kallsyms kallsyms {args}"));
    assert_eq!((outcome.code, &outcome.stdout[..]), (Some(0), ""), "{outcome:?}");
    lines(&outcome.stderr)
}

#[test]
fn waits_are_charged_to_the_first_caller_that_is_not_the_lock() {
    let saved = contended().save();
    let whole = " contended   total wait     max wait     avg wait         type   caller\n\n\
        \x20        2      4.00 ms      3.00 ms      2.00 ms        mutex   pipe_read+0x10\n\
        \x20        1    500.00 us    500.00 us    500.00 us      rwsem:R   do_fault+0x10\n\
        \x20        1      2.00 us      2.00 us      2.00 us     spinlock   do_fault+0x10\n";
    assert_eq!(saved.tachy("lock contention --kallsyms kallsyms").stderr, whole);
    assert_eq!(table(&saved, "con -q -E 1 -F contended --stack-skip 2"), ["2 4.00 ms mutex vfs_read+0x10"]);
    assert_eq!(table(&saved, "con -q -E 1 -F contended --max-stack 1"), ["2 4.00 ms mutex Unknown"]);
    let stack = [
        "2.00 us spinlock do_fault+0x10",
        "0xffff800000000610 _raw_spin_lock+0x10",
        "0xffff800000000a10 do_fault+0x10",
    ];
    assert_eq!(table(&saved, "con -q -v -F wait_total -Y spinlock --max-stack 2"), stack);
}

#[test]
fn rows_can_be_threads_locks_or_cgroups() {
    let saved = contended().save();
    let rows = |flags| table(&saved, &format!("contention -q -F wait_total {flags}"));
    assert_eq!(rows("-t"), ["3.00 ms 10 app", "1.00 ms 11 worker", "502.00 us 20 disk"]);
    assert_eq!(rows("-t -k contended -E 1"), ["502.00 us 2 20 disk"]);
    let locks = [
        "4.00 ms ffff900000001000 (mutex)",
        "500.00 us ffff900000002000 (rwsem)",
        "2.00 us ffff800000000c10 tasklist_lock (spinlock)",
    ];
    assert_eq!(rows("-l"), locks);
    assert_eq!(rows("--lock-cgroup"), ["4.00 ms /web", "502.00 us /"]);
}

#[test]
fn filters_choose_waits() {
    let saved = contended().save();
    let total = |flags| table(&saved, &format!("contention -q -t -x, -F wait_total {flags}")).join(" ");
    assert_eq!(total("-Y rwsem,spinlock"), "502000, 20, disk");
    assert_eq!(total("-Y rwsem:R"), "500000, 20, disk");
    assert_eq!(total("-Y rwsem:W"), "");
    assert_eq!(total("-L tasklist_lock"), "2000, 20, disk");
    assert_eq!(total("-L 0xffff900000002000,nothing"), "500000, 20, disk");
    assert_eq!(total("-S vfs"), "3000000, 10, app 1000000, 11, worker");
    assert_eq!(total("-G web"), total("-Y mutex"));
    assert!(table(&saved, "contention -L nothing")[1].contains("nothing passes"));
}

#[test]
fn separated_values_go_to_a_file_and_names_add_no_column() {
    let mut trace = contended();
    trace.on(0, 9000).builder.thread(10, 10, "a;b\x1b");
    let saved = trace.save();
    assert_eq!(table(&saved, "contention -t -E 1 -x ; --output out"), [""; 0]);
    let text =
        "# output: contended; total wait; max wait; avg wait; pid; comm\n1; 3000000; 3000000; 3000000; 10; a_b\\x1b\n";
    assert_eq!(std::fs::read_to_string(saved.folder.path().join("out")).unwrap(), text);
}

#[test]
fn the_report_and_info_list_locks_and_threads() {
    let saved = contended().save();
    let report = [
        "Name acquired contended avg wait total wait max wait min wait",
        "2 2 2.00 ms 4.00 ms 3.00 ms 1.00 ms",
        "1 1 500.00 us 500.00 us 500.00 us 500.00 us",
        "tasklist_lock 1 1 2.00 us 2.00 us 2.00 us 2.00 us",
    ];
    assert_eq!(table(&saved, "report"), report);
    assert_eq!(table(&saved, "report -c"), report);
    assert_eq!(table(&saved, "report -q -t -F acquired -k wait_min -E 2"), ["app 1 3.00 ms", "worker 1 1.00 ms"]);
    assert_eq!(table(&saved, "info -t"), ["Thread ID: comm", "10: app", "11: worker", "20: disk"]);
    assert_eq!(
        table(&saved, "info -m")[1..],
        ["0xffff900000001000:", "0xffff900000002000:", "0xffff800000000c10: tasklist_lock"]
    );
    assert_eq!(table(&saved, "info").len(), 8);
}

#[test]
fn pairs_are_right_for_idle_tasks_semaphores_and_signals() {
    let mut trace = Trace::new("lock:contention", &[APP]);
    trace.on(0, 0).begin(IDLE, PIPE, SPIN, SPINNING).on(1, 5).begin(IDLE, PIPE, SPIN, SPINNING);
    trace.on(0, 10).end(IDLE, PIPE, 0).on(1, 35).end(IDLE, PIPE, 0);
    trace.on(0, 100).begin(APP, MEMORY, 0, "__down_common vfs_read");
    trace.on(0, 800).begin(APP, MEMORY, SPIN, "_raw_spin_lock __down_common vfs_read").on(0, 801).end(APP, MEMORY, 0);
    trace.on(0, 900).end(APP, MEMORY, INTERRUPTED);
    let all = [
        "0 1 800.00 us semaphore vfs_read+0x10",
        "2 2 40.00 us spinlock do_fault+0x10",
        "1 1 1.00 us spinlock vfs_read+0x10",
    ];
    assert_eq!(table(&trace.save(), "contention -q -F acquired,contended"), all);
}

#[test]
fn a_wait_is_never_paired_with_a_later_ones_end() {
    let mut trace = Trace::new("lock:contention", &[APP]);
    trace.on(0, 0).begin(APP, PIPE, MUTEX, IN_PIPE).on(0, 50_000).lose(2).on(0, 50_001).end(APP, PIPE, 0);
    trace.on(0, 60_000).begin(APP, MEMORY, SPIN, SPINNING);
    trace.on(0, 70_000).begin(APP, MEMORY, SPIN, SPINNING).on(0, 70_003).end(APP, MEMORY, 0);
    let all = table(&trace.save(), "contention");
    assert_eq!(all[1], "2 3.00 us 3.00 us 3.00 us spinlock do_fault+0x10");
    assert!(all[2].contains("2 events were lost") && all[2].contains("1 waits that"), "{all:?}");
    assert!(all[3].contains("1 lock events do not follow") && all.len() == 4, "{all:?}");
}

/// Two locks of one class, and a third that is only read.
pub(super) fn with_lockdep() -> Trace {
    let (first, second, shared) = ((PIPE, "&pipe->mutex"), (PIPE + 64, "&pipe->mutex"), (MEMORY, "rcu_read_lock"));
    let mut trace = Trace::new("lock:lock_", &[APP, DISK]);
    for (start, task, lock, wait) in
        [(0, APP, first, 0), (100, DISK, first, 30), (200, DISK, first, 10), (300, APP, second, 50)]
    {
        trace.on(0, start).step("lock_acquire", task, lock, 0);
        if wait > 0 {
            trace.on(0, start + 1).step("lock_contended", task, lock, 0);
        }
        trace.on(0, start + 1 + wait).step("lock_acquired", task, lock, 0).on(0, start + 90).step(
            "lock_release",
            task,
            lock,
            0,
        );
    }
    for (time, step) in (400..).zip(["lock_acquire", "lock_acquire", "lock_release", "lock_release"]) {
        trace.on(0, time).step(step, APP, shared, 2);
    }
    trace
}

#[test]
fn lockdep_counts_every_acquisition_and_names_classes() {
    let mut trace = with_lockdep();
    let rows =
        |trace: &Trace, flags| table(&trace.save(), &format!("report -q -F acquired,contended,avg_wait {flags}"));
    assert_eq!(rows(&trace, ""), ["&pipe->mutex 3 2 20.00 us", "rcu_read_lock 2 0 0 ns", "&pipe->mutex 1 1 50.00 us"]);
    assert_eq!(rows(&trace, "-c"), ["&pipe->mutex 4 3 30.00 us", "rcu_read_lock 2 0 0 ns"]);
    assert_eq!(rows(&trace, "-t"), ["app 4 1 50.00 us", "disk 2 2 20.00 us"]);
    // A reader has to wait too.
    for (time, step) in [(500, "lock_acquire"), (501, "lock_contended"), (508, "lock_acquired"), (509, "lock_release")]
    {
        trace.on(0, time).step(step, DISK, (MEMORY + 64, "&mm->mmap_lock"), 2);
    }
    assert_eq!(rows(&trace, "")[3], "&mm->mmap_lock 1 1 7.00 us");
}
