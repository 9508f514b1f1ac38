//! `sched timehist`: a line for each time that a task left a CPU, and sums of those.

mod lines;
mod stacks;
mod summary;
mod sums;

use std::io::{self, Write};
use std::ops::RangeInclusive;

use lines::{Lines, Run};
use stacks::Stacks;
use sums::{Cpu, Sums, Waits};
use tachy_analysis::{Filter, RunError, Session};

use super::decode::{self, Change, State, Switch};
use super::tasks::{Task, TaskId};
use super::timeline::{Event, Timeline, View, cpu_counts};
use crate::{Doubt, Error, Outcome};

/// What to show.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The processes, threads and CPUs that are wanted, and at most one range of time.
    pub filter: Filter,
    /// The kernel's priorities that are wanted; empty means all.
    pub priorities: Vec<i32>,
    /// No line for each event.
    pub hides_lines: bool,
    /// Sums for each task and CPU.
    pub summary: bool,
    /// Only the times that CPUs were idle, which the summary charges to the task that ran before.
    pub idle_only: bool,
    /// A line for each wake-up.
    pub wakeups: bool,
    /// A line for each migration.
    pub migrations: bool,
    /// The task that comes next.
    pub next: bool,
    /// The state that a task leaves in. The summary is then of waits.
    pub state: bool,
    /// Each task's priority.
    pub priority: bool,
    /// A column for each CPU.
    pub cpu_columns: bool,
    /// Callers of the scheduler, where stacks were recorded, and at most this many.
    pub callers: Option<usize>,
}

/// When a task last left a CPU, and since when it has wanted one.
#[derive(Default)]
struct History {
    left: Option<(u64, State)>,
    ready: Option<u64>,
    /// As it last got a CPU.
    priority: Option<i32>,
}

#[derive(Default)]
struct TaskState {
    history: History,
    sums: Sums,
}

struct Timehist<'a, W> {
    options: &'a Options,
    window: RangeInclusive<u64>,
    lines: Lines<'a, W>,
    stacks: Option<Stacks>,
    cpus: Vec<Cpu>,
    /// The times of the first and last switch.
    span: Option<(u64, u64)>,
    has_match: bool,
}

/// Reads the recording, and writes as it goes.
pub fn write(session: Session, options: &Options, out: impl Write + Send) -> Result<Outcome, Error> {
    let (mut timeline, (online, _)) = (Timeline::new(&session)?, cpu_counts(&session));
    let stacks =
        options.callers.filter(|_| decode::has_stacks(session.events())).map(|most| Stacks::new(&session, most));
    let mut view = Timehist {
        options,
        window: options.filter.times.first().cloned().unwrap_or(0..=u64::MAX),
        lines: Lines::new(options, online, out),
        stacks,
        cpus: std::iter::repeat_with(Cpu::default).take(online).collect(),
        span: None,
        has_match: false,
    };
    view.lines.heading().map_err(RunError::Output)?;
    let mut outcome = timeline.run(session, &mut view)?;
    outcome.doubts.extend((!view.has_match && !options.idle_only && timeline.has_switches()).then_some(Doubt::NoMatch));
    view.finish(&timeline).map_err(RunError::Output)?;
    Ok(outcome)
}

impl Options {
    fn chooses_tasks(&self) -> bool {
        self.filter.pids.len() + self.filter.tids.len() + self.priorities.len() > 0
    }

    fn wants(&self, task: &Task<TaskState>, priority: Option<i32>) -> bool {
        let allows = |list: &[i32], value: i32| list.is_empty() || list.contains(&value);
        allows(&self.filter.pids, task.pid.unwrap_or(task.tid))
            && allows(&self.filter.tids, task.tid)
            && priority.is_none_or(|priority| allows(&self.priorities, priority))
    }

    fn wants_cpu(&self, cpu: usize) -> bool {
        self.filter.covers(None, Some(cpu as u32))
    }
}

/// The length of the part of a stretch of time that is in the window.
fn inside(window: &RangeInclusive<u64>, start: u64, end: u64) -> u64 {
    end.min(*window.end()).saturating_sub(start.max(*window.start()))
}

impl<W: Write> Timehist<'_, W> {
    fn switch(&mut self, event: &Event<'_>, switch: Switch<TaskId>, all: &mut Timeline<TaskState>) -> io::Result<()> {
        let (time, is_idle) = (event.time, switch.leaving == TaskId::IDLE);
        let (first, last) = self.span.unwrap_or((time, time));
        self.span = Some((first.min(time), last.max(time)));
        let cpu = &mut self.cpus[event.cpu];
        cpu.note_switch(time, is_idle);

        let after = History {
            left: Some((time, switch.state)),
            ready: (switch.state == State::RUNNABLE).then_some(time),
            priority: None,
        };
        let history = if is_idle { &mut cpu.idle_history } else { &mut all.tasks[switch.leaving].state.history };
        let before = std::mem::replace(history, History { priority: history.priority, ..after });
        let coming = if switch.coming == TaskId::IDLE {
            &mut cpu.idle_history
        } else {
            &mut all.tasks[switch.coming].state.history
        };
        coming.priority = Some(switch.coming_priority);

        let priorities = (before.priority.unwrap_or(switch.leaving_priority), switch.leaving_priority);
        let is_wanted = self.options.wants(&all.tasks[switch.leaving], Some(priorities.0));
        let before_idle = cpu.before_idle.take();
        if self.options.idle_only && !is_idle {
            if is_wanted && switch.coming == TaskId::IDLE {
                let stack = self.stacks.as_mut().map(|stacks| stacks.text(event).to_owned());
                cpu.before_idle = Some((switch.leaving, stack));
            }
            return Ok(());
        }
        let is_in_window = time >= *self.window.start() && event.since.unwrap_or(time) <= *self.window.end();
        if !is_in_window || !self.options.wants_cpu(event.cpu) {
            return Ok(());
        }
        let length = event.since.map(|since| inside(&self.window, since, time));
        let waits = event.since.map_or_else(Waits::default, |since| before.waits_until(since, all));
        if is_idle {
            cpu.idle.add_run(length, waits);
        }
        match before_idle {
            Some((task, stack)) => {
                all.tasks[task].state.sums.add_run(length, Waits::default());
                stack.into_iter().for_each(|stack| cpu.add_stack(stack, length.unwrap_or(0)));
            }
            None if self.options.idle_only || !is_wanted => return Ok(()),
            None => all.tasks[switch.leaving].state.sums.add_run(length, waits),
        }
        self.has_match = true;
        if self.options.hides_lines {
            return Ok(());
        }
        self.lines.run(&Run {
            time: time.min(*self.window.end()),
            cpu: event.cpu,
            task: &all.tasks[switch.leaving],
            priorities,
            waits,
            length: length.unwrap_or(0),
            state: switch.state,
            next: &all.tasks[switch.coming],
            stack: self.stacks.as_mut().filter(|_| !is_idle).map(|stacks| stacks.text(event)),
        })
    }

    /// Whether what the running task did to another gets a line, if such lines were asked for.
    fn shows(&self, event: &Event<'_>, other: TaskId, all: &Timeline<TaskState>) -> bool {
        let is_wanted = |task: &Task<TaskState>| self.options.wants(task, task.state.history.priority);
        !(self.options.hides_lines || self.options.idle_only)
            && self.covers(event)
            && (is_wanted(&all.tasks[event.running]) || is_wanted(&all.tasks[other]))
    }

    fn covers(&self, event: &Event<'_>) -> bool {
        self.window.contains(&event.time) && self.options.wants_cpu(event.cpu)
    }

    fn finish(&mut self, all: &Timeline<TaskState>) -> io::Result<()> {
        if self.options.summary {
            let (first, last) = self.span.unwrap_or_default();
            for (number, cpu) in self.cpus.iter_mut().enumerate() {
                let stay = all.cpus.get(number).copied().flatten();
                cpu.add_open_ends(stay, (first, last), &self.window);
            }
            let (length, has_stacks) = (inside(&self.window, first, last), self.stacks.is_some());
            summary::write(&mut self.lines, &all.tasks.sorted(), &self.cpus, length, has_stacks)?;
        }
        self.lines.out.flush()
    }
}

impl History {
    /// What came before a run that began at `start`.
    fn waits_until(&self, start: u64, all: &mut Timeline<TaskState>) -> Waits {
        let until_start = |time: u64| start.saturating_sub(time);
        let earliest = self.left.map(|(time, _)| time).or(self.ready);
        if earliest.is_some_and(|time| !all.can_measure(time)) {
            return Waits::default();
        }
        let delay = self.ready.map_or(0, until_start);
        match self.left {
            Some((time, State::RUNNABLE)) => Waits { preempted: until_start(time), delay, ..Waits::default() },
            Some((time, State::UNINTERRUPTIBLE)) => Waits { blocked: until_start(time), delay, ..Waits::default() },
            Some((time, _)) => Waits { asleep: until_start(time), delay, ..Waits::default() },
            None => Waits { delay, ..Waits::default() },
        }
    }
}

impl<W: Write + Send> View for Timehist<'_, W> {
    type State = TaskState;

    fn event(&mut self, event: &Event<'_>, all: &mut Timeline<TaskState>) -> io::Result<()> {
        if event.cpu >= self.cpus.len() {
            self.cpus.resize_with(event.cpu + 1, Cpu::default);
        }
        self.cpus[event.cpu].has_run_tasks |= event.running != TaskId::IDLE;
        match event.change {
            Change::Switch(switch) => self.switch(event, switch, all)?,
            Change::Wakeup(task) => {
                all.tasks[task].state.history.ready.get_or_insert(event.time);
                if self.options.wakeups && self.shows(event, task, all) {
                    self.lines.wakeup(event, &all.tasks[event.running], &all.tasks[task])?;
                }
            }
            Change::Migration { task, from, to } => {
                all.tasks[task].state.sums.migrations += u64::from(self.covers(event));
                if self.options.migrations && self.shows(event, task, all) {
                    self.lines.migration(event, &all.tasks[event.running], &all.tasks[task], (from, to))?;
                }
            }
            Change::Ran { .. } => {}
        }
        Ok(())
    }

    fn lost(&mut self, count: u64, time: u64, cpu: Option<u32>) -> io::Result<()> {
        if self.options.hides_lines { Ok(()) } else { self.lines.lost(count, time, cpu) }
    }
}
