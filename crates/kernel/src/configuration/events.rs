//! What was watched, how each event was opened, and what it counts.

use tachy_events::{Catalogue, Event};
use tachy_format::configuration::{event_prefixes, event_tags};
use tachy_format::{Attr, Features, SampleType, Tags};

use super::Found;
use super::cpu::ranges;
use crate::{CountPlan, Plan, Subject, Target};

/// An event of a [`Plan`] or a [`CountPlan`], as a configuration tells of it.
#[derive(Clone, Copy, Debug)]
pub struct Opened<'a> {
    name: &'a str,
    attr: &'a Attr,
    event: Option<&'a Event>,
    unsupported: Option<&'a str>,
}

impl Opened<'_> {
    pub(super) fn has_physical_addresses(&self) -> bool {
        self.attr.sample_type.contains(SampleType::PHYS_ADDR)
    }
}

impl Plan {
    /// The events, for [`Configuration::describe`](super::Configuration::describe).
    pub fn opened(&self) -> Vec<Opened<'_>> {
        let events = self.events().iter();
        events
            .map(|own| Opened { name: &own.name, attr: &own.attr, event: own.event.as_ref(), unsupported: None })
            .collect()
    }
}

impl CountPlan {
    /// The events, for [`Configuration::describe`](super::Configuration::describe).
    pub fn opened(&self) -> Vec<Opened<'_>> {
        let pairs = self.counters().iter().zip(self.events());
        pairs
            .map(|(counter, event)| Opened {
                name: &counter.name,
                attr: &counter.attr,
                event: Some(event),
                unsupported: counter.unsupported.as_deref(),
            })
            .collect()
    }
}

pub(super) fn tags(catalogue: &Catalogue, events: &[Opened<'_>], features: &Features) -> Tags {
    let names: Vec<_> = events.iter().map(|opened| opened.name.to_owned()).collect();
    let mut found = Found::default();
    for (prefix, opened) in event_prefixes(&names).iter().zip(events) {
        if opened.event.is_none_or(|event| event.tool.is_none()) {
            found.0.extend(event_tags(prefix, opened.attr, features).iter());
        }
        let Some(event) = opened.event else { continue };
        let known = [
            ("definition", catalogue.define(event).map(|definition| definition.summary)),
            ("code", code(catalogue, event)),
            ("filter", event.filter.clone()),
            ("cgroup", event.cgroup.clone()),
            ("unsupported", opened.unsupported.map(Into::into)),
        ];
        known.into_iter().for_each(|(key, value)| found.add(&format!("{prefix}.{key}"), value));
    }
    found.0
}

/// What the kernel makes of a generic event, which its attribute does not say.
fn code(catalogue: &Catalogue, event: &Event) -> Option<String> {
    let code = event.generic_name().and_then(|_| catalogue.encoding(event))?.code;
    Some(match code.config1 {
        0 => format!("{:#x}", code.config),
        filter => format!("{:#x} {filter:#x}", code.config),
    })
}

pub(super) fn target(target: &Target) -> String {
    let list = |label: &str, ids: &[i32]| {
        (!ids.is_empty()).then(|| format!("{label} {}", Vec::from_iter(ids.iter().map(i32::to_string)).join(",")))
    };
    let subject = match &target.subject {
        Subject::Command => "the command".into(),
        Subject::Tasks { processes, threads } => {
            Vec::from_iter(list("processes", processes).into_iter().chain(list("threads", threads))).join(" and ")
        }
        Subject::User(user) => format!("user {user}"),
        Subject::Cpus(None) => return "all CPUs".into(),
        Subject::Cpus(Some(cpus)) => return format!("CPUs {}", ranges(cpus)),
    };
    format!("{subject}, {} new threads and children", if target.inherits() { "with" } else { "without" })
}
