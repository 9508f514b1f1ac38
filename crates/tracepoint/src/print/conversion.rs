//! One `%` conversion of a format string, bound to its arguments. Numbers look as they do in glibc, which perf uses.

use super::memory::Memory;
use super::number::Number;
use super::operand::Operand;
use super::shortcut::Shortcut;
use super::span::Span;
use super::specifier::{Amount, Flags, Specifier};
use super::text::{Names, Text};
use super::{Compiled, Sample, write};
use crate::ctype::Int;
use crate::field::Field;
use crate::kernel::Kernel;

/// Padding stops here. The widest columns in the kernel's formats are below 100.
const MAX_PADDING: usize = 4096;

#[derive(Debug)]
pub(super) struct Conversion {
    flags: Flags,
    width: Option<Number>,
    precision: Option<Number>,
    subject: Subject,
}

#[derive(Debug)]
enum Subject {
    /// With the type to take it as, and the conversion's letter.
    Integer(Number, Int, u8),
    Char(Number),
    Text(Text),
    Pointer(Number),
    Symbol {
        address: Number,
        with_offset: bool,
    },
    Memory(Span, Memory),
}

impl Conversion {
    /// `arguments` are those that the specifier takes: its `*` amounts, then its subject.
    pub fn bind(specifier: &Specifier, arguments: Vec<Operand>, kernel: &Kernel) -> Compiled<Conversion> {
        let mut arguments = arguments.into_iter();
        let mut next = || arguments.next().ok_or("has too few arguments");
        let mut amount = |amount| match amount {
            Amount::Absent => Ok(None),
            Amount::Fixed(amount) => Ok(Some(Number::constant(amount.into(), Int::INT))),
            Amount::Argument => next()?.number().map(Some),
        };
        let (width, precision) = (amount(specifier.width)?, amount(specifier.precision)?);
        let operand = next()?;
        let subject = match (specifier.letter, specifier.extension) {
            (b's', _) => Subject::Text(operand.text()),
            (b'c', _) => Subject::Char(operand.number()?),
            (b'p', [kind @ (b's' | b'f' | b'S' | b'F' | b'B'), ..]) => {
                Subject::Symbol { address: operand.number()?, with_offset: kind.is_ascii_uppercase() }
            }
            (b'p', extension) => match (Memory::parse(extension, kernel.big_endian), operand) {
                (Some(memory), Operand::Span(span)) => Subject::Memory(span, memory),
                // What a kernel pointer points at is not recorded, so its address is all there is to show.
                (_, operand) => Subject::Pointer(operand.number()?.cast(Int::unsigned(kernel.long_size))?),
            },
            (letter, _) => {
                let int = Int { size: specifier.size, signed: matches!(letter, b'd' | b'i') };
                Subject::Integer(operand.number()?, int, letter)
            }
        };
        Ok(Conversion { flags: specifier.flags, width, precision, subject })
    }

    /// Whether this prints just that field, casts aside, in a way that can stand alone.
    pub fn shows(&self, field: &Field) -> bool {
        match &self.subject {
            // Without the `0` that the format writes before it, octal would be read as decimal.
            Subject::Integer(_, _, b'o') => false,
            Subject::Integer(number, ..)
            | Subject::Char(number)
            | Subject::Text(Text::KernelString(number))
            | Subject::Pointer(number)
            | Subject::Symbol { address: number, .. } => number.is_field(field),
            _ => false,
        }
    }

    /// A quicker way to the same text, if this prints what is at a fixed place, with no flag, width or precision.
    pub fn shortcut(&self) -> Option<Shortcut> {
        if self.width.is_some() || self.precision.is_some() || self.flags != Flags::default() {
            return None;
        }
        match &self.subject {
            Subject::Integer(number, shown, b'd' | b'i' | b'u') => Some(Shortcut::Decimal(number.stored()?, *shown)),
            Subject::Integer(number, shown, b'x') => Some(Shortcut::Hex(number.stored()?, *shown)),
            Subject::Text(Text::Chars(span)) => {
                span.fixed().filter(|bytes| bytes.len() == 16).map(|bytes| Shortcut::Name(bytes.start))
            }
            _ => None,
        }
    }

    pub fn flag_names(&self) -> Option<&Names> {
        if let Subject::Text(text) = &self.subject { text.flag_names() } else { None }
    }

    /// Writes nothing if it gives `None`.
    pub fn write(&self, sample: &Sample, out: &mut Vec<u8>) -> Option<()> {
        let amount = |amount: &Option<Number>| match amount {
            Some(amount) => Some(Some(amount.evaluate(sample)? as i32)),
            None => Some(None),
        };
        let signed_width = amount(&self.width)?;
        let width = signed_width.map(|width| width.unsigned_abs() as usize);
        let precision = amount(&self.precision)?.and_then(|precision| usize::try_from(precision).ok());
        let flags = Flags { left: self.flags.left || signed_width.is_some_and(i32::is_negative), ..self.flags };
        let least = width.unwrap_or(0).min(MAX_PADDING);

        let start = out.len();
        match &self.subject {
            Subject::Integer(number, int, letter) => {
                let value = int.wrap(number.evaluate(sample)?);
                write_integer(value, *letter, flags, least, precision, out);
            }
            // Formats use a NUL for "no character".
            Subject::Char(number) => out.extend(Some(number.evaluate(sample)? as u8).filter(|byte| *byte != 0)),
            Subject::Text(text) => {
                text.write(sample, out)?;
                out.truncate(precision.map_or(usize::MAX, |precision| start + precision));
            }
            Subject::Pointer(address) => match address.evaluate(sample)? {
                0 => out.extend(b"(nil)"),
                address => write::prefixed_hex(address, out),
            },
            Subject::Symbol { address, with_offset } => {
                write_symbol(address.evaluate(sample)?, *with_offset, sample, out)
            }
            Subject::Memory(span, memory) => {
                memory.write(span.bytes(sample)?, width, sample.kernel, out)?;
                if memory.counts_by_width() {
                    return Some(());
                }
            }
        }
        let padding = least.saturating_sub(out.len() - start);
        write::insert(if flags.left { out.len() } else { start }, b' ', padding, out);
        Some(())
    }
}

fn write_symbol(address: u64, with_offset: bool, sample: &Sample, out: &mut Vec<u8>) {
    let Some((name, offset)) = (sample.kernel_symbol)(address) else { return write::prefixed_hex(address, out) };
    out.extend(name.as_bytes());
    if with_offset {
        out.push(b'+');
        write::prefixed_hex(offset, out);
    }
}

/// Everything of an integer but the spaces that pad it to `width`.
fn write_integer(value: u64, letter: u8, flags: Flags, width: usize, precision: Option<usize>, out: &mut Vec<u8>) {
    let start = out.len();
    let mut magnitude = value;
    match letter {
        b'd' | b'i' => {
            magnitude = (value as i64).unsigned_abs();
            out.extend(if (value as i64) < 0 { Some(b'-') } else { flags.positive_sign });
        }
        b'x' | b'X' if flags.alternate && value != 0 => out.extend(b"0x"),
        _ => {}
    }

    let digits = out.len();
    match letter {
        _ if value == 0 && precision == Some(0) => {}
        b'x' | b'X' => write::hex(magnitude, 1, out),
        b'o' => write::octal(magnitude, out),
        _ => write::decimal(magnitude, out),
    }
    if letter == b'X' {
        out[start..].make_ascii_uppercase();
    }

    let zeros = match precision {
        Some(precision) => precision.min(MAX_PADDING).saturating_sub(out.len() - digits),
        None if flags.zero && !flags.left => width.saturating_sub(out.len() - start),
        None => 0,
    };
    let needs_octal_zero = letter == b'o' && flags.alternate && out.get(digits) != Some(&b'0');
    write::insert(digits, b'0', zeros.max(needs_octal_zero.into()), out);
}
