//! What works on this machine, what does not, why, and the fix. Failed opens and `doctor` share it.

mod access;
mod checks;
mod limits;

pub(crate) use access::Privilege;
pub use checks::{Finding, Verdict, examine};

use crate::Error;

/// What is in the way, and what removes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Obstacle {
    pub cause: String,
    pub fix: String,
}

impl Obstacle {
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: fix.into() }
    }

    /// The error of an action that it stops.
    pub fn to(self, action: impl Into<String>) -> Error {
        Error::refused(action, self.cause, self.fix)
    }
}
