//! Views of a comparison: for a terminal, a pull request and a program.

mod figures;
mod json;
mod markdown;
mod outline;
mod text;

use std::collections::BTreeSet;
use std::time::Duration;

pub use figures::{amount, change_with_interval};
pub use json::json;
pub use markdown::markdown;
use tachy_compare::{Comparison, Side};
use tachy_format::configuration::{Difference, Relevance};
pub use text::text;

/// A comparison, and all that a reader needs to judge it.
pub struct Report {
    /// What was compared.
    pub sides: Vec<Side>,
    /// The answer.
    pub comparison: Comparison,
    /// Where the runs came from.
    pub origin: Origin,
    /// For each later side, how its configuration differs from the first's.
    pub differences: Vec<Vec<Difference>>,
    /// What makes the figures less than they seem.
    pub caveats: Caveats,
}

/// Where the runs came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Saved files.
    Files,
    /// Commands that were run in turn.
    Commands {
        /// How long it all took.
        elapsed: Duration,
        /// Why there were no more runs.
        stop: Stop,
    },
}

/// Why there were no more runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// More would have added little.
    Clear,
    /// The time limit passed.
    TimeLimit,
    /// That many were asked for.
    Runs,
    /// A signal arrived.
    Interrupted,
}

/// What makes the figures less than they seem.
#[derive(Clone, Debug, Default)]
pub struct Caveats {
    /// The names of the measures that were scaled up from part of a run, or from samples.
    pub estimated: BTreeSet<String>,
    /// The bytes under which a peak of memory could not be measured, if any was that low.
    pub memory_floor: Option<u64>,
    /// Anything else, a sentence each.
    pub notes: Vec<String>,
}

impl Caveats {
    /// Adds a note, unless it is there already.
    pub fn note(&mut self, note: impl ToString) {
        let note = note.to_string();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

impl Report {
    /// Takes the gate from each side whose deciding measure counts something else than the first side's, and says
    /// whether there was one.
    pub fn drop_meaningless_gates(&mut self) -> bool {
        let name = &self.comparison.question.deciding.name;
        // Each job may have a cgroup of its own, and a later release may word a definition otherwise.
        let contrasts = self.comparison.contrasts.iter();
        let are_unlike = Vec::from_iter(
            contrasts.map(|it| self.differs_beyond(it.side, name, &["sampling", "cgroup", "definition"])),
        );
        let unlike = self.comparison.contrasts.iter_mut().zip(are_unlike).filter(|(_, is_unlike)| *is_unlike);
        unlike.filter_map(|(contrast, _)| contrast.gate.take()).count() > 0
    }

    /// Whether an event of this name was opened differently on a later side than on the first.
    fn is_defined_differently(&self, side: usize, name: &str) -> bool {
        // How often an event is sampled does not change what it counts.
        self.differs_beyond(side, name, &["sampling"])
    }

    fn differs_beyond(&self, side: usize, name: &str, harmless: &[&str]) -> bool {
        let prefix = format!("event.{name}.");
        let mut differences = self.differences_of(side).iter();
        let is_definition = |key: &str| key.strip_prefix(&prefix).is_some_and(|part| !harmless.contains(&part));
        differences.any(|found| found.relevance == Relevance::Measurement && is_definition(&found.key))
    }

    fn differences_of(&self, side: usize) -> &[Difference] {
        self.differences.get(side - 1).map_or(&[], Vec::as_slice)
    }
}

/// The most sides that have a [`label`].
pub const MAX_SIDES: usize = 26;

/// What a side is called in sentences and headings: A, B and so on.
pub fn label(side: usize) -> char {
    ('A'..='Z').nth(side).unwrap_or('?')
}
