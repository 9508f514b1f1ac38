//! `tachy stat` on whole CPUs and cgroups, and with a real PMU driver, in an emulated Arm machine.
//!
//! `TACHY_PMU_VM` is the script that boots it, and `TACHY_VM_BINARY` a static aarch64 build of tachy.

use std::process::Command;

fn required(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}; see the top of {}", file!()))
}

fn check_on(kernel: &str) {
    let (script, binary) = (required("TACHY_PMU_VM"), required("TACHY_VM_BINARY"));
    let folder = tempfile::tempdir().unwrap();
    let (tachy, workload) = (folder.path().join("tachy"), folder.path().join("workload"));
    std::os::unix::fs::symlink(std::fs::canonicalize(binary).unwrap(), &tachy).unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/workload.c");
    let mut compile = Command::new("aarch64-linux-gnu-gcc");
    let compiled = compile.args(["-O0", "-static", "-pthread", source, "-o"]).arg(&workload).status();
    assert!(compiled.expect("install aarch64-linux-gnu-gcc").success());

    let mut boot = Command::new(script);
    boot.args(["run", "--kernel", kernel, "--perf", "6.12", "--add"]).arg(tachy).arg("--add").arg(workload);
    let output = boot.arg(include_str!("stat/in_vm.sh")).output().unwrap();
    let log = [output.stdout, output.stderr].concat();
    let log = String::from_utf8_lossy(&log);
    println!("{log}");
    assert!(output.status.success() && log.contains("\n0 checks failed"));
}

#[test]
#[ignore = "needs pmu-vm"]
fn linux_6_12() {
    check_on("6.12");
}

#[test]
#[ignore = "needs pmu-vm"]
fn linux_5_10() {
    check_on("5.10");
}
