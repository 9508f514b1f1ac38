//! What each function cost in one sampled run.

use std::collections::HashSet;

use anyhow::Result;
use tachy_analysis::Shortfall;
use tachy_analysis::profile::{Cell, Grouping, Key, Profile, Query, Table};
use tachy_compare::{Measure, Unit, source_name};
use tachy_format::{CpuMode, Tags};
use tachy_render::compare::Caveats;

use super::sentence;
use crate::input::Input;

/// The samples of one run.
pub(super) struct Sampled {
    profile: Profile,
    pub is_incomplete: bool,
}

impl Sampled {
    /// Reads a recording, and notes what it lacks; of its names, only if they are `wanted`.
    pub fn read(session: tachy_analysis::Session, input: &Input, wanted: bool, caveats: &mut Caveats) -> Result<Self> {
        let keys = vec![if wanted { Key::Symbol } else { Key::Comm }];
        let query = Query { keys, grouping: Grouping::Apart, ..Query::default() };
        let (profile, summary) = Profile::build(session, query).map_err(|error| input.failure(error))?;
        summary.damage.iter().for_each(|damage| caveats.note(format_args!("{} {damage}.", input.name())));
        let all = [summary.record_shortfalls(), summary.symbol_shortfalls(), profile.shortfalls(&summary)];
        // Figures differ from run to run, and one note of each kind is enough.
        for shortfall in all.concat() {
            caveats.note(match shortfall {
                Shortfall::Lost { .. } | Shortfall::Throttled(_) => {
                    "Samples were lost or throttled in some runs, whose sampled costs are therefore too low.".into()
                }
                Shortfall::Stripped { file, .. } => {
                    format!("{file} is stripped, so its unnamed code is compared as one; install its debug symbols.")
                }
                Shortfall::Generated(..) | Shortfall::Unmapped(_) => {
                    "Generated and unmapped code has no names, so it is compared as one.".into()
                }
                Shortfall::NoSamples => "Some runs have no samples; they were too brief, or only waited.".into(),
                other => sentence(other),
            });
        }
        Ok(Self { profile, is_incomplete: summary.is_incomplete() })
    }

    pub fn configuration(&self) -> Tags {
        self.profile.events().header().configuration()
    }

    /// What the samples of each event stand for, in the recording's order.
    pub fn totals(&self) -> Vec<(Measure, f64)> {
        let total =
            |(event, measure)| (measure, self.table(event).map_or(0.0, |table| table.events[0].all.period as f64));
        self.events().into_iter().map(total).collect()
    }

    /// Each function's own part of one of the [`totals`](Self::totals), or else of them all: a hybrid CPU samples the
    /// default event once for each kind of core.
    pub fn functions(&self, of: Option<&Measure>) -> Vec<(Measure, f64)> {
        let mut costs = Vec::new();
        let events = self.events();
        for (event, measure) in events.iter().filter(|(_, measure)| of.is_none_or(|of| of == measure)) {
            for row in self.table(*event).iter().flat_map(|table| &table.rows) {
                let function = Measure::new(name(self.profile.cell(*row, 0)), measure.unit.clone());
                costs.push((function, self.profile.measure(*row, *event).own.period as f64));
            }
        }
        costs
    }

    /// The sampled events by their indices. Of two with one name, only the first can be matched in another file.
    fn events(&self) -> Vec<(usize, Measure)> {
        let (events, mut names) = (self.profile.events(), HashSet::new());
        let sampled = events.header().events().iter().enumerate().filter(|(_, event)| !event.attr.is_dummy());
        let named = sampled.map(|(index, event)| {
            (
                index,
                Measure::new(events.name(event), if event.attr.is_clock() { Unit::Nanoseconds } else { Unit::Count }),
            )
        });
        named.filter(|(_, measure)| names.insert(measure.name.clone())).collect()
    }

    fn table(&self, event: usize) -> Option<&Table> {
        self.profile.tables().iter().find(|table| table.events.first().is_some_and(|totals| totals.event == event))
    }
}

/// What matches a function across builds: not its file, which is often all that tells two programs apart.
fn name(cell: &Cell) -> String {
    match cell {
        Cell::Function { name, mode: CpuMode::Kernel, .. } => format!("{} [kernel]", source_name(name)),
        Cell::Function { name, .. } => source_name(name).into(),
        Cell::Address { dso: Some(dso), .. } => format!("[unnamed code in {dso}]"),
        _ => "[unnamed code]".into(),
    }
}
