//! How long the kernel paused events that fired too fast.

use std::collections::BTreeMap;

use tachy_format::record::Throttle;

/// A pause ends at the next tick. Any more time until its record was spent off the CPU, where nothing is missed.
const LONGEST_TICK_NS: u64 = 10_000_000;
const MAX_PAUSED: usize = 1 << 16;

/// The kernel's pauses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Throttling {
    /// How many there were.
    pub count: u64,
    /// How long they lasted in all.
    pub nanoseconds: u64,
    /// When each event that is paused now was.
    paused: BTreeMap<u64, u64>,
}

impl Throttling {
    /// Takes in the next THROTTLE or UNTHROTTLE record.
    pub fn add(&mut self, record: &Throttle) {
        if !record.paused {
            let since = self.paused.remove(&record.stream_id).unwrap_or(record.time);
            self.nanoseconds += record.time.saturating_sub(since).min(LONGEST_TICK_NS);
            return;
        }
        self.count += 1;
        self.paused.insert(record.stream_id, record.time);
        // Those of tasks that have ended are never resumed.
        if self.paused.len() > MAX_PAUSED {
            self.paused.pop_first();
        }
    }
}
