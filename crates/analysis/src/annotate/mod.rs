//! One function's source and instructions, with the samples of each instruction.
//!
//! It is a view of a [`Profile`] whose first query had [`Key::Address`](crate::profile::Key::Address); that may since
//! have been refined to other keys. Only the samples of its rows count, so filters and zooming apply.
//!
//! ```no_run
//! # use tachy_analysis::{Summary, annotate::*, profile::*};
//! # fn show(profile: &Profile, summary: &Summary, cell: &Cell) -> Option<()> {
//! let mut annotator = Annotator::new(summary, Options::default());
//! let annotation = annotator.annotate(profile, &Function::find(profile, cell)?);
//! let hottest = annotation.hottest(profile.tables()[0].events[0].event);
//! # None }
//! ```

mod functions;
mod lines;
mod listing;
mod skid;
mod source;
mod warning;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use functions::Function;
pub use lines::{Instruction, Line, LineKind, Place, Weights};
use source::Sources;
pub use source::{SourceLines, dwarf_author};
pub use tachy_symbols::disassembly::{Reference, Syntax, Text};
pub use tachy_symbols::instructions::Flow;
pub use warning::Warning;

use crate::Summary;
use crate::memory::{Mechanism, MemoryEvent};
use crate::profile::{Cell, Profile};

/// How annotations are made.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How x86 instructions are spelled.
    pub syntax: Syntax,
    /// Read no source files, and give only instructions. Those still have their places.
    pub without_source: bool,
    /// A folder to look for source files in first.
    pub prefix: Option<PathBuf>,
    /// How many folders are taken off the start of a path before it is looked for there.
    pub prefix_strip: usize,
}

/// Makes annotations, and keeps the source files that it has read.
pub struct Annotator {
    options: Options,
    /// For each event, whether its samples land after the instruction that they are about.
    skids: Vec<bool>,
    sources: Sources,
}

/// A function, line by line.
#[derive(Clone, Debug)]
pub struct Annotation {
    /// A [`Cell::Function`] without an offset, or for code without a name the [`Cell::Address`] of its start.
    pub function: Cell,
    /// The whole path of its file, as recorded.
    pub path: Option<Arc<str>>,
    /// The address of its first instruction, in the terms of [`Instruction::address`].
    pub address: u64,
    /// Its own samples.
    pub total: Weights,
    /// Instructions in the order of their addresses, each after the source that it came from.
    pub lines: Vec<Line>,
    /// What is missing or in doubt.
    pub warnings: Vec<Warning>,
}

impl Annotator {
    /// An annotator for the profiles of the recording that this sums up.
    pub fn new(summary: &Summary, options: Options) -> Self {
        Self { options, skids: skid::events(summary), sources: Sources::default() }
    }

    /// The options, which may be changed between annotations.
    pub fn options_mut(&mut self) -> &mut Options {
        &mut self.options
    }

    /// Never fails: what cannot be had becomes a warning, and the sampled offsets are always there.
    pub fn annotate(&mut self, profile: &Profile, function: &Function) -> Annotation {
        let mut annotation = listing::of(profile, function, &self.options, &self.skids, &mut self.sources);
        let header = profile.events().header();
        let is_estimate = |event: usize| {
            header.events().get(event).is_some_and(|it| MemoryEvent::of(header, it).mechanism == Mechanism::Estimate)
        };
        if annotation.total.events().any(is_estimate) {
            annotation.warnings.push(Warning::Estimate);
        }
        let shape = &profile.query().shape;
        annotation
            .warnings
            .extend((!shape.collapse.is_empty() || shape.group_by.is_some()).then_some(Warning::Collapsed));
        annotation
    }
}

impl Annotation {
    /// The instructions, each with the index of its line.
    pub fn instructions(&self) -> impl Iterator<Item = (usize, &Instruction)> {
        self.lines.iter().enumerate().filter_map(|(index, line)| Some((index, line.instruction()?)))
    }

    /// Whether any instruction was decoded. If not, the instructions are only the sampled offsets.
    pub fn has_code(&self) -> bool {
        self.instructions().any(|(_, instruction)| instruction.text.is_some())
    }

    /// The indexes of the lines that have samples of an event, the hottest first.
    pub fn hottest(&self, event: usize) -> Vec<usize> {
        let weights = self.instructions().map(|(index, instruction)| (instruction.weights.get(event), index));
        let mut sampled: Vec<_> = weights.filter(|(weight, _)| !weight.is_empty()).collect();
        sampled.sort_by_key(|&(weight, _)| std::cmp::Reverse(weight));
        sampled.into_iter().map(|(_, index)| index).collect()
    }

    /// The source lines that have samples, in order, by [`Instruction::own_place`].
    pub fn source_lines(&self) -> Vec<(&Place, Weights)> {
        let mut sums = BTreeMap::<&Place, Weights>::new();
        for (_, instruction) in self.instructions().filter(|(_, instruction)| !instruction.weights.is_empty()) {
            instruction.own_place.iter().for_each(|place| sums.entry(place).or_default().add_all(&instruction.weights));
        }
        sums.into_iter().collect()
    }
}
