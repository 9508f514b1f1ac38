//! What accesses to memory cost, as text and JSON.

mod dump;
pub(crate) mod json;
mod layout;
mod text;
pub(crate) mod words;

pub use dump::{DumpOptions, write_dump};
pub use json::overview_json;
pub use layout::layout_text;
pub use text::overview_text;
pub use words::{ESTIMATE, level as level_words};

/// How much of each list is shown.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most rows.
    pub rows: usize,
    /// Rows with a smaller percentage are left out.
    pub percent: f64,
    /// The most characters in a line.
    pub width: usize,
}
