//! `tachy test`.

mod counting;
mod sampling;
mod symbols;
mod workloads;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use tachy_render::printable;

use crate::exit::Exit;
use crate::flags::Action::{Path, Refused, Switch, Value};
use crate::flags::{self, Flag, Usage, UsageError, flag, table};
use crate::terminal;

pub(crate) const USAGE: Usage = Usage {
    name: "test",
    operands: "[list] [NAME or NUMBER...]",
    summary: "Check this machine, or run a built-in workload",
};

#[derive(Default)]
struct Options {
    skipped: Vec<usize>,
    verbosity: u8,
    workload: Option<String>,
    binary: Option<PathBuf>,
}

const FLAGS: &[Flag<Options>] = &[
    flag("s skip", Value("N,...", skip), "Leave out the checks with these numbers"),
    flag(
        "v verbose",
        Switch(|o| o.verbosity = o.verbosity.saturating_add(1)),
        "Show what was measured; twice, every symbol",
    ),
    flag("w workload", Value("NAME", choose_workload), "Run noploop, thloop, leafloop, sqrtloop, datasym or brstack"),
    flag("dso", Path("FILE", |o, path| o.binary = Some(path)), "Check this file's symbols instead of tachy's own"),
    flag("F dont-fork", Switch(|_| {}), "Run the checks in this process, which is the default"),
    flag("S sequential", Switch(|_| {}), "Run one check at a time, which is the default"),
    flag("p parallel", Refused, "the checks measure, and would disturb each other"),
    flag("objdump", Refused, "no check runs objdump"),
];

fn skip(options: &mut Options, numbers: &str) -> Result<()> {
    options.skipped.extend(numbers.split(',').map(flags::number::<usize>).collect::<Result<Vec<_>>>()?);
    Ok(())
}

fn choose_workload(options: &mut Options, name: &str) -> Result<()> {
    options.workload = Some(name.into());
    Ok(())
}

/// What a check found, if it did not fail.
enum Finding {
    /// With what was measured.
    Right(String),
    /// With the reason that this machine or user cannot run it.
    Skipped(String),
}

type Check = (&'static str, fn(&Options) -> Result<Finding>);

/// Scripts choose checks by number, so new ones go last.
const CHECKS: &[Check] = &[
    ("Symbols", symbols::check),
    ("Page faults are counted", counting::page_faults),
    ("The task clock keeps time", counting::task_clock),
    ("A watchpoint sees every write", counting::watchpoint),
    ("A tracepoint sees every system call", counting::tracepoint),
    ("Instructions are counted", counting::instructions),
    ("Samples of each thread name the hot function", sampling::threads),
    ("Samples follow a child process", sampling::children),
    ("Stacks are unwound", sampling::stacks),
    ("Memory samples name the variable", sampling::memory),
];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut options = Options::default();
    let operands = flags::parse_anywhere(&USAGE, args, &mut [table(FLAGS, &mut options)])?;
    let mut words: Vec<String> = operands.iter().map(|word| word.to_string_lossy().to_lowercase()).collect();
    if let Some(name) = &options.workload {
        return workloads::run(name, &words).map(|()| Exit::SUCCESS);
    }
    let lists = words.first().is_some_and(|word| word == "list");
    words.drain(..usize::from(lists));
    let all = || (1..).zip(CHECKS);
    if let Some(word) = words.iter().find(|word| !all().any(|(number, (name, _))| chooses(word, number, name))) {
        return Err(UsageError(format!("no check is `{word}`; see `tachy test list`")).into());
    }
    let chosen =
        all().filter(|(number, (name, _))| words.is_empty() || words.iter().any(|word| chooses(word, *number, name)));
    if lists {
        terminal::print(&chosen.map(|(number, (name, _))| format!("{number:3}: {name}\n")).collect::<String>())?;
        return Ok(Exit::SUCCESS);
    }
    let mut exit = Exit::SUCCESS;
    for (number, (name, check)) in chosen {
        let is_left_out = options.skipped.contains(&number);
        let verdict = match if is_left_out { Ok(Finding::Skipped("user override".into())) } else { check(&options) } {
            Ok(Finding::Right(measured)) if options.verbosity > 0 => format!("Ok ({measured})"),
            Ok(Finding::Right(_)) => "Ok".into(),
            Ok(Finding::Skipped(reason)) => format!("Skip ({reason})"),
            Err(error) => {
                exit = Exit::FAILURE;
                format!("FAILED! ({error:#})")
            }
        };
        // Where perf prints its verdicts.
        writeln!(std::io::stderr(), "{number:3}: {name:46}: {}", printable(&verdict))?;
    }
    Ok(exit)
}

fn chooses(word: &str, number: usize, name: &str) -> bool {
    word.parse().map_or_else(|_| name.to_lowercase().contains(word), |typed: usize| typed == number)
}
