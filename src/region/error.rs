//! The library's one error.

use std::fmt;

/// Why something could not be counted. It displays as the cause and the fix, in words that may change.
#[derive(Clone, Debug)]
pub struct Error(String);

impl Error {
    pub(super) fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
