//! The commands, and choosing one.

mod annotate;
mod archive;
mod bench;
mod buildid_cache;
mod buildid_list;
mod compare;
mod compatibility;
mod config;
mod data;
mod diff;
mod doctor;
mod env;
mod events;
mod evlist;
mod explain;
mod export;
mod global;
mod help;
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
mod version;

use std::ffi::OsString;

use anyhow::{Result, bail};
use global::Global;

use crate::exit::Exit;
use crate::flags::{Help, Usage, UsageError, subcommands, suggestion, word_list};
use crate::{invocation, pager};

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
    (&version::USAGE, version::run),
    (&version::CHECK_USAGE, version::check),
    (&help::USAGE, help::run),
];

const NO_INTERPRETER: &str =
    "it runs one of perf's Python or Perl scripts; use `tachy record`, and pipe `tachy script` into your program";

/// perf's commands that tachy does not have, with the reason and what to use.
const LACKING: &[(&str, &str)] = &[
    ("daemon", "tachy runs no service; start `tachy record --switch-output` from your service manager"),
    ("ftrace", "tachy does not drive the function tracer; use trace-cmd, or `tachy probe` for single functions"),
    (
        "iostat",
        "tachy does not map PCIe ports to counters; count the events of `tachy list uncore_iio` with `tachy stat`",
    ),
    (
        "kmem",
        "tachy does not follow the kernel's allocations; use `tachy record -g -e kmem:kmalloc`, then `tachy report`",
    ),
    (
        "kvm",
        "tachy does not name a guest's code from its host; profile inside the guest, or record `kvm:*` tracepoints",
    ),
    (
        "kwork",
        "tachy does not time interrupts and work queues; record `irq:*` and `workqueue:*`, and read them with `tachy script`",
    ),
    ("script record", NO_INTERPRETER),
    ("script report", NO_INTERPRETER),
    (
        "timechart",
        "tachy draws no chart of the scheduler; use `tachy sched timehist`, or `tachy export` for a timeline",
    ),
];

/// The commands whose output is paged by default, as in perf.
const PAGED: &[&str] = &[
    "annotate",
    "buildid-cache",
    "buildid-list",
    "c2c",
    "diff",
    "help",
    "list",
    "lock",
    "mem",
    "probe",
    "report",
    "sched",
    "script",
];

/// These share the terminal with a program that they run, or redraw it, so only their help is ever paged.
const NEVER_PAGED: &[&str] = &["bench", "record", "stat", "test", "top", "trace"];

/// Runs the command that the arguments, or else the program's name, choose.
pub(crate) fn run(mut args: Vec<OsString>) -> Result<Exit> {
    if let Some(command) = command_in_name() {
        args.insert(0, command.into());
    }
    let global = Global::take(&mut args)?;
    let name = if args.is_empty() { "help".into() } else { args.remove(0) };
    let (usage, run) = find(&name.to_string_lossy(), &args)?;
    if args.first().is_some_and(|first| first == "--list-cmds") && usage.name != "help" {
        let is_supported = |word: &String| find(usage.name, &[word.into()]).is_ok();
        bail!(Help(word_list(subcommands(usage).into_iter().filter(is_supported))));
    }
    global.pass_on(usage.name, &mut args);
    if !NEVER_PAGED.contains(&usage.name) {
        pager::choose(usage.name, global.pages, PAGED.contains(&usage.name));
    }
    let outcome = run(args);
    if outcome.as_ref().is_err_and(|error| error.is::<Help>()) {
        pager::choose("help", global.pages, true);
    }
    outcome
}

/// As in perf, a link named `perf-CMD` or `trace` runs that command.
fn command_in_name() -> Option<&'static str> {
    let name = invocation::started_as();
    name.strip_prefix("perf-").or(Some(name).filter(|name| *name == "trace")).filter(|name| find(name, &[]).is_ok())
}

/// The command of this name, unless it or the subcommand in `args` is lacking. Three letters of the latter are enough.
fn find(name: &str, args: &[OsString]) -> Result<&'static Command, UsageError> {
    let word = args.first().and_then(|word| word.to_str()).filter(|word| word.len() >= 3);
    let is_meant =
        |lacking: &str| lacking == name || word.is_some_and(|it| lacking.starts_with(&format!("{name} {it}")));
    if let Some((lacking, reason)) = LACKING.iter().find(|(lacking, _)| is_meant(lacking)) {
        return Err(UsageError(format!("`{lacking}` is not supported: {reason}")));
    }
    COMMANDS.iter().find(|(usage, _)| usage.name == name).ok_or_else(|| {
        let nearest = suggestion(name, names());
        UsageError(format!("`{name}` is not a {} command{nearest}; see `tachy --help`", invocation::name()))
    })
}

fn names() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().map(|(usage, _)| usage.name)
}
