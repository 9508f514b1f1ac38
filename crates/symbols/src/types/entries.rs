//! Reads single entries, with the attributes that they inherit.

use std::ops::Range;
use std::sync::Arc;

use gimli::{AttributeValue, DebuggingInformationEntry, DwAt, DwTag};

use super::units::{Die, Unit, Units, is_kept_code};
use crate::dwarf::Reader;

/// An inlined copy refers to its abstract function, and that to a declaration. LTO adds a link or two.
const MAX_ORIGINS: usize = 8;
/// The most bytes of a name that are kept.
pub(super) const MAX_NAME: usize = 2048;
/// The most address ranges that are read of one entry.
pub(super) const MAX_RANGES: usize = 1 << 16;
/// The most children that are read of one entry.
const MAX_CHILDREN: usize = 1 << 14;

#[derive(Clone)]
pub(super) struct Entry {
    pub unit: Arc<Unit>,
    pub raw: DebuggingInformationEntry<Reader>,
}

impl Entry {
    pub fn die(&self) -> Die {
        Die { unit: self.unit.number, offset: self.raw.offset }
    }

    pub fn tag(&self) -> DwTag {
        self.raw.tag
    }

    pub fn number(&self, name: DwAt) -> Option<u64> {
        self.raw.attr(name)?.udata_value()
    }

    pub fn flag(&self, name: DwAt) -> bool {
        flag(&self.raw, name)
    }

    pub fn name(&self) -> Option<String> {
        text(&self.unit, &self.raw, gimli::DW_AT_name)
    }

    pub fn children(&self) -> Vec<Self> {
        let mut children = Vec::new();
        let unit = self.unit.get();
        let mut read = || {
            let mut tree = unit.entries_tree(Some(self.raw.offset)).ok()?;
            let mut nodes = tree.root().ok()?.children();
            while children.len() < MAX_CHILDREN {
                children.push(Self { unit: self.unit.clone(), raw: nodes.next().ok()??.entry().clone() });
            }
            Some(())
        };
        read();
        children
    }
}

pub(super) fn flag(entry: &DebuggingInformationEntry<Reader>, name: DwAt) -> bool {
    matches!(entry.attr_value(name), Some(AttributeValue::Flag(true)))
}

pub(super) fn text(unit: &Unit, entry: &DebuggingInformationEntry<Reader>, name: DwAt) -> Option<String> {
    let text = unit.get().attr_string(entry.attr_value(name)?).ok()?;
    Some(String::from_utf8_lossy(&text.bytes()[..text.bytes().len().min(MAX_NAME)]).into_owned())
}

/// The code that an entry covers.
pub(super) fn ranges(unit: &Unit, entry: &DebuggingInformationEntry<Reader>) -> Vec<Range<u64>> {
    let ranges = unit.get().die_ranges(entry).unwrap_or_default().map_while(Result::ok).take(MAX_RANGES);
    ranges.map(|range| range.begin..range.end).filter(is_kept_code).collect()
}

impl Units<'_> {
    pub fn entry(&mut self, die: Die) -> Option<Entry> {
        let unit = self.open(die.unit)?;
        Some(Entry { raw: unit.get().entry(die.offset).ok()?, unit })
    }

    pub fn reference(&self, entry: &Entry, name: DwAt) -> Option<Die> {
        self.follow(&entry.unit, entry.raw.attr_value(name)?)
    }

    /// The entry itself, then those that it is an instance or the definition of.
    pub fn lineage(&mut self, entry: Entry) -> Vec<Entry> {
        let mut lineage = vec![entry];
        while lineage.len() < MAX_ORIGINS {
            let links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
            let origin = links.into_iter().find_map(|link| self.reference(&lineage[lineage.len() - 1], link));
            let Some(origin) = origin.and_then(|origin| self.entry(origin)) else { break };
            lineage.push(origin);
        }
        lineage
    }

    /// The type of a variable, or what a function returns.
    pub fn type_in(&self, lineage: &[Entry]) -> Option<Die> {
        lineage.iter().find_map(|entry| self.reference(entry, gimli::DW_AT_type))
    }
}
