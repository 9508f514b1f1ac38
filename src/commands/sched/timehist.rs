//! `tachy sched timehist`.

use std::ffi::OsString;

use anyhow::{Result, bail, ensure};
use tachy_analysis::time_ranges;
use tachy_sched::sched::timehist::{self, Options};

use super::reading::{Reading, buffered_output, list, ranges};
use crate::exit::Exit;
use crate::flags::Action::{Toggle, Value};
use crate::flags::{Flag, Usage, UsageError, flag, number, parse, table};
use crate::input::{SYMBOL_FLAGS, SymbolOptions};

const USAGE: Usage =
    Usage { name: "sched timehist", operands: "", summary: "Show each run of a task, and the wait before it" };

const USUAL_CALLERS: usize = 5;
/// The kernel's priorities are below this: real-time ones below 100, and nice 0 at 120.
const PRIORITIES: u32 = 140;

#[derive(Default)]
struct Request {
    options: Options,
    hides_stacks: bool,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Request>] = &[
    flag::<Request>("s summary", Toggle(|o, on| o.options.hides_lines = on), "Only the sums for each task and CPU")
        .differs(SUMMARY),
    flag::<Request>("S with-summary", Toggle(|o, on| o.options.summary = on), "The lines, then the sums").differs(SUMMARY),
    flag("w wakeups", Toggle(|o, on| o.options.wakeups = on), "Also a line for each wake-up"),
    flag("M migrations", Toggle(|o, on| o.options.migrations = on), "Also a line for each move to another CPU"),
    flag("n next", Toggle(|o, on| o.options.next = on), "The task that runs next"),
    flag("V cpu-visual", Toggle(|o, on| o.options.cpu_columns = on), "A column for each CPU"),
    flag("I idle-hist", Toggle(|o, on| o.options.idle_only = on), "Only idle times, charged to the task that ran before"),
    flag("state", Toggle(|o, on| o.options.state = on), "The state that each task leaves in; the sums are then of waits"),
    flag("show-prio", Toggle(|o, on| o.options.priority = on), "Each task's priority"),
    flag("g call-graph", Toggle(|o, on| o.hides_stacks = !on), "Where each task stopped, if stacks were recorded [on]"),
    flag("max-stack", Value("N", |o, text| number(text).map(|most| o.options.callers = Some(most))), "The most callers of the scheduler [5]"),
    flag("p pid", Value("PIDS", |o, text| list(text, number::<i32>).map(|ids| o.options.filter.pids.extend(ids))), "Only these processes"),
    flag("t tid", Value("TIDS", |o, text| list(text, number::<i32>).map(|ids| o.options.filter.tids.extend(ids))), "Only these threads"),
    flag::<Request>("C cpu", Value("CPUS", add_cpus), "Only these CPUs, such as 0,2-3")
        .differs("it also chooses among wake-ups and migrations"),
    flag("prio", Value("LIST", add_priorities), "Only tasks of these priorities, such as 0-99,120"),
    flag::<Request>("time", Value("START,STOP", set_time), "Only this time, in seconds; either end may be empty")
        .differs("a run that began before START keeps the wait and delay that it had; perf adds to them the part that is cut off"),
];

const SUMMARY: &str = "it keeps tasks that exited, counts migrations without -M, and adds the idle time before a CPU's \
                       first switch and after its last";

fn add_cpus(request: &mut Request, text: &str) -> Result<()> {
    ranges(text).map(|cpus| request.options.filter.cpus.extend(cpus.into_iter().map(|cpu| cpu..=cpu)))
}

fn add_priorities(request: &mut Request, text: &str) -> Result<()> {
    for priority in ranges(text)? {
        ensure!(priority < PRIORITIES, "priorities go from 0 to {}; nice 0 is 120", PRIORITIES - 1);
        request.options.priorities.push(priority as i32);
    }
    Ok(())
}

fn set_time(request: &mut Request, text: &str) -> Result<()> {
    ensure!(!text.contains('%'), "give seconds, as START,STOP");
    request.options.filter.times = time_ranges(text, None)?;
    ensure!(request.options.filter.times.len() == 1, "give one range, as START,STOP");
    Ok(())
}

pub(super) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut request, mut reading, mut symbols) = (Request::default(), Reading::default(), SymbolOptions::default());
    let own = [table(FLAGS, &mut request), table(SYMBOL_FLAGS, &mut symbols)];
    parse(&USAGE, args, &mut Vec::from_iter(own.into_iter().chain(reading.tables())))?;
    let Request { mut options, hides_stacks } = request;
    if options.hides_lines && (options.wakeups || options.next) {
        bail!(UsageError("-w and -n add to the lines that -s leaves out; use -S for lines and sums".into()));
    }
    options.summary |= options.hides_lines;
    options.callers = (!hides_stacks).then_some(options.callers.unwrap_or(USUAL_CALLERS));
    let out = buffered_output()?;
    reading.run(&symbols.shortened(), move |session| timehist::write(session, &options, out))
}
