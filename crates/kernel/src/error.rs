//! Why events could not be opened.

use std::io;
use std::path::PathBuf;

/// Why events could not be opened or read. Each message gives the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kernel, or a policy, turned something down.
    #[error("cannot {action}: {cause}; {fix}")]
    Refused {
        /// What was tried, such as `sample cycles`.
        action: String,
        /// Why it failed.
        cause: String,
        /// What the user can do.
        fix: String,
    },
    /// An event's name was refused.
    #[error(transparent)]
    Event(#[from] tachy_events::Error),
    /// sysfs does not say which CPUs there are.
    #[error("cannot read the list of CPUs in {}; mount sysfs", .0.display())]
    NoCpuList(PathBuf),
    /// A call that should not fail did.
    #[error("cannot {action}: {cause}")]
    System {
        /// What was tried.
        action: &'static str,
        /// The kernel's answer.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn refused(action: impl Into<String>, cause: impl ToString, fix: impl Into<String>) -> Self {
        Self::Refused { action: action.into(), cause: cause.to_string(), fix: fix.into() }
    }

    /// The cause and the fix, without the action.
    pub fn cause_and_fix(self) -> (String, String) {
        match self {
            Self::Refused { cause, fix, .. } => (cause, fix),
            other => {
                let text = other.to_string();
                let (cause, fix) = text.rsplit_once("; ").unwrap_or((&text, "try again"));
                (cause.into(), fix.into())
            }
        }
    }

    pub(crate) fn system<E: Into<io::Error>>(action: &'static str) -> impl FnOnce(E) -> Self {
        move |cause| Self::System { action, cause: cause.into() }
    }
}

pub(crate) fn errno(error: &io::Error) -> i32 {
    error.raw_os_error().unwrap_or(0)
}

pub(crate) fn is_denial(error: &io::Error) -> bool {
    matches!(errno(error), libc::EACCES | libc::EPERM)
}
