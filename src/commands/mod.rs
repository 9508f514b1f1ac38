//! The commands, and choosing one.

mod annotate;
mod archive;
mod bench;
mod buildid_cache;
mod buildid_list;
mod compare;
mod config;
mod data;
mod diff;
mod doctor;
mod env;
mod events;
mod evlist;
mod explain;
mod export;
mod inject;
mod kallsyms;
mod list;
mod lock;
mod mem;
mod probe;
mod profile;
mod record;
mod repair;
mod report;
mod sched;
mod script;
mod stat;
mod test;
mod top;
mod trace;

use std::ffi::OsString;

use anyhow::Result;

use crate::exit::Exit;
use crate::flags::{Help, Usage, UsageError, suggestion};

type Command = (&'static Usage, fn(Vec<OsString>) -> Result<Exit>);

const COMMANDS: &[Command] = &[
    (&profile::USAGE, profile::run),
    (&stat::USAGE, stat::run),
    (&record::USAGE, record::run),
    (&report::USAGE, report::run),
    (&top::USAGE, top::run),
    (&annotate::USAGE, annotate::run),
    (&diff::USAGE, diff::run),
    (&export::USAGE, export::run),
    (&script::USAGE, script::run),
    (&mem::USAGE, mem::run),
    (&mem::C2C_USAGE, mem::run_c2c),
    (&list::USAGE, list::run),
    (&explain::USAGE, explain::run),
    (&doctor::USAGE, doctor::run),
    (&env::USAGE, env::run),
    (&events::USAGE, events::run),
    (&compare::USAGE, compare::run),
    (&repair::USAGE, repair::run),
    (&evlist::USAGE, evlist::run),
    (&buildid_list::USAGE, buildid_list::run),
    (&trace::USAGE, trace::run),
    (&probe::USAGE, probe::run),
    (&sched::USAGE, sched::run),
    (&lock::USAGE, lock::run),
    (&inject::USAGE, inject::run),
    (&buildid_cache::USAGE, buildid_cache::run),
    (&archive::USAGE, archive::run),
    (&data::USAGE, data::run),
    (&kallsyms::USAGE, kallsyms::run),
    (&config::USAGE, config::run),
    (&test::USAGE, test::run),
    (&bench::USAGE, bench::run),
];

/// Runs the command that the first argument names.
pub(crate) fn run(mut args: Vec<OsString>) -> Result<Exit> {
    if args.is_empty() {
        return Err(Help(overview()).into());
    }
    let name = args.remove(0).to_string_lossy().into_owned();
    match (name.as_str(), args.as_slice()) {
        ("-h" | "--help" | "help", []) => Err(Help(overview()).into()),
        ("help", [command]) => run(vec![command.clone(), "--help".into()]),
        ("-v" | "-V" | "--version" | "version", []) => {
            Err(Help(format!("tachy {}\n", env!("CARGO_PKG_VERSION"))).into())
        }
        _ => match COMMANDS.iter().find(|(usage, _)| usage.name == name) {
            Some((_, run)) => run(args),
            None => {
                let nearest = suggestion(&name, COMMANDS.iter().map(|(usage, _)| usage.name));
                Err(UsageError(format!("`{name}` is not a tachy command{nearest}; see `tachy --help`")).into())
            }
        },
    }
}

fn overview() -> String {
    let commands: String =
        COMMANDS.iter().map(|(usage, _)| format!("  {:14}{}\n", usage.name, usage.summary)).collect();
    format!(
        "A profiler for Linux that reads and writes perf.data.\n\nUsage: tachy COMMAND [FLAGS]\n\n{commands}\n\
         Start with `tachy profile PROGRAM`. `tachy COMMAND --help` lists a command's flags.\n"
    )
}
