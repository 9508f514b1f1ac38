//! An [`Annotation`](tachy_analysis::annotate::Annotation) as text and as JSON, and its pieces for other views.
//!
//! A line is its [`Figure`]s, its [`address`], its part of the [`Arrows`], and its [`pieces`]. All are printable.

mod arrows;
mod data_type;
mod figures;
mod json;
mod pieces;
mod text;

pub use arrows::Arrows;
pub use data_type::write_data_type;
pub use figures::{Figure, Heat, PercentType};
pub use json::JsonWriter;
pub use pieces::{Piece, Role, Style, address, function_name, pieces};
pub use text::{Layout, write_text};
