//! The aarch64 unwinder, in an emulated Arm machine.

use crate::folder::Folder;
use crate::support::{SOURCES, Stacks, has_calls, recursion};
use crate::unwinding::{MODES, check_mode};
use crate::vm::Vm;

#[test]
#[ignore = "needs pmu-vm and a cross compiler"]
fn aarch64_stacks_are_whole() {
    let folder = Folder::new();
    let builds = [
        ("tables", "-fomit-frame-pointer"),
        ("signed", "-fomit-frame-pointer -mbranch-protection=standard"),
        ("bare", "-fno-asynchronous-unwind-tables -fno-unwind-tables"),
    ];
    for (name, flags) in builds {
        folder.run(&format!("aarch64-linux-gnu-gcc -O2 -static -pthread {flags} {SOURCES}/workload.c -o {name}"));
    }
    // The emulator runs one CPU at a time, and may leave the recorder's waiting for longer than a buffer lasts.
    let run = |name: &str, mode: &str, time: u32| {
        format!(
            "taskset 1 tachy record -o perf.data --call-graph dwarf -e cpu-clock:u -F 499 {name} {mode} {time} && \
             tachy script -F period,ip,sym >/out/{name}-{mode};"
        )
    };
    let runs = builds.iter().flat_map(|(name, _)| MODES.map(|mode| run(name, mode, 300)));
    let script: String = runs.chain([run("tables", "huge", 1000)]).collect();
    let mut vm = builds.iter().fold(Vm::new(""), |vm, (name, _)| vm.add(folder.path(name)));
    vm.run(&script);

    let text = |name: &str, mode: &str| std::fs::read_to_string(vm.out().join(format!("{name}-{mode}"))).unwrap();
    let stacks = |name: &str, mode: &str| Stacks::parse(&text(name, mode));
    builds.iter().for_each(|(name, _)| MODES.iter().for_each(|mode| check_mode(mode, &stacks(name, mode), name)));
    let calls = format!("spin {} main", recursion(1000));
    stacks("tables", "huge").through("spin").whole().assert_share(1.0, "joined", |frames| has_calls(frames, &calls));
}
