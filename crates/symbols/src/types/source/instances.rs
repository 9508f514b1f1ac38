//! The copies of functions: those with code of their own, and those inlined into others.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, DebuggingInformationEntry, UnitOffset};

use super::{DebugInfo, SourceLine};
use crate::dwarf::Reader;
use crate::types::entries::{self, Entry, text};
use crate::types::units::{Die, Unit, covering};

/// The most address ranges that are kept of one unit's copies.
const MAX_RANGES: usize = 1 << 24;

/// One copy of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    /// With the namespaces and types around it, as the DWARF has them.
    pub name: String,
    /// Its mangled name, if it has one.
    pub linkage: Option<String>,
    /// Where it is entered.
    pub entry: u64,
    /// Its code.
    pub ranges: Vec<Range<u64>>,
    /// Where its definition starts.
    pub declared: Option<SourceLine>,
    /// Whether it is part of another function's code.
    pub is_inlined: bool,
    /// For an inlined copy, the call.
    pub called_at: Option<SourceLine>,
    /// It is the rest of a function that the compiler split, so entering it is no new call.
    pub is_continuation: bool,
    pub(super) body: Die,
    /// The function whose frame it uses, and its entry.
    pub(super) outermost: (Die, u64),
}

pub(super) struct Body {
    pub offset: UnitOffset,
    pub entry: u64,
    ranges: Vec<Range<u64>>,
    /// What it is inlined into.
    pub parent: Option<usize>,
    outermost: usize,
    /// One past the last of the bodies within it.
    pub end: usize,
    described: OnceLock<Option<Arc<Instance>>>,
}

/// A unit's copies, each followed by those within it.
#[derive(Default)]
pub(super) struct Bodies {
    pub unit: usize,
    pub all: Vec<Body>,
    /// The code of those that are not inlined, by address.
    outermost: Vec<(Range<u64>, usize)>,
}

impl Bodies {
    /// Keeps what comes before any damage.
    fn of(unit: &Unit, lowest: u64) -> Self {
        let mut bodies = Self { unit: unit.number, ..Self::default() };
        _ = bodies.scan(unit, lowest);
        for index in (0..bodies.all.len()).rev() {
            let Body { parent, end, .. } = bodies.all[index];
            parent.into_iter().for_each(|parent| bodies.all[parent].end = bodies.all[parent].end.max(end));
        }
        bodies.outermost.sort_by_key(|(range, _)| range.start);
        bodies
    }

    fn scan(&mut self, unit: &Unit, lowest: u64) -> gimli::Result<()> {
        let dwarf = unit.get();
        let (mut entries, mut raw) = (dwarf.entries_raw(None)?, DebuggingInformationEntry::null());
        // The functions around the entry, with the place of each that has code.
        let (mut open, mut range_count) = (Vec::<(isize, Option<usize>)>::new(), 0);
        while !entries.is_empty() && range_count < MAX_RANGES {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            while open.pop_if(|(opened_at, _)| *opened_at >= depth).is_some() {}
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            let (tag, attributes) = (abbreviation.tag(), abbreviation.attributes());
            let is_inlined = tag == gimli::DW_TAG_inlined_subroutine;
            let has_code = |attribute: &gimli::AttributeSpecification| {
                matches!(attribute.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges)
            };
            if !(is_inlined || tag == gimli::DW_TAG_subprogram && attributes.iter().any(has_code)) {
                entries.skip_attributes(attributes)?;
                continue;
            }
            (raw.tag, raw.offset) = (tag, offset);
            entries.read_attributes(attributes, &mut raw.attrs)?;
            let ranges = dwarf.die_ranges(&raw).unwrap_or_default().map_while(Result::ok).take(entries::MAX_RANGES);
            let ranges = ranges.map(|range| range.begin..range.end).filter(|it| it.start >= lowest && !it.is_empty());
            let (index, ranges) = (self.all.len(), Vec::from_iter(ranges));
            let parent = open.last().and_then(|(_, index)| *index).filter(|_| is_inlined);
            let entry =
                entry_of(unit, &raw, &ranges).filter(|entry| *entry >= lowest && is_inlined == parent.is_some());
            open.push((depth, entry.map(|_| index).or(parent)));
            let Some(entry) = entry else { continue };
            range_count += ranges.len() + 1;
            self.outermost.extend(ranges.iter().filter(|_| !is_inlined).map(|range| (range.clone(), index)));
            let outermost = parent.map_or(index, |parent| self.all[parent].outermost);
            self.all.push(Body {
                offset,
                entry,
                ranges,
                parent,
                outermost,
                end: index + 1,
                described: OnceLock::new(),
            });
        }
        Ok(())
    }

    /// Those that have the code at an address, or are entered there. Each comes before those within it.
    pub fn around(&self, address: u64) -> Vec<usize> {
        let Some(mut index) = covering(&self.outermost, address) else { return Vec::new() };
        let (end, mut around) = (self.all[index].end, Vec::new());
        while index < end {
            let body = &self.all[index];
            if body.entry == address || body.ranges.iter().any(|range| range.contains(&address)) {
                around.push(index);
                index += 1;
            } else {
                index = body.end;
            }
        }
        around
    }
}

/// GCC lists the range with the entry first, though a cold part may lie below it.
fn entry_of(unit: &Unit, raw: &DebuggingInformationEntry<Reader>, ranges: &[Range<u64>]) -> Option<u64> {
    let first = ranges.first().map(|range| range.start);
    let stated = raw.attr_value(gimli::DW_AT_entry_pc).and_then(|value| match value {
        AttributeValue::Addr(_) | AttributeValue::DebugAddrIndex(_) => unit.get().attr_address(value).ok()?,
        distance => first?.checked_add(distance.udata_value()?),
    });
    stated.or(first)
}

fn linkage_name(entry: &Entry) -> Option<String> {
    [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name]
        .into_iter()
        .find_map(|it| text(&entry.unit, &entry.raw, it))
}

impl DebugInfo<'_> {
    /// The copies of the functions that have `hint` in their own or their mangled name.
    pub fn instances_with(&mut self, hint: &str) -> Vec<Arc<Instance>> {
        let (mut found, mut number) = (Vec::new(), 0);
        while number < self.graph().units.count() {
            // Keeping every unit's would double the memory that a large program takes.
            let bodies = self.graph().units.open(number).map(|unit| Bodies::of(&unit, self.lowest)).unwrap_or_default();
            let mut by_origin = HashMap::new();
            for (index, body) in bodies.all.iter().enumerate() {
                let units = &mut self.graph().units;
                let Some(entry) = units.entry(Die { unit: number, offset: body.offset }) else { continue };
                let origin = units.reference(&entry, gimli::DW_AT_abstract_origin).unwrap_or(entry.die());
                let is_wanted = *by_origin.entry(origin).or_insert_with(|| {
                    let lineage = units.lineage(entry);
                    lineage.iter().flat_map(|it| [it.name(), linkage_name(it)]).flatten().any(|it| it.contains(hint))
                });
                found.extend(is_wanted.then(|| self.instance(&bodies, index)).flatten());
            }
            number += 1;
        }
        found
    }

    /// The copies that have the code at an address, outermost first.
    pub fn instances_at(&mut self, address: u64) -> Vec<Arc<Instance>> {
        let Some(bodies) = self.unit_at(address).map(|unit| self.bodies(unit)) else { return Vec::new() };
        bodies.around(address).into_iter().filter_map(|index| self.instance(&bodies, index)).collect()
    }

    pub(super) fn bodies(&mut self, number: usize) -> Arc<Bodies> {
        if let Some(known) = self.bodies.get(&number) {
            return known.clone();
        }
        let bodies = self.graph().units.open(number).map(|unit| Bodies::of(&unit, self.lowest)).unwrap_or_default();
        self.bodies.entry(number).or_insert(bodies.into()).clone()
    }

    pub(super) fn instance(&mut self, bodies: &Bodies, index: usize) -> Option<Arc<Instance>> {
        bodies.all[index].described.get_or_init(|| self.describe(bodies, &bodies.all[index]).map(Arc::new)).clone()
    }

    fn describe(&mut self, bodies: &Bodies, body: &Body) -> Option<Instance> {
        let die = |body: &Body| Die { unit: bodies.unit, offset: body.offset };
        let entry = self.graph().units.entry(die(body))?;
        let lineage = self.graph().units.lineage(entry.clone());
        let declared = self.line_in(&lineage, gimli::DW_AT_decl_file, gimli::DW_AT_decl_line);
        let called_at = self.line_in(&lineage[..1], gimli::DW_AT_call_file, gimli::DW_AT_call_line);
        // GCC makes the first part of a function call the rest from where the function's name is.
        let column = lineage.iter().find_map(|entry| entry.number(gimli::DW_AT_decl_column));
        let is_continuation =
            column.is_some() && column == entry.number(gimli::DW_AT_call_column) && called_at == declared;
        let outermost = &bodies.all[body.outermost];
        Some(Instance {
            name: self.graph().qualified(entry),
            linkage: lineage.iter().find_map(linkage_name),
            entry: body.entry,
            ranges: body.ranges.clone(),
            declared,
            is_inlined: body.parent.is_some(),
            called_at,
            is_continuation,
            body: die(body),
            outermost: (die(outermost), outermost.entry),
        })
    }
}
