//! The lines and tables of a trace.

mod code;
mod fields;
mod lines;
mod summary;

pub(crate) use code::Code;
pub(crate) use fields::write_fields;
pub(crate) use lines::{Lines, Who};
pub(crate) use summary::{Tally, write_summary};
