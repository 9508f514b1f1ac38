//! Real run times and servers. `TACHY_RUNTIMES` is a folder with `python3.13` and `go`.

use crate::folder::Folder;
use crate::support::{SOURCES, Stacks, has_calls, variable};

/// Profiles with default flags, and returns the stacks and the screen.
fn profile(folder: &Folder, command: &str) -> (Stacks, String) {
    let (screen, _) = folder.run(&format!("\"$TACHY\" profile {command}"));
    let (pids, _) = folder.run("\"$TACHY\" script -G -F pid | sort -u");
    pids.split_whitespace().for_each(|pid| _ = std::fs::remove_file(format!("/tmp/perf-{pid}.map")));
    (folder.stacks("perf.data"), screen.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn assert_unmarked(stacks: &Stacks, least: f64, what: &str) {
    stacks.assert_share(least, what, |frames| frames.last().is_some_and(|last| last != "[truncated]"));
}

/// Checks the advice for a plain run, and the stacks of runs that follow it. `least_whole` is the share for
/// a whole run, with the runtime's start.
fn check(program: &str, source: &str, advice: &str, named: &[&str], [inner, outer]: [&str; 2], least_whole: f64) {
    let folder = Folder::new();
    let screen = profile(&folder, &format!("{program} {SOURCES}/{source}")).1;
    assert!(screen.contains(advice), "{screen}");
    for flags in named {
        let (stacks, screen) = profile(&folder, &format!("{program} {flags} {SOURCES}/{source}"));
        assert!(!screen.contains(advice), "{screen}");
        assert_unmarked(&stacks.through(inner), 0.99, flags);
        stacks.through(inner).assert_share(0.99, flags, |frames| frames.iter().any(|frame| frame.contains(outer)));
        assert_unmarked(&stacks, least_whole, flags);
    }
}

#[test]
#[ignore = "needs node"]
fn node() {
    let named = ["--perf-basic-prof", "--perf-prof"]
        .map(|flag| format!("{flag} --interpreted-frames-native-stack --no-turbo-inlining"));
    check("node", "work.js", "--perf-basic-prof", &[&named[0], &named[1]], ["inner ", "outer "], 0.95);
}

#[test]
#[ignore = "needs a JDK"]
fn java() {
    let flags = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer";
    // The share that is cut while the JVM starts varies from run to run.
    check("java", "Work.java", "DumpPerfMapAtExit", &[flags], ["Work.inner", "JavaMain"], 0.8);
}

#[test]
#[ignore = "needs TACHY_RUNTIMES"]
fn python() {
    let python = format!("{}/python3.13", variable("TACHY_RUNTIMES"));
    check(&python, "work.py", "-X perf", &["-X perf", "-X perf_jit"], ["py::inner", "py::outer"], 0.95);
    profile(&Folder::new(), &format!("{python} {SOURCES}/work.py")).0.assert_whole("Python");
}

#[test]
#[ignore = "needs TACHY_RUNTIMES"]
fn go_has_the_right_caller_in_frameless_leaves_even_when_stripped() {
    let folder = Folder::new();
    for flags in ["", "-ldflags=-s"] {
        folder.run(&format!("{}/go build {flags} -o work {SOURCES}/work.go", variable("TACHY_RUNTIMES")));
        let stacks = profile(&folder, "./work").0;
        assert_unmarked(&stacks, 0.99, "Go");
        let calls = "main.frameless main.framed main.main";
        stacks.with(|frames| frames[0] == "main.frameless").assert_share(1.0, "Go", |frames| has_calls(frames, calls));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_database_server() {
    let folder = Folder::new();
    let load = "until [ -S socket ]; do sleep 0.1; done; redis-benchmark -s socket -n 300000 -P 16 -t set,lpush,zadd";
    let server = "redis-server --port 0 --unixsocket socket --save ''";
    folder.run(&format!("({load}; redis-cli -s socket shutdown) >/dev/null & \"$TACHY\" profile {server}"));
    let stacks = folder.stacks("perf.data");
    assert_unmarked(&stacks, 0.99, "Redis");
    stacks.through("processCommand").assert_share(0.99, "Redis", |frames| has_calls(frames, "aeMain main"));
}
