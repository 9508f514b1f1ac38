//! Stacks, names and waits from real programs, and recordings that survive.

#[path = "../record/support.rs"]
#[allow(dead_code)]
mod folder;
mod generated;
mod in_vm;
mod long_runs;
mod names;
mod runtimes;
mod support;
mod survival;
mod unwinding;
#[path = "../support/vm.rs"]
mod vm;
mod waiting;
