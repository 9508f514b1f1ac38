//! All that is known of an event on one CPU.

mod recorded;
mod text;

use std::collections::BTreeMap;

pub use recorded::{recorded_cpu, recorded_events, recorded_kernel};
use serde::Serialize;
use tachy_counters::{Planner, Precision};
use tachy_cpus::{Core, Cpu, Definition};
use tachy_events::{Catalogue, Event, Origin};
use tachy_format::Attr;
use tachy_kernel::Prober;
pub(crate) use text::label;
pub use text::{fields, text};

/// All that is known of an event on one CPU. Its JSON is described in `docs/catalogue.md`.
#[derive(Debug, Serialize)]
pub struct Explanation {
    event: String,
    cpu: &'static str,
    core: Option<&'static str>,
    /// False if only what the architecture guarantees is given.
    cpu_is_known: bool,
    pmus: Vec<String>,
    summary: String,
    detail: Option<String>,
    /// The answers of [`Definition::aspects`], by key.
    #[serde(flatten)]
    aspects: BTreeMap<&'static str, String>,
    unit: Option<String>,
    scale: Option<f64>,
    encoding: Encoding,
    same_as: Vec<String>,
    counters: Option<String>,
    precision: String,
    leader: Option<String>,
    traps: Vec<String>,
    ratios: Vec<String>,
    other_vendors: Vec<Elsewhere>,
    here: Option<Here>,
}

/// Numbers that may need 64 bits are text, in hexadecimal.
#[derive(Debug, Serialize)]
struct Encoding {
    #[serde(rename = "type")]
    kind: Option<u32>,
    config: String,
    config1: String,
    config2: String,
    /// What the PMU is programmed with; `None` if the kernel has no code for a generic event.
    raw: Option<String>,
    terms: Option<String>,
    source: String,
}

/// What a name means on another vendor's core.
#[derive(Debug, Serialize)]
struct Elsewhere {
    vendor: &'static str,
    core: &'static str,
    raw: Option<String>,
    summary: String,
}

/// What the running kernel made of it.
#[derive(Debug, Serialize)]
struct Here {
    opens: bool,
    /// The highest level at which it can be sampled; `None` if it cannot be.
    precision: Option<u8>,
    cause: Option<String>,
    fix: Option<String>,
}

/// Explains events on one CPU.
pub struct Explainer<'a> {
    /// The CPU's events.
    pub catalogue: &'a Catalogue,
    /// Its counters.
    pub planner: Planner<'a>,
    /// For the running machine, the way to try events or why there is none.
    pub prober: Option<Result<Prober<'a>, (String, String)>>,
}

impl Explainer<'_> {
    /// One explanation for each event, but one in all for the copies of a device.
    pub fn explain(&self, events: &[Event]) -> Vec<Explanation> {
        let copies =
            events.chunk_by(|first, next| first.is_copy_of(next) && first.pmu != next.pmu && !first.is_hardware());
        copies
            .map(|copies| self.explain_one(&copies[0], copies.iter().filter_map(|event| event.pmu.clone()).collect()))
            .collect()
    }

    fn explain_one(&self, event: &Event, pmus: Vec<String>) -> Explanation {
        let core = self.catalogue.core_of(event);
        let Definition { summary, detail, aspects, traps } =
            recorded::made_by_recorder(event).or_else(|| self.catalogue.define(event)).unwrap_or_else(|| Definition {
                summary: "Only its encoding is known".into(),
                detail: Some(
                    "Look that up in the vendor's manual, or bring in the vendor's list with `tachy events import`."
                        .into(),
                ),
                ..Definition::default()
            });
        let own_name = event.generic_name().or_else(|| event.alias().map(Into::into));
        let mut same_as = self.catalogue.synonyms(event);
        // A raw code takes its ratios from the name that it is equal to.
        let name = own_name.clone().or_else(|| same_as.first().cloned()).unwrap_or_default();
        same_as.retain(|other| Some(other) != own_name.as_ref());
        let ratios = core.iter().flat_map(|core| core.ratio_warnings());
        let is_counted = event.tool.is_none() && (core.is_none() || self.catalogue.encoding(event).is_some());
        Explanation {
            event: event.name(),
            cpu: self.catalogue.cpu().name,
            core: core.map(|core| core.name),
            cpu_is_known: core.map_or(!event.is_hardware(), |core| core.is_known),
            pmus,
            summary,
            detail,
            aspects: aspects.into_iter().map(|(aspect, answer)| (aspect.key(), answer)).collect(),
            unit: Some(event.unit.name.clone()).filter(|unit| !unit.is_empty()),
            scale: event.unit.scale,
            encoding: self.encoding(event, core),
            same_as,
            counters: is_counted.then(|| self.counters(event, core)).flatten(),
            precision: if is_counted { self.precision(event) } else { "none".into() },
            leader: self.planner.leader_for(event, true).map(|leader| leader.name()),
            traps,
            ratios: ratios
                .filter(|ratio| ratio.numerator == name || ratio.denominator == name)
                .map(|ratio| ratio.to_string())
                .collect(),
            other_vendors: own_name
                .filter(|_| event.is_hardware() || event.origin() == Origin::BuiltIn)
                .map(|name| elsewhere(&name, core))
                .unwrap_or_default(),
            here: self.prober.as_ref().map(|prober| here(prober, event)),
        }
    }

    fn encoding(&self, event: &Event, core: Option<&Core>) -> Encoding {
        let (attr, encoding) = (&event.attr, self.catalogue.encoding(event));
        let pmu = event.pmu.as_deref().and_then(|name| self.catalogue.pmus().named(name));
        let programmed = match encoding {
            Some(encoding) => {
                Some(Attr { config: encoding.code.config, config1: encoding.code.config1, ..attr.clone() })
            }
            None => Some(attr.clone()).filter(|_| event.generic_name().is_none() && attr.has_dynamic_kind()),
        };
        let source = match (encoding.map_or(event.origin(), |encoding| encoding.origin), core) {
            _ if event.tool.is_some() => "tachy works it out; the kernel does not count it".into(),
            _ if recorded::made_by_recorder(event).is_some() => "the recorder works its samples out".into(),
            (_, Some(core)) if programmed.is_none() && core.is_known => {
                "the kernel has no code for it on this core".into()
            }
            (_, Some(_)) if programmed.is_none() => {
                "the kernel's code for it on this core, if it has one, is not known".into()
            }
            (Origin::BuiltIn, Some(core)) if event.generic_name().is_some() => {
                let is_old = self.catalogue.has_old_kernel()
                    && event.generic_name().is_some_and(|name| core.code_in_linux_6_1(&name).is_some());
                format!(
                    "built-in data: the code that Linux {} uses on {}",
                    if is_old { "6.1" } else { "6.12" },
                    core.name
                )
            }
            (Origin::BuiltIn, _) => "built-in data for this CPU".into(),
            (Origin::Interface, _) => "the kernel's interface, the same on every machine".into(),
            (Origin::Written, _) => "as it was written".into(),
            (Origin::Sysfs, _) => "the running kernel, through sysfs".into(),
            (Origin::Tracefs, _) => "the running kernel, through tracefs".into(),
            (Origin::Recording, _) => "the recording".into(),
            (Origin::Imported, _) => {
                let table = self.catalogue.tables().ok().and_then(|tables| tables.name_with(event.alias()?));
                format!("the imported table {}", table.unwrap_or("of this PMU"))
            }
        };
        // The type of a PMU that is only stood in is made up.
        let has_type =
            !attr.has_dynamic_kind() || event.origin() == Origin::Recording || pmu.is_none_or(|pmu| pmu.is_listed());
        Encoding {
            kind: (has_type && event.tool.is_none()).then_some(attr.kind),
            config: format!("{:#x}", attr.config),
            config1: format!("{:#x}", attr.config1),
            config2: format!("{:#x}", attr.config2),
            raw: programmed.as_ref().map(|attr| format!("{:#x}", attr.config)),
            terms: programmed.zip(pmu).map(|(attr, pmu)| {
                format!("{}/{}/", pmu.name, event.alias_terms().map_or_else(|| pmu.terms_of(&attr), Into::into))
            }),
            source,
        }
    }

    fn counters(&self, event: &Event, core: Option<&Core>) -> Option<String> {
        let (counters, precision) = (self.planner.counters_of(event), self.planner.precision_of(event));
        let highest = match precision {
            Precision::UpTo(top) => Some(top),
            Precision::ThroughIbs if core.is_some() => Some(2),
            _ => None,
        };
        let (asked, has_none) = (event.attr.precise_ip(), counters.is_some_and(|counters| counters.is_empty()));
        Some(match (counters, event.attr.kind) {
            _ if asked > 0 && (has_none || core.is_some() && highest.is_some_and(|top| asked > top)) => {
                let can = match highest {
                    Some(top @ 1..) => format!(":{} can", "p".repeat(top.into())),
                    _ => "leave that out".into(),
                };
                format!("none, so :{} cannot open; {can}", "p".repeat(asked.into()))
            }
            _ if precision == Precision::ThroughIbs && (core.is_none() || asked > 0) => {
                "IBS, which follows one event at a time on each CPU".into()
            }
            (Some(counters), _) => counters.to_string(),
            (None, Attr::SOFTWARE | Attr::TRACEPOINT) => "none is needed: the kernel counts it".into(),
            (None, Attr::BREAKPOINT) => "one of the CPU's few watchpoint registers".into(),
            (None, _) if event.is_hardware() => "any general counter; how many there are depends on the core".into(),
            (None, _) => format!("those of {}, apart from the cores' own", event.pmu.as_ref()?),
        })
    }

    fn precision(&self, event: &Event) -> String {
        let counters_at = |level| {
            let mut event = event.clone();
            event.attr.set_precise_ip(level);
            self.planner.counters_of(&event)
        };
        match self.planner.precision_of(event) {
            Precision::UpTo(0) => "none: a sample's address is somewhat after the instruction that caused it".into(),
            Precision::UpTo(top) => {
                let levels: Vec<u8> = (1..=top).collect();
                let places = levels.chunk_by(|a, b| counters_at(*a) == counters_at(*b)).filter_map(|levels| {
                    let names: Vec<_> =
                        levels.iter().map(|level| format!(":{}", "p".repeat((*level).into()))).collect();
                    Some(format!("; {} on {}", names.join(", "), counters_at(levels[0])?))
                });
                format!("up to :{}, through PEBS{}", "p".repeat(top.into()), places.collect::<String>())
            }
            Precision::ThroughIbs if event.is_hardware() => {
                "up to :pp, at which the kernel turns it into an event of IBS".into()
            }
            Precision::ThroughIbs => "every sample is exact, as IBS follows single operations".into(),
            Precision::Ignored if event.is_hardware() => "none: :p to :ppp open, and change nothing".into(),
            Precision::Ignored => "does not apply: :p to :ppp change nothing".into(),
            Precision::Unknown => "not known for this CPU; :P takes the best that opens".into(),
        }
    }
}

fn elsewhere(name: &str, own: Option<&Core>) -> Vec<Elsewhere> {
    let of_core = |core: Core| {
        let mapped = core.event(name).map(|mapping| (mapping.code.map(|code| code.config), mapping.definition));
        let (code, definition) =
            mapped.or_else(|| core.addition(name).map(|addition| (addition.config(), addition.definition())))?;
        let raw = code.map(|code| format!("{code:#x}"));
        Some(Elsewhere { vendor: core.vendor.name(), core: core.name, raw, summary: definition.summary })
    };
    Cpu::typical_cores()
        .into_iter()
        .filter(|core| own.is_none_or(|own| own.vendor != core.vendor))
        .filter_map(of_core)
        .collect()
}

fn here(prober: &Result<Prober<'_>, (String, String)>, event: &Event) -> Here {
    let obstacle = prober.as_ref().map_or_else(|obstacle| Some(obstacle.clone()), |prober| prober.obstacle(event));
    let precision = prober
        .as_ref()
        .ok()
        .filter(|_| obstacle.is_none() && event.tool.is_none())
        .and_then(|prober| prober.precision(event));
    let (cause, fix) = obstacle.unzip();
    Here { opens: cause.is_none(), precision, cause, fix }
}
