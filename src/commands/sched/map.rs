//! `tachy sched map`.

use std::ffi::OsString;

use anyhow::Result;
use tachy_sched::sched::map::{self, Options};

use super::reading::{Reading, buffered_output, list, ranges};
use crate::exit::Exit;
use crate::flags::Action::{Toggle, Value};
use crate::flags::{Flag, Usage, flag, number, parse, table};
use crate::input::SymbolOptions;
use crate::terminal;

const USAGE: Usage = Usage { name: "sched map", operands: "", summary: "Show what each CPU runs, switch by switch" };

#[rustfmt::skip]
const FLAGS: &[Flag<Options>] = &[
    flag("compact", Toggle(|o, on| o.compact = on), "Give a CPU its column only at its first switch"),
    flag("cpus", Value("CPUS", |o, text| ranges(text).map(|cpus| o.cpus = cpus)), "Only the switches on these CPUs, such as 0,2-3"),
    flag::<Options>("task-name", Value("NAMES", set_names), "Only the switches to and from tasks of these names")
        .differs("a task that takes one of the names later gets a mark then; perf goes on showing it as -"),
    flag("fuzzy-name", Toggle(|o, on| o.matches_parts = on), "With --task-name, a part of a name will do"),
    flag("color-pids", Value("TIDS", |o, text| list(text, number).map(|tids| o.coloured_tids = tids)), "Colour these threads, on a terminal"),
    flag("color-cpus", Value("CPUS", |o, text| ranges(text).map(|cpus| o.coloured_cpus = cpus)), "Colour the switches on these CPUs, on a terminal"),
];

/// A task's name can have spaces.
fn set_names(options: &mut Options, text: &str) -> Result<()> {
    options.names = text.split(',').map(Into::into).collect();
    Ok(())
}

pub(super) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut options, mut reading) = (Options::default(), Reading::default());
    parse(&USAGE, args, &mut Vec::from_iter([table(FLAGS, &mut options)].into_iter().chain(reading.tables())))?;
    options.verbose = reading.detail.verbose;
    if !terminal::is_interactive() {
        (options.coloured_tids, options.coloured_cpus) = Default::default();
    }
    let out = buffered_output()?;
    reading.run(&SymbolOptions::default(), move |session| map::write(session, &options, out))
}
