//! Expressions that give text, for `%s`.

use super::number::Number;
use super::span::Span;
use super::{Sample, memory, write};
use crate::ctype::Int;
use crate::field::until_nul;

/// Values and their names, in the format's order. The values are cut to the width of the number that they describe.
pub(super) type Names = Vec<(u64, Vec<u8>)>;

#[derive(Debug)]
pub(super) enum Text {
    Chars(Span),
    /// The address of a constant string in the kernel.
    KernelString(Number),
    Choice(Number, Box<[Text; 2]>),
    /// `__print_symbolic`, of an unsigned number.
    Symbolic(Number, Names),
    /// `__print_flags`, of an unsigned number.
    Flags {
        value: Number,
        separator: Vec<u8>,
        names: Names,
    },
    /// `__print_hex` and `__print_hex_str`.
    Hex {
        bytes: Span,
        count: Number,
        separator: &'static str,
    },
    /// `__print_array`, whose elements have the span's type.
    Array {
        elements: Span,
        count: Number,
    },
    /// `__print_dynamic_array`, which perf lacks, so it looks as it does in the kernel.
    DynamicArray(Span),
    Bitmask(Span),
    CpuList(Span),
}

impl Text {
    /// The names of the first `__print_flags` in this.
    pub fn flag_names(&self) -> Option<&Names> {
        match self {
            Text::Flags { names, .. } => Some(names),
            Text::Choice(_, texts) => texts.iter().find_map(Text::flag_names),
            _ => None,
        }
    }

    /// Writes nothing if it gives `None`.
    pub fn write(&self, sample: &Sample, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Text::Chars(span) => out.extend(until_nul(span.bytes(sample)?)),
            Text::KernelString(address) => {
                let address = address.evaluate(sample)?;
                match sample.kernel.strings.get(&address) {
                    Some(text) => out.extend(text.as_bytes()),
                    None => write::hex(address, 1, out),
                }
            }
            Text::Choice(test, texts) => texts[usize::from(test.evaluate(sample)? == 0)].write(sample, out)?,
            Text::Symbolic(value, names) => {
                let value = value.evaluate(sample)?;
                match names.iter().find(|(named, _)| *named == value) {
                    Some((_, name)) => out.extend(name),
                    None => write::prefixed_hex(value, out),
                }
            }
            Text::Flags { value, separator, names } => write_flags(value.evaluate(sample)?, separator, names, out),
            Text::Hex { bytes, count, separator } => {
                write::hex_bytes(leading_elements(bytes, count, sample)?, separator, out);
            }
            Text::Array { elements, count } => {
                let values = numbers(leading_elements(elements, count, sample)?, elements.element, sample);
                write::joined(values, " ", out, write::decimal);
            }
            Text::DynamicArray(elements) => {
                let values = numbers(elements.bytes(sample)?, elements.element, sample);
                out.push(b'{');
                write::joined(values, ",", out, write::prefixed_hex);
                out.push(b'}');
            }
            Text::Bitmask(span) => memory::write_bitmap(span.bytes(sample)?, usize::MAX, sample.kernel, out),
            Text::CpuList(span) => memory::write_bit_list(span.bytes(sample)?, usize::MAX, sample.kernel, out),
        }
        Some(())
    }
}

/// The bytes of the first `count` elements. The kernel takes the count as an `int`, and a negative one as none.
fn leading_elements<'a>(span: &'a Span, count: &Number, sample: &Sample<'a>) -> Option<&'a [u8]> {
    let count = usize::try_from(count.evaluate(sample)? as i32).unwrap_or(0);
    span.bytes(sample)?.get(..count.checked_mul(span.element.size.into())?)
}

fn numbers(bytes: &[u8], element: Int, sample: &Sample) -> impl Iterator<Item = u64> {
    bytes.chunks_exact(element.size.into()).map(|bytes| sample.kernel.number(bytes))
}

/// Each name whose bits are all set takes them; the bits left over follow in hex.
fn write_flags(value: u64, separator: &[u8], names: &Names, out: &mut Vec<u8>) {
    let mut left = value;
    for (mask, name) in names {
        if *mask != 0 && left & mask == *mask {
            if left != value {
                out.extend(separator);
            }
            out.extend(name);
            left &= !mask;
            if left == 0 {
                return;
            }
        }
    }
    if left != 0 {
        if left != value {
            out.extend(separator);
        }
        write::prefixed_hex(left, out);
    }
}
