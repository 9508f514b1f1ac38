//! Why tables could not be imported or read.

use std::path::{Path, PathBuf};

/// A file or folder that could not be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot use {}: {cause}; {fix}", .path.display())]
pub struct Error {
    path: PathBuf,
    cause: String,
    fix: &'static str,
}

impl Error {
    pub(crate) fn new(path: &Path, cause: impl ToString, fix: &'static str) -> Self {
        Self { path: path.into(), cause: cause.to_string(), fix }
    }

    /// A fault in what is being imported.
    pub(crate) fn in_source(path: &Path, cause: impl ToString) -> Self {
        Self::new(path, cause, "mend or remove it, and import again")
    }

    /// A fault in what was imported earlier.
    pub(crate) fn in_store(path: &Path, cause: impl ToString) -> Self {
        Self::new(path, cause, "delete its folder, and run `tachy events import` again")
    }
}
