//! The grammar as the running kernel takes it.

use std::path::Path;

use crate::support::{SKYLAKE, TACHY, User, assert_says, run};

fn has_counters() -> bool {
    !User::here().tachy("stat -e cycles true").ok().err.contains("<not supported>")
}

/// A program that writes a variable at a fixed address seven times, and that address.
fn writer(user: &User) -> String {
    user.write("w.c", "#include <stdio.h>\nvolatile long v;\nint main(int n, char **a) { if (n > 1) printf(\"%p\", &v); for (int i = 0; i < 7; i++) v = i; }");
    run(&mut user.command("cc", "-no-pie w.c -o w")).ok();
    run(&mut user.command(user.path("w"), "address")).ok().out
}

#[test]
fn a_mistake_is_pointed_at() {
    let run = User::on(SKYLAKE).tachy("record -o p -e 'cycles,cpu/event=0x3c,umsk=1/' true");
    let lines: Vec<_> = run.err.lines().collect();
    assert_eq!((lines[0].find("umsk"), lines[1].trim()), (lines[1].find('^'), "^ column 23"));
    run.fails(&["did you mean umask?"]);
}

#[test]
fn the_attribute_is_printed_though_the_open_fails() {
    assert_eq!(User::on(SKYLAKE).encoded("cpu/mem-loads,ldlat=30/pp"), [[4, 0x1cd, 30, 0]]);
}

#[test]
fn a_watchpoint_counts_and_samples_every_hit() {
    let user = User::here();
    let event = format!("mem:{}/8:w:u", writer(&user));
    assert!(user.tachy(&format!("stat -x, -e {event} ./w")).ok().err.starts_with("7,"));
    assert_says(&user.tachy(&format!("record -o p -e {event} ./w")).ok().err, &["wrote 7 samples"]);
    user.tachy("stat -e mem:0x1001/8:w:u true").fails(&["multiple of it"]);
}

#[test]
fn terms_are_for_their_own_event() {
    let user = User::here();
    user.tachy("record -o p -F 99 -g -e 'faults/period=3,call-graph=no,name=few/,cpu-clock/freq=50,max-stack=5/,task-clock' true").ok();
    let events = user.tachy("evlist -v -i p").ok().out;
    let lines: Vec<_> = events.lines().collect();
    assert!(
        lines[0].starts_with("few") && lines[0].contains("sample_freq }: 3,") && !lines[0].contains("CALLCHAIN"),
        "{events}"
    );
    assert_says(lines[1], &["sample_freq }: 50,", "CALLCHAIN", "sample_max_stack: 5"]);
    assert_says(lines[2], &["sample_freq }: 99,", "CALLCHAIN"]);
    user.tachy("stat -e faults/call-graph=fp/ true").fails(&["call-graph is about samples"]);
    user.tachy("record -o p -e duration_time true").fails(&["only `tachy stat`"]);
}

#[test]
fn without_counters_only_the_default_and_perfs_plain_cycles_become_a_timer() {
    let user = User::here();
    std::os::unix::fs::symlink(TACHY, user.path("perf")).unwrap();
    let as_perf = |event: &str| run(&mut user.command(user.path("perf"), &format!("record -o p -e {event} true")));
    if has_counters() {
        return assert!(!as_perf("cycles").ok().err.contains("timer"));
    }
    assert_says(&as_perf("cycles").ok().err, &["cpu-clock timer is used"]);
    assert_eq!(user.tachy("evlist -i p").ok().out.trim_end().trim_end_matches(":u"), "cpu-clock");
    assert_says(&user.tachy("env -i p").ok().out, &["cpu-clock timer is used"]);
    for refused in [
        as_perf("cycles:ppp"),
        as_perf("instructions"),
        as_perf("{cycles,faults}"),
        user.tachy("record -o p -e cycles true"),
    ] {
        refused.fails(&["no hardware counters", "-e cpu-clock"]);
    }
}

#[test]
#[ignore = "needs root, and the msr PMU of x86"]
fn msr_loses_nothing_and_can_be_read_with_samples() {
    assert!(Path::new("/sys/bus/event_source/devices/msr").exists(), "this test needs the msr PMU");
    let user = User::here();
    let counted = user.tachy("stat -vv -e msr/tsc/ true").ok().err;
    assert_says(&counted, &["TOTAL_TIME_ENABLED|TOTAL_TIME_RUNNING", "inherit 1", "enable_on_exec 1"]);
    assert!(!counted.contains("exclude_") && !counted.contains("<not"), "{counted}");
    user.tachy("stat -e msr/tsc/u true").fails(&["msr cannot leave out", "leave out the modifiers"]);
    user.tachy("record -o p -e msr/tsc/ true").fails(&["only counts", ":S"]);
    user.tachy("record -o p -e '{faults/period=1/,msr/tsc/}:S' true").ok();
    assert_says(&user.tachy("script -i p -F event,period").ok().out, &["msr/tsc/"]);
}

#[test]
#[ignore = "needs root"]
fn a_filter_keeps_only_its_hits() {
    let (user, script) = (User::here(), "sh -c '/bin/true; /bin/false; /bin/true'");
    let filtered = "-e 'sched:sched_process_ex[e]c' --filter 'filename ~ \"*true\"'";
    assert_says(&user.tachy(&format!("record -o p {filtered} {script}")).ok().err, &["wrote 2 samples"]);
    assert!(user.tachy(&format!("stat -x, {filtered} {script}")).ok().err.starts_with("2,"));
    user.tachy("record -o p -e sched:sched_switch --filter 'nothing == 1' true")
        .fails(&["does not accept", "sched_switch/format"]);
    user.tachy("record -o p -e faults --filter 'a == 1' true").fails(&["only tracepoints"]);
    assert_says(
        &user.tachy("list 'sched:*exec'").ok().out,
        &["sched:sched_process_exec [Tracepoint event]", "with filename, pid, old_pid"],
    );
}
