//! Events that count only in the company of another.

use tachy_events::Event;
use tachy_format::{AttrFlags, SampleType};

use crate::Planner;

/// An event that others depend on.
#[derive(Clone, Copy)]
struct Leader {
    name: &'static str,
    code: u64,
}

const SLOTS: Leader = Leader { name: "slots", code: 0x0400 };
const AUX: Leader = Leader { name: "mem-loads-aux", code: 0x8203 };

impl Planner<'_> {
    /// The event that has to lead this one's group: `slots` for a top-down share, and `mem-loads-aux` for loads with a
    /// data source on the cores that need it. It has the event's privilege modes and cgroup.
    pub fn leader_for(&self, event: &Event, wants_data_source: bool) -> Option<Event> {
        let Leader { name, .. } = self.leader_kind(event, wants_data_source)?;
        let modes = [('u', AttrFlags::EXCLUDE_USER), ('k', AttrFlags::EXCLUDE_KERNEL), ('h', AttrFlags::EXCLUDE_HV)];
        let mut letters: String =
            modes.iter().filter(|(_, flag)| !event.attr.flags.contains(*flag)).map(|(letter, _)| letter).collect();
        if letters.len() == modes.len() {
            letters.clear();
        }
        let text = match self.core_event(event)?.pmu {
            "cpu" if name == SLOTS.name && letters.is_empty() => name.into(),
            "cpu" if name == SLOTS.name => format!("{name}:{letters}"),
            pmu => format!("{pmu}/{name}/{letters}"),
        };
        // A kernel that has no name for the leader does not ask for it.
        let mut leader = self.catalogue.resolve(&text).ok()?.pop()?.events.pop()?;
        leader.cgroup.clone_from(&event.cgroup);
        Some(leader)
    }

    /// Whether `candidate` is what `event` needs to lead it, given that data sources are wanted.
    pub fn leads(&self, candidate: &Event, event: &Event) -> bool {
        let (Some(leader), Some(core)) = (self.leader_kind(event, true), self.core_event(event)) else { return false };
        self.core_event(candidate).is_some_and(|other| other.pmu == core.pmu && other.code.raw == Some(leader.code))
    }

    /// The place in `events` of the leader that the one at `member` needs. If it is missing, it is added at the end.
    pub(crate) fn supply_leader(&self, events: &mut Vec<Event>, member: usize) -> Option<usize> {
        let event = &events[member];
        self.leader_kind(event, true)?;
        if let Some(place) = events.iter().position(|candidate| self.leads(candidate, event)) {
            return Some(place);
        }
        events.push(self.leader_for(event, event.attr.sample_type.contains(SampleType::DATA_SRC))?);
        Some(events.len() - 1)
    }

    pub(crate) fn is_slots(&self, event: &Event) -> bool {
        self.core_event(event).is_some_and(|core| core.code.raw == Some(SLOTS.code))
    }

    fn leader_kind(&self, event: &Event, wants_data_source: bool) -> Option<Leader> {
        let core = self.core_event(event)?;
        if core.design.slot_shares.contains(core.code) {
            return Some(SLOTS);
        }
        (wants_data_source && core.design.needs_aux.contains(core.code)).then_some(AUX)
    }
}
