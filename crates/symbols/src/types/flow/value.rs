//! What is known of a register, and the arithmetic on that.

use crate::types::location::gcd;

/// Where a value of unknown type arose: in a register, before or by an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Origin(u32);

impl Origin {
    pub fn before(instruction: usize, register: u8) -> Self {
        Self((instruction as u32) << 6 | u32::from(register & 31))
    }

    pub fn by(instruction: usize, register: u8) -> Self {
        Self(Self::before(instruction, register).0 | 32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Base {
    Number,
    /// The offset is one of the file's addresses.
    Image,
    /// The canonical frame address if 0. Otherwise, a stack pointer that was moved by an unknown amount.
    Frame(u32),
    /// An index into [`Objects`](super::objects::Objects).
    Object(u32),
    /// A number or a pointer.
    Unknown(Origin),
    /// Such as the distance between two objects, which turns a pointer to one into a pointer to the other.
    Tangled,
    /// A call destroyed it, so no path that uses the register comes this way.
    Dead,
}

/// `base + offset`, plus some multiple of `stride`. Where there is a stride, the offset is the first that was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Value {
    pub base: Base,
    pub offset: i64,
    pub stride: u64,
}

impl Value {
    pub const CFA: Self = Self::exactly(Base::Frame(0), 0);
    pub const DEAD: Self = Self::exactly(Base::Dead, 0);
    pub const TANGLED: Self = Self::exactly(Base::Tangled, 0);
    pub const ANY_NUMBER: Self = Self { base: Base::Number, offset: 0, stride: 1 };

    pub const fn exactly(base: Base, offset: i64) -> Self {
        Self { base, offset, stride: 0 }
    }

    pub const fn number(value: i64) -> Self {
        Self::exactly(Base::Number, value)
    }

    pub fn frame(instruction: usize) -> Self {
        Self::exactly(Base::Frame(instruction as u32 + 1), 0)
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.base, Base::Image | Base::Frame(_) | Base::Object(_))
    }

    pub fn constant(self) -> Option<i64> {
        (self.base == Base::Number && self.stride == 0).then_some(self.offset)
    }

    pub fn plus(self, amount: i64) -> Self {
        Self { offset: self.offset.wrapping_add(amount), ..self }
    }

    pub fn with_stride(self, stride: u64) -> Self {
        Self { stride: gcd(self.stride, stride), ..self }
    }

    /// Compilers add to an index to reach an array inside a structure, so that is kept. What is taken off is not.
    pub fn as_number(self) -> Self {
        match self.base {
            Base::Number => self,
            Base::Unknown(_) => Self::ANY_NUMBER.plus(self.offset.max(0)),
            _ => Self::ANY_NUMBER,
        }
    }

    pub fn as_multiple_of(self, factor: u64) -> Self {
        let number = self.as_number();
        if number.stride.is_multiple_of(factor) {
            return number;
        }
        let offset = if number.offset.unsigned_abs().is_multiple_of(factor) { number.offset } else { 0 };
        Self::number(offset).with_stride(factor)
    }

    pub fn low_32_bits(self) -> Self {
        let number = self.as_number();
        Self { offset: (number.offset as i32).into(), ..number }
    }

    pub fn times(self, factor: i64) -> Self {
        let Self { offset, stride, .. } = self.as_number();
        Self::number(offset.wrapping_mul(factor)).with_stride(stride.checked_mul(factor.unsigned_abs()).unwrap_or(1))
    }

    pub fn product(self, other: Self) -> Self {
        let divisor = |value: Self| gcd(value.as_number().offset.unsigned_abs(), value.as_number().stride);
        match (self.constant(), other.constant()) {
            (Some(factor), _) => other.times(factor),
            (_, Some(factor)) => self.times(factor),
            _ => Self::number(0).with_stride(divisor(self).checked_mul(divisor(other)).unwrap_or(1)),
        }
    }

    /// `None` if neither is known.
    pub fn add(self, other: Self) -> Option<Self> {
        let moved = |from: Self, by: Self| Some(from.plus(by.offset).with_stride(by.stride));
        match (self.base, other.base) {
            (Base::Dead, _) | (_, Base::Dead) | (Base::Unknown(_), Base::Unknown(_)) => None,
            (Base::Tangled, _) | (_, Base::Tangled) => Some(Self::TANGLED),
            (_, Base::Number) => moved(self, other),
            (Base::Number, _) => moved(other, self),
            (_, Base::Unknown(_)) => moved(self, other.as_number()),
            (Base::Unknown(_), _) => moved(other, self.as_number()),
            _ => Some(Self::TANGLED),
        }
    }

    pub fn subtract(self, other: Self) -> Option<Self> {
        match other.base {
            Base::Image | Base::Frame(_) | Base::Object(_) | Base::Tangled => Some(Self::TANGLED),
            Base::Unknown(_) if !self.is_pointer() => None,
            _ => self.add(other.times(-1)),
        }
    }

    /// Either of two values that count from the same place.
    pub fn or(self, other: Self) -> Self {
        self.with_stride(other.stride).with_stride(self.offset.abs_diff(other.offset))
    }
}
