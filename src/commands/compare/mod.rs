//! `tachy compare`.

mod counting;
mod deciding;
mod functions;
mod launch;
mod live;
mod measures;
mod operands;
mod options;
mod progress;
mod sampling;
mod saved;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};

use anyhow::Result;
use launch::CommandFailed;
use operands::Operands;
use options::Options;
use tachy_compare::Gate;
use tachy_render::compare::{Report, json, markdown, text};

use crate::exit::Exit;
use crate::flags::{Help, Usage};
use crate::input::{output_failure, standard_output};
use crate::notice::notice;

pub(crate) const USAGE: Usage = Usage {
    name: "compare",
    operands: "'COMMAND' 'COMMAND'... | FILE FILE...",
    summary: "Tell whether commands or saved runs differ, and by how much",
};

/// The limit of `--fail-above` is established to be passed. Nothing else gives this status.
const SLOWER: Exit = Exit::Code(1);
const NO_ANSWER: Exit = Exit::Code(2);
const COMMAND_FAILED: Exit = Exit::Code(4);

/// A report, and how to end if its runs were cut short or damaged.
struct Outcome {
    report: Report,
    trouble: Option<Exit>,
}

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    compare(args).or_else(|error| {
        if let Some(failure) = error.downcast_ref::<CommandFailed>() {
            notice(failure);
            failure.last_words.iter().for_each(|line| notice(format_args!("  {line}")));
            return Ok(COMMAND_FAILED);
        }
        if error.is::<Help>() {
            return Err(error);
        }
        let exit = crate::explain(error);
        Ok(if exit == SLOWER { NO_ANSWER } else { exit })
    })
}

fn compare(args: Vec<OsString>) -> Result<Exit> {
    let (options, operands) = Options::parse(args)?;
    let Outcome { mut report, trouble } = match Operands::classify(operands)? {
        Operands::Commands(commands) => live::compare(&options, &commands)?,
        Operands::Saved(sides) => saved::compare(&options, &sides)?,
    };
    let has_unlike = report.drop_meaningless_gates();
    let width = rustix::termios::tcgetwinsize(std::io::stdout()).ok().map(|size| size.ws_col.into());
    let output = match (options.json, options.markdown) {
        (true, _) => json(&report),
        (_, true) => markdown(&report),
        _ => text(&report, width.filter(|width| *width > 0)),
    };
    match standard_output().and_then(|mut out| out.write_all(output.as_bytes())) {
        // A reader that has gone must not turn a slowdown into a pass.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => return Err(output_failure(error)),
        _ => {}
    }
    Ok(trouble.unwrap_or_else(|| match report.comparison.gate() {
        Some(Gate::Above) => SLOWER,
        _ if has_unlike => {
            notice("--fail-above: the measure is defined differently, so it was not checked; record all sides alike");
            NO_ANSWER
        }
        Some(Gate::TooFewRuns) => {
            notice("--fail-above: there are too few runs for any slowdown to be established, so nothing was checked");
            NO_ANSWER
        }
        Some(Gate::Below | Gate::Undecided) | None => Exit::SUCCESS,
    }))
}

/// A message as one of a report's notes. Its first word may be a name, so it stays as it is.
fn sentence(message: impl std::fmt::Display) -> String {
    format!("Note: {message}.")
}
