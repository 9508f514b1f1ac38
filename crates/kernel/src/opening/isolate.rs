//! Finding out which part of an attribute the kernel refuses.

use std::io;

use tachy_events::Event;
use tachy_format::{Attr, AttrFlags as Flag, SampleType as Field};

use super::remedy::MODES;
use super::{Opener, PLAIN_PERIOD, Refusal};
use crate::error::{errno, is_denial};
use crate::{Place, Scope};

const EXCLUDES: Flag = MODES.union(Flag::EXCLUDE_GUEST).union(Flag::EXCLUDE_HOST).union(Flag::EXCLUDE_IDLE);

/// The parts of an attribute, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Event,
    Sampling,
    Modifiers,
    Precision,
    CallChain,
    Branches,
    Payload,
    Source,
    PhysicalAddress,
    Clock,
    Rest,
    Group,
    /// Those below are found by taking something away, not by adding it.
    Excludes,
    OneTask,
    Counting,
}

impl Part {
    const AFTER_SAMPLING: [Self; 9] = [
        Self::Modifiers,
        Self::Precision,
        Self::CallChain,
        Self::Branches,
        Self::Payload,
        Self::Source,
        Self::PhysicalAddress,
        Self::Clock,
        Self::Rest,
    ];

    fn copy(self, from: &Attr, to: &mut Attr) {
        let (mut flags, mut fields) = (Flag::empty(), Field::empty());
        match self {
            Self::Event => {
                (to.kind, to.config, to.flags) = (from.kind, from.config, Flag::DISABLED);
                (to.config1, to.config2, to.config3, to.config4) =
                    (from.config1, from.config2, from.config3, from.config4);
                (to.bp_type, flags) = (from.bp_type, EXCLUDES);
            }
            // The function tracer takes no samples without the second.
            Self::Sampling => {
                (to.sample_period, flags) = (from.sample_period, Flag::FREQ | Flag::EXCLUDE_CALLCHAIN_USER)
            }
            Self::Modifiers => flags = Flag::PINNED | Flag::EXCLUSIVE,
            Self::Precision => flags = Flag::PRECISE_IP,
            Self::CallChain => {
                to.sample_max_stack = from.sample_max_stack;
                (flags, fields) = (Flag::EXCLUDE_CALLCHAIN_KERNEL | Flag::EXCLUDE_CALLCHAIN_USER, Field::CALLCHAIN);
            }
            Self::Branches => (to.branch_sample_type, fields) = (from.branch_sample_type, Field::BRANCH_STACK),
            Self::Payload => fields = Field::RAW,
            Self::Source => fields = Field::ADDR | Field::DATA_SRC | Field::WEIGHT | Field::WEIGHT_STRUCT,
            Self::PhysicalAddress => fields = Field::PHYS_ADDR,
            Self::Clock => (to.clockid, flags) = (from.clockid, Flag::USE_CLOCKID),
            _ => *to = Attr { flags: (from.flags | Flag::DISABLED) - Flag::INHERIT, ..from.clone() },
        }
        to.flags |= from.flags & flags;
        to.sample_type |= from.sample_type & fields;
    }
}

impl Opener<'_> {
    /// Finds which part of an attribute made it fail with `error`.
    pub(super) fn isolate(&self, event: &Event, attr: &Attr, place: Place<'_>, error: io::Error) -> Refusal {
        // Without a PMU no part could make a difference.
        if errno(&error) == libc::ENOENT && event.is_hardware() && !self.host.pmus().has_counters() {
            return self.refusal(Part::Event, true, event, attr, &error);
        }
        let (part, error) = match self.first_refused(event, attr, place) {
            Some((part, partial, error)) => (self.hidden_cause(event, &partial, place, &error).unwrap_or(part), error),
            None => (if place.leader.is_some() { Part::Group } else { Part::Rest }, error),
        };
        let is_lacking = matches!(errno(&error), libc::ENOENT | libc::ENODEV | libc::ENXIO | libc::EOPNOTSUPP);
        let is_absent = match part {
            Part::Event => is_lacking || errno(&error) == libc::EINVAL && event.attr.kind != Attr::BREAKPOINT,
            Part::Sampling => is_lacking,
            Part::Excludes => !event.modifiers.names_modes() && attr.flags & (EXCLUDES - MODES) == Flag::empty(),
            Part::Counting => true,
            _ => false,
        };
        self.refusal(part, is_absent, event, attr, &error)
    }

    /// Builds the attribute up a part at a time, outside its group unless it needs its leader, until it fails.
    fn first_refused(&self, event: &Event, attr: &Attr, place: Place<'_>) -> Option<(Part, Attr, io::Error)> {
        let needs_leader = event.is_hardware()
            && self.planner().leader_for(event, attr.sample_type.contains(Field::DATA_SRC)).is_some();
        let place = Place { leader: place.leader.filter(|_| needs_leader), ..place };
        let mut partial = Attr::default();
        Part::Event.copy(attr, &mut partial);
        let counted = self.host.open(&partial, place).err();
        // Some PMUs only sample, so the bare event is at fault only if it fails with its period too.
        Part::Sampling.copy(attr, &mut partial);
        if let Err(error) = self.host.open(&partial, place) {
            return Some((if counted.is_some() { Part::Event } else { Part::Sampling }, partial, error));
        }
        Part::AFTER_SAMPLING.into_iter().find_map(|part| {
            part.copy(attr, &mut partial);
            self.host.open(&partial, place).err().map(|error| (part, partial.clone(), error))
        })
    }

    /// What makes a refused attribute open when it is changed, though it was there from the first.
    fn hidden_cause(&self, event: &Event, attr: &Attr, place: Place<'_>, error: &io::Error) -> Option<Part> {
        if !matches!(errno(error), libc::EINVAL | libc::EOPNOTSUPP | libc::ENOENT) {
            return None;
        }
        let (place, is_task) = (Place { leader: None, ..place }, matches!(place.scope, Scope::Thread(_)));
        let anywhere = Place::whole_cpu(place.cpu.unwrap_or(self.host.online_cpus[0]));
        let everything = Attr { flags: attr.flags - EXCLUDES, ..attr.clone() };
        let is_listed =
            event.pmu.as_deref().and_then(|name| self.host.pmus().named(name)).is_some_and(|pmu| pmu.is_listed());
        // A normal user may not try the alternative. It is nearly always the cause, except on the cores' own PMUs and
        // the kernel's fixed types, such as software, which can all leave out a mode.
        let is_special = is_listed && !event.is_hardware() && attr.has_dynamic_kind()
            || attr.precise_ip() > 0 && attr.precise_ip() < 3 && self.goes_to_ibs(event);
        let would_open = |attr: &Attr, place| {
            self.host.open(attr, place).map_or_else(|error| is_denial(&error) && is_special, |_| true)
        };
        if attr.flags.intersects(EXCLUDES) && would_open(&everything, place) {
            Some(Part::Excludes)
        } else if is_task && (event.is_uncore() || is_listed && self.host.open(&everything, anywhere).is_ok()) {
            Some(Part::OneTask)
        } else {
            let sampled = Attr { sample_period: PLAIN_PERIOD, ..attr.clone() };
            (attr.sample_period == 0 && attr.precise_ip() == 0 && self.host.open(&sampled, place).is_ok())
                .then_some(Part::Counting)
        }
    }
}
