//! System calls as text, and their summaries.
//!
//! A [`Tracer`] takes a recording's records in time order, pairs each call's entry with its return, and writes lines in
//! the layout of `perf trace`. The [`Recipe`] says what a recorder must gather for that.

mod decode;
mod follow;
mod print;
mod recipe;
mod selection;
mod settings;
mod source;
mod tracer;

pub use follow::Survey;
pub use recipe::{MEMORY_EVENT, PATH_EVENT, Recipe};
pub use selection::Selection;
pub use settings::{Descriptors, Settings, Style, Window};
pub use source::{has_something_to_trace, is_same_event};
pub use tracer::{Gaps, Tracer};
