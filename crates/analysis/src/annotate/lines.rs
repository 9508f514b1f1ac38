//! The lines of an annotation.

use std::sync::Arc;

use super::{Flow, Text};
use crate::profile::{Cell, Weight};

/// One line of an [`Annotation`](super::Annotation). Names and source text are untrusted: any character may be there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// How many inlined calls deep it is.
    pub depth: usize,
    /// What it shows.
    pub kind: LineKind,
}

/// What a [`Line`] shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LineKind {
    /// The source of what follows.
    Source {
        /// Where it is.
        place: Place,
        /// Without its line end and with tabs as spaces; `None` if the file cannot be had.
        text: Option<String>,
    },
    /// What follows at this depth is of an inlined function.
    Inlined {
        /// Its name.
        function: Arc<str>,
        /// Where it was called.
        call: Option<Place>,
    },
    /// An instruction.
    Instruction(Box<Instruction>),
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The path that the compiler saw.
    pub file: Arc<str>,
    /// Counts from 1. `None` for code that the compiler gives to no line.
    pub line: Option<u32>,
}

/// An instruction, or a sampled offset whose instruction cannot be had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// As objdump would show it. Without the file, it is the offset in the file, or in a JIT's function.
    pub address: u64,
    /// How far into the function it is.
    pub offset: u64,
    /// Its samples.
    pub weights: Weights,
    /// `None` if it cannot be had.
    pub text: Option<Text>,
    /// Where the processor goes next.
    pub flow: Flow,
    /// Its line, in the innermost inlined function.
    pub place: Option<Place>,
    /// The same, unless that is in the standard library: then the line of the code that called it.
    pub own_place: Option<Place>,
    /// The index of the line that it jumps to, in this function.
    pub jump: Option<usize>,
    /// Whether a jump of this function goes to it.
    pub is_jump_target: bool,
    /// The other function that it calls or jumps to, for [`Function::find`](super::Function::find).
    pub callee: Option<Cell>,
    /// The index of the line that most likely caused its samples, if they skidded.
    pub culprit: Option<usize>,
}

impl Place {
    /// Whether it is in one of the headers or crates that come with a C, C++ or Rust compiler.
    pub(super) fn is_of_standard_library(&self) -> bool {
        let places = ["/usr/include/", "/usr/lib/", "/include/c++/", "/rustc/", "/rustlib/src/rust/", "/rust/deps/"];
        places.iter().any(|place| self.file.contains(place))
    }
}

impl Line {
    /// Its instruction, if it is one.
    pub fn instruction(&self) -> Option<&Instruction> {
        if let LineKind::Instruction(instruction) = &self.kind { Some(instruction) } else { None }
    }
}

/// Samples of several events.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Weights(Vec<(usize, Weight)>);

impl Weights {
    /// Those of the event with this index in the recording.
    pub fn get(&self, event: usize) -> Weight {
        self.0.iter().find(|(own, _)| *own == event).map(|(_, weight)| *weight).unwrap_or_default()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The events that have any, in order.
    pub fn events(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|(event, _)| *event)
    }

    pub(super) fn add(&mut self, event: usize, weight: Weight) {
        match self.0.binary_search_by_key(&event, |(own, _)| *own) {
            Ok(index) => self.0[index].1 += weight,
            Err(index) => self.0.insert(index, (event, weight)),
        }
    }

    pub(super) fn add_all(&mut self, other: &Self) {
        other.0.iter().for_each(|&(event, weight)| self.add(event, weight));
    }
}
