//! Dividing events into the fewest groups that fit.

use tachy_events::{Event, Group};
use tachy_format::AttrFlags;

use crate::Planner;
use crate::gather::Gathering;

/// Sets of events, gathered into groups.
#[derive(Clone, Debug, Default)]
pub struct Packing {
    /// The groups. Each is weak, in case the kernel knows of a limit that the planner does not.
    pub groups: Vec<Group>,
    /// For each set, where each of its events is.
    pub places: Vec<Vec<Place>>,
    /// A search stopped at its limit of trials, so fewer groups might do.
    pub is_cut_short: bool,
}

/// Where an event is in a [`Packing`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The number of its group.
    pub group: usize,
    /// Its number in that group.
    pub member: usize,
}

impl Planner<'_> {
    /// The fewest groups that fit and hold a group's events, in their order. A leader is repeated where it is needed,
    /// and an event that fits nowhere is left alone for the kernel to judge. A group that fits is given back as it is.
    pub fn split(&self, group: Group) -> Vec<Group> {
        if self.fit(&group.events).is_ok() {
            return vec![group];
        }
        let mut groups = Gathering::new(self, group.events.clone()).split(group.events.len());
        // The kernel takes these from a group's leader, and refuses them on a member.
        let of_leader = AttrFlags::PINNED | AttrFlags::EXCLUSIVE;
        for part in &mut groups {
            part.events.iter_mut().for_each(|event| event.attr.flags -= of_leader);
            part.events[0].attr.flags |= group.events[0].attr.flags & of_leader;
            (part.name, part.is_weak) = (group.name.clone(), group.is_weak);
        }
        groups
    }

    /// The fewest groups in which each set of events is counted at once, with the leaders that it needs. Sets in one
    /// group share the events that they have in common. A set is divided by PMU, and into single events where it
    /// cannot fit. Events that the kernel does not count, such as `duration_time`, stand alone.
    pub fn pack(&self, sets: &[Vec<Event>]) -> Packing {
        let mut events: Vec<Event> = Vec::new();
        let mut place_of = |event: &Event| {
            events.iter().position(|known| counts_the_same(known, event)).unwrap_or_else(|| {
                events.push(event.clone());
                events.len() - 1
            })
        };
        let sets: Vec<Vec<usize>> = sets.iter().map(|set| set.iter().map(&mut place_of).collect()).collect();
        Gathering::new(self, events).pack(&sets)
    }
}

fn counts_the_same(a: &Event, b: &Event) -> bool {
    (&a.attr, a.tool, &a.cgroup, &a.filter, a.terms.per_core)
        == (&b.attr, b.tool, &b.cgroup, &b.filter, b.terms.per_core)
}
