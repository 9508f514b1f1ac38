//! Why a probe could not be made.

/// Why a probe could not be made, listed or removed. Each message gives the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What the user wrote is malformed.
    #[error("cannot read `{text}`: {problem}")]
    Syntax {
        /// All of it.
        text: String,
        /// What is wrong.
        problem: String,
    },
    /// The user lacks the privilege.
    #[error("probes are kept in tracefs, which only root may use; run as root")]
    Forbidden,
    /// The target or the kernel does not allow it.
    #[error("{cause}; {fix}")]
    Refused {
        /// Why.
        cause: String,
        /// What the user can do.
        fix: String,
    },
    /// The target cannot be read.
    #[error(transparent)]
    Symbols(#[from] tachy_symbols::Unavailable),
    /// tracefs cannot be had.
    #[error(transparent)]
    Kernel(#[from] tachy_kernel::Error),
}

impl Error {
    pub(crate) fn syntax(text: &str, problem: impl Into<String>) -> Self {
        Self::Syntax { text: text.into(), problem: problem.into() }
    }

    pub(crate) fn refused(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Refused { cause: cause.into(), fix: fix.into() }
    }

    /// The message without the fix.
    pub fn cause(&self) -> String {
        if let Self::Refused { cause, .. } = self { cause.clone() } else { self.to_string() }
    }
}
