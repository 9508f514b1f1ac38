//! Compiles a `print fmt` once, and runs it on each sample without allocating.
//!
//! A print format is the argument list of a C `printf`. [`token`] and [`parser`] turn each argument into a tree of
//! [`number`]s, [`span`]s and [`text`]s with its constants folded. [`program`] pairs the arguments with the
//! [`conversion`]s of the format string.

mod builtin;
mod conversion;
mod fields;
mod memory;
mod number;
mod operand;
mod parser;
mod program;
mod shortcut;
mod span;
mod specifier;
mod text;
mod token;
mod type_name;
mod write;

use crate::error::PrintProblem;
use crate::field::Field;
use crate::kernel::Kernel;
use fields::FieldStyle;
use program::Program;

/// One sample's text stops here. The largest payload, 64 KiB, printed as an array takes less than half of this.
const MAX_OUTPUT: usize = 1 << 20;

/// The error completes the sentence "its print format ...".
type Compiled<T> = Result<T, String>;

/// What a compiled format runs on.
pub(crate) struct Sample<'a> {
    pub raw: &'a [u8],
    pub kernel: &'a Kernel,
    pub kernel_symbol: &'a dyn Fn(u64) -> Option<(String, u64)>,
}

/// Prints the samples of one tracepoint.
#[derive(Debug)]
pub(crate) struct Printer {
    program: Option<Program>,
    /// One for each field.
    styles: Vec<FieldStyle>,
    problem: Option<PrintProblem>,
}

impl Printer {
    pub fn compile(print_fmt: &str, fields: &[Field], kernel: &Kernel) -> Self {
        let (program, problem) = match Program::compile(print_fmt, fields, kernel) {
            Ok(program) => {
                let problem = program.unknown.clone().map(PrintProblem::UnknownValue);
                (Some(program), problem)
            }
            Err(cause) => (None, Some(PrintProblem::FieldsOnly(cause))),
        };
        let styles = fields.iter().map(|field| FieldStyle::choose(field, program.as_ref())).collect();
        Printer { program, styles, problem }
    }

    pub fn problem(&self) -> Option<&PrintProblem> {
        self.problem.as_ref()
    }

    pub fn flag_names(&self) -> Option<&[(u64, Vec<u8>)]> {
        let mut conversions = self.program.as_ref()?.pieces.iter().filter_map(|piece| piece.conversion.as_ref());
        conversions.find_map(|conversion| conversion.flag_names()).map(Vec::as_slice)
    }

    pub fn print(&self, fields: &[Field], sample: &Sample, out: &mut Vec<u8>) {
        match &self.program {
            Some(program) => write_bounded(program.pieces.iter(), out, |piece, out| piece.write(sample, out)),
            None => {
                out.extend(b"[FAILED TO PARSE] ");
                self.print_fields(fields, sample, out);
            }
        }
    }

    pub fn print_field(&self, fields: &[Field], index: usize, sample: &Sample, out: &mut Vec<u8>) {
        let field = fields.get(index).zip(self.styles.get(index));
        write_bounded(field.into_iter(), out, |(field, style), out| style.write(field, sample, out));
    }

    pub fn print_fields(&self, fields: &[Field], sample: &Sample, out: &mut Vec<u8>) {
        let own_fields = fields.iter().zip(&self.styles).filter(|(field, _)| !field.is_common());
        write_bounded(own_fields.enumerate(), out, |(index, (field, style)), out| {
            if index > 0 {
                out.push(b' ');
            }
            out.extend(field.name().as_bytes());
            out.push(b'=');
            style.write(field, sample, out)
        });
    }
}

/// Writes each item, or `?` where it has no value, until the text is too long.
fn write_bounded<T>(items: impl Iterator<Item = T>, out: &mut Vec<u8>, write: impl Fn(T, &mut Vec<u8>) -> Option<()>) {
    let limit = out.len() + MAX_OUTPUT;
    for item in items {
        if write(item, out).is_none() {
            out.push(b'?');
        }
        if out.len() > limit {
            out.truncate(limit);
            out.extend(b"[TEXT CUT AT 1 MiB]");
            return;
        }
    }
}
