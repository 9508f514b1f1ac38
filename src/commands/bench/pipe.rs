//! Two tasks that pass a word to and fro.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::num::NonZeroU32;
use std::time::Instant;

use anyhow::{Context, Result};

use super::{Timing, task};
use crate::flags::Action::{Refused, Switch, Value};
use crate::flags::{self, Flag, Usage, flag, number, table};

const USAGE: Usage = Usage { name: "bench sched pipe", operands: "", summary: "Time round trips between two tasks" };

struct Options {
    trips: u32,
    in_threads: bool,
}

const FLAGS: &[Flag<Options>] = &[
    flag(
        "l loop",
        Value("N", |o, text| number(text).map(|n: NonZeroU32| o.trips = n.get())),
        "Round trips (1,000,000)",
    ),
    flag("T threaded", Switch(|o| o.in_threads = true), "Use threads, not processes"),
    flag("G cgroups", Refused, "both tasks stay in the cgroup that they were started in"),
];

pub(super) fn run(args: Vec<OsString>) -> Result<Timing> {
    let mut options = Options { trips: 1_000_000, in_threads: false };
    flags::parse(&USAGE, args, &mut [table(FLAGS, &mut options)])?;
    let Options { trips, in_threads } = options;
    let ((mut asked, mut ask), (mut answered, mut answer)) = (io::pipe()?, io::pipe()?);
    let mut word = [0; 4];
    let start = Instant::now();
    let echo = move || (0..trips).try_for_each(|_| asked.read_exact(&mut word).and_then(|()| answer.write_all(&word)));
    let echo = task::start(in_threads, echo).context("cannot start the second task")?;
    (0..trips)
        .try_for_each(|_| ask.write_all(&word).and_then(|()| answered.read_exact(&mut word)))
        .and_then(|()| echo.wait())
        .context("the second task ended early")?;
    let elapsed = start.elapsed();
    let (each, tasks) = (elapsed.as_secs_f64() / f64::from(trips), if in_threads { "threads" } else { "processes" });
    Ok(Timing {
        heading: format!("# Executed {trips} pipe operations between two {tasks}"),
        elapsed,
        rates: format!("\n {:14.6} usecs/op\n {:14.0} ops/sec\n", each * 1e6, 1.0 / each),
    })
}
