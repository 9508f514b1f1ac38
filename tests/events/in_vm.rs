//! Events on a real PMU driver, and settings that only a machine of our own may change, in an emulated Arm machine.

use std::collections::BTreeMap;

use crate::support::{NEOVERSE, User, encodings, required, run};

/// Runs a script in the guest, with the Arm tables of Linux's source imported.
fn boot(kernel: &str, script: &str) -> String {
    let user = User::here();
    std::os::unix::fs::symlink(required("TACHY_VM_BINARY").canonicalize().unwrap(), user.path("tachy")).unwrap();
    let tables = required("TACHY_LINUX_SOURCE").join("tools/perf/pmu-events/arch");
    run(&mut user.command("tar", &format!("-C {} -cf tables.tar arm64", tables.display()))).ok();
    let mut boot = std::process::Command::new(required("TACHY_PMU_VM"));
    boot.args(["run", "--kernel", kernel, "--add"]).arg(user.path("tachy")).arg("--add").arg(user.path("tables.tar"));
    let import =
        "export XDG_DATA_HOME=/tmp/data; tar -xf /added/tables.tar && tachy events import arm64/arm/neoverse-n1";
    let log = run(boot.arg(format!("{import}\n{script}")));
    log.out + &log.err
}

fn check_on(kernel: &str) {
    let log = boot(kernel, include_str!("in_vm.sh"));
    println!("{log}");
    assert!(log.contains("\n0 checks failed"));
}

#[test]
#[ignore = "needs pmu-vm and Linux's source"]
fn linux_6_12() {
    check_on("6.12");
}

#[test]
#[ignore = "needs pmu-vm and Linux's source"]
fn linux_5_10() {
    check_on("5.10");
}

/// The guest's perf is 6.1, whose table is older than the imported one, so the events that both have are compared.
#[test]
#[ignore = "needs pmu-vm and Linux's source"]
fn arms_imported_table_is_encoded_as_by_perf() {
    let script = format!(
        "export PERF_CPUID={NEOVERSE}
         perf list --raw-dump pmu | tr ' ' '\\n' >perfs
         for names in $(tachy list --raw-dump pmu | tr ' ' '\\n' | grep -Fxf perfs | grep -v / | sort -u | xargs -n 8 | tr ' ' ,); do
           for tool in tachy perf; do echo \"@$names\"; $tool stat -vv -e $names true 2>&1; done
         done"
    );
    let (log, mut results) = (boot("6.12", &script), BTreeMap::<_, Vec<_>>::new());
    for (names, output) in log.split("\n@").skip(1).map(|part| part.split_once('\n').unwrap()) {
        results.entry(names).or_default().push(encodings(output));
    }
    results.iter().for_each(|(names, both)| assert!(!both[0].is_empty() && both[0] == both[1], "{names}: {both:x?}"));
    let compared: usize = results.keys().map(|names| names.split(',').count()).sum();
    assert!(compared > 80, "{compared}: {log}");
    println!("{compared} events agree");
}
