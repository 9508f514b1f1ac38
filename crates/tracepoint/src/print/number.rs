//! Integer expressions, with C's types and conversions.

use std::sync::Arc;

use super::shortcut::Stored;
use super::span::Span;
use super::{Compiled, Sample};
use crate::ctype::Int;
use crate::field::{Field, Place, Shape};

/// Bounds an expression's operations after folding, and with that the depth and the time of its evaluation.
const MAX_OPERATIONS: u32 = 512;

#[derive(Debug, Clone)]
pub(super) struct Number {
    node: Arc<Node>,
    pub int: Int,
    operations: u32,
}

#[derive(Debug)]
enum Node {
    Constant(u64),
    Field {
        offset: usize,
    },
    /// The first element of an array.
    First(Span),
    /// A field's size in bytes.
    Length(Place),
    Cast(Number),
    SwapBytes(Number),
    /// Works in the given type, which differs from the result's for a comparison.
    Binary(Operator, Int, Number, Number),
    Choice(Number, Number, Number),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

impl Operator {
    /// The operator, and how tightly it binds.
    pub fn parse(mark: &str) -> Option<(Operator, u8)> {
        use Operator::*;
        Some(match mark {
            "*" => (Multiply, 10),
            "/" => (Divide, 10),
            "%" => (Remainder, 10),
            "+" => (Add, 9),
            "-" => (Subtract, 9),
            "<<" => (ShiftLeft, 8),
            ">>" => (ShiftRight, 8),
            "<" => (Less, 7),
            "<=" => (LessOrEqual, 7),
            ">" => (Greater, 7),
            ">=" => (GreaterOrEqual, 7),
            "==" => (Equal, 6),
            "!=" => (NotEqual, 6),
            "&" => (BitAnd, 5),
            "^" => (BitXor, 4),
            "|" => (BitOr, 3),
            "&&" => (And, 2),
            "||" => (Or, 1),
            _ => return None,
        })
    }

    /// `None` where C gives no value: dividing by zero, or shifting by the type's width or more.
    fn apply(self, int: Int, left: u64, right: u64) -> Option<u64> {
        use Operator::*;
        let (a, b) = (int.wrap(left), int.wrap(right));
        let order = || if int.signed { (a as i64).cmp(&(b as i64)) } else { a.cmp(&b) };
        Some(match self {
            Divide | Remainder if b == 0 => return None,
            ShiftLeft | ShiftRight if right >= 8 * u64::from(int.size) => return None,
            Multiply => a.wrapping_mul(b),
            Divide if int.signed => (a as i64).wrapping_div(b as i64) as u64,
            Divide => a / b,
            Remainder if int.signed => (a as i64).wrapping_rem(b as i64) as u64,
            Remainder => a % b,
            Add => a.wrapping_add(b),
            Subtract => a.wrapping_sub(b),
            ShiftLeft => a << b,
            ShiftRight if int.signed => (a as i64 >> b) as u64,
            ShiftRight => a >> b,
            Less => order().is_lt().into(),
            LessOrEqual => order().is_le().into(),
            Greater => order().is_gt().into(),
            GreaterOrEqual => order().is_ge().into(),
            Equal => (a == b).into(),
            NotEqual => (a != b).into(),
            BitAnd => a & b,
            BitXor => a ^ b,
            BitOr => a | b,
            And => (a != 0 && b != 0).into(),
            Or => (a != 0 || b != 0).into(),
        })
    }
}

impl Number {
    fn leaf(node: Node, int: Int) -> Number {
        Number { node: Arc::new(node), int, operations: 1 }
    }

    fn branch(node: Node, int: Int, operations_below: u32) -> Compiled<Number> {
        if operations_below >= MAX_OPERATIONS {
            return Err(format!("has an expression of more than {MAX_OPERATIONS} operations"));
        }
        Ok(Number { node: Arc::new(node), int, operations: operations_below + 1 })
    }

    pub fn constant(value: u64, int: Int) -> Number {
        Number::leaf(Node::Constant(int.wrap(value)), int)
    }

    pub fn field(offset: usize, int: Int) -> Number {
        Number::leaf(Node::Field { offset }, int)
    }

    pub fn length(place: Place) -> Number {
        Number::leaf(Node::Length(place), Int::unsigned(4))
    }

    pub fn first(span: Span) -> Compiled<Number> {
        let (int, operations) = (span.element, span.skip().map_or(0, |skip| skip.operations));
        Number::branch(Node::First(span), int, operations)
    }

    pub fn cast(self, int: Int) -> Compiled<Number> {
        let operations = self.operations;
        match self.as_constant() {
            Some(value) => Ok(Number::constant(value, int)),
            None if self.int == int => Ok(self),
            None => Number::branch(Node::Cast(self), int, operations),
        }
    }

    pub fn swap_bytes(self, size: u8) -> Compiled<Number> {
        let operations = self.operations;
        Number::branch(Node::SwapBytes(self), Int::unsigned(size), operations)
    }

    pub fn binary(self, operator: Operator, right: Number) -> Compiled<Number> {
        use Operator::*;
        let common = self.int.common(right.int);
        let (working, result) = match operator {
            ShiftLeft | ShiftRight => (self.int.promoted(), self.int.promoted()),
            Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual | And | Or => (common, Int::INT),
            _ => (common, common),
        };
        let constants = self.as_constant().zip(right.as_constant());
        if let Some(value) = constants.and_then(|(left, right)| operator.apply(working, left, right)) {
            return Ok(Number::constant(value, result));
        }
        let operations = self.operations + right.operations;
        Number::branch(Node::Binary(operator, working, self, right), result, operations)
    }

    /// `self` on the left of an operator, and a small `int` on its right.
    pub fn with(self, operator: Operator, right: i32) -> Compiled<Number> {
        self.binary(operator, Number::constant(right as u64, Int::INT))
    }

    /// `self ? yes : no`.
    pub fn choose(self, yes: Number, no: Number) -> Compiled<Number> {
        let (int, operations) = (yes.int.common(no.int), self.operations + yes.operations + no.operations);
        match self.as_constant() {
            Some(0) => no.cast(int),
            Some(_) => yes.cast(int),
            None => Number::branch(Node::Choice(self, yes, no), int, operations),
        }
    }

    pub fn as_constant(&self) -> Option<u64> {
        if let Node::Constant(value) = *self.node { Some(value) } else { None }
    }

    /// The place of a field, or of a constant element of one.
    pub fn stored(&self) -> Option<Stored> {
        let (int, size) = (self.int, usize::from(self.int.size));
        match &*self.node {
            Node::Field { offset } => Some(Stored { offset: *offset, field_end: offset.checked_add(size)?, int }),
            Node::First(span) => {
                let bytes = span.fixed().filter(|bytes| bytes.len() >= size)?;
                Some(Stored { offset: bytes.start, field_end: bytes.end, int })
            }
            _ => None,
        }
    }

    /// Where this is stored, if it can follow `&`.
    pub fn address(&self) -> Option<Span> {
        match &*self.node {
            Node::Field { offset } => {
                Some(Span::field(Place::Fixed { offset: *offset, size: self.int.size.into() }, self.int))
            }
            Node::First(span) => Some(span.clone()),
            _ => None,
        }
    }

    /// Whether this is just that field, casts aside.
    pub fn is_field(&self, field: &Field) -> bool {
        match (&*self.node, field.place) {
            (Node::Cast(inner), _) => inner.is_field(field),
            (Node::Field { offset }, Place::Fixed { offset: wanted, .. }) => {
                *offset == wanted && field.shape == Shape::Scalar(self.int)
            }
            _ => false,
        }
    }

    /// `None` if the payload is too short, or C gives no value.
    pub fn evaluate(&self, sample: &Sample) -> Option<u64> {
        let value = match &*self.node {
            Node::Constant(value) => *value,
            Node::Field { offset } => sample.kernel.number_at(sample.raw, *offset, self.int.size.into())?,
            Node::First(span) => sample.kernel.number_at(span.bytes(sample)?, 0, self.int.size.into())?,
            Node::Length(place) => place.bytes(sample.kernel, sample.raw)?.len() as u64,
            Node::Cast(inner) => inner.evaluate(sample)?,
            Node::SwapBytes(inner) => inner.evaluate(sample)?.swap_bytes() >> (64 - 8 * self.int.size),
            Node::Binary(operator, int, left, right) => match (operator, left.evaluate(sample)?) {
                (Operator::And, 0) => 0,
                (Operator::Or, 1..) => 1,
                (_, left) => operator.apply(*int, left, right.evaluate(sample)?)?,
            },
            Node::Choice(test, yes, no) => if test.evaluate(sample)? != 0 { yes } else { no }.evaluate(sample)?,
        };
        Some(self.int.wrap(value))
    }
}
