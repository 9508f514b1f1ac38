//! Tasks that end before they can be sampled fairly.
//!
//! A new task's timer starts afresh, and the kernel swaps the timers of a parent and its child as they take turns on a
//! CPU. So a task that lives for about one period gets no sample, or some of its parent's.

use hashbrown::HashMap;
use tachy_format::{Attr, AttrFlags};

use crate::{Settings, Waiting};

/// A task that lives for fewer periods is brief.
const PERIODS: u64 = 2;
/// Any shell script has a few.
const MANY: u64 = 20;

pub(super) struct BriefTasks {
    /// In nanoseconds, as are all times here.
    period: u64,
    births: HashMap<i32, u64>,
    count: u64,
    lifetimes: u64,
}

impl BriefTasks {
    /// `None` unless each task has a timer of its own, which is the only measure of the whole run.
    pub fn new(first_event: &Attr, settings: &Settings) -> Option<Self> {
        let period = match first_event.flags.contains(AttrFlags::FREQ) {
            true => 1_000_000_000u64.checked_div(first_event.sample_period)?,
            false => Some(first_event.sample_period).filter(|period| *period > 0 && first_event.is_clock())?,
        };
        let is_timed = first_event.is_clock() || first_event.kind == Attr::HARDWARE;
        let is_inherited = first_event.flags.contains(AttrFlags::INHERIT) && !settings.target.is_cpu_wide();
        let is_whole =
            settings.delay.is_zero() && !settings.is_switched() && settings.waiting != Some(Waiting::Together);
        (is_timed && is_inherited && is_whole).then(|| Self { period, births: HashMap::new(), count: 0, lifetimes: 0 })
    }

    pub fn born(&mut self, tid: i32, time: u64) {
        self.births.insert(tid, time);
    }

    pub fn ended(&mut self, tid: i32, time: u64) {
        let lifetime = self.births.remove(&tid).map(|birth| time.saturating_sub(birth));
        if let Some(lifetime) = lifetime.filter(|lifetime| lifetime / PERIODS < self.period) {
            (self.count, self.lifetimes) = (self.count + 1, self.lifetimes.saturating_add(lifetime));
        }
    }

    /// Forgets those whose end was lost.
    pub fn sweep(&mut self, is_alive: impl Fn(i32) -> bool) {
        self.births.retain(|tid, _| is_alive(*tid));
    }

    /// The most that they can have had of the CPU time, given the first event's samples.
    pub fn share(&self, samples: u64) -> Option<f64> {
        let whole = samples.saturating_mul(self.period).max(self.lifetimes).max(1);
        (self.count >= MANY).then(|| self.lifetimes as f64 / whole as f64)
    }
}
