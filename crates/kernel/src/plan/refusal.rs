//! Finding out which part of an attribute the kernel refuses, and what the user can do about it.

use std::io;

use tachy_format::{Attr, AttrFlags as Flag, SampleType as Field};

use crate::error::{errno, is_denial};
use crate::{Error, Host, Place};

/// The parts of an attribute, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Event,
    Sampling,
    Modifiers,
    Precision,
    CallChain,
    Branches,
    Payload,
    PhysicalAddress,
    Clock,
    Rest,
    Group,
}

impl Part {
    const ALONE: [Self; 10] = [
        Self::Event,
        Self::Sampling,
        Self::Modifiers,
        Self::Precision,
        Self::CallChain,
        Self::Branches,
        Self::Payload,
        Self::PhysicalAddress,
        Self::Clock,
        Self::Rest,
    ];

    fn copy(self, from: &Attr, to: &mut Attr) {
        let (mut flags, mut fields) = (Flag::empty(), Field::empty());
        match self {
            Self::Event => {
                (to.kind, to.config, to.flags) = (from.kind, from.config, Flag::DISABLED);
                flags = Flag::EXCLUDE_USER | Flag::EXCLUDE_KERNEL | Flag::EXCLUDE_HV | Flag::EXCLUDE_GUEST;
            }
            Self::Sampling => (to.sample_period, flags) = (from.sample_period, Flag::FREQ),
            Self::Modifiers => flags = Flag::EXCLUDE_IDLE | Flag::EXCLUDE_HOST | Flag::PINNED | Flag::EXCLUSIVE,
            Self::Precision => flags = Flag::PRECISE_IP,
            Self::CallChain => {
                to.sample_max_stack = from.sample_max_stack;
                (flags, fields) = (Flag::EXCLUDE_CALLCHAIN_KERNEL | Flag::EXCLUDE_CALLCHAIN_USER, Field::CALLCHAIN);
            }
            Self::Branches => (to.branch_sample_type, fields) = (from.branch_sample_type, Field::BRANCH_STACK),
            Self::Payload => fields = Field::RAW,
            Self::PhysicalAddress => fields = Field::PHYS_ADDR,
            Self::Clock => (to.clockid, flags) = (from.clockid, Flag::USE_CLOCKID),
            Self::Rest | Self::Group => *to = from.clone(),
        }
        to.flags |= from.flags & flags;
        to.sample_type |= from.sample_type & fields;
    }
}

/// The first part of an attribute that the kernel refuses.
pub(super) struct Refusal {
    part: Part,
    error: io::Error,
}

impl Refusal {
    /// Builds up an attribute that failed with `error`, a part at a time and outside its group, until it fails again.
    pub fn isolate(host: &Host<'_>, attr: &Attr, place: Place<'_>, error: io::Error) -> Self {
        let mut partial = Attr::default();
        let refused = Part::ALONE.into_iter().find_map(|part| {
            part.copy(attr, &mut partial);
            Some(Self { part, error: host.kernel.open(&partial, Place { leader: None, ..place }).err()? })
        });
        refused.unwrap_or(Self { part: if place.leader.is_some() { Part::Group } else { Part::Rest }, error })
    }

    /// Whether the machine cannot sample the event in any way.
    pub fn is_absent(&self) -> bool {
        matches!(self.part, Part::Event | Part::Sampling)
            && matches!(errno(&self.error), libc::ENOENT | libc::ENODEV | libc::ENXIO | libc::EOPNOTSUPP)
    }

    /// The error for the user.
    pub fn explain(self, host: &Host<'_>, name: &str, attr: &Attr) -> Error {
        let action = match self.part {
            Part::Precision => format!("sample {name} at that precision"),
            Part::CallChain => format!("record call chains for {name}"),
            Part::Branches if attr.has_branch_call_stack() => format!("record LBR call stacks for {name}"),
            Part::Branches => format!("record branches for {name}"),
            Part::Payload => format!("record the fields of {name}"),
            Part::PhysicalAddress => "record physical addresses".into(),
            Part::Clock => format!("time {name} by clock {}", attr.clockid),
            Part::Group => format!("add {name} to its group"),
            Part::Event | Part::Sampling | Part::Modifiers | Part::Rest => format!("sample {name}"),
        };
        if is_denial(&self.error) {
            let needs_tracing = attr.kind == Attr::TRACEPOINT && self.part != Part::PhysicalAddress;
            return Error::denied(action, if needs_tracing { -1 } else { 1 });
        }
        let (cause, fix) = self.cause_and_fix(host, attr);
        Error::refused(action, cause, fix)
    }

    fn cause_and_fix(&self, host: &Host<'_>, attr: &Attr) -> (String, &'static str) {
        const USE_TIMER: &str = "sample time with -e cpu-clock instead";
        let is_hardware = !matches!(attr.kind, Attr::SOFTWARE | Attr::TRACEPOINT);
        let lacks_pmu = host.pmus().cores().is_empty();
        let no_pmu = "this machine has no hardware counters, as is usual in a virtual machine";
        let other_stacks = if attr.has_branch_call_stack() { "use --call-graph fp" } else { "leave out -b and -j" };
        let (cause, fix) = match (self.part, errno(&self.error)) {
            (_, libc::EMFILE | libc::ENFILE) => ("too many files are open", "raise `ulimit -Hn`"),
            (_, libc::EBUSY) => ("another program has the PMU to itself", "stop that program"),
            (Part::Event, _) if is_hardware && lacks_pmu => (no_pmu, USE_TIMER),
            (Part::Event, libc::ENOENT | libc::EINVAL | libc::EOPNOTSUPP) if is_hardware => {
                ("this CPU has no such event", "try -e cycles, or the CPU's own code for it as rNNNN")
            }
            (Part::Event, _) => return (self.error.to_string(), "choose another event"),
            (Part::Sampling, libc::EOPNOTSUPP) => ("its counter cannot interrupt", USE_TIMER),
            (Part::Sampling, _) => ("the kernel refuses that rate", "choose another with -F or -c"),
            (Part::Modifiers, _) => ("its PMU refuses one of the modifiers I, G, D and e", "leave that one out"),
            (Part::Precision, _) => ("its PMU does not have it", "use :P for the best that there is"),
            (Part::CallChain, libc::EOVERFLOW) => {
                let limit = host.sysctl("perf_event_max_stack").unwrap_or_default();
                return (format!("kernel.perf_event_max_stack is {limit}"), "raise that, or ask for less depth");
            }
            (Part::Branches, _) if lacks_pmu => (no_pmu, other_stacks),
            (Part::Branches, _) if !is_hardware => ("only hardware events have them", "use -e cycles"),
            (Part::Branches, _) => ("this CPU does not record that kind of branch", other_stacks),
            (Part::Clock, _) => ("the kernel does not offer it for this event", "use -k monotonic"),
            (Part::Group, _) => ("the events cannot be on the counters together", "split the group"),
            _ => return (self.error.to_string(), "try with fewer options"),
        };
        (cause.into(), fix)
    }
}
