//! A [`Diff`](tachy_analysis::diff::Diff) in the columns of `perf diff`, and as JSON.

mod columns;
mod json;
mod text;

pub use json::{Recording, write_json};
use tachy_analysis::diff::Method;
use tachy_analysis::profile::Key;
pub use text::write_text;

use crate::report::Field;

/// How a difference is shown.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The query's keys, in its order. Each must be [comparable](is_comparable).
    pub keys: Vec<Field>,
    /// The keys that a filter leaves one value for, which need no column.
    pub fixed: Vec<Key>,
    /// How the figures were compared.
    pub method: Method,
    /// Add each side's periods.
    pub periods: bool,
    /// Add how each figure is worked out.
    pub formulas: bool,
    /// What goes between columns, in place of padding.
    pub separator: Option<String>,
    /// Rows only.
    pub quiet: bool,
    /// List the differences in configuration that say little, too.
    pub all_settings: bool,
}

/// Whether a key's cells mean the same in different recordings.
pub fn is_comparable(field: &Field) -> bool {
    let keys = ["comm", "pid", "tid", "tgid", "cpu", "dso", "symbol", "symoff", "srcline", "srcfile", "trace"];
    keys.contains(&field.name)
}
