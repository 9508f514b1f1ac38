//! From the source to the code: where functions and lines were compiled to, and where variables are there.
//!
//! Addresses are the file's own, as [`Binary::address_of`] gives them.

mod data;
mod instances;
mod lines;
mod statements;
mod variables;

use std::collections::HashMap;
use std::sync::Arc;

pub use self::data::{DataMember, DataType};
pub use self::instances::Instance;
pub use self::statements::Statement;
pub use self::variables::{Origin, Part, Storage, Value, Variable};
use super::Catalogue;
use super::graph::Graph;
use crate::Binary;

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine {
    /// The path that the compiler saw, with its folder.
    pub file: Arc<str>,
    /// Counts from 1.
    pub line: u32,
}

/// A binary's DWARF, to be asked about functions, lines and variables.
pub struct DebugInfo<'a> {
    binary: &'a Binary,
    catalogue: Catalogue,
    /// These three are by the number of a unit.
    files: HashMap<usize, Arc<[Arc<str>]>>,
    rows: HashMap<usize, Arc<[lines::Row]>>,
    bodies: HashMap<usize, Arc<instances::Bodies>>,
}

impl Binary {
    /// Finds the DWARF, and may download it.
    pub fn debug_info(&self) -> Option<DebugInfo<'_>> {
        let (files, rows, bodies) = Default::default();
        Some(DebugInfo { binary: self, catalogue: Catalogue::load(self)?, files, rows, bodies })
    }
}

impl DebugInfo<'_> {
    fn graph(&mut self) -> Graph<'_> {
        self.catalogue.graph(self.binary)
    }
}
