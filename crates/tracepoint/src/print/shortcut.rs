//! The commonest conversions, which need no expression evaluated and nothing padded.

use super::{Sample, write};
use crate::ctype::Int;

/// An integer at a fixed place in the payload.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stored {
    pub offset: usize,
    /// An element of an array has a value only if the payload holds all of the array.
    pub field_end: usize,
    pub int: Int,
}

/// An integer comes with the type that it is printed as.
#[derive(Debug, Clone, Copy)]
pub(super) enum Shortcut {
    Decimal(Stored, Int),
    Hex(Stored, Int),
    /// The offset of a string of 16 bytes, as a task's name is.
    Name(usize),
}

impl Stored {
    #[inline]
    fn value(self, sample: &Sample) -> Option<u64> {
        let raw = sample.raw.get(..self.field_end)?;
        Some(self.int.wrap(sample.kernel.number_at(raw, self.offset, self.int.size.into())?))
    }
}

impl Shortcut {
    /// Writes nothing if it gives `None`.
    #[inline]
    pub fn write(self, sample: &Sample, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Shortcut::Decimal(stored, shown) => {
                let value = shown.wrap(stored.value(sample)?);
                let is_negative = shown.signed && (value as i64) < 0;
                if is_negative {
                    out.push(b'-');
                }
                write::decimal(if is_negative { value.wrapping_neg() } else { value }, out);
            }
            Shortcut::Hex(stored, shown) => write::hex(shown.wrap(stored.value(sample)?), 1, out),
            Shortcut::Name(offset) => {
                let name: &[u8; 16] = sample.raw.get(offset..)?.first_chunk()?;
                write::start_of(name, name.iter().position(|byte| *byte == 0).unwrap_or(name.len()), out);
            }
        }
        Some(())
    }
}
