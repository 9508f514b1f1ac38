//! What the summary says of each task and CPU.

use std::ops::RangeInclusive;

use hashbrown::HashMap;
use tachy_counts::Spread;

use super::{History, inside};
use crate::sched::tasks::TaskId;
use crate::sched::timeline::Stay;

/// Nanoseconds off the CPU, by the state that the task left it in.
#[derive(Clone, Copy, Default)]
pub(super) struct Waits {
    pub asleep: u64,
    pub blocked: u64,
    pub preempted: u64,
    /// The end of any of those, in which it was ready to run.
    pub delay: u64,
}

#[derive(Default)]
pub(super) struct Sums {
    pub runs: u64,
    pub time: u64,
    pub waits: Waits,
    pub migrations: u64,
    /// Those of the runs whose start is known.
    pub lengths: Spread,
}

#[derive(Default)]
pub(super) struct Cpu {
    pub idle_history: History,
    pub idle: Sums,
    /// While it is idle: the task that ran before, and where that stopped.
    pub before_idle: Option<(TaskId, Option<String>)>,
    /// The idle time after each stack, and how often.
    pub stacks: HashMap<String, (u64, u64)>,
    pub has_run_tasks: bool,
    /// The time of its first switch, and whether it was idle until then.
    first_switch: Option<(u64, bool)>,
}

impl Waits {
    pub fn total(&self) -> u64 {
        // One wait is of one kind.
        self.asleep.max(self.blocked).max(self.preempted)
    }
}

impl Sums {
    pub fn add_run(&mut self, length: Option<u64>, waits: Waits) {
        self.runs += 1;
        let Some(length) = length else { return };
        let Waits { asleep, blocked, preempted, delay } = &mut self.waits;
        let parts =
            [(asleep, waits.asleep), (blocked, waits.blocked), (preempted, waits.preempted), (delay, waits.delay)];
        parts.into_iter().chain([(&mut self.time, length)]).for_each(|(sum, more)| *sum = sum.saturating_add(more));
        self.lengths.add(length as f64);
    }
}

impl Cpu {
    pub fn note_switch(&mut self, time: u64, was_idle: bool) {
        self.first_switch.get_or_insert((time, was_idle));
    }

    /// Whether nothing but the idle task was seen on it.
    pub fn is_untouched(&self) -> bool {
        self.first_switch.is_none() && !self.has_run_tasks
    }

    pub fn add_stack(&mut self, stack: String, length: u64) {
        let (time, count) = self.stacks.entry(stack).or_default();
        (*time, *count) = (time.saturating_add(length), *count + 1);
    }

    /// Adds the idle time before its first switch and after its last, within the `span` of all CPUs' switches.
    pub fn add_open_ends(&mut self, last: Option<Stay>, span: (u64, u64), window: &RangeInclusive<u64>) {
        let before = self.first_switch.filter(|(_, was_idle)| *was_idle).map(|(time, _)| inside(window, span.0, time));
        let after = last.filter(|stay| stay.task == TaskId::IDLE).map(|stay| inside(window, stay.since, span.1));
        self.idle.time = before.into_iter().chain(after).fold(self.idle.time, u64::saturating_add);
    }
}
