//! How a command ends.

use std::process::ExitCode;

/// How the process should end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// With this status.
    Code(u8),
    /// By this signal, so that a shell sees the interruption.
    Signal(i32),
}

impl Exit {
    pub const SUCCESS: Self = Self::Code(0);
    pub const FAILURE: Self = Self::Code(1);
    /// Results were printed, but part of the recording is missing.
    pub const INCOMPLETE: Self = Self::Code(3);
    /// A bad command line; perf's status for it.
    pub const USAGE: Self = Self::Code(129);

    /// Raises the signal, or gives the status to return from `main`.
    pub fn finish(self) -> ExitCode {
        match self {
            Self::Code(code) => code.into(),
            Self::Signal(signal) => {
                // SAFETY: restoring a default action and signalling ourselves touch no memory.
                unsafe {
                    libc::signal(signal, libc::SIG_DFL);
                    libc::raise(signal);
                }
                // The signal was blocked: say it as a shell would.
                (128 + signal as u8).into()
            }
        }
    }
}
