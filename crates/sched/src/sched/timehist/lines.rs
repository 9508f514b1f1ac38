//! The heading, and the line of each event.

use std::io::{self, Write};

use super::sums::Waits;
use super::{Options, TaskState};
use crate::sched::decode::State;
use crate::sched::tasks::Task;
use crate::sched::time::{Milliseconds, Seconds};
use crate::sched::timeline::Event;

/// What stands in place of the three times on a line that has none.
const NO_TIMES: usize = 34;
/// In a CPU's column, the end of a time in which it was idle.
const IDLE_MARK: char = 'i';

/// One stay of a task on a CPU.
pub(super) struct Run<'a> {
    /// When it ended.
    pub time: u64,
    pub cpu: usize,
    pub task: &'a Task<TaskState>,
    /// At its start and at its end.
    pub priorities: (i32, i32),
    pub waits: Waits,
    pub length: u64,
    pub state: State,
    pub next: &'a Task<TaskState>,
    pub stack: Option<&'a str>,
}

pub(super) struct Lines<'a, W> {
    pub options: &'a Options,
    /// It grows with the longest name so far.
    pub name_width: usize,
    cpu_columns: usize,
    pub out: W,
}

impl<'a, W: Write> Lines<'a, W> {
    pub fn new(options: &'a Options, cpus: usize, out: W) -> Self {
        // perf has one column to spare.
        Self { options, name_width: 30, cpu_columns: cpus + 1, out }
    }

    /// `name[tid/pid]`, or `name[tid]` for a process's main thread.
    pub fn label(&mut self, task: &Task<TaskState>) -> String {
        let (name, tid) = (task.name(), task.tid);
        let label = match task.pid {
            _ if tid == 0 => name.into(),
            Some(pid) if pid != tid => format!("{name}[{tid}/{pid}]"),
            _ => format!("{name}[{tid}]"),
        };
        self.name_width = self.name_width.max(label.len());
        label
    }

    pub fn heading(&mut self) -> io::Result<()> {
        if self.options.hides_lines {
            return Ok(());
        }
        let (dashes, width) = (|count| "-".repeat(count), self.name_width);
        let digits = (0..self.cpu_columns).filter_map(|cpu| char::from_digit(cpu as u32 % 16, 16));
        let times = |[wait, delay, run]: [&str; 3]| format!("{wait:>9}  {delay:>9}  {run:>9}");
        let columns = [
            (true, [format!("{:>15} {:>6}", "time", "cpu"), " ".repeat(22), format!("{} {}", dashes(15), dashes(6))]),
            (self.options.cpu_columns, [digits.collect(), " ".repeat(self.cpu_columns), dashes(self.cpu_columns)]),
            (true, [format!("{:width$}", "task name"), format!("{:width$}", "[tid/pid]"), dashes(width)]),
            (self.options.priority, [format!("{:8}", "prio"), " ".repeat(8), dashes(8)]),
            (true, [times(["wait time", "sch delay", "run time"]), times(["(msec)"; 3]), times([&dashes(9); 3])]),
            (self.options.state, ["state".into(), " ".repeat(5), dashes(5)]),
        ];
        (0..3).try_for_each(|row| {
            let cells = columns.iter().filter(|(is_shown, _)| *is_shown).map(|(_, cells)| cells[row].as_str());
            writeln!(self.out, "{}", Vec::from_iter(cells).join("  "))
        })
    }

    /// The time, CPU and task. `margin` is the number of spaces on each side of the CPUs' columns.
    fn start(
        &mut self,
        (time, cpu): (u64, usize),
        (mark, margin): (char, usize),
        task: &Task<TaskState>,
    ) -> io::Result<()> {
        write!(self.out, "{:15} [{cpu:04}] ", Seconds(time))?;
        if self.options.cpu_columns {
            self.cpu_columns = self.cpu_columns.max(cpu + 1);
            let (before, after) = (margin + cpu, margin + self.cpu_columns - cpu - 1);
            write!(self.out, "{:before$}{mark}{:after$}", "", "")?;
        }
        let label = if mark == IDLE_MARK { "<idle>".into() } else { self.label(task) };
        write!(self.out, " {label:0$} ", self.name_width)
    }

    pub fn run(&mut self, run: &Run<'_>) -> io::Result<()> {
        let (options, is_idle) = (self.options, run.task.tid == 0);
        self.start((run.time, run.cpu), (if is_idle { IDLE_MARK } else { 's' }, 1), run.task)?;
        let (out, width) = (&mut self.out, self.name_width);
        match run.priorities {
            _ if !options.priority => {}
            (before, after) if before == after => write!(out, " {after:<8} ")?,
            (before, after) => write!(out, " {:8} ", format!("{before}->{after}"))?,
        }
        let [wait, delay, length] = [run.waits.total(), run.waits.delay, run.length].map(Milliseconds);
        write!(out, "{wait:10} {delay:10} {length:10} ")?;
        if options.state {
            write!(out, " {:>5} ", if is_idle { 'I' } else { run.state.0 })?;
        }
        if options.next {
            write!(out, " {:width$}", format!("next: {}[{}]", run.next.traced_name, run.next.tid))?;
        } else if options.wakeups {
            write!(out, "  {:width$}", "")?;
        }
        match run.stack {
            Some("") => writeln!(out, "  "),
            Some(stack) => writeln!(out, "   {stack}"),
            None => writeln!(out),
        }
    }

    pub fn wakeup(&mut self, event: &Event<'_>, waker: &Task<TaskState>, woken: &Task<TaskState>) -> io::Result<()> {
        self.start((event.time, event.cpu), (' ', 1), waker)?;
        let woken = self.label(woken);
        writeln!(self.out, "{:NO_TIMES$}awakened: {woken}", "")
    }

    pub fn migration(
        &mut self,
        event: &Event<'_>,
        mover: &Task<TaskState>,
        moved: &Task<TaskState>,
        (from, to): (i32, i32),
    ) -> io::Result<()> {
        self.start((event.time, event.cpu), ('m', 2), mover)?;
        let moved = self.label(moved);
        writeln!(self.out, "{:NO_TIMES$}migrated: {moved} cpu {from} => {to}", "")
    }

    pub fn lost(&mut self, count: u64, time: u64, cpu: Option<u32>) -> io::Result<()> {
        writeln!(self.out, "{:15} lost {count} events on cpu {}", Seconds(time), cpu.map_or(-1, i64::from))
    }
}
