//! Finding the counts that a built-in rate divides.

use std::collections::HashMap;

use tachy_counts::{Counter, Setup, Site, Total};
use tachy_cpus::{GENERIC_EVENTS, SOFTWARE_EVENTS, cache_event};
use tachy_format::{Attr, AttrFlags as Flag};

use crate::built_in::rates::CLOCK;

const MODES: Flag = Flag::EXCLUDE_USER
    .union(Flag::EXCLUDE_KERNEL)
    .union(Flag::EXCLUDE_HV)
    .union(Flag::EXCLUDE_HOST)
    .union(Flag::EXCLUDE_IDLE);

/// What two counts must have in common to be divided.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Context<'a> {
    site: Site,
    cgroup: Option<&'a str>,
    modes: u64,
}

/// The totals of generic events, by what they count.
pub(crate) struct Pairing<'a> {
    setup: &'a Setup,
    leaders: &'a [usize],
    generic: HashMap<(Context<'a>, String), Vec<&'a Total>>,
}

impl<'a> Pairing<'a> {
    pub fn new(setup: &'a Setup, leaders: &'a [usize], totals: &'a [Total]) -> Self {
        let mut pairing = Self { setup, leaders, generic: HashMap::new() };
        for total in totals {
            if let Some(name) = generic_name(&setup.counters[total.counter]) {
                pairing.generic.entry((pairing.context(total), name)).or_default().push(total);
            }
        }
        pairing
    }

    /// The count of a generic event that covers the same work as `total`. One in the same group is best.
    pub fn partner(&self, total: &Total, name: &str) -> Option<&'a Total> {
        let candidates = self.generic.get(&(self.context(total), name.into()))?.iter().copied();
        let is_same_core =
            |other: &&Total| name == CLOCK || other.is_sum == total.is_sum && self.core(other) == self.core(total);
        let is_apart = |other: &Total| self.leaders[other.counter] != self.leaders[total.counter];
        candidates.filter(is_same_core).min_by_key(|other| (other.value.is_err(), is_apart(other)))
    }

    /// The number of the PMU that a generic event is aimed at, or 0.
    fn core(&self, total: &Total) -> u64 {
        if total.is_sum { 0 } else { self.setup.counters[total.counter].attr.config >> 32 }
    }

    fn context(&self, total: &Total) -> Context<'a> {
        let counter = &self.setup.counters[total.counter];
        Context { site: total.site, cgroup: counter.cgroup.as_deref(), modes: (counter.attr.flags & MODES).bits() }
    }
}

/// The name that rates know an event by.
pub(crate) fn generic_name(counter: &Counter) -> Option<String> {
    let Attr { kind, config, .. } = counter.attr;
    match kind {
        _ if counter.tool.is_some() => None,
        _ if counter.attr.is_clock() => Some(CLOCK.into()),
        Attr::SOFTWARE => SOFTWARE_EVENTS.get(usize::try_from(config).ok()?).map(ToString::to_string),
        Attr::HARDWARE => GENERIC_EVENTS.get(config as u32 as usize).map(ToString::to_string),
        Attr::HW_CACHE => cache_event(config),
        _ => None,
    }
}
