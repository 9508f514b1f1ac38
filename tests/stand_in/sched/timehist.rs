//! `sched timehist`.

use super::built::{APP, ASLEEP, DISK, FIRST, IDLE, Trace, lines, schedule};
use crate::support::recording::Saved;

fn output(saved: &Saved, flags: &str) -> Vec<String> {
    lines(&saved.tachy(&format!("sched timehist --kallsyms kallsyms {flags}")).success())
}

/// Without the heading and stacks.
fn rows(saved: &Saved, flags: &str) -> Vec<String> {
    output(saved, &format!("--no-call-graph {flags}")).split_off(2)
}

#[track_caller]
fn assert_has(all: &[String], wanted: &[&str]) {
    wanted.iter().for_each(|line| assert!(all.iter().any(|other| other == line), "{line} is not in {all:#?}"));
}

#[test]
fn each_run_has_its_wait_delay_and_length() {
    let all = [
        "1.000000 [0000] <idle> 0.000 0.000 0.000 I next: app[10]",
        "1.001500 [0001] <idle> 0.000 0.000 0.000 I next: worker[11]",
        "1.003000 [0000] app[10] 0.000 0.000 3.000 R next: worker[12]",
        "1.003500 [0001] worker[11/10] 0.000 0.500 2.000 D next: swapper[0]",
        "1.005000 [0001] <idle> 2.000 2.000 1.500 I next: app[10]",
        "1.007000 [0000] worker[12/10] 0.000 1.000 4.000 S next: worker[11]",
        "1.007750 [0001] app[10] 2.000 2.000 2.750 S next: disk[20]",
        "1.008000 [0001] disk[20] 0.000 0.250 0.250 S next: swapper[0]",
        "1.010000 [0000] worker[11/10] 3.500 1.000 3.000 S next: swapper[0]",
    ];
    assert_eq!(rows(&schedule().save(), "--state -n"), all);
}

#[test]
fn flags_add_lines_and_columns() {
    let saved = schedule().save();
    let all = rows(&saved, "-w -M -V --show-prio");
    assert_eq!(all.len(), 9 + 5 + 1, "sched_wakeup repeats sched_waking");
    let some = [
        "1.002000 [0000] app[10] awakened: worker[12/10]",
        "1.004500 [0000] m worker[12/10] migrated: app[10] cpu 0 => 1",
        "1.005000 [0001] i <idle> 120 2.000 2.000 1.500",
        "1.008000 [0001] s disk[20] 100->110 0.000 0.250 0.250",
    ];
    assert_has(&all, &some);
    assert_has(
        &output(&saved, ""),
        &["1.003500 [0001] worker[11/10] 0.000 0.500 2.000 pipe_read <- vfs_read <- do_syscall"],
    );
    assert_has(&output(&saved, "--max-stack 1"), &["1.003500 [0001] worker[11/10] 0.000 0.500 2.000 pipe_read"]);
}

#[test]
fn filters_choose_lines_without_changing_them() {
    let saved = schedule().save();
    let times = |flags| Vec::from_iter(rows(&saved, flags).iter().map(|row| row[3..8].to_owned())).join(" ");
    assert_eq!(times("-p 10"), "03000 03500 07000 07750 10000");
    assert_eq!(times("-t 11,20"), "03500 08000 10000");
    assert_eq!(times("-t 20 -w"), "07500 08000");
    assert_eq!(times("-C 1 -w -M"), "01500 03500 05000 07500 07750 08000");
    assert_eq!(times("--prio 0-99,100"), "08000");
    let cut = [
        "1.007000 [0000] worker[12/10] 0.000 1.000 1.000",
        "1.007500 [0001] app[10] 2.000 2.000 1.500",
        "1.007500 [0000] worker[11/10] 3.500 1.000 0.500",
    ];
    assert_eq!(rows(&saved, "--time 1.006,1.0075"), cut);
    assert!(saved.tachy("sched timehist -p 99").stderr.contains("nothing passes"));
}

#[test]
fn the_summary_accounts_for_all_of_every_cpus_time() {
    let saved = schedule().save();
    let sums = [
        "app[10] -1 2 5.750 2.750 2.875 3.000 4.35 1",
        "worker[11/10] -1 2 5.000 2.000 2.500 3.000 20.00 0",
        "CPU 0 idle for 0.000 msec ( 0.00%)",
        "CPU 1 idle for 5.000 msec ( 50.00%)",
        "Total number of unique tasks: 4",
        "Total number of context switches: 9",
        "Total run time (msec): 15.000",
        "Total scheduling time (msec): 10.000 (x 2)",
    ];
    assert_has(&output(&saved, "-s"), &sums);
    assert_eq!(rows(&saved, "-S")[9..], output(&saved, "-s"));
    let waits = ["app[10] -1 2 5.750 0.000 0.000 2.000 2.000", "worker[11/10] -1 2 5.000 0.000 3.500 0.000 1.500"];
    assert_has(&output(&saved, "-s --state"), &waits);
    assert_has(
        &output(&saved, "-s --time 1.004,1.009"),
        &["CPU 1 idle for 2.000 msec ( 40.00%)", "Total run time (msec): 8.000"],
    );
}

#[test]
fn idle_time_is_charged_to_the_task_and_stack_before_it() {
    let all = output(&schedule().save(), "-I -S");
    assert_eq!(all[2..4], ["1.005000 [0001] <idle> 2.000 2.000 1.500", "Idle-time summary"]);
    assert_has(
        &all,
        &["worker[11/10] -1 1 1.500 1.500 1.500 1.500 0.00 0", "1.500 1 pipe_read <- vfs_read <- do_syscall"],
    );
}

#[test]
fn a_task_that_exits_keeps_its_name_and_sums() {
    let mut trace = Trace::new("sched:", &[APP]);
    trace.on(0, 0).builder.fork(10, 10, 11);
    trace.on(0, 1000).switch(IDLE, 0, FIRST).on(0, 1500).builder.exit(10, 11);
    trace.on(0, 3000).switch_as((-1, -1, ""), FIRST, ASLEEP, APP);
    let all = output(&trace.save(), "-S");
    let wanted = [
        "1.003000 [0000] app[11/10] 0.000 0.000 2.000",
        "app[11/10] 10 1 2.000 2.000 2.000 2.000 0.00 0",
        "CPU 1 idle entire time window",
    ];
    assert_has(&all, &wanted);
}

#[test]
fn a_run_whose_start_is_missing_is_not_stretched() {
    let mut trace = Trace::new("sched:", &[APP, DISK]);
    trace.on(0, 0).switch(IDLE, 0, APP).on(0, 50_000).switch(DISK, ASLEEP, APP);
    trace.on(0, 80_000).lose(3).on(0, 90_000).switch(APP, ASLEEP, IDLE);
    let saved = trace.save();
    let all = [
        "1.050000 [0000] disk[20] 0.000 0.000 0.000",
        "1.080000 lost 3 events on cpu 0",
        "1.090000 [0000] app[10] 0.000 0.000 0.000",
    ];
    assert_eq!(rows(&saved, "")[1..], all);
    let warnings = saved.tachy("sched timehist -s").stderr;
    assert!(
        warnings.contains("1 of 3 context switches do not follow") && warnings.contains("3 events were lost"),
        "{warnings}"
    );
}
