//! What one pass over a unit finds: its functions, its variables with addresses, and its named scopes.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use gimli::{AttributeValue, DebuggingInformationEntry, UnitOffset};

use super::entries::{flag, ranges, text};
use super::location;
use super::units::Unit;
use crate::dwarf::Reader;

/// The most address ranges that are kept of one unit's functions.
const MAX_FUNCTION_RANGES: usize = 1 << 22;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Language {
    C,
    Rust,
    /// C++, and others that are spelled like it.
    Other,
    /// A unit that dwz made does not say.
    #[default]
    Unstated,
}

/// A namespace, type or function that has entries in it.
struct Scope {
    entries: Range<usize>,
    parent: Option<usize>,
}

#[derive(Default)]
pub(super) struct Outline {
    pub language: Language,
    /// The first index of an array that does not state one.
    pub lower_bound: u64,
    /// By address.
    pub functions: Vec<(Range<u64>, UnitOffset)>,
    pub globals: HashMap<u64, UnitOffset>,
    /// Variables that are only declared, and defined structures. Each is sorted by the hash of a name.
    externs: Vec<(u64, UnitOffset)>,
    records: Vec<(u64, UnitOffset)>,
    /// In order of offset.
    scopes: Vec<Scope>,
}

impl Outline {
    /// Keeps what comes before any damage.
    pub fn of(unit: &Unit) -> Self {
        let mut outline = Self::default();
        let _ = outline.scan(unit);
        outline.functions.sort_by_key(|(range, _)| range.start);
        outline.externs.sort_unstable();
        outline.records.sort_unstable();
        outline
    }

    fn scan(&mut self, unit: &Unit) -> gimli::Result<()> {
        let dwarf = unit.get();
        let (mut entries, mut entry) = (dwarf.entries_raw(None)?, DebuggingInformationEntry::null());
        let mut open: Vec<(isize, usize)> = Vec::new();
        while !entries.is_empty() {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            while let Some((_, scope)) = open.pop_if(|(opened_at, _)| *opened_at >= depth) {
                self.scopes[scope].entries.end = offset.0;
            }
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            let (tag, attributes) = (abbreviation.tag(), abbreviation.attributes());
            let is_scope = is_record(tag) || matches!(tag, gimli::DW_TAG_namespace | gimli::DW_TAG_subprogram);
            if is_scope && abbreviation.has_children() {
                let parent = open.last().map(|(_, scope)| *scope);
                open.push((depth, self.scopes.len()));
                self.scopes.push(Scope { entries: offset.0..usize::MAX, parent });
            }
            let has = |names: &[gimli::DwAt]| attributes.iter().any(|attribute| names.contains(&attribute.name()));
            let is_wanted = match tag {
                gimli::DW_TAG_subprogram => has(&[gimli::DW_AT_low_pc, gimli::DW_AT_ranges]),
                gimli::DW_TAG_variable => has(&[gimli::DW_AT_location, gimli::DW_AT_declaration]),
                _ => depth == 0 || is_record(tag),
            };
            if is_wanted {
                (entry.tag, entry.offset) = (tag, offset);
                entries.read_attributes(attributes, &mut entry.attrs)?;
                self.note(unit, &entry);
            } else {
                entries.skip_attributes(attributes)?;
            }
        }
        Ok(())
    }

    fn note(&mut self, unit: &Unit, entry: &DebuggingInformationEntry<Reader>) {
        let named = || Some((hash(&text(unit, entry, gimli::DW_AT_name)?), entry.offset));
        match (entry.tag, flag(entry, gimli::DW_AT_declaration)) {
            (gimli::DW_TAG_subprogram, _) if self.functions.len() < MAX_FUNCTION_RANGES => {
                self.functions.extend(ranges(unit, entry).into_iter().map(|range| (range, entry.offset)));
            }
            (gimli::DW_TAG_variable, true) => self.externs.extend(named()),
            (gimli::DW_TAG_variable, false) => {
                let expression = entry.attr(gimli::DW_AT_location).and_then(gimli::Attribute::exprloc_value);
                if let Some(address) = expression.and_then(|expression| location::fixed_address(unit, expression)) {
                    self.globals.entry(address).or_insert(entry.offset);
                }
            }
            (tag, false) if is_record(tag) => self.records.extend(named()),
            _ => {
                if let Some(AttributeValue::Language(language)) = entry.attr_value(gimli::DW_AT_language) {
                    self.lower_bound = language.default_lower_bound().unwrap_or(0) as u64;
                    self.language = match language {
                        gimli::DW_LANG_C89
                        | gimli::DW_LANG_C
                        | gimli::DW_LANG_C99
                        | gimli::DW_LANG_C11
                        | gimli::DW_LANG_C17 => Language::C,
                        gimli::DW_LANG_Rust => Language::Rust,
                        _ => Language::Other,
                    };
                }
            }
        }
    }

    /// The namespaces, types and functions around an entry, innermost first.
    pub fn scopes_around(&self, entry: UnitOffset) -> impl Iterator<Item = UnitOffset> {
        let last = self.scopes.partition_point(|scope| scope.entries.start < entry.0).checked_sub(1);
        let outwards = std::iter::successors(last, |&scope| self.scopes[scope].parent).map(|scope| &self.scopes[scope]);
        outwards.filter(move |scope| scope.entries.contains(&entry.0)).map(|scope| UnitOffset(scope.entries.start))
    }

    /// The structures that may be defined with this name, in any scope.
    pub fn records_named(&self, name: &str) -> impl Iterator<Item = UnitOffset> {
        with_hash(&self.records, hash(name))
    }

    /// All the variables that are only declared.
    pub fn externs(&self) -> impl Iterator<Item = UnitOffset> {
        self.externs.iter().map(|(_, offset)| *offset)
    }

    /// The variables that may be declared with this name, in any scope.
    pub fn externs_named(&self, name: &str) -> impl Iterator<Item = UnitOffset> {
        with_hash(&self.externs, hash(name))
    }
}

pub(super) fn is_record(tag: gimli::DwTag) -> bool {
    matches!(tag, gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type)
}

fn with_hash(sorted: &[(u64, UnitOffset)], wanted: u64) -> impl Iterator<Item = UnitOffset> {
    let from = &sorted[sorted.partition_point(|(hash, _)| *hash < wanted)..];
    from.iter().take_while(move |(hash, _)| *hash == wanted).map(|(_, offset)| *offset)
}

fn hash(name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    hasher.finish()
}
