//! Reads structures, classes, unions and Rust enums.

use std::ops::Range;
use std::sync::Arc;

use gimli::{Endianity, Operation, Reader as _};

use super::entries::Entry;
use super::graph::{Field, Graph, Kind, Owner, Record, Type};
use super::outline::Language;
use super::units::Die;
use super::{library, spelling};

impl Graph<'_> {
    pub fn record(&mut self, entry: &Entry) -> Option<Arc<Type>> {
        let name = self.name_of(Some(entry.die()));
        if entry.flag(gimli::DW_AT_declaration) {
            return self.definition(entry, name).and_then(|definition| self.type_at(definition));
        }
        let (size, children) = (entry.number(gimli::DW_AT_byte_size)?, entry.children());
        let is_rust = self.language(entry) == Language::Rust;
        let is_lambda = (spelling::is_anonymous(&name) || entry.name().is_some_and(|own| own.starts_with("<lambda")))
            && children.iter().any(|child| child.name().is_some_and(|name| name.starts_with("operator()")));
        let owner = if is_lambda { Owner::Closure } else { library::owner_of(&name, is_rust) };
        let parameter = children.iter().find(|child| child.tag() == gimli::DW_TAG_template_type_parameter);
        let parameter = parameter.and_then(|child| self.units.reference(child, gimli::DW_AT_type));

        let mut fields = Vec::new();
        for child in &children {
            match child.tag() {
                gimli::DW_TAG_variant_part => self.add_variants(child, &mut fields),
                _ => fields.extend(self.field(child)),
            }
        }
        for field in &mut fields {
            field.name = library::source_name(&field.name, owner, is_rust);
        }
        if library::is_raw_storage(&name) {
            let held = parameter.and_then(|held| self.type_at(held));
            fields =
                Vec::from_iter(held.map(|ty| Field { name: String::new(), ty, offset: 0, bits: None, is_tag: false }));
        }
        fields.sort_by_key(|field| (field.offset, field.bits.as_ref().map(|bits| bits.start)));
        // A type that no unit defines is not padding. It takes the room up to the next field.
        let mut end = size;
        for field in fields.iter_mut().rev() {
            if matches!(field.ty.kind, Kind::Declared(_)) {
                field.ty =
                    Type::new(field.ty.name.clone(), end.saturating_sub(field.offset), Kind::Scalar, Owner::Library);
            }
            end = field.offset;
        }
        if let Some(last) = fields.last_mut().filter(|_| library::ends_in_slice(&name)) {
            last.ty = Type::array(last.ty.clone(), 0);
        }
        Some(Type::new(name, size, Kind::Record(Record { fields: fields.into(), parameter }), owner))
    }

    /// Each variant is a structure as large as the enum.
    fn add_variants(&mut self, part: &Entry, fields: &mut Vec<Field>) {
        for child in part.children() {
            if child.tag() == gimli::DW_TAG_variant {
                fields.extend(child.children().first().and_then(|variant| self.field(variant)));
            } else if let Some(tag) = self.field(&child) {
                fields.push(Field { name: "<tag>".into(), is_tag: true, ..tag });
            }
        }
    }

    /// `None` for what takes no room in the object, and for a virtual base, whose place is not fixed.
    fn field(&mut self, entry: &Entry) -> Option<Field> {
        let is_static = entry.flag(gimli::DW_AT_declaration) || entry.flag(gimli::DW_AT_external);
        if !matches!(entry.tag(), gimli::DW_TAG_member | gimli::DW_TAG_inheritance) || is_static {
            return None;
        }
        let (die, mut offset, mut bits) =
            (self.units.reference(entry, gimli::DW_AT_type)?, member_offset(entry)?, None);
        let ty = self.type_at(die);
        let ty = ty.unwrap_or_else(|| Type::new(self.name_of(Some(die)), 0, Kind::Declared(die), Owner::Library));
        if let Some(width) = entry.number(gimli::DW_AT_bit_size) {
            let first = first_bit(entry, offset, ty.size, width)?;
            let start = (first % 8) as u8;
            (offset, bits) = (first / 8, Some(Range { start, end: start.checked_add(width.try_into().ok()?)? }));
        }
        Some(Field { name: entry.name().unwrap_or_default(), ty, offset, bits, is_tag: false })
    }

    /// Finds the unit that defines what another only declares. C lets units use one name for different types.
    fn definition(&mut self, declaration: &Entry, qualified: String) -> Option<Die> {
        if let Some(known) = self.cache.definitions.get(&qualified) {
            return *known;
        }
        let name = declaration.name()?;
        let may_differ = self.language(declaration) == Language::C;
        let (mut found, mut number): (Vec<Entry>, _) = (Vec::new(), 0);
        while number < self.units.count() && (may_differ || found.is_empty()) {
            if let Some(unit) = self.units.open(number) {
                for offset in unit.outline().records_named(&name) {
                    let die = Die { unit: number, offset };
                    if self.name_of(Some(die)) == qualified {
                        found.extend(self.units.entry(die));
                    }
                }
            }
            number += 1;
        }
        let shape = |entry: &Entry| (entry.number(gimli::DW_AT_byte_size), entry.children().first().map(Entry::name));
        let agreed = found.first().filter(|first| found.iter().all(|other| shape(other) == shape(first)));
        *self.cache.definitions.entry(qualified).or_insert(agreed.map(Entry::die))
    }
}

fn member_offset(member: &Entry) -> Option<u64> {
    let Some(location) = member.raw.attr(gimli::DW_AT_data_member_location) else { return Some(0) };
    location.udata_value().or_else(|| {
        let mut operations = location.exprloc_value()?.operations(member.unit.get().encoding());
        match (operations.next().ok()??, operations.next().ok()?) {
            (Operation::PlusConstant { value }, None) => Some(value),
            _ => None,
        }
    })
}

/// Before version 4, bits count from the most significant one of the word that holds the field.
fn first_bit(member: &Entry, offset: u64, type_size: u64, width: u64) -> Option<u64> {
    if let Some(first) = member.number(gimli::DW_AT_data_bit_offset) {
        return Some(first);
    }
    let attribute = member.raw.attr(gimli::DW_AT_bit_offset)?;
    let from_top = attribute.udata_value().map(|bits| bits as i64).or_else(|| attribute.sdata_value())?;
    let word = i128::from(member.number(gimli::DW_AT_byte_size).unwrap_or(type_size)) * 8;
    let is_little = gimli::Section::reader(&member.unit.get().dwarf.debug_info).endian().is_little_endian();
    let within = if is_little { word - i128::from(from_top) - i128::from(width) } else { from_top.into() };
    (i128::from(offset) * 8 + within).try_into().ok()
}
