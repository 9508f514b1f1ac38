//! Tracepoint formats: parsing them, and reading and printing samples by them.
//!
//! A recording of tracepoints carries a blob of texts from tracefs. [`TracefsTexts`] writes that blob and
//! [`TracingData`] reads it. Each [`EventFormat`] in it gives the fields of a sample's raw payload, and the text that
//! the kernel's `print fmt` makes of them.

mod ctype;
mod error;
mod field;
mod format;
mod kernel;
mod print;
mod tracefs;
mod tracing_data;

pub use error::{Error, FormatError, PrintProblem};
pub use field::{Field, FieldReader, Value};
pub use format::EventFormat;
pub use tracefs::TracefsTexts;
pub use tracing_data::TracingData;
