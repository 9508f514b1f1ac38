//! Metrics in `explain` and `list`.

mod explain;
mod list;

pub use explain::{Explanation, explanations_text, part_names};
pub use list::Listing;
pub(crate) use list::Section;
