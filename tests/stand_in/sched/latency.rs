//! `sched latency` and `sched map`.

use super::built::{APP, ASLEEP, DISK, FIRST, IDLE, PREEMPTED, SECOND, Trace, lines, schedule};
use crate::support::recording::Saved;

/// Each row's task, runtime, count, mean and longest delay.
fn rows_of(text: &str) -> Vec<String> {
    let figures = |line: &String| {
        let words = line.split(' ').filter(|word| !["|", "ms", "avg:", "max:"].contains(word));
        words.take(5).collect::<Vec<_>>().join(" ")
    };
    lines(text)[1..].iter().map(figures).collect()
}

fn rows(saved: &Saved, flags: &str) -> Vec<String> {
    rows_of(&saved.tachy(&format!("sched latency {flags}")).success())
}

#[test]
fn delays_run_from_a_wakeup_or_preemption_to_the_switch() {
    let outcome = schedule().save().tachy("sched latency");
    assert_eq!(outcome.stderr, "");
    let text = outcome.success();
    let app = "  app:10                |      3.000 ms |        2 | avg:   1.000 ms | max:   2.000 ms | \
               max start:     1.003000 s | max end:     1.005000 s\n";
    assert!(text.contains(app), "{text}");
    let all = [
        "app:10 3.000 2 1.000 2.000",
        "worker:(2) 6.000 3 0.833 1.000",
        "disk:20 0.000 1 0.250 0.250",
        "TOTAL: 9.000 6",
    ];
    assert_eq!(rows_of(&text), all);
}

#[test]
fn rows_are_split_sorted_and_limited_to_a_cpu() {
    let saved = schedule().save();
    let tasks = |flags| {
        Vec::from_iter(rows(&saved, flags).iter().map(|row| row.split(' ').next().unwrap().to_owned())).join(" ")
    };
    assert_eq!(tasks("-p"), "app:10 worker:12 worker:11 disk:20 TOTAL:");
    assert_eq!(tasks("-p -s runtime"), "worker:12 app:10 worker:11 disk:20 TOTAL:");
    assert_eq!(tasks("-p --sort switch,pid"), "worker:11 app:10 disk:20 worker:12 TOTAL:");
    assert_eq!(tasks("-s MAX"), "app:10 worker:(2) disk:20 TOTAL:");
    let on_second = [
        "app:10 0.000 1 2.000 2.000",
        "worker:11 2.000 1 0.500 0.500",
        "disk:20 0.000 1 0.250 0.250",
        "TOTAL: 2.000 3",
    ];
    assert_eq!(rows(&saved, "-C 1"), on_second);
    assert!(saved.tachy("sched latency -C 7").stderr.contains("nothing passes"));
}

#[test]
fn a_pipe_and_flags_before_the_subcommand_give_the_same() {
    let (file, pipe) = (schedule().save(), schedule().builder.pipe());
    let piped = file.tachy(&format!("sched -f -i {} lat", pipe.path.display())).success();
    assert_eq!(piped, file.tachy("sched latency").success());
    assert_eq!(file.tachy("sched script").success(), file.tachy("script").success());
    assert_eq!(file.tachy("sched -D latency").success(), file.tachy("script -D").success());
}

#[test]
fn a_delay_across_lost_events_is_left_out_and_told() {
    let mut trace = Trace::new("sched:", &[APP, DISK]);
    trace.on(0, 0).wake(IDLE, APP).on(0, 100).switch(IDLE, 0, APP).on(0, 200).switch(APP, PREEMPTED, DISK);
    trace.on(0, 90_000).lose(7).on(0, 90_001).switch(IDLE, 0, APP);
    let outcome = trace.save().tachy("sched latency");
    assert!(outcome.stderr.contains("7 events were lost") && outcome.stderr.contains("1 waits that"), "{outcome:?}");
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:?}");
    assert_eq!(rows_of(&outcome.stdout)[0], "app:10 0.000 1 0.100 0.100");
}

#[test]
fn a_task_that_was_not_recorded_gets_no_delay() {
    let mut trace = Trace::new("sched:", &[APP]);
    trace.on(0, 0).wake(APP, DISK).on(0, 10).switch(APP, PREEMPTED, FIRST);
    trace.on(0, 90_000).switch(APP, PREEMPTED, DISK).on(1, 90_500).switch(SECOND, ASLEEP, APP);
    let outcome = trace.save().tachy("sched latency");
    assert!(outcome.stderr.contains("only some tasks were recorded"), "{outcome:?}");
    assert_eq!(rows_of(&outcome.stdout), ["app:10 0.000 1 0.500 0.500", "TOTAL: 0.000 1"]);
}

#[test]
fn a_reused_id_is_another_task_and_names_stay_text() {
    let (later, unnamed) = ((11, 11, "app"), (30, 30, "a\x1b[2J"));
    let mut trace = Trace::new("sched:", &[APP, FIRST]);
    trace.on(0, 0).wake(IDLE, FIRST).on(0, 300).switch(IDLE, 0, FIRST).on(0, 400).switch(FIRST, ASLEEP, APP);
    trace.on(0, 500).builder.fork(10, 11, 11);
    trace.on(0, 600).wake(APP, later).on(0, 800).switch(APP, ASLEEP, later);
    trace.on(0, 900).wake(later, unnamed).on(0, 1000).switch(later, ASLEEP, unnamed);
    let all = ["worker:11 0.000 1 0.300 0.300", "app:11 0.000 1 0.200 0.200", "a\\x1b[2J:30 0.000 1 0.100 0.100"];
    assert_eq!(rows(&trace.save(), "-p")[..3], all);
}

#[test]
fn in_a_pid_namespace_the_tracepoints_name_the_tasks() {
    // Inside, `app` has the id that `disk` has on the host.
    let (inside, outside) = ((20, 20, "app"), (5000, 5000, "app"));
    let mut trace = Trace::new("sched:", &[inside]);
    trace
        .on(0, 0)
        .wake(IDLE, DISK)
        .on(0, 100)
        .switch(IDLE, 0, outside)
        .on(0, 400)
        .switch_as(inside, outside, ASLEEP, DISK);
    let outcome = trace.save().tachy("sched latency");
    assert!(outcome.stderr.contains("PID namespace"), "{outcome:?}");
    assert_eq!(rows_of(&outcome.stdout)[..2], ["disk:20 0.000 1 0.400 0.400", "app:5000 0.000 1 0.000 0.000"]);
}

#[test]
fn the_map_has_a_column_for_each_cpu() {
    let saved = schedule().save();
    let map = |flags| saved.tachy(&format!("sched map {flags}")).success();
    let start = "  *A0           1.000000 secs A0 => app:10\n   A0 *B0       1.001500 secs B0 => worker:11\n  \
                 *C0  B0       1.003000 secs C0 => worker:12\n   C0 *.        1.003500 secs .  => swapper:0\n   \
                 C0 *A0       1.005000 secs \n";
    assert!(map("").starts_with(start), "{}", map(""));
    assert_eq!(lines(&map("--compact"))[1], "A0 *B0 1.001500 secs B0 => worker:11 (CPU 1)");
    assert_eq!(lines(&map("--cpus 0")).len(), 4);
    let disk = ["- *A0 1.007750 secs A0 => disk:20", "- *- 1.008000 secs"];
    assert_eq!(lines(&map("--task-name disk")), disk);
    assert_eq!(lines(&map("--task-name is --fuzzy-name --color-pids 20")), disk);
}

#[test]
fn no_mark_of_the_map_is_used_twice() {
    let mut trace = Trace::new("sched:", &[]);
    (0..1000).for_each(|tid| _ = trace.on(0, tid as u64).switch((tid, tid, "t"), ASLEEP, (tid + 1, tid + 1, SECOND.2)));
    let map = lines(&trace.save().tachy("sched map").success());
    let marks: std::collections::HashSet<_> = map.iter().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(marks.len(), 1000);
}
