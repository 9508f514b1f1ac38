//! Measuring how many counters a core has. A virtual machine often has fewer than its CPU's design.

use std::os::fd::{AsFd, OwnedFd};

use tachy_counters::Conditions;
use tachy_events::Pmu;
use tachy_format::{Attr, AttrFlags as Flag};

use super::Spot;
use crate::host::read_line;
use crate::{Host, Place};

/// No architecture has room for more.
const MAX_COUNTERS: usize = 32;
/// Events that have no fixed counter, and one that has only on Intel, where the first is always there.
const ON_GENERAL_COUNTERS: [&str; 2] = ["branch-misses", "instructions"];

/// A core's general counters.
pub(crate) struct Capacity {
    /// How many the kernel lets one group have.
    pub total: usize,
    filler: Attr,
    cpus: Vec<u32>,
}

impl Capacity {
    /// Opens ever larger groups, switched off, until the kernel refuses.
    pub fn measure(host: &Host<'_>, pmu: &Pmu) -> Option<Self> {
        let cpus = host.catalogue.cpus_of(pmu).unwrap_or_else(|| host.online_cpus.clone());
        ON_GENERAL_COUNTERS.iter().find_map(|name| {
            let filler = host.catalogue.resolve(&format!("{}/{name}/u", pmu.name)).ok()?.pop()?.events.pop()?.attr;
            let total = largest_group(host, &filler, *cpus.first()?);
            (1..=MAX_COUNTERS).contains(&total).then(|| Self { total, filler, cpus: cpus.clone() })
        })
    }

    /// How many of them a group of this thread's really gets.
    pub fn free(&self, host: &Host<'_>) -> Option<usize> {
        let spot = Spot { is_cpu_wide: false, is_roaming: false, cpus: &self.cpus, tasks: &[] };
        for size in (1..=self.total).rev() {
            if host.share_of_time(&vec![&self.filler; size], spot)? >= super::FULL_SHARE {
                return Some(size);
            }
        }
        Some(0)
    }
}

fn largest_group(host: &Host<'_>, filler: &Attr, cpu: u32) -> usize {
    let leader = Attr { flags: filler.flags | Flag::DISABLED | Flag::ENABLE_ON_EXEC, ..filler.clone() };
    let mut group: Vec<OwnedFd> = Vec::new();
    while group.len() <= MAX_COUNTERS {
        let place = Place { cpu: Some(cpu), leader: group.first().map(AsFd::as_fd), ..Place::OWN };
        let Ok(member) = host.open(if group.is_empty() { &leader } else { filler }, place) else { break };
        group.push(member);
    }
    group.len()
}

impl Host<'_> {
    /// What the counter planner needs to know of the running machine.
    pub fn conditions(&self) -> Conditions {
        let cores = || self.pmus().listed().filter(|pmu| pmu.is_core());
        let measured: Vec<_> = cores().filter_map(|pmu| Some((pmu, Capacity::measure(self, pmu)?))).collect();
        let chains = |(pmu, capacity): &(&Pmu, Capacity)| {
            let long = Attr { config1: 1, ..capacity.filler.clone() };
            pmu.formats().iter().any(|format| format.name == "long")
                && largest_group(self, &long, capacity.cpus[0]) < capacity.total
        };
        Conditions {
            nmi_watchdog: self.has_nmi_watchdog(),
            smt: read_line(self.sysfs.join("devices/system/cpu/smt/active")).is_none_or(|active| active != "0"),
            general_counters: measured
                .iter()
                .map(|(pmu, capacity)| (pmu.name.clone(), capacity.total as u32))
                .collect(),
            chains_long_events: measured.iter().any(chains),
        }
    }

    pub(crate) fn has_nmi_watchdog(&self) -> bool {
        self.sysctl("nmi_watchdog").is_some_and(|setting| setting != 0)
    }
}
