//! The flags of `compare`.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tachy_compare::{Design, Measure, Question};
use tachy_events::EventList;

use super::USAGE;
use crate::flags::Action::{Switch, Value};
use crate::flags::{self, Flag, UsageError, flag, number, table};
use crate::input::{FORCE_HELP, SYMBOL_FLAGS, SymbolOptions};

/// Every run's values are kept.
pub(super) const MAX_RUNS: usize = 100_000;
const LONGEST_TIME_LIMIT: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Default)]
pub(super) struct Options {
    pub json: bool,
    pub markdown: bool,
    pub measure: Option<String>,
    confidence: Option<f64>,
    fail_above: Option<f64>,
    pub functions: bool,
    pub quiet: bool,
    pub is_forced: bool,
    pub symbols: SymbolOptions,
    pub running: Running,
}

/// What applies only to commands.
#[derive(Default, PartialEq)]
pub(super) struct Running {
    pub events: EventList,
    pub runs: Option<usize>,
    pub time_limit: Option<Duration>,
    pub warmup: Option<usize>,
    pub pre: Option<String>,
    pub shell: Option<String>,
    pub show_output: bool,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Options>] = &[
    flag("fail-above", Value("N%", |o, v| set(&mut o.fail_above, fraction_of_percent(v))), "Exit 1 if a slowdown of at least this much is established"),
    flag("measure", Value("NAME", |o, v| set(&mut o.measure, Ok(v.into()))), "What decides when to stop, and --fail-above [wall-time]"),
    flag("functions", Switch(|o| o.functions = true), "Also name the functions that changed"),
    flag("confidence", Value("N%", |o, v| set(&mut o.confidence, confidence(v))), "The chance that all intervals hold together [95%]"),
    flag("j json", Switch(|o| o.json = true), "Print JSON, with every run's values"),
    flag("markdown", Switch(|o| o.markdown = true), "Print Markdown, for a pull request"),
    flag("f force", Switch(|o| o.is_forced = true), FORCE_HELP),
    flag("q quiet", Switch(|o| o.quiet = true), "Show no progress"),
];

#[rustfmt::skip]
const RUNNING_FLAGS: &[Flag<Running>] = &[
    flag("e event", Value("EVENTS", |o, v| { o.events.push(v); Ok(()) }), "What to count besides time and memory"),
    flag("time-limit", Value("TIME", |o, v| set(&mut o.time_limit, time(v))), "Start no round after 30s, 5m... [20s, if there are runs enough]"),
    flag("r runs repeat", Value("N", |o, v| set(&mut o.runs, runs(v, 1))), "Run each command exactly this often"),
    flag("warmup", Value("N", |o, v| set(&mut o.warmup, runs(v, 0))), "Unmeasured runs of each command first [1]"),
    flag("pre", Value("COMMAND", |o, v| set(&mut o.pre, Ok(v.into()))), "Run this, unmeasured, before every run"),
    flag("shell", Value("SHELL|none", |o, v| set(&mut o.shell, Ok(v.into()))), "What runs the commands [sh, if any of them needs a shell]"),
    flag("show-output", Switch(|o| o.show_output = true), "Send what the commands print to standard error"),
];

impl Options {
    /// The options and the operands. Each command is one argument, so flags may follow it.
    pub fn parse(mut args: Vec<OsString>) -> Result<(Self, Vec<OsString>)> {
        let (mut options, mut running, mut symbols) = Default::default();
        let mut operands = Vec::new();
        loop {
            let tables = &mut [
                table(FLAGS, &mut options),
                table(RUNNING_FLAGS, &mut running),
                table(SYMBOL_FLAGS, &mut symbols),
            ];
            args = flags::parse(&USAGE, args, tables)?;
            if args.is_empty() {
                break;
            }
            operands.push(args.remove(0));
        }
        let options = Self { running, symbols, ..options };
        match options.conflict() {
            Some(conflict) => bail!(UsageError(conflict.into())),
            None => Ok((options, operands)),
        }
    }

    fn conflict(&self) -> Option<&'static str> {
        if self.running.runs.is_some() && self.running.time_limit.is_some() {
            Some("--runs and --time-limit each say when to stop; give one of them")
        } else if self.json && self.markdown {
            Some("--json and --markdown each say how to print; give one of them")
        } else if self.symbols != SymbolOptions::default() && !self.functions {
            Some("flags about symbols change only the names of functions; add --functions, or leave them out")
        } else {
            None
        }
    }

    /// What is asked of runs of this design.
    pub fn question(&self, deciding: Measure, design: Design) -> Question {
        let usual = Question::new(deciding, design);
        let confidence = self.confidence.unwrap_or(usual.confidence);
        Question { confidence, fail_above: self.fail_above, functions: self.functions, ..usual }
    }
}

fn set<T>(option: &mut Option<T>, value: Result<T>) -> Result<()> {
    value.map(|value| *option = Some(value))
}

/// The sign is required, since `0.05` could mean 5% as well as 0.05%.
fn fraction_of_percent(text: &str) -> Result<f64> {
    let percent = text.strip_suffix('%').and_then(|digits| number::<f64>(digits).ok());
    let percent = percent.filter(|percent| percent.is_finite() && percent.is_sign_positive());
    Ok(percent.with_context(|| format!("`{text}` is not a percentage such as 5%"))? / 100.0)
}

fn confidence(text: &str) -> Result<f64> {
    let fraction = fraction_of_percent(text).ok().filter(|fraction| (0.5..=0.999_991).contains(fraction));
    fraction.context("give 50% to 99.999%, with the sign, as in 99%")
}

fn runs(text: &str, least: usize) -> Result<usize> {
    number(text)
        .ok()
        .filter(|runs| (least..=MAX_RUNS).contains(runs))
        .with_context(|| format!("give {least} to {MAX_RUNS}"))
}

fn time(text: &str) -> Result<Duration> {
    let units = [("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds = units.iter().find_map(|(unit, scale)| Some(number::<f64>(text.strip_suffix(unit)?).ok()? * scale));
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = time.filter(|time| !time.is_zero() && *time <= LONGEST_TIME_LIMIT);
    time.with_context(|| format!("`{text}` is not a time such as 30s or 5m, above zero and under a year"))
}
