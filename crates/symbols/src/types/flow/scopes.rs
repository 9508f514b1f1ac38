//! The entries within a function and within all that is inlined into it.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::types::entries::{self, Entry, MAX_RANGES};
use crate::types::graph::Graph;
use crate::types::library;
use crate::types::location::{self, Piece};
use crate::types::units::Die;

/// The most entries that are read of one function, and the most address ranges of its scopes.
const MAX_ENTRIES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Scope {
    pub depth: isize,
    ranges: Arc<[Range<u64>]>,
    /// Whether it is the program's code rather than the standard library's.
    pub is_own: bool,
}

/// A variable or parameter that has a location.
pub(super) struct Located {
    pub entry: Entry,
    pub scope: Scope,
}

#[derive(Default)]
pub(super) struct Contents {
    pub variables: Vec<Located>,
    /// The functions that are called, by the address that each call returns to.
    pub callees: HashMap<u64, Die>,
}

impl Contents {
    pub fn of(graph: &mut Graph<'_>, function: &Entry, is_rust: bool) -> Self {
        let (mut contents, mut scopes) = (Self::default(), Vec::<Scope>::new());
        let unit = function.unit.get();
        let Ok(mut cursor) = unit.entries_at_offset(function.raw.offset) else { return contents };
        let ranges_read = Cell::new(0);
        for count in (0..MAX_ENTRIES).take_while(|_| ranges_read.get() < MAX_ENTRIES) {
            let Some(raw) = cursor.next_dfs().ok().flatten().filter(|raw| count == 0 || raw.depth > 0) else { break };
            while scopes.pop_if(|scope| scope.depth >= raw.depth).is_some() {}
            let outer = scopes.last();
            // It is in a local class or a nested function.
            if count > 0 && outer.is_none_or(|outer| outer.depth + 1 != raw.depth) {
                continue;
            }
            let entry = || Entry { unit: function.unit.clone(), raw: raw.clone() };
            let ranges = || {
                let ranges = entries::ranges(&function.unit, raw);
                ranges_read.set(ranges_read.get() + ranges.len());
                ranges.into()
            };
            match (raw.tag, outer) {
                (gimli::DW_TAG_inlined_subroutine, _) | (_, None) => {
                    let is_own = !library::is_standard(&graph.qualified(entry()), is_rust);
                    scopes.push(Scope { depth: raw.depth, ranges: ranges(), is_own });
                }
                (gimli::DW_TAG_lexical_block | gimli::DW_TAG_GNU_formal_parameter_pack, Some(outer)) => {
                    let has_code = raw.has_attr(gimli::DW_AT_low_pc) || raw.has_attr(gimli::DW_AT_ranges);
                    let ranges = if has_code { ranges() } else { outer.ranges.clone() };
                    scopes.push(Scope { depth: raw.depth, ranges, is_own: outer.is_own });
                }
                (gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter, Some(outer))
                    if raw.has_attr(gimli::DW_AT_location) =>
                {
                    contents.variables.push(Located { entry: entry(), scope: outer.clone() });
                }
                (gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site, _) => {
                    contents.callees.extend(call_site(graph, &entry()));
                }
                _ => {}
            }
        }
        contents
    }
}

/// Each attribute has an older name in GNU's extension.
fn call_site(graph: &Graph<'_>, site: &Entry) -> Option<(u64, Die)> {
    let either = |names: [gimli::DwAt; 2]| names.into_iter().find_map(|name| site.raw.attr_value(name));
    let returns_to =
        site.unit.get().attr_address(either([gimli::DW_AT_call_return_pc, gimli::DW_AT_low_pc])?).ok()??;
    Some((
        returns_to,
        graph.units.follow(&site.unit, either([gimli::DW_AT_call_origin, gimli::DW_AT_abstract_origin])?)?,
    ))
}

type Location = (Arc<[Range<u64>]>, Vec<Piece>);

impl Located {
    /// A single expression holds throughout its scope.
    pub fn locations(&self) -> Vec<Location> {
        let Some(attribute) = self.entry.raw.attr(gimli::DW_AT_location) else { return Vec::new() };
        let pieces = |expression| location::pieces(&self.entry.unit, expression);
        if let Some(expression) = attribute.exprloc_value() {
            return vec![(self.scope.ranges.clone(), pieces(expression))];
        }
        let list = self.entry.unit.get().attr_locations(attribute.value()).ok().flatten();
        let items = list.into_iter().flatten().map_while(Result::ok).take(MAX_RANGES);
        items.map(|item| (std::iter::once(item.range.begin..item.range.end).collect(), pieces(item.data))).collect()
    }
}
