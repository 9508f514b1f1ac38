//! What has to be worked out for a file that perf wrote.

use std::collections::BTreeMap;

use tachy_events::Tool;
use tachy_format::{Attr, Event, Header};

use crate::tally::families;
use crate::{Counter, Family, Place, Round, Setup};

const TOOLS: [(&str, Tool); 3] =
    [("duration_time", Tool::Duration), ("user_time", Tool::UserTime), ("system_time", Tool::SystemTime)];
/// A generic event names its PMU in the upper half of `config`.
const PMU_TYPE_SHIFT: u32 = 32;

/// The events of a header, as far as the header describes them.
pub(super) fn counters(header: &Header) -> Vec<Counter> {
    let mut counters: Vec<_> = header.events().iter().map(|event| counter(event, header)).collect();
    for group in &header.features.groups {
        let members = counters.iter_mut().skip(group.leader as usize).take(group.members as usize);
        members.skip(1).for_each(|member| member.is_member = true);
    }
    counters
}

fn counter(event: &Event, header: &Header) -> Counter {
    let (name, attr) = (event.display_name(), event.attr.clone());
    let kind = match attr.kind {
        Attr::HARDWARE | Attr::HW_CACHE => Some((attr.config >> PMU_TYPE_SHIFT) as u32).filter(|kind| *kind != 0),
        kind => Some(kind),
    };
    let pmu = header.features.pmu_mappings.iter().find(|(own, _)| Some(*own) == kind).map(|(_, name)| name.clone());
    let is_hybrid = header.features.hybrid_cpus.iter().any(|(core, _)| Some(core) == pmu.as_ref());
    let family = pmu.as_ref().map(|pmu| {
        let parts = name.strip_prefix(&format!("{pmu}/")).and_then(|rest| rest.split_once('/')).filter(|_| is_hybrid);
        let name = parts.map_or_else(|| name.clone(), |(event, letters)| [event, letters].join(":"));
        Family { name: name.trim_end_matches(':').into(), is_hybrid }
    });
    let tool = TOOLS.iter().find(|(tool, _)| name.split(':').next() == Some(tool)).map(|(_, tool)| *tool);
    Counter { name, attr, pmu, family, tool, ..Counter::default() }
}

/// perf counts a task's time on one kind of core as time in which the other kinds lacked a counter. Only the time that
/// no kind covers is that, so it is shared out among them.
pub(super) fn discount_other_cores(setup: &Setup, round: &mut Round) {
    let is_hybrid = |part: usize| setup.counters[part].family.as_ref().is_some_and(|family| family.is_hybrid);
    for parts in families(setup).into_iter().filter(|parts| setup.cpus.is_empty() && is_hybrid(parts[0])) {
        let places =
            |counter| Place { counter, thread: 0, cpu: None }..Place { counter: counter + 1, thread: 0, cpu: None };
        let mut covered = BTreeMap::<usize, u128>::new();
        for (place, reading) in parts.iter().flat_map(|part| round.readings.range(places(*part))) {
            *covered.entry(place.thread).or_default() += u128::from(reading.running);
        }
        for part in &parts {
            for (place, reading) in round.readings.range_mut(places(*part)) {
                let share =
                    (u128::from(reading.enabled) * u128::from(reading.running)).checked_div(covered[&place.thread]);
                // With one kind alone, its time elsewhere cannot be told from time without a counter.
                let share = if parts.len() > 1 { share } else { share.map(|_| 0) };
                reading.enabled = share.map_or(reading.enabled, |share| (share as u64).max(reading.running));
            }
        }
    }
}
