//! Reduces DWARF's location expressions to the few forms that tell of a pointer.

use gimli::{Expression, Operation};

use super::entries::Entry;
use super::units::Unit;
use crate::dwarf::Reader;

/// Longer expressions describe computed values, not pointers.
const MAX_OPERATIONS: usize = 96;

/// What an address or a value counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Root {
    Zero,
    Register(u8),
    /// What a register held when the function was entered.
    OnEntry(u8),
    /// The function's `DW_AT_frame_base`.
    FrameBase,
    /// The canonical frame address.
    Cfa,
}

/// `root + offset`, plus some multiple of `stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Sum {
    pub root: Root,
    pub offset: i64,
    pub stride: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// The variable has this value.
    Is(Sum),
    /// It is in memory at this address.
    At(Sum),
    /// It is this far beyond where the word at this address points.
    Behind(Sum, i64),
}

/// Where some or all of a variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Piece {
    /// Within the variable.
    pub offset: u64,
    /// `None` for the whole.
    pub size: Option<u64>,
    pub place: Place,
}

/// A value on the expression's stack. With `beyond`, that much more than the word at `sum`.
#[derive(Clone, Copy)]
struct Term {
    sum: Sum,
    beyond: Option<i64>,
}

impl Term {
    fn new(root: Root, offset: i64) -> Self {
        Self { sum: Sum { root, offset, stride: 0 }, beyond: None }
    }

    fn constant(self) -> Option<i64> {
        (self.sum.root == Root::Zero && self.sum.stride == 0 && self.beyond.is_none()).then_some(self.sum.offset)
    }

    /// What is multiplied is an index, so only the factor is kept.
    fn times(self, factor: i64) -> Self {
        let is_number = self.sum.root == Root::Zero && self.beyond.is_none();
        let (offset, stride) = if is_number { (self.sum.offset, self.sum.stride) } else { (0, 1) };
        let (offset, stride) = (offset.wrapping_mul(factor), stride.checked_mul(factor.unsigned_abs()).unwrap_or(1));
        Self { sum: Sum { root: Root::Zero, offset, stride }, beyond: None }
    }

    fn plus(self, other: Self) -> Option<Self> {
        if let (Some(beyond), Some(more)) = (self.beyond, other.constant()) {
            return Some(Self { beyond: Some(beyond.wrapping_add(more)), ..self });
        }
        let root = match (self.sum.root, other.sum.root, self.beyond.or(other.beyond)) {
            (root, Root::Zero, None) | (Root::Zero, root, None) => root,
            _ => return None,
        };
        let (offset, stride) = (self.sum.offset.wrapping_add(other.sum.offset), gcd(self.sum.stride, other.sum.stride));
        Some(Self { sum: Sum { root, offset, stride }, beyond: None })
    }
}

pub(super) fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// The pieces that have one of the known forms.
pub(super) fn pieces(unit: &Unit, expression: Expression<Reader>) -> Vec<Piece> {
    let mut operations = expression.operations(unit.get().encoding());
    let (mut pieces, mut part, mut bits_before) = (Vec::new(), Vec::new(), 0u64);
    for _ in 0..MAX_OPERATIONS {
        match operations.next() {
            Ok(Some(Operation::Piece { size_in_bits, bit_offset })) => {
                if (bits_before | size_in_bits).is_multiple_of(8) && bit_offset.unwrap_or(0) == 0 {
                    let (offset, size) = (bits_before / 8, Some(size_in_bits / 8));
                    pieces.extend(place(unit, &part).map(|place| Piece { offset, size, place }));
                }
                bits_before = bits_before.saturating_add(size_in_bits);
                part.clear();
            }
            Ok(Some(operation)) => part.push(operation),
            Ok(None) if bits_before == 0 => {
                return Vec::from_iter(place(unit, &part).map(|place| Piece { offset: 0, size: None, place }));
            }
            _ => break,
        }
    }
    pieces
}

/// The address of a variable that is all in one place for the whole run.
pub(super) fn fixed_address(unit: &Unit, expression: Expression<Reader>) -> Option<u64> {
    match pieces(unit, expression)[..] {
        [Piece { size: None, place: Place::At(Sum { root: Root::Zero, offset, stride: 0 }), .. }] => {
            Some(offset as u64)
        }
        _ => None,
    }
}

/// What [`Root::FrameBase`] stands for in a function.
pub(super) fn frame_base(function: &Entry) -> Option<Sum> {
    let expression = function.raw.attr(gimli::DW_AT_frame_base)?.exprloc_value()?;
    match pieces(&function.unit, expression).first()?.place {
        Place::Is(sum) | Place::At(sum) => Some(sum),
        Place::Behind(..) => None,
    }
}

fn place(unit: &Unit, operations: &[Operation<Reader>]) -> Option<Place> {
    match operations {
        [Operation::Register { register }] => {
            Some(Place::Is(Term::new(Root::Register(register.0.try_into().ok()?), 0).sum))
        }
        [value @ .., Operation::StackValue] => match evaluate(unit, value)? {
            Term { sum, beyond: None } => Some(Place::Is(sum)),
            Term { sum, beyond: Some(beyond) } => (beyond == 0).then_some(Place::At(sum)),
        },
        address => evaluate(unit, address)
            .map(|Term { sum, beyond }| beyond.map_or(Place::At(sum), |by| Place::Behind(sum, by))),
    }
}

fn evaluate(unit: &Unit, operations: &[Operation<Reader>]) -> Option<Term> {
    let number = |value: u64| Term::new(Root::Zero, value as i64);
    let mut stack: Vec<Term> = Vec::new();
    for operation in operations {
        let term = match *operation {
            Operation::UnsignedConstant { value } | Operation::Address { address: value } => number(value),
            Operation::SignedConstant { value } => number(value as u64),
            Operation::AddressIndex { index } => number(unit.get().address(index).ok()?),
            Operation::RegisterOffset { register, offset, .. } => {
                Term::new(Root::Register(register.0.try_into().ok()?), offset)
            }
            Operation::FrameOffset { offset } => Term::new(Root::FrameBase, offset),
            Operation::CallFrameCFA => Term::new(Root::Cfa, 0),
            Operation::EntryValue { ref expression } => {
                match Expression(expression.clone()).operations(unit.get().encoding()).next().ok()?? {
                    Operation::Register { register } => Term::new(Root::OnEntry(register.0.try_into().ok()?), 0),
                    _ => return None,
                }
            }
            Operation::Deref { size, space: false, .. } if size == unit.get().address_size() => {
                Term { sum: stack.pop().filter(|term| term.beyond.is_none())?.sum, beyond: Some(0) }
            }
            Operation::PlusConstant { value } => stack.pop()?.plus(number(value))?,
            Operation::Plus => stack.pop()?.plus(stack.pop()?)?,
            Operation::Minus => stack.pop()?.times(-1).plus(stack.pop()?)?,
            Operation::Mul => {
                let (a, b) = (stack.pop()?, stack.pop()?);
                a.constant().map(|factor| b.times(factor)).or_else(|| b.constant().map(|factor| a.times(factor)))?
            }
            Operation::Shl => {
                let factor = 1i64.checked_shl(stack.pop()?.constant()?.try_into().ok()?)?;
                stack.pop()?.times(factor)
            }
            // These widen an index.
            Operation::Shra | Operation::Shr | Operation::And => {
                stack.pop()?;
                stack.pop()?;
                Term { sum: Sum { root: Root::Zero, offset: 0, stride: 1 }, beyond: None }
            }
            _ => return None,
        };
        stack.push(term);
    }
    stack.pop()
}
