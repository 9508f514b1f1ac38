//! One `field:` line of a format, and where that field's bytes are in a payload.

use std::sync::Arc;

use crate::ctype::Int;
use crate::kernel::Kernel;

/// One field of a tracepoint's payload.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    name: String,
    type_name: String,
    pub(crate) place: Place,
    pub(crate) shape: Shape,
}

/// A field's value in one sample.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value<'a> {
    /// A signed integer.
    Signed(i64),
    /// An unsigned integer or a pointer.
    Unsigned(u64),
    /// An array of `char`, up to its first NUL.
    Text(&'a [u8]),
    /// Any other array or structure, in the recording's byte order.
    Bytes(&'a [u8]),
}

/// Reads one field of a tracepoint's payloads.
#[derive(Debug, Clone)]
pub struct FieldReader {
    pub(crate) field: Field,
    pub(crate) kernel: Arc<Kernel>,
}

impl FieldReader {
    /// An integer, extended by its sign if it has one. `None` if the field is no integer, or lies outside `raw`.
    pub fn number(&self, raw: &[u8]) -> Option<u64> {
        match self.field.value(&self.kernel, raw)? {
            Value::Signed(number) => Some(number as u64),
            Value::Unsigned(number) => Some(number),
            Value::Text(_) | Value::Bytes(_) => None,
        }
    }

    /// A string. `None` if the field is no array of `char`, or lies outside `raw`.
    pub fn text<'a>(&self, raw: &'a [u8]) -> Option<&'a [u8]> {
        if let Value::Text(text) = self.field.value(&self.kernel, raw)? { Some(text) } else { None }
    }
}

/// Where a field's bytes are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Fixed {
        offset: usize,
        size: usize,
    },
    /// A flexible array: the rest of the payload.
    Tail {
        offset: usize,
    },
    /// The word at `offset` holds a length and a position, which counts from `base`.
    Located {
        offset: usize,
        size: usize,
        base: usize,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Scalar(Int),
    /// The elements' type. Structures count as arrays of bytes.
    Array(Int),
}

impl Place {
    /// The field's bytes, unless they lie outside the payload.
    pub fn bytes<'a>(self, kernel: &Kernel, raw: &'a [u8]) -> Option<&'a [u8]> {
        match self {
            Place::Fixed { offset, size } => raw.get(offset..)?.get(..size),
            Place::Tail { offset } => raw.get(offset..),
            Place::Located { offset, size, base } => {
                let word = kernel.number_at(raw, offset, size)? as usize;
                let rest = raw.get(base..)?.get(word & 0xffff..)?;
                // The oldest kernels give a position of 16 bits and no length.
                if size == 2 { Some(rest) } else { rest.get(..word >> 16) }
            }
        }
    }
}

impl Field {
    /// The field's name, such as `prev_pid`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether this is one of the `common_` fields with which every tracepoint starts.
    pub fn is_common(&self) -> bool {
        self.name.starts_with("common_")
    }

    /// The C type of the field, or of its elements.
    pub(crate) fn type_name(&self) -> &str {
        &self.type_name
    }

    pub(crate) fn is_text(&self) -> bool {
        matches!(self.shape, Shape::Array(Int { size: 1, .. })) && matches!(&*self.type_name, "char" | "const char")
    }

    pub(crate) fn value<'a>(&self, kernel: &Kernel, raw: &'a [u8]) -> Option<Value<'a>> {
        let bytes = self.place.bytes(kernel, raw)?;
        Some(match self.shape {
            Shape::Scalar(int) if int.signed => Value::Signed(int.wrap(kernel.number(bytes)) as i64),
            Shape::Scalar(_) => Value::Unsigned(kernel.number(bytes)),
            Shape::Array(_) if self.is_text() => Value::Text(until_nul(bytes)),
            Shape::Array(_) => Value::Bytes(bytes),
        })
    }

    /// Parses what follows `field:`, such as `char comm[16]; offset:8; size:16; signed:0;`.
    pub(crate) fn parse(line: &str, long_size: u8) -> Option<Field> {
        let (declaration, attributes) = line.split_once(';')?;
        let attribute = |wanted: &str| {
            let mut pairs = attributes.split(';').filter_map(|pair| pair.split_once(':'));
            Some(pairs.find(|(key, _)| key.trim() == wanted)?.1.trim().parse::<u32>().ok()? as usize)
        };
        let (offset, size) = (attribute("offset")?, attribute("size")?);
        let Declaration { name, mut words, length } = Declaration::parse(declaration)?;
        let place = match words.first().copied() {
            Some("__data_loc" | "__rel_loc") if !matches!(size, 2 | 4) => return None,
            Some("__data_loc") => Place::Located { offset, size, base: 0 },
            Some("__rel_loc") => Place::Located { offset, size, base: offset.checked_add(size)? },
            _ if size == 0 => Place::Tail { offset },
            _ => Place::Fixed { offset, size },
        };
        words.retain(|word| !matches!(*word, "__data_loc" | "__rel_loc"));

        let is_pointer = words.iter().any(|word| word.contains('*'));
        let named = if is_pointer { Some(Int::unsigned(long_size)) } else { Int::named(&words, long_size) };
        let signed = attribute("signed").map_or(named.is_some_and(|int| int.signed), |signed| signed != 0);
        let is_fixed = matches!(place, Place::Fixed { .. });
        let shape = match Int::of_size(size, signed) {
            Some(int) if is_fixed && length.is_none() => Shape::Scalar(int),
            _ => {
                let count = length.filter(|_| is_fixed).and_then(|length| length.trim().parse().ok());
                let measured = count.and_then(|count| Int::of_size(size.checked_div(count)?, signed));
                Shape::Array(measured.or(named).unwrap_or(Int::BYTE))
            }
        };
        Some(Field { name: name.to_owned(), type_name: words.join(" "), place, shape })
    }
}

/// A C declaration, with its brackets after the name or after the type.
struct Declaration<'a> {
    name: &'a str,
    words: Vec<&'a str>,
    /// What is between the brackets, which need not be a number.
    length: Option<&'a str>,
}

impl<'a> Declaration<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (before, length, after) = match text.split_once('[') {
            Some((before, rest)) => rest.rsplit_once(']').map(|(length, after)| (before, Some(length), after))?,
            None => (text, None, ""),
        };
        let mut words: Vec<&str> =
            [before, after].iter().flat_map(|part| part.split_inclusive('*')).flat_map(str::split_whitespace).collect();
        let name = words.pop()?;
        Some(Declaration { name, words, length })
    }
}

/// The C string at the start of `bytes`.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}
