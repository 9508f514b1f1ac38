//! Groups of tasks, in which every sender writes to every receiver.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};

use super::Timing;
use super::task::{self, Task};
use crate::flags::Action::{Switch, Value};
use crate::flags::{self, Flag, Usage, flag, number, table};

const USAGE: Usage =
    Usage { name: "bench sched messaging", operands: "", summary: "Time many tasks that send each other messages" };

/// The senders of a group, and its receivers.
const EACH_SIDE: usize = 20;
const MESSAGE_BYTES: usize = 100;

#[derive(Clone, Copy)]
struct Options {
    groups: u16,
    rounds: u32,
    over_pipes: bool,
    in_threads: bool,
}

const FLAGS: &[Flag<Options>] = &[
    flag("p pipe", Switch(|o| o.over_pipes = true), "Use pipes, not socket pairs"),
    flag("t thread", Switch(|o| o.in_threads = true), "Use threads, not processes"),
    flag("g group", Value("N", |o, text| number(text).map(|n| o.groups = n)), "Groups of 40 tasks (10)"),
    flag(
        "l nr_loops",
        Value("N", |o, text| number(text).map(|n| o.rounds = n)),
        "Messages from each sender to each receiver (100)",
    ),
];

pub(super) fn run(args: Vec<OsString>) -> Result<Timing> {
    let mut options = Options { groups: 10, rounds: 100, over_pipes: false, in_threads: false };
    flags::parse(&USAGE, args, &mut [table(FLAGS, &mut options)])?;
    let (gate, mut opener) = io::pipe()?;
    let (gate, mut tasks) = (Arc::new(gate), Vec::new());
    for _ in 0..options.groups {
        start_group(options, &gate, &mut tasks).context("cannot start that many tasks; ask for fewer with -g")?;
    }
    let (start, count) = (Instant::now(), tasks.len());
    opener.write_all(&vec![0; count])?;
    tasks.into_iter().try_for_each(Task::wait)?;
    let (groups, kind) = (options.groups, if options.in_threads { "threads" } else { "processes" });
    Ok(Timing {
        heading: format!("# {EACH_SIDE} sender and receiver {kind} per group\n# {groups} groups == {count} {kind} run"),
        elapsed: start.elapsed(),
        rates: String::new(),
    })
}

/// Each task waits for one byte from the gate.
fn start_group(options: Options, gate: &Arc<io::PipeReader>, tasks: &mut Vec<Task>) -> io::Result<()> {
    let mut start = |work: Box<dyn FnOnce() -> io::Result<()> + Send>| {
        let gate = gate.clone();
        task::start(options.in_threads, move || (&*gate).read_exact(&mut [0]).and_then(|()| work()))
            .map(|task| tasks.push(task))
    };
    let mut receivers = Vec::new();
    for _ in 0..EACH_SIDE {
        let (mut inbox, receiver) = channel(options.over_pipes)?;
        let messages = u64::from(options.rounds) * EACH_SIDE as u64;
        start(Box::new(move || (0..messages).try_for_each(|_| inbox.read_exact(&mut [0; MESSAGE_BYTES]))))?;
        receivers.push(receiver);
    }
    let receivers = Arc::new(receivers);
    for _ in 0..EACH_SIDE {
        let receivers = receivers.clone();
        start(Box::new(move || {
            let mut turns = (0..options.rounds).flat_map(|_| receivers.iter());
            turns.try_for_each(|mut receiver| receiver.write_all(&[0; MESSAGE_BYTES]))
        }))?;
    }
    Ok(())
}

/// The end to read, and the end to write.
fn channel(is_pipe: bool) -> io::Result<(File, File)> {
    let (from, to): (OwnedFd, OwnedFd) = match is_pipe {
        true => io::pipe().map(|(from, to)| (from.into(), to.into()))?,
        false => UnixStream::pair().map(|(from, to)| (from.into(), to.into()))?,
    };
    Ok((from.into(), to.into()))
}
