//! What an expression gives, and C's operators on each kind of it.

use super::Compiled;
use super::number::{Number, Operator};
use super::span::Span;
use super::text::Text;
use super::type_name::Type;
use crate::ctype::Int;
use crate::field::{Field, Place, Shape};

#[derive(Debug)]
pub(super) enum Operand {
    Number(Number),
    /// A kernel address, and the type that is there if we know it.
    Pointer(Number, Option<Int>),
    Span(Span),
    Text(Text),
}

impl Operand {
    pub fn field(field: &Field) -> Operand {
        match (field.shape, field.place) {
            (Shape::Scalar(int), Place::Fixed { offset, .. }) => Operand::Number(Number::field(offset, int)),
            (Shape::Scalar(int) | Shape::Array(int), place) => Operand::Span(Span::field(place, int)),
        }
    }

    pub fn number(self) -> Compiled<Number> {
        match self {
            Operand::Number(number) | Operand::Pointer(number, _) => Ok(number),
            _ => Err("uses an array or a string as a number".into()),
        }
    }

    /// As a condition, in which the address of an array is true.
    pub fn test(self) -> Compiled<Number> {
        if let Operand::Span(_) = self { Ok(Number::constant(1, Int::INT)) } else { self.number() }
    }

    pub fn span(self) -> Compiled<Span> {
        if let Operand::Span(span) = self { Ok(span) } else { Err("reads kernel memory that is not recorded".into()) }
    }

    pub fn text(self) -> Text {
        match self {
            Operand::Number(address) | Operand::Pointer(address, _) => Text::KernelString(address),
            Operand::Span(span) => Text::Chars(span),
            Operand::Text(text) => text,
        }
    }

    pub fn size(&self) -> Option<usize> {
        match self {
            Operand::Number(number) | Operand::Pointer(number, _) => Some(number.int.size.into()),
            Operand::Span(span) => span.size(),
            Operand::Text(_) => None,
        }
    }

    pub fn cast(self, to: Type, long_size: u8) -> Compiled<Operand> {
        Ok(match (self, to) {
            (Operand::Span(mut span), Type::Pointer(element)) => {
                span.element = element.unwrap_or(Int::BYTE);
                Operand::Span(span)
            }
            (operand, Type::Opaque) | (operand @ Operand::Text(_), Type::Pointer(_)) => operand,
            (operand, Type::Pointer(to)) => Operand::Pointer(operand.number()?.cast(Int::unsigned(long_size))?, to),
            (operand, Type::Bool) => Operand::Number(operand.test()?.with(Operator::NotEqual, 0)?),
            (operand, Type::Int(int)) => Operand::Number(operand.number()?.cast(int)?),
        })
    }

    /// Applies one of `+ - ~ ! * &`.
    pub fn unary(self, mark: &str) -> Compiled<Operand> {
        Ok(Operand::Number(match (mark, self) {
            ("&", span @ Operand::Span(_)) => return Ok(span),
            ("&", other) => return Ok(Operand::Span(other.number()?.address().ok_or("misuses '&'")?)),
            ("*", operand) => Number::first(operand.span()?)?,
            ("!", operand) => operand.test()?.with(Operator::Equal, 0)?,
            ("~", operand) => operand.number()?.with(Operator::BitXor, -1)?,
            ("-", operand) => operand.number()?.with(Operator::Multiply, -1)?,
            (_, operand) => operand.number()?.with(Operator::Add, 0)?,
        }))
    }

    pub fn binary(self, operator: Operator, right: Operand) -> Compiled<Operand> {
        use Operator::{Add, And, Multiply, Or, Subtract};
        Ok(match (self, operator, right) {
            (Operand::Span(span), Add, count) => Operand::Span(span.advance(count.number()?)?),
            (Operand::Pointer(_, None), Add | Subtract, _) | (_, Add | Subtract, Operand::Pointer(_, None)) => {
                return Err("needs the size of a kernel structure".into());
            }
            (Operand::Pointer(address, Some(to)), Add | Subtract, Operand::Number(count)) => {
                let bytes = count.cast(address.int)?.with(Multiply, to.size.into())?;
                Operand::Pointer(address.binary(operator, bytes)?, Some(to))
            }
            (left, And | Or, right) => Operand::Number(left.test()?.binary(operator, right.test()?)?),
            (left, _, right) => Operand::Number(left.number()?.binary(operator, right.number()?)?),
        })
    }

    /// `test ? yes : no`.
    pub fn choose(test: Number, yes: Operand, no: Operand) -> Compiled<Operand> {
        Ok(match (yes, no) {
            (Operand::Number(yes) | Operand::Pointer(yes, _), Operand::Number(no) | Operand::Pointer(no, _)) => {
                Operand::Number(test.choose(yes, no)?)
            }
            (yes, no) => Operand::Text(Text::Choice(test, Box::new([yes.text(), no.text()]))),
        })
    }
}
