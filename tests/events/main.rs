//! Naming, explaining and opening events: `explain`, `list`, `doctor`, `events import` and `-e`.

mod doctor;
mod explain;
mod import;
mod in_vm;
mod libpfm;
mod list;
mod opening;
mod stock_perf;
mod support;
#[path = "../support/vm.rs"]
mod vm;
