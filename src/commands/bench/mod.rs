//! `tachy bench`: perf's two workloads for the scheduler, which scripts use to make a machine switch tasks.

mod messaging;
mod pipe;
mod task;

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, bail};
pub(super) use task::fork;

use crate::exit::Exit;
use crate::flags::Action::{Refused, Value};
use crate::flags::{self, Flag, Usage, UsageError, flag, table};
use crate::terminal;

pub(crate) const USAGE: Usage =
    Usage { name: "bench", operands: "sched messaging|pipe [FLAGS]", summary: "Time the scheduler" };

const FLAGS: &[Flag<bool>] = &[
    flag("f format", Value("default|simple", choose_format), "With `simple`, print only the seconds"),
    flag("r repeat", Refused, "the scheduler's benchmarks run once; repeat them with `tachy stat -r`"),
];

fn choose_format(is_simple: &mut bool, name: &str) -> Result<()> {
    *is_simple = match name {
        "simple" => true,
        "default" => false,
        _ => bail!("`{name}` is neither default nor simple"),
    };
    Ok(())
}

/// A finished benchmark.
struct Timing {
    /// Comment lines that say what ran.
    heading: String,
    elapsed: Duration,
    /// Lines after the time.
    rates: String,
}

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut is_simple = false;
    let mut args = flags::parse(&USAGE, args, &mut [table(FLAGS, &mut is_simple)])?;
    let words: Vec<_> = args.drain(..args.len().min(2)).map(|word| word.to_string_lossy().into_owned()).collect();
    let Timing { heading, elapsed, rates } = match words.join(" ").as_str() {
        "sched messaging" => messaging::run(args),
        "sched pipe" => pipe::run(args),
        "" | "sched" => Err(UsageError("say `bench sched messaging` or `bench sched pipe`".into()).into()),
        other => Err(UsageError(format!(
            "`bench {other}` is not supported: it measures the kernel or the C library, and profiles nothing; \
             there are `sched messaging` and `sched pipe`"
        ))
        .into()),
    }?;
    let (name, seconds) = (words.join("/"), elapsed.as_secs_f64());
    terminal::print(&match is_simple {
        true => format!("{seconds:.3}\n"),
        false => format!("# Running '{name}' benchmark:\n{heading}\n\n     Total time: {seconds:.3} [sec]\n{rates}"),
    })?;
    Ok(Exit::SUCCESS)
}
