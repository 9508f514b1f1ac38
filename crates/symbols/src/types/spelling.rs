//! Types' names, as the source would spell them. Qualifiers are left out.

use super::entries::{Entry, MAX_NAME};
use super::graph::{Graph, MAX_DEPTH, is_qualifier, lengths};
use super::outline::{Language, is_record};
use super::units::Die;

const ANONYMOUS: &str = "<anonymous>";

impl Graph<'_> {
    /// Reads no more of the type than its name needs.
    pub fn name_of(&mut self, die: Option<Die>) -> String {
        let Some(die) = die else { return "void".into() };
        if let Some(known) = self.cache.names.get(&die) {
            return known.clone();
        }
        if self.cache.nesting >= 3 * MAX_DEPTH {
            return "?".into();
        }
        self.cache.nesting += 1;
        let mut name = self.units.entry(die).map_or_else(|| "?".into(), |entry| self.spell(entry));
        self.cache.nesting -= 1;
        name.truncate(name.floor_char_boundary(MAX_NAME));
        self.cache.names.insert(die, name.clone());
        name
    }

    fn spell(&mut self, entry: Entry) -> String {
        if let Some(elsewhere) = self.units.reference(&entry, gimli::DW_AT_signature) {
            return self.name_of(Some(elsewhere));
        }
        let target = self.units.reference(&entry, gimli::DW_AT_type);
        let mut with_mark = |mark: char| {
            let name = self.name_of(target);
            if name.ends_with('*') { format!("{name}{mark}") } else { format!("{name} {mark}") }
        };
        match entry.tag() {
            gimli::DW_TAG_base_type => entry.name().map_or_else(|| "?".into(), plain_number),
            gimli::DW_TAG_pointer_type => entry.name().unwrap_or_else(|| with_mark('*')),
            gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type => with_mark('&'),
            gimli::DW_TAG_subroutine_type => "function".into(),
            gimli::DW_TAG_array_type => {
                lengths(&entry).into_iter().rfold(self.name_of(target), |element, length| array_name(&element, length))
            }
            tag if is_qualifier(tag) => self.name_of(target),
            tag => {
                let keyword = match tag {
                    _ if self.language(&entry) != Language::C => "",
                    gimli::DW_TAG_union_type => "union ",
                    gimli::DW_TAG_enumeration_type => "enum ",
                    _ if is_record(tag) => "struct ",
                    _ => "",
                };
                format!("{keyword}{}", self.qualified(entry))
            }
        }
    }

    /// A unit without a language is shared between others, so it goes by the first of those.
    pub fn language(&mut self, entry: &Entry) -> Language {
        let language = entry.unit.outline().language;
        if language != Language::Unstated {
            return language;
        }
        *self.cache.first_language.get_or_insert_with(|| {
            let mut all =
                (0..self.units.count()).filter_map(|number| Some(self.units.open(number)?.outline().language));
            all.find(|language| *language != Language::Unstated).unwrap_or_default()
        })
    }

    /// An entry's name, after those of the namespaces and types around it.
    pub fn qualified(&mut self, entry: Entry) -> String {
        let lineage = self.units.lineage(entry);
        let mut parts = vec![lineage.iter().find_map(Entry::name).unwrap_or_else(|| ANONYMOUS.into())];
        let declared = &lineage[lineage.len() - 1];
        for offset in declared.unit.outline().scopes_around(declared.raw.offset).take(MAX_DEPTH.into()) {
            let Some(scope) = self.units.entry(Die { unit: declared.unit.number, offset }) else { break };
            match scope.tag() {
                gimli::DW_TAG_namespace => parts.extend(scope.name().filter(|name| !is_inline_namespace(name))),
                gimli::DW_TAG_subprogram => break,
                _ if self.language(&scope) == Language::C => break,
                _ => {
                    parts.push(self.name_of(Some(scope.die())));
                    break;
                }
            }
        }
        parts.reverse();
        parts.join("::")
    }
}

pub(super) fn is_anonymous(name: &str) -> bool {
    name.ends_with(ANONYMOUS)
}

/// The new length goes before those that the element has.
pub(super) fn array_name(element: &str, length: u64) -> String {
    let mut stem = element;
    while let Some((before, digits)) = stem.strip_suffix(']').and_then(|rest| rest.rsplit_once('['))
        && digits.bytes().all(|digit| digit.is_ascii_digit())
    {
        stem = before;
    }
    let length = if length == 0 { String::new() } else { length.to_string() };
    format!("{stem}[{length}]{}", &element[stem.len()..])
}

/// Those in which libstdc++ and libc++ keep versions apart.
fn is_inline_namespace(name: &str) -> bool {
    matches!(name, "__cxx11" | "__1" | "_V2")
}

/// GCC says `long unsigned int`.
fn plain_number(name: String) -> String {
    let Some(size) = name.strip_suffix(" int").filter(|size| size.contains("long") || size.contains("short")) else {
        return name;
    };
    size.strip_suffix(" unsigned").map_or_else(|| size.into(), |size| format!("unsigned {size}"))
}
