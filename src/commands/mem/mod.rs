//! `tachy mem` and `tachy c2c`, each with `record` and `report`.

mod record;
mod report;
mod sharing;

use std::ffi::OsString;

use anyhow::Result;

use crate::exit::Exit;
use crate::flags::{Help, Usage, UsageError};

pub(crate) const USAGE: Usage =
    Usage { name: "mem", operands: "record|report [FLAGS]", summary: "Find the data that a program waits for" };

pub(crate) const C2C_USAGE: Usage =
    Usage { name: "c2c", operands: "record|report [FLAGS]", summary: "Find the cache lines that threads fight over" };

/// Which of the two commands it is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Memory,
    Sharing,
}

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    choose(Purpose::Memory, &USAGE, args)
}

pub(crate) fn run_c2c(args: Vec<OsString>) -> Result<Exit> {
    choose(Purpose::Sharing, &C2C_USAGE, args)
}

/// As in perf, flags may come before the word, and three letters of it are enough.
fn choose(purpose: Purpose, usage: &Usage, mut args: Vec<OsString>) -> Result<Exit> {
    let is = |arg: &OsString, word: &str| arg.to_str().is_some_and(|arg| arg.len() >= 3 && word.starts_with(arg));
    let names_file = |at: usize| at > 0 && ["-i", "--input", "-o", "--output"].iter().any(|flag| args[at - 1] == *flag);
    let before_command = 0..args.iter().position(|arg| arg == "--").unwrap_or(args.len());
    let word =
        before_command.filter(|at| !names_file(*at)).find(|at| is(&args[*at], "record") || is(&args[*at], "report"));
    let Usage { name, operands, summary } = usage;
    match word.map(|at| args.remove(at)) {
        Some(word) if is(&word, "record") => record::run(purpose, args),
        Some(_) if purpose == Purpose::Memory => report::run(args),
        Some(_) => sharing::run(args),
        None if args.iter().all(|arg| arg == "-h" || arg == "--help") => Err(Help(format!(
            "{summary}.\n\nUsage: tachy {name} {operands}\n\n\
             Run `tachy {name} record PROGRAM`, then `tachy {name} report`. Each lists its flags with --help.\n"
        ))
        .into()),
        None => Err(UsageError(format!("say `record` or `report`, as in `tachy {name} record ./app`")).into()),
    }
}
