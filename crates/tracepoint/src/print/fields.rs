//! The value in `name=value`.

use std::sync::Arc;

use super::conversion::Conversion;
use super::program::Program;
use super::{Sample, write};
use crate::field::{Field, Value};

/// How one field's value is written.
#[derive(Debug)]
pub(super) enum FieldStyle {
    /// As the print format writes it.
    Converted { hex_prefix: bool, conversion: Arc<Conversion> },
    /// By its type. Pointers are in hex, and so are unsigned `long`s, which often hold addresses or flags.
    Plain { hex: bool },
}

impl FieldStyle {
    pub fn choose(field: &Field, program: Option<&Program>) -> FieldStyle {
        let converted = program.iter().flat_map(|program| &program.pieces).find_map(|piece| {
            let conversion = Arc::clone(piece.conversion.as_ref().filter(|conversion| conversion.shows(field))?);
            Some(FieldStyle::Converted { hex_prefix: piece.literal.ends_with(b"0x"), conversion })
        });
        let hex = field.type_name().contains('*') || field.type_name().contains("long");
        converted.unwrap_or(FieldStyle::Plain { hex })
    }

    pub fn write(&self, field: &Field, sample: &Sample, out: &mut Vec<u8>) -> Option<()> {
        let value = field.value(sample.kernel, sample.raw)?;
        match (self, value) {
            (FieldStyle::Converted { hex_prefix, conversion }, _) => {
                if *hex_prefix {
                    out.extend(b"0x");
                }
                conversion.write(sample, out)?;
            }
            (FieldStyle::Plain { hex: true }, Value::Unsigned(number)) => write::prefixed_hex(number, out),
            (_, Value::Unsigned(number)) => write::decimal(number, out),
            (_, Value::Signed(number)) => out.extend(itoa::Buffer::new().format(number).as_bytes()),
            (_, Value::Text(text)) => out.extend(text),
            (_, Value::Bytes(bytes)) => {
                out.extend(b"ARRAY[");
                write::hex_bytes(bytes, ", ", out);
                out.push(b']');
            }
        }
        Some(())
    }
}
