//! `record` and `stat` on whole CPUs, cgroups and users, and with a real PMU driver, in an emulated Arm machine.
//!
//! `TACHY_PMU_VM` is the script that boots it, and `TACHY_VM_BINARY` a static aarch64 build of tachy.

use std::process::Command;

const RECORD: &str = include_str!("record/in_vm.sh");
const STAT: &str = include_str!("stat/in_vm.sh");

fn required(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}; see the top of {}", file!()))
}

/// Runs a script of checks in a machine that is booted with these flags.
fn check(checks: &str, flags: &str) {
    let (script, binary) = (required("TACHY_PMU_VM"), required("TACHY_VM_BINARY"));
    let folder = tempfile::tempdir().unwrap();
    let (tachy, workload) = (folder.path().join("tachy"), folder.path().join("workload"));
    std::os::unix::fs::symlink(std::fs::canonicalize(binary).unwrap(), &tachy).unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/workload.c");
    let mut compile = Command::new("aarch64-linux-gnu-gcc");
    let compiled = compile.args(["-O0", "-static", "-pthread", source, "-o"]).arg(&workload).status();
    assert!(compiled.expect("install aarch64-linux-gnu-gcc").success());

    let mut boot = Command::new(script);
    boot.arg("run").args(flags.split(' ')).arg("--add").arg(tachy).arg("--add").arg(workload);
    let output = boot.arg(checks).output().unwrap();
    let log = [output.stdout, output.stderr].concat();
    let log = String::from_utf8_lossy(&log);
    println!("{log}");
    assert!(output.status.success() && log.contains("\n0 checks failed"));
}

#[test]
#[ignore = "needs pmu-vm"]
fn record_on_linux_6_12() {
    check(RECORD, "--kernel 6.12");
}

#[test]
#[ignore = "needs pmu-vm"]
fn record_on_linux_5_10() {
    check(RECORD, "--kernel 5.10");
}

#[test]
#[ignore = "needs pmu-vm"]
fn stat_on_linux_6_12() {
    check(STAT, "--kernel 6.12 --perf 6.12");
}

#[test]
#[ignore = "needs pmu-vm"]
fn stat_on_linux_5_10() {
    check(STAT, "--kernel 5.10 --perf 6.12");
}
