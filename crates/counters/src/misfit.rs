//! Why a group cannot count, in words.

use std::fmt;

use crate::Counters;

const SPLIT: &str = "split the group, or add :W after its braces to have it split";

/// Why some events cannot count at once. It displays as the cause, then the fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit {
    events: Vec<usize>,
    names: Vec<String>,
    reason: Reason,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    Pmus(String, String),
    OneAtATime(String),
    NoCounter { is_precise: bool },
    Counters { counters: Counters, pairs: usize },
    Registers { name: String, count: usize },
    Halved(u32),
    Watchdog(Counters),
}

impl Misfit {
    pub(crate) fn new(events: Vec<usize>, names: Vec<String>, reason: Reason) -> Self {
        Self { events, names, reason }
    }

    /// The places in the group of the fewest events that do not fit together.
    pub fn events(&self) -> &[usize] {
        &self.events
    }

    /// The events, and what they compete for.
    pub fn cause(&self) -> String {
        let (count, names) = (self.names.len(), self.listed());
        match &self.reason {
            Reason::Pmus(first, second) => {
                format!("{names} are counted by different PMUs, {first} and {second}, and a group is limited to one")
            }
            Reason::OneAtATime(pmu) => format!("{names} both need {pmu}, which follows one event at a time"),
            Reason::NoCounter { is_precise: true } => format!("no counter of this CPU has {names} at that precision"),
            Reason::NoCounter { is_precise: false } => format!("no counter of this CPU can count {names}"),
            Reason::Counters { counters, .. } if counters.has_share() => {
                format!("{names} are the same share of slots, which a group can read only once")
            }
            Reason::Counters { counters, pairs: 0 } => {
                format!("{names} need {count} counters, and can use only {} ({counters})", counters.len())
            }
            Reason::Counters { counters, pairs } => format!(
                "{names} can use only {counters}, too few when {pairs} of them must have an even counter and the next"
            ),
            Reason::Registers { name, count: have } => {
                format!("{names} need {count} different values in {name} registers, of which this CPU has {have}")
            }
            Reason::Halved(limit) => format!(
                "{names} would open and never run: with SMT on, this CPU's memory events disturb the other thread's \
                 counters, so the kernel uses only {limit} general counters beside one"
            ),
            Reason::Watchdog(counters) => {
                format!("{names} would open and never run, since the NMI watchdog holds one of {counters}")
            }
        }
    }

    /// What the user can do.
    pub fn fix(&self) -> String {
        match self.reason {
            Reason::NoCounter { is_precise: true } => "use :P for the best precision that it has".into(),
            Reason::NoCounter { is_precise: false } => "choose another event".into(),
            Reason::Watchdog(_) => format!("free that counter with `sudo sysctl kernel.nmi_watchdog=0`, or {SPLIT}"),
            _ => SPLIT.into(),
        }
    }

    fn listed(&self) -> String {
        match self.names.split_last() {
            Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
            _ => self.names.concat(),
        }
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}; {}", self.cause(), self.fix())
    }
}

impl std::error::Error for Misfit {}
