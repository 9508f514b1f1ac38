//! Whole CPUs, cgroups, users, hotplug, kprobes and a real PMU driver, in an emulated Arm machine.
//!
//! Scripts share a boot. Those that change the machine for good come last.

mod support {
    pub mod vm;
}

use support::vm::Vm;

fn count_and_record_on(kernel: &str) {
    let scripts = [include_str!("stat/in_vm.sh"), include_str!("record/hotplug.sh"), include_str!("record/in_vm.sh")];
    Vm::new(&format!("--kernel {kernel} --perf 6.12")).compile("tests/record/workload.c", "-O0").check_all(&scripts);
}

#[test]
#[ignore = "needs pmu-vm"]
fn stat_and_record_on_linux_6_12_in_vm() {
    count_and_record_on("6.12");
}

#[test]
#[ignore = "needs pmu-vm"]
fn stat_and_record_on_linux_5_10_in_vm() {
    count_and_record_on("5.10");
}

#[test]
#[ignore = "needs pmu-vm"]
fn metrics_configuration_probes_trace_and_the_library_in_vm() {
    Vm::new("")
        .compile("tests/stand_in/probe/calls.c", "-g -O2")
        .compile("tests/stand_in/trace/known.c", "-w")
        .add_example("count_region")
        .check_all(&[
            include_str!("metrics/in_vm.sh"),
            include_str!("configuration/in_vm.sh"),
            include_str!("stand_in/probe/in_vm.sh"),
            include_str!("stand_in/trace/in_vm.sh"),
            include_str!("library/in_vm.sh"),
        ]);
}
