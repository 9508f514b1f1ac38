//! Variables with fixed addresses: their extent from the symbol table, and their type from the DWARF.

use std::sync::Arc;

use object::elf;

use super::entries::{Entry, text};
use super::graph::{Graph, Type};
use super::path::{Path, Probe};
use super::units::{Die, Unit};
use super::{Accessed, Global, describe};
use crate::{Binary, Settings};

pub(super) struct Variable {
    pub name: String,
    pub ty: Arc<Type>,
}

/// What the symbol table alone says.
pub(super) fn by_symbol(binary: &Binary, address: u64) -> Option<Global> {
    let (index, entry) = binary.table.find(address)?;
    let file = binary.files.image.as_ref().or(binary.files.debug.as_ref());
    let mut code = file.iter().flat_map(|file| &file.sections).filter(|section| section.has(elf::SHF_EXECINSTR));
    if code.any(|section| (section.address..section.end()).contains(&address)) {
        return None;
    }
    let name = symbol_name(&binary.search.places.settings, binary.table.raw_name(index, binary.spelling()));
    let offset = address - entry.start;
    let path = if offset == 0 { name.clone() } else { format!("{name}+{offset:#x}") };
    Some(Global { name, start: entry.start, size: entry.size(), path, accessed: None })
}

/// Without the version that a library's variable has.
pub(super) fn symbol_name(settings: &Settings, raw: &[u8]) -> String {
    settings.spell(raw.split(|&byte| byte == b'@').next().unwrap_or(raw))
}

/// Names the field at an address in a variable.
pub(super) fn refine(global: &mut Global, variable: &Variable, address: u64) -> Option<(Accessed, Arc<Type>)> {
    let offset = address - global.start;
    if offset >= variable.ty.size && !variable.ty.is_open_ended() {
        return None;
    }
    let path = Path::walk(&variable.ty, Probe { offset, stride: 0, width: 0 });
    global.name.clone_from(&variable.name);
    global.path = variable.name.clone() + &describe::spell(&path.steps, true).0;
    Some(describe::accessed(&path.steps, Some(&variable.name)))
}

impl Graph<'_> {
    /// The variable that starts at an address and has this symbol. Nothing says which unit defines it, so unless the
    /// unit that uses it has it, all are searched until it is found.
    pub fn global(&mut self, start: u64, symbol: &str, user: Option<&Unit>) -> Option<Variable> {
        if let Some(unit) = user {
            let defined = unit.outline().globals.get(&start).map(|&offset| Die { unit: unit.number, offset });
            if let Some(found) =
                defined.and_then(|die| self.variable(die, symbol)).or_else(|| self.declared(symbol, unit))
            {
                return Some(found);
            }
        }
        while !self.cache.globals.contains_key(&start) && self.cache.units_searched < self.units.count() {
            if let Some(unit) = self.units.open(self.cache.units_searched) {
                for (&address, &offset) in &unit.outline().globals {
                    self.cache.globals.entry(address).or_insert(Die { unit: unit.number, offset });
                }
            }
            self.cache.units_searched += 1;
        }
        self.variable(*self.cache.globals.get(&start)?, symbol)
    }

    /// A variable as a unit declares it.
    pub fn declared(&mut self, symbol: &str, unit: &Unit) -> Option<Variable> {
        let has_symbol = |graph: &mut Self, die: Die| {
            let entry = graph.units.entry(die)?;
            let linked = text(unit, &entry.raw, gimli::DW_AT_linkage_name);
            let linked = linked.map(|name| graph.units.search.places.settings.spell(name.as_bytes()));
            (linked.unwrap_or_else(|| graph.qualified(entry)) == symbol).then_some(die)
        };
        let mut candidates = unit.outline().externs_named(symbol.rsplit("::").next()?);
        let die = candidates.find_map(|offset| has_symbol(self, Die { unit: unit.number, offset }))?;
        self.variable(die, symbol)
    }

    fn variable(&mut self, die: Die, symbol: &str) -> Option<Variable> {
        let lineage = self.units.entry(die).map(|entry| self.units.lineage(entry))?;
        let ty = self.type_at(self.units.type_in(&lineage)?)?;
        // A C function's static has a symbol such as `count.0`.
        let name = lineage.iter().find_map(Entry::name).filter(|_| !symbol.contains("::"));
        Some(Variable { name: name.unwrap_or_else(|| symbol.into()), ty })
    }
}
