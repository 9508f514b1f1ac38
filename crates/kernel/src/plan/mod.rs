//! Deciding how each event will be sampled.

mod negotiate;
mod sampling;
mod tagging;

use std::os::fd::OwnedFd;

pub use negotiate::Request;
pub use sampling::{CallGraph, GENERAL_REGISTERS, LARGEST_COPY, Mode, Rate, Sampling};
pub(crate) use sampling::{DEFAULT_FREQUENCY, TRACKING};
use tachy_events::Event;
use tachy_format::features::Group;
use tachy_format::{Attr, AttrFlags, SampleType};

use crate::Target;

/// An event that is known to open.
#[derive(Debug)]
pub struct PlannedEvent {
    /// Its name, with any modifier that was added.
    pub name: String,
    /// Its whole attribute.
    pub attr: Attr,
    /// The CPUs to open it on.
    pub cpus: Vec<u32>,
    /// What was asked for; `None` for the dummy.
    pub event: Option<Event>,
    /// The place in the plan of the first event that the same name gave, on any kind of core.
    pub(crate) first_copy: usize,
    pub(crate) filter: Option<String>,
    /// It belongs to the group that the nearest earlier non-member leads.
    pub(crate) is_member: bool,
    pub(crate) cgroup: Option<OwnedFd>,
    pub(crate) start: Start,
}

impl PlannedEvent {
    /// Whether its samples are made from an SPE trace.
    pub(crate) fn is_traced(&self) -> bool {
        self.event.as_ref().is_some_and(tagging::is_spe)
    }

    /// Whether it competes with other events for hardware.
    pub(crate) fn needs_counter(&self) -> bool {
        self.event
            .as_ref()
            .is_some_and(|event| event.is_hardware() || event.pmu.as_deref().is_some_and(|pmu| pmu.starts_with("ibs_")))
    }
}

/// What [`Session::start`](crate::Session::start) does to an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// Nothing: it is on from its opening or from the command's exec, or follows its leader.
    Nothing,
    /// Switches it on.
    Enable,
    /// Gives it a ring; until then it is on, and the kernel discards its records.
    ///
    /// Switching on an inherited event races with forks. A task born at that moment can get it still off, and hands
    /// that on to its descendants and even, when the kernel swaps their events, to its parent.
    Connect,
}

/// The events to open on a target.
#[derive(Debug)]
pub struct Plan {
    pub(crate) target: Target,
    pub(crate) events: Vec<PlannedEvent>,
    /// How many CPUs the target is watched on.
    pub(crate) cpu_count: usize,
    /// Its events may be more than can be on the counters at once.
    pub(crate) may_multiplex: bool,
    /// The place of the dummy that reports tasks and mappings, if that should have rings of its own.
    pub(crate) apart: Option<usize>,
    /// The same, if it does that in the first event's name. Readers then see the events that perf would have opened.
    pub(crate) deputy: Option<usize>,
    groups: Vec<Group>,
    waits: Option<usize>,
    /// The probes stay open, since the last close of a tracepoint waits for every CPU and takes tens of milliseconds.
    probes: Vec<OwnedFd>,
}

impl Plan {
    /// The events in the order given, and last a dummy that reports tasks and mappings if none of them can.
    pub fn events(&self) -> &[PlannedEvent] {
        &self.events[..self.deputy.unwrap_or(self.events.len())]
    }

    /// The groups that have several members.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The event that reports threads leaving and taking a CPU. Where that is allowed, it samples each one that leaves.
    pub fn waits_event(&self) -> Option<usize> {
        self.waits
    }

    /// Whether any event's samples have a copy of the stack.
    pub fn copies_stacks(&self) -> bool {
        self.events.iter().any(|event| event.attr.sample_type.contains(SampleType::STACK_USER))
    }

    /// Whether any event samples the kernel.
    pub fn samples_kernel(&self) -> bool {
        self.events.iter().any(|event| !event.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL))
    }
}
