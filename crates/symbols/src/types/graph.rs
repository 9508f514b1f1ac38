//! Types, read from their entries when they are first wanted.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use gimli::AttributeValue;

use super::entries::Entry;
use super::outline::{Language, is_record};
use super::units::{Die, Units};
use super::{TypeId, library};

/// How deep types may hold each other. It bounds every recursion over them.
pub(super) const MAX_DEPTH: u8 = 64;

#[derive(Clone, Debug)]
pub(super) struct Type {
    pub id: TypeId,
    pub name: String,
    /// 0 for an array of unknown length.
    pub size: u64,
    pub kind: Kind,
    pub owner: Owner,
    pub is_signed: bool,
    depth: u8,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// A number, or anything else that is not looked into.
    Scalar,
    /// Its target is read only when it is followed, so the graph has no cycles. `void` has no entry.
    Pointer(Option<Die>),
    /// The length is 0 if it is not known.
    Array(Arc<Type>, u64),
    Record(Record),
    /// What a pointer points to, where its unit has only the name. Its size is 0.
    Declared(Die),
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    /// Those of a union or a Rust enum overlap.
    pub fields: Arc<[Field]>,
    /// The first of its generic parameters that is a type.
    pub parameter: Option<Die>,
}

/// Whose type it is, which decides whether its fields mean anything to the programmer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Program,
    Library,
    /// The compiler's, and its fields are captured variables.
    Closure,
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    /// Empty for a base class, and for an anonymous structure or union.
    pub name: String,
    pub ty: Arc<Type>,
    pub offset: u64,
    /// From the start of the byte at `offset`.
    pub bits: Option<Range<u8>>,
    /// It tells a Rust enum's variants apart, and may be a spare value of a variant's field.
    pub is_tag: bool,
}

impl Field {
    pub fn size(&self) -> u64 {
        self.bits.as_ref().map_or(self.ty.size, |bits| bits.end.div_ceil(8).into())
    }
}

impl Type {
    pub fn new(name: String, size: u64, kind: Kind, owner: Owner) -> Arc<Self> {
        let (mut hasher, mut depth) = (DefaultHasher::new(), 0);
        (&name, size).hash(&mut hasher);
        match &kind {
            Kind::Array(element, _) => {
                element.id.hash(&mut hasher);
                depth = element.depth + 1;
            }
            Kind::Record(record) => {
                for field in record.fields.iter() {
                    (&field.name, field.offset, field.size(), &field.bits).hash(&mut hasher);
                    depth = depth.max(field.ty.depth + 1);
                }
            }
            _ => {}
        }
        let (kind, depth) = if depth > MAX_DEPTH { (Kind::Scalar, 0) } else { (kind, depth) };
        Arc::new(Self { id: TypeId(hasher.finish()), name, size, kind, owner, is_signed: false, depth })
    }

    fn with_sign(mut self: Arc<Self>, is_signed: bool) -> Arc<Self> {
        Arc::make_mut(&mut self).is_signed = is_signed;
        self
    }

    pub fn array(element: Arc<Self>, length: u64) -> Arc<Self> {
        let (name, size) = (super::spelling::array_name(&element.name, length), element.size.saturating_mul(length));
        Self::new(name, size, Kind::Array(element, length), Owner::Program)
    }

    pub fn fields(&self) -> &[Field] {
        match &self.kind {
            Kind::Record(record) => &record.fields,
            _ => &[],
        }
    }

    /// Whether it ends in an array that runs on past its size.
    pub fn is_open_ended(&self) -> bool {
        match &self.kind {
            Kind::Array(_, length) => *length == 0,
            Kind::Record(record) => record.fields.last().is_some_and(|last| last.ty.is_open_ended()),
            _ => false,
        }
    }
}

#[derive(Default)]
pub(super) struct TypeCache {
    types: HashMap<Die, Option<Arc<Type>>>,
    targets: HashMap<Die, Option<Arc<Type>>>,
    pub names: HashMap<Die, String>,
    pub first_language: Option<Language>,
    /// By the qualified name that a declaration has.
    pub definitions: HashMap<String, Option<Die>>,
    /// The variables with addresses in the first `units_searched` units.
    pub globals: HashMap<u64, Die>,
    pub units_searched: usize,
    /// How many types are being read, one within the other.
    pub nesting: u8,
}

pub(super) struct Graph<'a> {
    pub units: Units<'a>,
    pub cache: &'a mut TypeCache,
}

impl Graph<'_> {
    pub fn reborrow(&mut self) -> Graph<'_> {
        Graph { units: Units { sources: self.units.sources, search: self.units.search }, cache: self.cache }
    }

    /// `None` for a function, a type that no unit defines, or one that is damaged.
    pub fn type_at(&mut self, die: Die) -> Option<Arc<Type>> {
        if let Some(known) = self.cache.types.get(&die) {
            return known.clone();
        }
        if self.cache.nesting >= 2 * MAX_DEPTH {
            return None;
        }
        // A type that holds itself finds this.
        self.cache.types.insert(die, None);
        self.cache.nesting += 1;
        let read = self.units.entry(die).and_then(|entry| self.read(&entry));
        self.cache.nesting -= 1;
        self.cache.types.insert(die, read.clone());
        read
    }

    /// What a pointer points to. The search for a definition is left until [`completed`](Self::completed).
    pub fn target(&mut self, die: Die) -> Option<Arc<Type>> {
        if let Some(known) = self.cache.targets.get(&die) {
            return known.clone();
        }
        let entry = self.unaliased(die)?;
        let target = if entry.flag(gimli::DW_AT_declaration) && !entry.raw.has_attr(gimli::DW_AT_signature) {
            Some(Type::new(self.name_of(Some(entry.die())), 0, Kind::Declared(die), Owner::Program))
        } else {
            self.type_at(die)
        };
        self.cache.targets.entry(die).or_insert(target).clone()
    }

    /// The entry behind any qualifiers and typedefs.
    fn unaliased(&mut self, die: Die) -> Option<Entry> {
        let mut entry = self.units.entry(die)?;
        for _ in 0..MAX_DEPTH {
            if is_qualifier(entry.tag()) || entry.tag() == gimli::DW_TAG_typedef {
                entry = self.units.reference(&entry, gimli::DW_AT_type).and_then(|next| self.units.entry(next))?;
            }
        }
        Some(entry)
    }

    pub fn completed(&mut self, ty: &Arc<Type>) -> Option<Arc<Type>> {
        match ty.kind {
            Kind::Declared(die) => self.type_at(die),
            _ => Some(ty.clone()),
        }
    }

    /// The type that an entry's `DW_AT_type` refers to.
    pub fn type_of(&mut self, entry: &Entry) -> Option<Arc<Type>> {
        self.type_at(self.units.reference(entry, gimli::DW_AT_type)?)
    }

    fn read(&mut self, entry: &Entry) -> Option<Arc<Type>> {
        if let Some(elsewhere) = self.units.reference(entry, gimli::DW_AT_signature) {
            return self.type_at(elsewhere);
        }
        let size = entry.number(gimli::DW_AT_byte_size);
        let word = u64::from(entry.unit.get().address_size());
        let (size, kind) = match entry.tag() {
            tag if is_record(tag) => return self.record(entry),
            tag if is_qualifier(tag) => return self.type_of(entry),
            gimli::DW_TAG_typedef => return self.alias(entry),
            gimli::DW_TAG_array_type => {
                return Some(lengths(entry).into_iter().rfold(self.type_of(entry)?, Type::array));
            }
            gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type => {
                (size.unwrap_or(word), Kind::Pointer(self.units.reference(entry, gimli::DW_AT_type)))
            }
            gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type => {
                (size.or_else(|| Some(self.type_of(entry)?.size))?, Kind::Scalar)
            }
            gimli::DW_TAG_ptr_to_member_type => {
                // Clang states no size. A pointer to a method also holds what to add to `this`.
                let member = self.units.reference(entry, gimli::DW_AT_type).and_then(|die| self.unaliased(die));
                let is_method = member.is_some_and(|member| member.tag() == gimli::DW_TAG_subroutine_type);
                (size.unwrap_or(if is_method { 2 * word } else { word }), Kind::Scalar)
            }
            _ => return None,
        };
        let is_signed = match entry.raw.attr_value(gimli::DW_AT_encoding) {
            Some(AttributeValue::Encoding(encoding)) => {
                [gimli::DW_ATE_signed, gimli::DW_ATE_signed_char].contains(&encoding)
            }
            _ => entry.tag() == gimli::DW_TAG_enumeration_type && self.type_of(entry).is_some_and(|ty| ty.is_signed),
        };
        Some(Type::new(self.name_of(Some(entry.die())), size, kind, Owner::Program).with_sign(is_signed))
    }

    /// A structure with a name keeps it, so that its costs add up under one.
    fn alias(&mut self, entry: &Entry) -> Option<Arc<Type>> {
        let target = self.type_of(entry)?;
        let name = self.name_of(Some(entry.die()));
        if library::is_opaque_alias(&name) {
            return Some(Type::new(name, target.size, Kind::Scalar, Owner::Library));
        }
        let is_renamed = match target.kind {
            Kind::Record(_) => super::spelling::is_anonymous(&target.name),
            Kind::Scalar => target.owner == Owner::Program && !name.contains("::"),
            _ => false,
        };
        Some(if is_renamed {
            Type::new(name, target.size, target.kind.clone(), target.owner).with_sign(target.is_signed)
        } else {
            target
        })
    }
}

pub(super) fn is_qualifier(tag: gimli::DwTag) -> bool {
    use gimli::{DW_TAG_atomic_type, DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_volatile_type};
    [DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type, DW_TAG_atomic_type].contains(&tag)
}

/// An array's lengths, outermost first. 0 where one is not a constant.
pub(super) fn lengths(array: &Entry) -> Vec<u64> {
    let length = |range: &Entry| {
        let bound = |attribute: &gimli::Attribute<_>| {
            attribute.udata_value().map(i128::from).or_else(|| attribute.sdata_value().map(i128::from))
        };
        let by_bounds = || {
            let upper = bound(range.raw.attr(gimli::DW_AT_upper_bound)?)?;
            let usual = || Some(array.unit.outline().lower_bound.into());
            let lower = range.raw.attr(gimli::DW_AT_lower_bound).map_or_else(usual, bound)?;
            u64::try_from(upper - lower + 1).ok()
        };
        range.number(gimli::DW_AT_count).or_else(by_bounds).unwrap_or(0)
    };
    let ranges = array.children().into_iter().filter(|child| child.tag() == gimli::DW_TAG_subrange_type);
    let mut lengths = Vec::from_iter(ranges.take(MAX_DEPTH.into()).map(|range| length(&range)));
    // Fortran lists first the index that varies fastest.
    if matches!(array.raw.attr_value(gimli::DW_AT_ordering), Some(AttributeValue::Ordering(gimli::DW_ORD_col_major))) {
        lengths.reverse();
    }
    lengths
}
