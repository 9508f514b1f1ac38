//! One recording's rows, under names that other builds share.

use std::collections::BTreeMap;

use tachy_compare::sampling::Sums;
use tachy_compare::source_name;
use tachy_cpus::{Cpu, CpuId};
use tachy_format::configuration::{HAS_SETTINGS, event_tags};
use tachy_format::{Attr, Header, Tags};

use crate::memory::{Mechanism, MemoryEvent};
use crate::profile::{Cell, Grouping, Key, Profile, Query, Weight};
use crate::shape::Shape;
use crate::{Filter, Summary};

/// What to ask of each recording.
pub fn query(keys: Vec<Key>, filter: Filter, shape: Shape) -> Query {
    // Addresses do not match between builds, and how much a row's sum varies depends on each of its periods.
    let shape = Shape { unnamed_by_file: true, ..shape };
    Query { keys, filter, shape, moments: true, grouping: Grouping::Apart, ..Query::default() }
}

/// All that a [`Diff`](super::Diff) needs of a recording.
#[derive(Clone, Debug)]
pub struct Side {
    pub(super) name: String,
    pub(super) keys: Vec<Key>,
    pub(super) configuration: Tags,
    /// Those that have samples.
    pub(super) events: Vec<Event>,
}

#[derive(Clone, Debug)]
pub(super) struct Event {
    pub name: String,
    pub encoding: String,
    pub modes: String,
    /// What a generic hardware event counts on the recording's CPU, and whether the recording says so itself.
    pub meaning: Option<(String, bool)>,
    pub is_clock: bool,
    pub is_estimate: bool,
    pub whole: Amount,
    pub rows: BTreeMap<Vec<Cell>, Amount>,
}

/// Samples, and the sum of the squares of their periods.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Amount {
    pub weight: Weight,
    squares: u128,
}

impl Amount {
    pub fn sums(self) -> Sums {
        Sums { samples: self.weight.samples as f64, period: self.weight.period as f64, squares: self.squares as f64 }
    }

    fn add(&mut self, other: Self) {
        *self = Self { weight: self.weight + other.weight, squares: self.squares.saturating_add(other.squares) };
    }

    /// With the samples that filters left out, whose periods are taken to vary at least as those of these do.
    fn extended_to(self, whole: Weight) -> Self {
        let rest = whole - self.weight;
        let (period, seen) = (u128::from(rest.period), self.squares / u128::from(self.weight.period.max(1)));
        let squares = period.saturating_mul(seen.max(period / u128::from(rest.samples.max(1))));
        Self { weight: whole, squares: self.squares.saturating_add(squares) }
    }
}

impl Side {
    /// From the answer to [`query`]. If `is_relative`, shares are of the samples that pass the filters.
    pub fn new(name: String, profile: &Profile, summary: &Summary, is_relative: bool) -> Self {
        let (header, keys, squares) = (profile.events().header(), &profile.query().keys, profile.squared_periods());
        let mut events = Vec::new();
        for (table, totals) in profile.tables().iter().flat_map(|it| it.events.iter().map(move |totals| (it, totals))) {
            let Some(event) = header.events().get(totals.event) else { continue };
            let (mut rows, mut all) = (BTreeMap::<_, Amount>::new(), Amount::default());
            for &row in &table.rows {
                let own =
                    Amount { weight: profile.measure(row, totals.event).own, squares: squares(row, totals.event) };
                rows.entry((0..keys.len()).map(|key| portable(profile.cell(row, key))).collect()).or_default().add(own);
                all.add(own);
            }
            let tags = event_tags("", &event.attr, &header.features);
            events.push(Event {
                name: profile.events().name(event),
                encoding: tags.get(".encoding").unwrap_or_default().into(),
                modes: tags.get(".modes").unwrap_or_default().into(),
                meaning: meaning(header, &event.attr).map(|it| (it, header.features.tags.get(HAS_SETTINGS).is_some())),
                is_clock: event.attr.is_clock(),
                is_estimate: MemoryEvent::of(header, event).mechanism == Mechanism::Estimate,
                whole: if is_relative { all } else { all.extended_to(totals.all) },
                rows,
            });
        }
        // In a pipe, some tags come only at the end.
        let mut configuration = header.configuration();
        configuration.extend(summary.tags.iter());
        Self { name, keys: keys.clone(), configuration, events }
    }
}

/// One name, such as `cache-misses`, stands for different things on different CPUs.
fn meaning(header: &Header, attr: &Attr) -> Option<String> {
    let features = &header.features;
    let cpu = Cpu::of(CpuId::of_recording(features.arch.as_deref(), features.cpuid.as_deref()).as_ref());
    let core = match (attr.kind, cpu.cores()) {
        (Attr::HARDWARE | Attr::HW_CACHE, [only]) => only,
        (Attr::HARDWARE | Attr::HW_CACHE, _) => {
            cpu.core(&features.pmu_mappings.iter().find(|(kind, _)| u64::from(*kind) == attr.config >> 32)?.1)?
        }
        _ => return None,
    };
    let plain = Attr { kind: attr.kind, config: attr.config & u64::from(u32::MAX), ..Attr::default() };
    let mapping = core.event(plain.generic_name().split(':').next()?)?;
    mapping.code.map(|_| format!("\"{}\"", mapping.definition.summary))
}

/// A cell without what changes from build to build, or from run to run.
fn portable(cell: &Cell) -> Cell {
    match cell {
        Cell::Function { name, offset, mode, .. } => {
            // An offset into one of a function's copies means nothing in another.
            let name = if offset.is_some() { name.clone() } else { source_name(name).into() };
            Cell::Function { name, dso: "".into(), start: Some(0), offset: *offset, mode: *mode }
        }
        Cell::Text(name) if name.starts_with("[JIT] tid ") => Cell::Text("[JIT]".into()),
        other => other.clone(),
    }
}
