//! What was counted in one stretch of time.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Setup;

/// A count, and how much of the time it covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// The count.
    pub value: u64,
    /// Nanoseconds in which the event could have counted.
    pub enabled: u64,
    /// Nanoseconds in which it was on a counter.
    pub running: u64,
}

impl Reading {
    /// A count that covers all of `time`.
    pub fn whole(value: u64, time: u64) -> Self {
        Self { value, enabled: time, running: time }
    }

    /// What was counted since an earlier reading. The value of a `snapshot` is a level, and stays as it is.
    pub fn since(self, earlier: Self, snapshot: bool) -> Self {
        let running = self.running.saturating_sub(earlier.running);
        Self {
            value: if snapshot { self.value } else { self.value.saturating_sub(earlier.value) },
            enabled: self.enabled.saturating_sub(earlier.enabled).max(running),
            running,
        }
    }

    /// The opposite of [`since`](Self::since).
    pub fn then(self, later: Self, snapshot: bool) -> Self {
        Self {
            value: if snapshot { later.value } else { self.value.saturating_add(later.value) },
            enabled: self.enabled.saturating_add(later.enabled),
            running: self.running.saturating_add(later.running),
        }
    }

    /// The count that the whole time would have given at the same rate.
    pub fn scaled(self) -> u64 {
        if (1..self.enabled).contains(&self.running) {
            (self.value as f64 * self.enabled as f64 / self.running as f64) as u64
        } else {
            self.value
        }
    }
}

/// Where a reading was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// The index of the event in [`Setup::counters`].
    pub counter: usize,
    /// The index of the thread in [`Setup::threads`]; 0 when there are none.
    pub thread: usize,
    /// The CPU, when CPUs are watched.
    pub cpu: Option<u32>,
}

/// What a command, and the children that it waited for, used in its whole life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// CPU time in user mode.
    pub user: Duration,
    /// CPU time in the kernel.
    pub system: Duration,
    /// The most bytes that any one of the processes had in memory.
    pub peak_memory: u64,
    /// The command stayed below what its process held before the exec, so the peak is only an upper limit.
    #[serde(default)]
    pub peak_is_limit: bool,
}

/// What was counted in one interval or run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Round {
    /// What each counter added.
    pub readings: BTreeMap<Place, Reading>,
    /// When it ended, from the start of its run.
    pub time: Duration,
    /// For how long in it counting was switched on.
    pub duration: Duration,
    /// It is the last of its run.
    pub ends_run: bool,
    /// What the command used, in the last round of a run that measures one.
    pub usage: Option<Usage>,
    /// Why the counts miss some of the work.
    pub partial: Option<String>,
}

/// Joins intervals into runs.
#[derive(Debug, Default)]
pub struct Runs {
    so_far: Option<Round>,
}

impl Runs {
    /// Takes the next round, and gives the whole run if that ends one.
    pub fn add(&mut self, setup: &Setup, round: &Round) -> Option<Round> {
        let run = self.so_far.get_or_insert_default();
        for (place, reading) in &round.readings {
            let sum = run.readings.entry(*place).or_default();
            *sum = sum.then(*reading, setup.counters[place.counter].unit.snapshot);
        }
        (run.time, run.ends_run, run.usage) = (round.time, round.ends_run, round.usage);
        run.duration = run.duration.saturating_add(round.duration);
        run.partial = run.partial.take().or_else(|| round.partial.clone());
        self.so_far.take_if(|run| run.ends_run)
    }

    /// The intervals that no end of a run has followed, as in perf's files.
    pub fn rest(&mut self) -> Option<Round> {
        self.so_far.take()
    }
}
