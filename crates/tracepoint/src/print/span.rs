//! Expressions that point at bytes which we have: in the payload, or in a string literal.

use std::ops::Range;
use std::sync::Arc;

use super::number::{Number, Operator};
use super::{Compiled, Sample};
use crate::ctype::Int;
use crate::field::Place;

/// An array, or its end from some element on.
#[derive(Debug, Clone)]
pub(super) struct Span {
    source: Source,
    /// How many bytes of the source lie before the start.
    skip: Option<Number>,
    pub element: Int,
}

#[derive(Debug, Clone)]
enum Source {
    Field(Place),
    Literal(Arc<[u8]>),
}

impl Span {
    pub fn field(place: Place, element: Int) -> Span {
        Span { source: Source::Field(place), skip: None, element }
    }

    pub fn literal(mut text: Vec<u8>) -> Span {
        text.push(0);
        Span { source: Source::Literal(text.into()), skip: None, element: Int::BYTE }
    }

    pub fn skip(&self) -> Option<&Number> {
        self.skip.as_ref()
    }

    /// `self + count`.
    pub fn advance(self, count: Number) -> Compiled<Span> {
        let bytes = count.cast(Int::signed(8))?.with(Operator::Multiply, self.element.size.into())?;
        let skip = match self.skip {
            Some(earlier) => earlier.binary(Operator::Add, bytes)?,
            None => bytes,
        };
        Ok(Span { skip: Some(skip), ..self })
    }

    /// The bytes of a string literal, with its NUL.
    pub fn as_literal(&self) -> Option<&[u8]> {
        match (&self.source, &self.skip) {
            (Source::Literal(text), None) => Some(text),
            _ => None,
        }
    }

    /// The whole array's size, where it is the same in every sample.
    pub fn size(&self) -> Option<usize> {
        match (&self.source, &self.skip) {
            (Source::Field(Place::Fixed { size, .. }), None) => Some(*size),
            _ => self.as_literal().map(<[u8]>::len),
        }
    }

    /// The bytes of the payload that this covers, where they are the same in every sample.
    pub fn fixed(&self) -> Option<Range<usize>> {
        let Source::Field(Place::Fixed { offset, size }) = self.source else { return None };
        let skip = self.skip.as_ref().map_or(Some(0), Number::as_constant)?;
        Some(offset.checked_add(usize::try_from(skip).ok()?)?..offset.checked_add(size)?)
    }

    pub fn bytes<'a>(&'a self, sample: &Sample<'a>) -> Option<&'a [u8]> {
        let whole = match &self.source {
            Source::Field(place) => place.bytes(sample.kernel, sample.raw)?,
            Source::Literal(text) => text,
        };
        match &self.skip {
            Some(skip) => whole.get(usize::try_from(skip.evaluate(sample)?).ok()?..),
            None => Some(whole),
        }
    }
}
