//! Which functions are shown, and their figures.

use tachy_format::Sample;

use super::fixture::{Program, figures, functions, lines};
use crate::support::recording::{Builder, Saved, event};

fn text(saved: &Saved, args: &str) -> String {
    saved.tachy(&format!("annotate {args}")).success()
}

fn names(saved: &Saved, args: &str) -> Vec<String> {
    functions(saved, args).iter().map(|function| function["symbol"].as_str().unwrap().into()).collect()
}

#[test]
fn each_instruction_has_its_share_in_every_unit() {
    let program = Program::sum();
    let mut builder = program.sampled(Builder::new(), &[("sum", 1, 3), ("main", 0, 4)]);
    let heavy = Sample { pid: 10, tid: 10, period: 9000, ..Sample::default() };
    let saved = builder.sample_with(&[program.instructions("sum")[4]], heavy).file();
    for (args, expected) in [
        ("", ["25.00", "75.00"]),
        ("--percent-type local-hits", ["75.00", "25.00"]),
        ("--percent-type global-period", ["18.75", "56.25"]),
        ("--percent-type hits-global", ["37.50", "12.50"]),
        ("-n", ["3", "1"]),
        ("--show-total-period", ["3000", "9000"]),
        ("-n --show-total-period", ["3 3000", "1 9000"]),
    ] {
        assert_eq!(figures(&text(&saved, &format!("sum {args}"))), expected, "{args}");
    }
    let shown = text(&saved, "--stdio -s sum");
    assert!(shown.contains("Disassembly of prog for cpu-clock (4 samples, percent: local period)"), "{shown}");
    assert!(shown.contains("sum: 75.00% of cpu-clock"), "{shown}");
    let function = &functions(&saved, "sum")[0];
    let samples: Vec<_> = lines(function, "instruction").iter().map(|it| it["samples"][0].as_u64().unwrap()).collect();
    assert_eq!((&samples[..5], samples.len()), (&[0, 3, 0, 0, 1][..], program.instructions("sum").len()));
    assert_eq!(text(&saved, "--jobs 1"), text(&saved, "--jobs 3"));
}

#[test]
fn functions_come_hottest_first_and_can_be_chosen() {
    let program = Program::sum();
    let mut builder = program.sampled(Builder::new(), &[("main", 0, 1), ("sum", 0, 2)]);
    builder.cpu = 1;
    let (sum, main) = (program.instructions("sum")[1], program.instructions("main")[1]);
    let saved = builder.sample(10, 10, &[sum, main]).file();
    assert_eq!(names(&saved, ""), ["sum", "main"]);
    assert_eq!(names(&saved, "--percent-limit 30"), ["sum"]);
    assert_eq!(names(&saved, "-S main -d prog"), ["main"]);
    assert!(names(&saved, "-d libc.so.6").is_empty());
    assert_eq!(figures(&text(&saved, "-n -C 1")), ["1"]);
    assert_eq!(figures(&text(&saved, "-n --focus main sum")), ["1"]);
    assert!(saved.tachy("annotate --percent-limit 90").stderr.contains("no function reaches --percent-limit"));

    let unknown = saved.tachy("annotate su");
    assert_eq!((unknown.code, &unknown.stdout[..]), (Some(1), ""));
    assert!(unknown.stderr.contains("no samples in a function `su` (did you mean `sum`?)"), "{}", unknown.stderr);
}

#[test]
fn events_are_apart_or_side_by_side() {
    let program = Program::sum();
    let events = Builder::with_events([event("cpu-clock", 0), event("page-faults", 2)]);
    let mut builder = program.sampled(events, &[("sum", 0, 3), ("sum", 2, 1)]);
    builder.event = 1;
    let saved = builder.sample(10, 10, &[program.instructions("sum")[2]]).file();
    assert_eq!(figures(&text(&saved, "")), ["75.00", "25.00", "100.00"]);
    assert_eq!(figures(&text(&saved, "--group")), ["75.00 0.00", "25.00 100.00"]);
}

#[test]
fn flags_are_obeyed_or_refused() {
    let program = Program::sum();
    let saved = program.recording(&[("sum", 0, 1)]);
    for (args, message) in [
        ("--data-type --percent-type global-hits", "are for code"),
        ("--data-type -l", "are for code"),
        ("--data-type --json", "tachy mem report"),
        ("--gtk", "not supported"),
        ("-M masm", "att or intel"),
        ("--percent-type local", "local-period"),
        ("--prefix-strip 2", "needs --prefix"),
        ("--prefix nowhere", "not a folder"),
        ("--json --tui", "only one"),
        ("--group-by crate", "tachy report"),
        ("sum main", "unexpected argument `main`"),
    ] {
        let outcome = saved.tachy(&format!("annotate {args}"));
        assert!(outcome.code == Some(129) && outcome.stderr.contains(message), "{args}: {outcome:?}");
    }
    assert_eq!(text(&saved, "--objdump=objdump --addr2line=addr2line -m"), text(&saved, ""));
    assert!(text(&saved, "-D").contains("PERF_RECORD_SAMPLE"));
    assert!(text(&saved, "--stdio-color always").contains("\x1b[31m  100.00\x1b[0m"));
}
