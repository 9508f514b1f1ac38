//! `tachy sched latency`.

use std::ffi::OsString;

use anyhow::Result;
use tachy_sched::sched::latency::{self, Key, Options};

use super::reading::{Reading, buffered_output, choice, list};
use crate::exit::Exit;
use crate::flags::Action::{Toggle, Value};
use crate::flags::{Flag, Usage, flag, number, parse, table};
use crate::input::SymbolOptions;

const USAGE: Usage = Usage { name: "sched latency", operands: "", summary: "Show how long tasks waited for a CPU" };

const KEYS: [(&str, Key); 5] = [
    ("avg", Key::Average),
    ("max", Key::Longest),
    ("switch", Key::Count),
    ("runtime", Key::Runtime),
    ("pid", Key::Tid),
];

const FLAGS: &[Flag<Options>] = &[
    flag("s sort", Value("KEYS", set_keys), "The order, by avg, max, switch, runtime or pid [avg,max,switch,runtime]"),
    flag("p pids", Toggle(|o, on| o.by_thread = on), "A row for each thread, not for each name"),
    flag("C CPU", Value("N", set_cpu), "Only time on this CPU, and the delays that ended on it")
        .differs("only that CPU is counted; perf counts them all, whichever is named"),
];

fn set_keys(options: &mut Options, text: &str) -> Result<()> {
    list(text, |name| choice(name, &KEYS)).map(|keys| options.keys = keys)
}

/// As in perf, -1 is every CPU.
fn set_cpu(options: &mut Options, text: &str) -> Result<()> {
    (text != "-1").then(|| number(text)).transpose().map(|cpu| options.cpu = cpu)
}

pub(super) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut options, mut reading) = (Options::default(), Reading::default());
    parse(&USAGE, args, &mut Vec::from_iter([table(FLAGS, &mut options)].into_iter().chain(reading.tables())))?;
    let mut out = buffered_output()?;
    reading.run(&SymbolOptions::default(), move |session| latency::write(session, &options, &mut out))
}
