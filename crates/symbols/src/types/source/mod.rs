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
    /// Code below this address was discarded by the linker. A module has real code at 0.
    lowest: u64,
    /// These three are by the number of a unit.
    files: HashMap<usize, Arc<[Arc<str>]>>,
    rows: HashMap<usize, Arc<[lines::Row]>>,
    bodies: HashMap<usize, Arc<instances::Bodies>>,
}

impl Binary {
    /// Finds the DWARF, and may download it.
    pub fn debug_info(&self) -> Option<DebugInfo<'_>> {
        let (files, rows, bodies) = Default::default();
        let is_module = self.files.image.iter().chain(&self.files.debug).any(|file| file.is_relocatable);
        let lowest = if is_module { 0 } else { 2 };
        Some(DebugInfo { binary: self, lowest, catalogue: Catalogue::load(self)?, files, rows, bodies })
    }
}

impl DebugInfo<'_> {
    fn graph(&mut self) -> Graph<'_> {
        self.catalogue.graph(self.binary)
    }

    /// The list of units' code leaves out what starts at address 0, so a module's units are also searched.
    fn unit_at(&mut self, address: u64) -> Option<usize> {
        let searched = if self.lowest == 0 { self.graph().units.count() } else { 0 };
        let listed = self.graph().units.unit_at(address);
        listed.or_else(|| (0..searched).find(|&unit| !self.bodies(unit).around(address).is_empty()))
    }
}
