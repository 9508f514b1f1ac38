//! Real run times, driven as their own tests and manuals do it.

use std::fs;

use super::attempt;
use super::stock_perf::stock;
use crate::support::link::{Linked, required};

const PYTHON: &str = "\
import os
def foo(n):
    x = 0
    for i in range(n):
        x += i
def bar(n):
    foo(n)
def baz(n):
    bar(n)
open('pid', 'w').write(str(os.getpid()))
baz(3000000)
";

const JAVASCRIPT: &str = "\
function inner(count) {
  let sum = 0;
  for (let index = 0; index < count; index++) sum = (sum * 31 + index) % 1000003;
  return sum;
}
function outer() {
  for (let round = 0; round < 30; round++) inner(1000000);
}
outer();
";

/// What `script` prints, with nothing on standard error.
#[track_caller]
fn script(home: &Linked, line: &str) -> String {
    let outcome = attempt(home, line);
    assert_eq!(outcome.stderr, "", "{line}");
    outcome.success()
}

#[test]
#[ignore = "needs TACHY_RUNTIMES and stock perf"]
fn the_command_lines_of_cpythons_tests() {
    let (home, python, perf) = (Linked::tachy(), format!("{}/python3.13", required("TACHY_RUNTIMES")), stock());
    fs::write(home.path("perftest.py"), PYTHON).unwrap();
    let source = home.path("perftest.py").display().to_string();
    let dwarf = "record -g --call-graph=dwarf,65528 -F99 -k1 -o F --";
    let inject = "perf inject -j -i F -o G; mv G F";
    // Without frame pointers in the interpreter, those show no caller, and CPython skips that test.
    let runs = [
        (format!("perf {dwarf} {python} -Xperf_jit {source}; {inject}"), true),
        (format!("perf {dwarf} {python} {source}; {inject}"), false),
        (format!("{perf} {dwarf} {python} -Xperf_jit {source}; {inject}"), true),
        (format!("perf {dwarf} {python} -Xperf {source}"), true),
        (format!("perf record -g --call-graph=fp -o F -- {python} {source}"), false),
    ];
    for (line, has_names) in runs {
        home.sh(&line);
        let mut texts = vec![script(&home, "perf script -i F")];
        texts.extend(line.contains("perf_jit").then(|| script(&home, &format!("{perf} script --no-inline -i F"))));
        home.sh("pid=$(cat pid); rm -f /tmp/jit-$pid.dump /tmp/jitted-$pid-*.so /tmp/perf-$pid.map");
        for (text, function) in texts.iter().flat_map(|text| ["foo", "bar", "baz"].map(|function| (text, function))) {
            assert_eq!(text.contains(&format!("py::{function}:{source}")), has_names, "{line}\n{text}");
        }
    }
}

#[test]
#[ignore = "needs node and stock perf"]
fn nodes_functions_have_names_lines_and_callers_in_both_readers() {
    let (home, perf) = (Linked::tachy(), stock());
    fs::write(home.path("work.js"), JAVASCRIPT).unwrap();
    let node = "node --perf-prof --no-turbo-inlining --interpreted-frames-native-stack work.js";
    home.sh(&format!(
        "{perf} record -N -k1 -F200 --call-graph dwarf -o F {node}; perf inject -j -i F -o G; rm jit-*.dump"
    ));
    for reader in ["perf", &perf] {
        let text = home.sh(&format!("{reader} script --no-inline -i G -F ip,sym"));
        let hot = |stack: &&str| stack.trim_start().lines().next().is_some_and(|leaf| leaf.contains("*inner"));
        let stacks: Vec<_> = text.split("\n\n").filter(hot).collect();
        let whole = stacks.iter().filter(|stack| stack.contains("outer") && stack.contains("node::Start")).count();
        assert!(whole > 0 && 10 * whole >= 8 * stacks.len(), "{reader}: {whole} of {}", stacks.len());
    }
    let lines =
        home.sh("perf report -i G --no-children -g none -s srcline --dsos $(grep -l '\\*inner' jitted-* | paste -sd,)");
    assert!(
        lines.lines().find(|line| !line.starts_with('#') && !line.is_empty()).unwrap().contains("work.js:3"),
        "{lines}"
    );
}
