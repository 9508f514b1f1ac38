//! Events on a real PMU driver, and settings that only a machine of our own may change, in an emulated Arm machine.

use std::collections::BTreeMap;

use crate::support::{NEOVERSE, User, encodings, required, run};
use crate::vm::Vm;

/// Runs scripts of checks in the guest, with the Arm tables of Linux's source imported.
fn boot(kernel: &str, scripts: &[&str]) -> String {
    let (user, tables) = (User::here(), required("TACHY_LINUX_SOURCE").join("tools/perf/pmu-events/arch"));
    run(&mut user.command("tar", &format!("-C {} -cf tables.tar arm64", tables.display()))).ok();
    let import = "tar -xf /added/tables.tar && check 'the table is imported' tachy events import arm64/arm/neoverse-n1";
    let scripts =
        Vec::from_iter([import].iter().chain(scripts).map(|it| format!("export XDG_DATA_HOME=/tmp/data\n{it}")));
    let mut vm = Vm::new(&format!("--kernel {kernel}")).add(user.path("tables.tar"));
    vm.check_all(&Vec::from_iter(scripts.iter().map(String::as_str)))
}

#[test]
#[ignore = "needs pmu-vm and Linux's source"]
fn linux_5_10() {
    boot("5.10", &[include_str!("in_vm.sh")]);
}

/// The guest's perf is 6.1, whose table is older than the imported one, so the events that both have are compared.
#[test]
#[ignore = "needs pmu-vm and Linux's source"]
fn linux_6_12_where_arms_imported_table_is_encoded_as_by_perf() {
    let script = format!(
        "export PERF_CPUID={NEOVERSE}
         perf list --raw-dump pmu | tr ' ' '\\n' >perfs
         for names in $(tachy list --raw-dump pmu | tr ' ' '\\n' | grep -Fxf perfs | grep -v / | sort -u | xargs -n 8 | tr ' ' ,); do
           for tool in tachy perf; do echo \"@$names\"; $tool stat -vv -e $names true 2>&1; done
         done
         echo @@"
    );
    let (log, mut results) = (boot("6.12", &[&script, include_str!("in_vm.sh")]), BTreeMap::<_, Vec<_>>::new());
    let parts = log.split_once("\n@@").unwrap().0.split("\n@").skip(1);
    for (names, output) in parts.map(|part| part.split_once('\n').unwrap()) {
        results.entry(names).or_default().push(encodings(output));
    }
    results.iter().for_each(|(names, both)| assert!(!both[0].is_empty() && both[0] == both[1], "{names}: {both:x?}"));
    let compared: usize = results.keys().map(|names| names.split(',').count()).sum();
    assert!(compared > 80, "{compared}: {log}");
    println!("{compared} events agree");
}
