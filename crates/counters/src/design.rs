//! The counters of each core design, read from the files in `data/`.

use serde::Deserialize;
use toml::{Table, Value};

use crate::Counters;
use crate::pattern::{Code, Events};

const DESIGNS: &str = concat!(
    "\n",
    include_str!("../data/intel.toml"),
    include_str!("../data/amd.toml"),
    include_str!("../data/other.toml")
);

/// Event, umask and any-thread: all that a fixed counter can be told.
const FIXED_COUNTER_BITS: u64 = 0x20_ffff;

/// One design's counters. `data/README.md` describes the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Design {
    pub general: Option<u32>,
    pub general_without_smt: Option<u32>,
    fixed: Vec<Events>,
    limits: Vec<Limit>,
    pub registers: Vec<Register>,
    pub precision: Option<u8>,
    pub precise_only: Option<Events>,
    pub ignores_precision: bool,
    pub forwarded: Events,
    pub pairs: Events,
    pub long_events: bool,
    pub slot_shares: Events,
    pub needs_aux: Events,
    pub halving: Events,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Limit {
    events: Option<Events>,
    except: Option<Events>,
    levels: Option<[u8; 2]>,
    #[serde(default)]
    bits: Vec<u64>,
    #[serde(default)]
    several_umask_bits: bool,
    only: Counters,
}

/// Registers that a core has fewer of than counters.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Register {
    pub name: String,
    pub count: usize,
    pub events: Events,
}

impl Design {
    /// The design with this id. One without a section is treated as unknown.
    pub fn of(id: &str) -> Self {
        table(id).try_into().expect("a test reads every design")
    }

    /// The counters that can hold an event at a precision, given the general counters that there are.
    pub fn counters(&self, code: Code, level: u8, general: Counters) -> Counters {
        if self.slot_shares.contains(code) {
            return Counters::one_share(code.umask());
        }
        let is_plain = code.raw.is_none_or(|raw| raw & !FIXED_COUNTER_BITS == 0);
        let fixed = (0..).zip(&self.fixed).filter(|(_, events)| is_plain && events.contains(code));
        let candidates = fixed.fold(general, |all, (number, _)| all | Counters::one_fixed(number));
        let limits = self.limits.iter().filter(|limit| limit.applies(code, level));
        limits.fold(candidates, |allowed, limit| allowed & limit.only)
    }
}

impl Limit {
    fn applies(&self, code: Code, level: u8) -> bool {
        self.levels.is_none_or(|[lowest, highest]| (lowest..=highest).contains(&level))
            && self.events.as_ref().is_none_or(|events| events.contains(code))
            // An event whose code is not known could be one of the exceptions.
            && self.except.as_ref().is_none_or(|except| {
                !except.contains(code) && (code.raw.is_some() || self.events.is_some())
            })
            && self.bits.iter().all(|mask| code.raw.is_some_and(|raw| raw & mask != 0))
            && (!self.several_umask_bits || code.umask().count_ones() > 1)
    }
}

fn sections() -> impl Iterator<Item = (&'static str, &'static str)> {
    DESIGNS.split("\n[").filter_map(|section| section.split_once("]\n"))
}

/// A section laid over the one that it extends. Only those are parsed.
fn table(id: &str) -> Table {
    let Some((_, text)) = sections().find(|(name, _)| *name == id) else { return table("unknown") };
    let mut own: Table = text.parse().expect("a test reads every design");
    let Some(Value::String(base)) = own.remove("extends") else { return own };
    let mut merged = table(&base);
    if let (Some(Value::Array(inherited)), Some(Value::Array(limits))) = (merged.get("limits"), own.get_mut("limits")) {
        limits.extend(inherited.iter().cloned());
    }
    merged.extend(own);
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_core_has_a_design_whose_limits_are_on_its_counters() {
        let is_listed = |id: &str| sections().any(|(name, _)| name == id);
        assert!(tachy_cpus::Cpu::every_core().iter().all(|core| is_listed(core.design)));
        for (id, text) in sections() {
            let base = text.parse::<Table>().unwrap().remove("extends");
            assert!(base.is_none_or(|base| is_listed(base.as_str().unwrap())), "{id}");
            let design = Design::of(id);
            let all = Counters::first_general(design.general_without_smt.or(design.general).unwrap_or(32));
            assert!(design.limits.iter().all(|limit| all.contains(limit.only & Counters::ALL_GENERAL)), "{id}");
        }
    }
}
