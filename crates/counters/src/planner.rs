//! What each event needs of its PMU.

use std::collections::BTreeMap;

use tachy_events::{Catalogue, Event};
use tachy_format::Attr;

use crate::Counters;
use crate::assign::{Demand, RegisterUse};
use crate::design::Design;
use crate::pattern::{CYCLES, Code};

const IBS_OP: &str = "ibs_op";

/// What only the running machine can tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conditions {
    /// The NMI watchdog is on, and counts cycles on every CPU.
    pub nmi_watchdog: bool,
    /// Cores were started with several threads, which halves the counters of some designs.
    pub smt: bool,
    /// The number of general counters that a core PMU was found to have, by its name, with the watchdog's among them.
    /// It wins over the design's.
    pub general_counters: BTreeMap<String, u32>,
    /// Arm's counters have 32 bits, so an event with `long` takes two.
    pub chains_long_events: bool,
}

impl Default for Conditions {
    fn default() -> Self {
        Self { nmi_watchdog: false, smt: true, general_counters: BTreeMap::new(), chains_long_events: false }
    }
}

/// The precision that an event can be sampled at, where the kernel passes the hardware's on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Up to this level; 0 if it cannot be precise.
    UpTo(u8),
    /// Up to level 2, by being turned into an event of AMD's `ibs_op`.
    ThroughIbs,
    /// Any level opens, and none has an effect.
    Ignored,
    /// Only the kernel knows.
    Unknown,
}

/// Plans the use of one machine's counters.
#[derive(Debug)]
pub struct Planner<'a> {
    pub(crate) catalogue: &'a Catalogue,
    conditions: Conditions,
    designs: BTreeMap<&'a str, Design>,
}

/// An event of a core's PMU.
pub(crate) struct CoreEvent<'a> {
    pub pmu: &'a str,
    pub design: &'a Design,
    pub code: Code,
}

/// What an event takes, and from which PMU.
pub(crate) struct Need<'a> {
    pub pmu: &'a str,
    pub demand: Demand,
}

impl<'a> Planner<'a> {
    /// A planner for the CPU that the catalogue was composed for.
    pub fn new(catalogue: &'a Catalogue, conditions: Conditions) -> Self {
        let designs = catalogue.cpu().cores().iter().map(|core| (core.design, Design::of(core.design)));
        Self { catalogue, conditions, designs: designs.collect() }
    }

    /// The counters that can hold an event at its precision. `None` if it takes none, or it is not known which.
    pub fn counters_of(&self, event: &Event) -> Option<Counters> {
        let is_forwarded = self.core_event(event).is_some_and(|core| core.is_forwarded(event));
        self.need(event).filter(|_| !is_forwarded)?.demand.counters
    }

    /// The precision that an event has on offer.
    pub fn precision_of(&self, event: &Event) -> Precision {
        let Some(CoreEvent { design, code, .. }) = self.core_event(event) else {
            let is_ibs = event.pmu.as_deref().is_some_and(is_ibs);
            return if is_ibs { Precision::ThroughIbs } else { Precision::Ignored };
        };
        let has_counter = |level: &u8| !design.counters(code, *level, Counters::ALL_GENERAL).is_empty();
        match design.precision {
            _ if design.ignores_precision => Precision::Ignored,
            _ if design.forwarded.contains(code) => Precision::ThroughIbs,
            _ if design.slot_shares.contains(code) => Precision::UpTo(0),
            _ if design.precise_only.as_ref().is_some_and(|events| !events.contains(code)) => Precision::UpTo(0),
            Some(highest) => Precision::UpTo((1..=highest).rfind(has_counter).unwrap_or(0)),
            None => Precision::Unknown,
        }
    }

    pub(crate) fn design_of(&self, pmu: &str) -> Option<&Design> {
        self.designs.get(self.catalogue.cpu().core(pmu)?.design)
    }

    pub(crate) fn core_event<'e>(&'e self, event: &'e Event) -> Option<CoreEvent<'e>> {
        let core = self.catalogue.core_of(event)?;
        let generic = (event.attr.kind == Attr::HARDWARE).then_some(event.attr.config & u64::from(u32::MAX));
        Some(CoreEvent {
            pmu: event.pmu.as_deref().unwrap_or(core.pmu),
            design: self.designs.get(core.design)?,
            code: Code { generic, raw: self.catalogue.encoding(event).map(|encoding| encoding.code.config) },
        })
    }

    /// `None` for an event that can join any group.
    pub(crate) fn need<'e>(&'e self, event: &'e Event) -> Option<Need<'e>> {
        let on = |pmu, counters| Some(Need { pmu, demand: Demand { counters, ..Demand::default() } });
        let Some(core) = self.core_event(event) else {
            let pmu = event.pmu.as_deref()?;
            if is_ibs(pmu) {
                return on(pmu, Some(Counters::first_general(1)));
            }
            return on(pmu, event.counters.as_deref().and_then(Counters::general_in_table))
                .filter(|_| event.is_uncore());
        };
        if core.is_forwarded(event) {
            return on(IBS_OP, Some(Counters::first_general(1)));
        }
        Some(Need { pmu: core.pmu, demand: self.demand(&core, event) })
    }

    /// What the NMI watchdog takes from a PMU.
    pub(crate) fn watchdog_on(&self, pmu: &str) -> Option<Demand> {
        let design = self.design_of(pmu).filter(|_| self.conditions.nmi_watchdog)?;
        let general = Counters::first_general(self.general_count(pmu, design)?);
        let counters = design.counters(Code { generic: Some(CYCLES), raw: None }, 0, general);
        Some(Demand { counters: Some(counters), ..Demand::default() })
    }

    fn general_count(&self, pmu: &str, design: &Design) -> Option<u32> {
        let without_smt = design.general_without_smt.filter(|_| !self.conditions.smt);
        self.conditions.general_counters.get(pmu).copied().or(without_smt).or(design.general)
    }

    fn demand(&self, &CoreEvent { pmu, design, code }: &CoreEvent<'_>, event: &Event) -> Demand {
        let count = self.general_count(pmu, design);
        // A level that the design lacks is refused by the kernel, and is no matter of counters.
        let level = event.attr.precise_ip().min(design.precision.unwrap_or(u8::MAX));
        let general = count.map_or(Counters::ALL_GENERAL, Counters::first_general);
        let counters = narrowed_by_table(design.counters(code, level, general), event, design);
        let is_long = design.long_events && self.conditions.chains_long_events && event.attr.config1 & 1 == 1;
        let cache_event = (event.attr.kind == Attr::HW_CACHE).then_some(event.attr.config);
        let register = design.registers.iter().position(|register| register.events.contains(code)).map(|kind| {
            RegisterUse { kind, count: design.registers[kind].count, value: (cache_event, event.attr.config1) }
        });
        let halves = self.conditions.smt && design.halving.contains(code);
        Demand {
            counters: Some(counters).filter(|counters| count.is_some() || !counters.contains(general)),
            is_pair: is_long || design.pairs.contains(code),
            register,
            general_in_use: count.filter(|_| halves).map(|count| count / 2),
        }
    }
}

impl CoreEvent<'_> {
    fn is_forwarded(&self, event: &Event) -> bool {
        event.attr.precise_ip() > 0 && self.design.forwarded.contains(self.code)
    }
}

fn is_ibs(pmu: &str) -> bool {
    pmu.starts_with("ibs_")
}

/// Leaves out the general counters on which the event's vendor says that it does not count.
fn narrowed_by_table(counters: Counters, event: &Event, design: &Design) -> Counters {
    let field = event.precise_counters.as_ref().filter(|_| event.attr.precise_ip() > 0).or(event.counters.as_ref());
    let Some(listed) = field.and_then(|field| Counters::general_in_table(field)) else { return counters };
    // Tables are written for SMT on: all four counters stand for all eight.
    let means_all = design.general.is_some_and(|count| listed == Counters::first_general(count));
    // Where the two have nothing in common, it is the kernel that places the event.
    if means_all || (counters & listed).is_empty() { counters } else { counters & (listed | Counters::NOT_GENERAL) }
}
