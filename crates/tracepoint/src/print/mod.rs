//! Printing samples.
#![allow(dead_code)]

use crate::error::PrintProblem;
use crate::field::{Field, Value};
use crate::kernel::Kernel;

pub(crate) struct Sample<'a> {
    pub raw: &'a [u8],
    pub kernel: &'a Kernel,
    pub kernel_symbol: &'a dyn Fn(u64) -> Option<(String, u64)>,
}

#[derive(Debug)]
pub(crate) struct Printer(PrintProblem);

impl Printer {
    pub fn compile(_: &str, _: &[Field], _: &Kernel) -> Self {
        Printer(PrintProblem::FieldsOnly("is not compiled yet".into()))
    }

    pub fn problem(&self) -> Option<&PrintProblem> {
        Some(&self.0)
    }

    pub fn print(&self, fields: &[Field], sample: &Sample, out: &mut Vec<u8>) {
        self.print_fields(fields, sample, out);
    }

    pub fn print_fields(&self, fields: &[Field], sample: &Sample, out: &mut Vec<u8>) {
        let show = |field: &Field| match field.value(sample.kernel, sample.raw) {
            Some(Value::Signed(number)) => format!("{}={number}", field.name()),
            Some(Value::Unsigned(number)) => format!("{}={number}", field.name()),
            Some(Value::Text(text)) => format!("{}={}", field.name(), String::from_utf8_lossy(text)),
            _ => format!("{}=?", field.name()),
        };
        out.extend(fields.iter().filter(|field| !field.is_common()).map(show).collect::<Vec<_>>().join(" ").bytes());
    }
}
