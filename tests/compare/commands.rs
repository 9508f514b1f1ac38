//! Comparing commands.

use std::fs::{self, File};
use std::process::Command;

use crate::support::recording::{Outcome, Saved, tachy};
use crate::{assert_fails, compare, json, measure};

/// A folder with the program `work` in it.
fn with_workload() -> Saved {
    let (place, source) = (Saved::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compare/workload.c"));
    Outcome::of(Command::new("cc").args(["-O1", source, "-o", "work"]).current_dir(place.folder.path())).success();
    place
}

fn log(place: &Saved) -> String {
    fs::read_to_string(place.folder.path().join("log")).unwrap()
}

#[test]
fn counts_and_memory_are_those_of_each_command() {
    let outcome = compare(&with_workload(), &["./work 8000", "./work 12000", "--measure", "page-faults", "--json"]);
    let report = json(&outcome);
    assert_eq!((outcome.code, &report["stopped"]), (Some(0), &"clear".into()), "{outcome:?}");
    let page = rustix::param::page_size() as f64;
    for (name, more) in [("page-faults", 4000.0), ("peak-memory", 4000.0 * page)] {
        let change = measure(&report, name);
        assert_eq!(change["result"], "higher");
        assert!((change["absolute"]["value"].as_f64().unwrap() / more - 1.0).abs() < 0.25, "{change}");
    }
    assert!(measure(&report, "wall-time")["relative"]["low"].is_number());
}

#[test]
fn the_launchers_own_memory_is_not_taken_for_a_commands() {
    let place = with_workload();
    let small = compare(&place, &["-r2", "./work 1", "./work 2"]).success();
    assert!(small.contains("Not compared: peak-memory") && !small.contains("\npeak-memory"), "{small}");
    assert_fails(compare(&place, &["-r2", "--measure=peak-memory", "./work 1", "./work 2"]), 2, "use page-faults");
    let grown = compare(&place, &["-r8", "--measure=peak-memory", "--fail-above=50%", "./work 1", "./work 8000"]);
    assert!(grown.code == Some(1) && grown.stdout.contains("may be larger than shown"), "{grown:?}");
}

#[test]
fn only_an_established_rise_over_the_limit_exits_1() {
    let place = with_workload();
    let gate = |args: &[&str]| compare(&place, &[&["-e", "page-faults", "--measure", "page-faults"], args].concat());
    let failed = gate(&["--fail-above", "5%", "./work 1000", "./work 1000", "./work 1500"]);
    assert!(failed.code == Some(1) && failed.stdout.contains("C is higher than A: page-faults"), "{failed:?}");
    assert!(gate(&["--fail-above", "80%", "./work 1000", "./work 1500"]).success().contains("is ruled out"));
    assert!(gate(&["--fail-above", "5%", "./work 1500", "./work 1000"]).success().contains("B is lower than A"));
    for few in [["--runs", "3"], ["--time-limit", "0.001ms"]] {
        let outcome = gate(&["--fail-above", "5%", few[0], few[1], "./work 1000", "./work 1500"]);
        assert!(outcome.code == Some(2) && outcome.stdout.contains("Too few runs"), "{outcome:?}");
        assert!(outcome.stdout.contains("Intervals for all the measures need"), "{outcome:?}");
    }
}

#[test]
fn rounds_have_each_command_once_in_random_order_after_the_warm_up() {
    let place = Saved::new();
    let args = ["--runs=40", "--warmup=2", "--pre", "printf . >>log", "printf a >>log", "printf b >>log", "--json"];
    let report = json(&compare(&place, &args));
    assert_eq!((&report["sides"][1]["runs"], &report["design"]), (&40.into(), &"paired".into()));
    let log = log(&place);
    let rounds: Vec<_> = log.as_bytes().chunks(4).skip(2).collect();
    let a_first = rounds.iter().filter(|round| **round == b".a.b").count();
    let b_first = rounds.iter().filter(|round| **round == b".b.a").count();
    assert!(a_first > 0 && b_first > 0 && a_first + b_first == 40 && log.len() == 4 * 42, "{log}");
}

#[test]
fn a_failing_command_stops_everything_and_is_quoted() {
    let place = Saved::new();
    let fails_third = "echo >>log; echo out; echo run $(wc -l <log) >&2; test $(wc -l <log) -lt 3 || exit 1";
    let outcome = compare(&place, &["--fail-above=5%", "true", fails_third]);
    assert!(!outcome.stderr.contains("run 2"), "{outcome:?}");
    assert_fails(outcome, 4, "run 3");
    assert_eq!(log(&place).len(), 3);
    assert_fails(compare(&place, &["true", "kill -9 $$"]), 4, "SIGKILL");
    assert_fails(compare(&place, &["true", "./missing"]), 4, "./missing");
    assert_fails(compare(&place, &["true", "true", "--pre", "false"]), 4, "`false` failed");
}

#[test]
fn no_other_failure_exits_1() {
    let place = Saved::new();
    assert_fails(compare(&place, &["-e", "no-such-event", "true", "true"]), 129, "no-such-event");
    let full = File::options().write(true).open("/dev/full").unwrap();
    assert_fails(Outcome::of(tachy().args(["compare", "-r1", "true", "true"]).stdout(full)), 2, "cannot write");
    for (args, words) in [
        (&["true"][..], "each in quotes"),
        (&["true", " "], "empty"),
        (&["true", "echo 'a"], "not closed"),
        (&["--fail-above", "0.05", "true", "true"], "such as 5%"),
        (&["--fail-above", "NaN%", "true", "true"], "such as 5%"),
        (&["--confidence", "100%", "true", "true"], "99.999%"),
        (&["--confidence", "0.99", "true", "true"], "as in 99%"),
        (&["--time-limit", "1e30", "true", "true"], "such as 30s"),
        (&["--time-limit=1", "-r2", "true", "true"], "one of them"),
        (&["--json", "--markdown", "true", "true"], "one of them"),
        (&["--no-demangle", "true", "true"], "add --functions"),
        (&["--measure", "wal-time", "true", "true"], "did you mean `wall-time`"),
    ] {
        assert_fails(compare(&place, args), 129, words);
    }
}

#[test]
fn a_signal_ends_it_with_the_rounds_that_were_whole() {
    let place = Saved::new();
    let interrupts = "echo >>log; test $(wc -l <log) -lt 4 || kill -INT $PPID";
    let outcome = compare(&place, &["--json", "--warmup=0", "--runs=9", "true", interrupts]);
    let report = json(&outcome);
    assert_eq!((outcome.code, &report["stopped"]), (None, &"interrupted".into()));
    assert_eq!([&report["sides"][0]["runs"], &report["sides"][1]["runs"]], [3, 3]);
}

#[test]
fn commands_are_quiet_and_keep_the_callers_limits() {
    let (place, script) = (Saved::new(), "ulimit -Sn 200; exec \"$0\" compare -r1 --json \"$@\" 'ulimit -n' 'echo $0'");
    let run = |flags: &[&str]| {
        let mut shell = Command::new("sh");
        Outcome::of(
            shell.current_dir(place.folder.path()).args(["-c", script, env!("CARGO_BIN_EXE_tachy")]).args(flags),
        )
    };
    assert_eq!(run(&[]).stderr, "");
    let shown = run(&["--show-output", "--functions"]);
    assert_eq!(shown.stderr.lines().filter(|line| *line == "200").count(), 3, "{shown:?}");
    assert_eq!(json(&shown)["sides"][0]["name"], "ulimit -n");
    assert_fails(run(&["--shell=none"]), 4, "--shell sh");
}

#[test]
fn the_function_that_was_added_comes_first() {
    // The kernel's names take longer to read than all the rest.
    let args = ["--functions", "--kallsyms=/dev/null", "--runs=16", "--json", "./work 1", "./work 1 20000000"];
    let report = json(&compare(&with_workload(), &args));
    let first = &report["comparisons"][0]["functions"][0];
    assert_eq!([&first["name"], &first["result"], &first["sampled_in"]], ["planted", "higher", "after"], "{report:#}");
}

#[test]
fn a_measure_answers_to_its_other_names_and_one_that_is_lacking_gives_the_cause() {
    let place = Saved::new();
    let with = |flags: &[&str]| compare(&place, &[&["-r1", "--json", "true", "true"], flags].concat());
    for (flags, name) in [
        (&["--measure=faults"][..], "page-faults"),
        (&["--measure=context-switches", "-e", "cs"], "cs"),
        (&["--measure=duration_time"], "wall-time"),
    ] {
        assert_eq!(json(&with(flags))["measure"].as_str().unwrap().trim_end_matches(":u"), name);
    }
    assert_fails(with(&["--measure=absent", "-e", "software/config=9999,name=absent/"]), 2, "absent cannot be counted");
}
