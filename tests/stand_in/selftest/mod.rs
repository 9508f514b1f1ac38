//! `test`, `bench`, and perf's own shell tests.

mod shell;

use crate::support::link::Linked;

#[test]
fn the_checks_that_any_machine_can_run_pass() {
    let text = Linked::tachy().sh("perf test -v 2>&1");
    for name in ["Symbols", "Page faults", "task clock", "each thread", "child process", "Stacks", "Memory samples"] {
        assert!(text.lines().any(|line| line.contains(name) && line.contains(": Ok (")), "{name}:\n{text}");
    }
}

#[test]
fn checks_are_chosen_by_name_and_number_and_can_fail() {
    let perf = Linked::tachy();
    assert_eq!(perf.sh("perf test list SYMBOLS 3"), "  1: Symbols\n  3: The task clock keeps time\n");
    assert!(perf.sh("perf test -s 2 faults 2>&1").contains("Skip (user override)"));
    assert!(perf.sh("perf test nonesuch 2>&1 || echo $?").ends_with("129\n"));
    let failed = perf.sh("echo text >plain; perf test --dso plain Symbols 2>&1 || echo $?");
    assert!(failed.contains("FAILED! (plain") && failed.ends_with("\n1\n"), "{failed}");
}

#[test]
fn the_symbols_that_are_listed_are_those_of_the_file() {
    let perf = Linked::tachy();
    perf.sh("echo 'int kept = 1; int main(void) { return kept; }' | cc -x c - -o app");
    let listed = perf.sh("perf test -vv --dso app Symbols 2>&1");
    assert!(listed.contains(" g kept\n") && listed.contains(" g main\n") && !listed.contains("noploop"), "{listed}");
}

#[test]
fn a_workload_refuses_what_is_no_length() {
    for words in ["noploop soon", "thloop 1e300", "leafloop 1 2", "nosuchloop"] {
        assert_eq!(Linked::tachy().sh(&format!("perf test -w {words} || echo $?")), "129\n");
    }
}

#[test]
fn benchmarks_start_the_tasks_that_they_say() {
    let perf = Linked::tachy();
    for (flags, tasks) in
        [("messaging -g 2 -l 3", 80), ("messaging -tp -g 1 -l 3", 40), ("pipe -l 50", 1), ("pipe -T -l 50", 1)]
    {
        let text = perf.sh(&format!("perf record -q -N -o perf.data perf bench sched {flags}"));
        assert!(text.contains("Total time: "), "{text}");
        assert_eq!(perf.sh("perf script --show-task-events").matches("PERF_RECORD_FORK").count(), tasks, "{flags}");
    }
}

#[test]
fn record_closes_with_perfs_lines_and_the_true_count() {
    let perf = Linked::tachy();
    let messages = perf.sh("perf record -N -o perf.data perf test -w noploop 0.1 2>&1");
    let samples = perf.sh("perf script -F tid").lines().count();
    assert!(messages.contains("[ perf record: Woken up ") && !messages.contains("up 0 times"), "{messages}");
    assert!(messages.contains(&format!(" MB perf.data ({samples} samples) ]\n")), "{messages}");
}
