//! Why events could not be opened.

use std::io;
use std::path::PathBuf;

use crate::host::sysctl;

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

    /// The refusal of something that normal users may do only up to this paranoid level.
    pub(crate) fn denied(action: impl Into<String>, level: i64) -> Self {
        match sysctl("perf_event_paranoid").filter(|paranoid| *paranoid > level) {
            Some(paranoid) if rustix::process::geteuid().is_root() => Self::refused(
                action,
                format!(
                    "kernel.perf_event_paranoid is {paranoid} and root lacks CAP_PERFMON here, or a policy forbids it"
                ),
                "in a container, add the capability with `--cap-add PERFMON`",
            ),
            Some(paranoid) => Self::refused(
                action,
                format!("kernel.perf_event_paranoid is {paranoid}"),
                format!("run as root, or allow it with `sudo sysctl kernel.perf_event_paranoid={level}`"),
            ),
            None => Self::refused(
                action,
                "a seccomp filter, security module or kernel lockdown forbids it",
                "allow perf_event_open in that policy; for a container, `--cap-add PERFMON` does",
            ),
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
