//! The variables that the code at an address can see, and where each is while it is there.

use std::ops::Range;

use gimli::{AttributeValue, Expression, Operation};

use super::{DataType, DebugInfo, Instance};
use crate::Defined;
use crate::dwarf::Reader;
use crate::types::entries::{self, Entry, MAX_RANGES};
use crate::types::globals;
use crate::types::location::{self, Piece, Place, Root, Sum};
use crate::types::units::Die;
use crate::unwind::Rules;

/// The most blocks that are searched in one function.
const MAX_BLOCKS: usize = 1 << 12;

/// A variable, as it is at one address.
#[derive(Clone, Debug)]
pub struct Variable {
    /// As the source has it.
    pub name: String,
    /// Its type.
    pub ty: DataType,
    /// Whether it is one of its function's parameters.
    pub is_parameter: bool,
    /// What there is of it. Empty if it is optimised out here, or would have to be computed.
    pub parts: Vec<Part>,
    /// Whether the compiler describes it here, even if in a way that `parts` cannot.
    pub is_described: bool,
    /// It has one place in its function's frame throughout, which is filled only by the prologue or later.
    pub is_in_frame: bool,
    /// The code in which the compiler describes it.
    pub ranges: Vec<Range<u64>>,
}

/// Some or all of a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// Which bytes of the variable. The whole runs to `u64::MAX`.
    pub bytes: Range<u64>,
    /// Where they are.
    pub storage: Storage,
}

/// Where some bytes are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    /// They are this number.
    Is(Value),
    /// They are in memory, at this address.
    At(Value),
}

/// A number: `origin`, then for each of `loads` the word that far beyond where it points, and then `plus`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's line says what its fields are")]
pub struct Value {
    pub origin: Origin,
    pub loads: Vec<i64>,
    pub plus: i64,
}

/// What a [`Value`] starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The register with this DWARF number.
    Register(u8),
    /// This number.
    Constant(i64),
    /// Where this address of the file is once it is loaded.
    Address(u64),
}

impl Value {
    /// The origin itself.
    pub fn of(origin: Origin) -> Self {
        Self { origin, loads: Vec::new(), plus: 0 }
    }
}

/// What expressions count from at one address.
#[derive(Default)]
struct Frame {
    address: u64,
    is_at_entry: bool,
    base: Option<Sum>,
    end: Option<(u8, i64)>,
}

impl Frame {
    fn rebased(&self, sum: Sum) -> Sum {
        match self.base.filter(|_| sum.root == Root::FrameBase) {
            Some(base) => Sum { root: base.root, offset: base.offset.wrapping_add(sum.offset), ..sum },
            None => sum,
        }
    }

    fn value(&self, sum: Sum, has_address: bool) -> Option<Value> {
        let Sum { root, offset, stride: 0 } = self.rebased(sum) else { return None };
        let (register, height) = match root {
            Root::Zero if has_address => return Some(Value::of(Origin::Address(offset as u64))),
            Root::Zero => return Some(Value::of(Origin::Constant(offset))),
            Root::Register(register) => (register, 0),
            Root::OnEntry(register) if self.is_at_entry => (register, 0),
            Root::Cfa => self.end?,
            Root::OnEntry(_) | Root::FrameBase => return None,
        };
        Some(Value { plus: offset.wrapping_add(height), ..Value::of(Origin::Register(register)) })
    }

    fn part(&self, Piece { offset, size, place }: Piece, has_address: bool) -> Option<Part> {
        let storage = match place {
            Place::Is(sum) => Storage::Is(self.value(sum, has_address)?),
            Place::At(sum) => Storage::At(self.value(sum, has_address)?),
            Place::Behind(sum, plus) => {
                let pointer = self.value(sum, has_address)?;
                Storage::At(Value { origin: pointer.origin, loads: vec![pointer.plus], plus })
            }
        };
        // A table's address plus an index is no address of the file.
        let (Storage::Is(value) | Storage::At(value)) = &storage;
        let is_indexed = has_address && size.is_none() && matches!(value.origin, Origin::Register(_));
        (!is_indexed)
            .then(|| Part { bytes: offset..size.map_or(u64::MAX, |size| offset.saturating_add(size)), storage })
    }

    /// What the caller put on the stack lies above the frame's end.
    fn holds(&self, piece: &Piece) -> bool {
        let (Place::At(sum) | Place::Behind(sum, _)) = piece.place else { return false };
        let sum = self.rebased(sum);
        matches!(sum.root, Root::Register(_)) || sum.root == Root::Cfa && sum.offset < 0
    }
}

impl DebugInfo<'_> {
    /// A function's parameters, and those of its variables that are in scope at an address. Later ones hide earlier.
    pub fn variables(&mut self, function: &Instance, address: u64) -> Vec<Variable> {
        let (outermost, entered_at) = function.outermost;
        let base = self.graph().units.entry(outermost).as_ref().and_then(location::frame_base);
        let rules = self.binary.location_of(address).map(|location| self.binary.unwind_rules(location, false));
        let end = if let Some(Rules::Certain(rule)) = rules { rule.frame_end() } else { None };
        let frame = Frame { address, is_at_entry: address == entered_at, base, end };

        let mut blocks =
            Vec::from_iter(self.graph().units.entry(function.body).map(|it| (it, function.ranges.clone())));
        let (mut found, mut next) = (Vec::<Variable>::new(), 0);
        while let Some((block, ranges)) = blocks.get(next).filter(|_| next < MAX_BLOCKS).cloned() {
            for child in block.children() {
                match child.tag() {
                    gimli::DW_TAG_formal_parameter | gimli::DW_TAG_variable => {
                        found.extend(self.variable(child, &frame, &ranges));
                    }
                    gimli::DW_TAG_lexical_block | gimli::DW_TAG_GNU_formal_parameter_pack => {
                        let has_code =
                            child.raw.has_attr(gimli::DW_AT_low_pc) || child.raw.has_attr(gimli::DW_AT_ranges);
                        let own = if has_code { entries::ranges(&child.unit, &child.raw) } else { ranges.clone() };
                        blocks
                            .extend((!has_code || own.iter().any(|it| it.contains(&address))).then_some((child, own)));
                    }
                    _ => {}
                }
            }
            next += 1;
        }
        // A copy need not mention what it has lost, nor the function's static variables.
        let units = &mut self.graph().units;
        let origin = blocks.first().and_then(|(body, _)| units.reference(body, gimli::DW_AT_abstract_origin));
        for child in origin.and_then(|origin| units.entry(origin)).map(|it| it.children()).unwrap_or_default() {
            let is_variable = matches!(child.tag(), gimli::DW_TAG_formal_parameter | gimli::DW_TAG_variable);
            let variable = is_variable.then(|| self.variable(child, &frame, &function.ranges)).flatten();
            let unmentioned = variable.filter(|variable| found.iter().all(|known| known.name != variable.name));
            found.extend(unmentioned);
        }
        found
    }

    /// The variables outside functions that a function's unit defines or declares. Only the former have parts.
    pub fn unit_variables(&mut self, function: &Instance) -> Vec<Variable> {
        let Some(unit) = self.graph().units.open(function.body.unit) else { return Vec::new() };
        let outline = unit.outline();
        let mut defined = Vec::from_iter(outline.globals.values().copied());
        defined.sort();
        let mut found = Vec::new();
        for offset in outline.externs().chain(defined) {
            let units = &mut self.graph().units;
            let mut scopes =
                outline.scopes_around(offset).filter_map(|offset| units.entry(Die { unit: unit.number, offset }));
            if !scopes.any(|scope| scope.tag() == gimli::DW_TAG_subprogram)
                && let Some(entry) = units.entry(Die { unit: unit.number, offset })
            {
                let name = self.graph().qualified(entry.clone());
                found
                    .extend(self.variable(entry, &Frame::default(), &[]).map(|variable| Variable { name, ..variable }));
            }
        }
        found
    }

    /// The variable that a symbol names, in whichever unit defines it, or as the unit of `user` declares it.
    pub fn global(&mut self, symbol: &Defined, user: Option<&Instance>) -> Option<Variable> {
        let name = globals::symbol_name(&self.binary.search.places.settings, symbol.name.as_bytes());
        let unit = user.and_then(|function| self.graph().units.open(function.body.unit));
        let found = self.graph().global(symbol.address, &name, unit.as_deref())?;
        let storage = Storage::At(Value::of(Origin::Address(symbol.address)));
        Some(Variable {
            name: found.name,
            ty: DataType(found.ty),
            is_parameter: false,
            parts: vec![Part { bytes: 0..u64::MAX, storage }],
            is_described: true,
            is_in_frame: false,
            ranges: Vec::new(),
        })
    }

    fn variable(&mut self, entry: Entry, frame: &Frame, scope: &[Range<u64>]) -> Option<Variable> {
        let mut graph = self.graph();
        let lineage = graph.units.lineage(entry.clone());
        let mut variable = Variable {
            name: lineage.iter().find_map(Entry::name)?,
            ty: DataType(graph.units.type_in(&lineage).and_then(|ty| graph.type_at(ty))?),
            is_parameter: entry.tag() == gimli::DW_TAG_formal_parameter,
            parts: Vec::new(),
            is_described: false,
            is_in_frame: false,
            ranges: Vec::new(),
        };
        let has_either =
            |it: &&Entry| it.raw.has_attr(gimli::DW_AT_location) || it.raw.has_attr(gimli::DW_AT_const_value);
        let Some(entry) = lineage.iter().find(has_either) else { return Some(variable) };
        let Some(location) = entry.raw.attr(gimli::DW_AT_location) else {
            let number = entry.raw.attr_value(gimli::DW_AT_const_value).and_then(|value| match value {
                AttributeValue::Sdata(number) => Some(number),
                other => other.udata_value().map(|number| number as i64),
            });
            let whole = |number| Part { bytes: 0..u64::MAX, storage: Storage::Is(Value::of(Origin::Constant(number))) };
            let parts = Vec::from_iter(number.map(whole));
            return Some(Variable { parts, is_described: true, ranges: scope.into(), ..variable });
        };
        let mut expressions = Vec::from_iter(location.exprloc_value());
        let is_fixed = !expressions.is_empty();
        if is_fixed {
            variable.ranges = scope.into();
        }
        let list = entry.unit.get().attr_locations(location.value()).ok().flatten();
        for item in list.into_iter().flatten().map_while(Result::ok).take(MAX_RANGES) {
            let range = item.range.begin..item.range.end;
            // GCC gives an empty range to a parameter that the first instruction changes.
            let is_here = range.contains(&frame.address) || frame.is_at_entry && range.start == frame.address;
            expressions.extend(is_here.then_some(item.data));
            variable.ranges.extend((!range.is_empty()).then_some(range));
        }
        for expression in expressions.into_iter().filter(|expression| !expression.0.bytes().is_empty()) {
            let (has_address, pieces) = (has_address(entry, &expression), location::pieces(&entry.unit, expression));
            variable.is_described = true;
            variable.is_in_frame |= is_fixed && pieces.iter().any(|piece| frame.holds(piece));
            variable.parts.extend(pieces.into_iter().filter_map(|piece| frame.part(piece, has_address)));
        }
        Some(variable)
    }
}

fn has_address(entry: &Entry, expression: &Expression<Reader>) -> bool {
    let mut operations = expression.clone().operations(entry.unit.get().encoding());
    std::iter::from_fn(|| operations.next().ok()?)
        .any(|operation| matches!(operation, Operation::Address { .. } | Operation::AddressIndex { .. }))
}
