//! Why a recording could not be made.

use std::io;

/// Why a recording could not be made or finished.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An event's name was refused.
    #[error(transparent)]
    Event(#[from] tachy_events::Error),
    /// An event could not be opened or read.
    #[error(transparent)]
    Kernel(#[from] tachy_kernel::Error),
    /// The command could not be started. Any earlier recording is still in place.
    #[error(transparent)]
    Start(#[from] tachy_kernel::StartError),
    /// Some cgroups have no event to go with.
    #[error("each cgroup needs an event of its own, as in `-e cycles,cycles -G a,b`; there are {0} too few")]
    SpareCgroups(usize),
    /// The allocator could not be probed.
    #[error("cannot name heap objects: {cause}; {fix}")]
    Allocations {
        /// Why.
        cause: String,
        /// What the user can do.
        fix: &'static str,
    },
    /// The kernel's code could not be copied.
    #[error("cannot copy the kernel's code from /proc/kcore: {0}; that takes root, CONFIG_PROC_KCORE and no lockdown")]
    Kcore(io::Error),
    /// The output could not be opened.
    #[error("cannot record to {name}: {cause}; choose another place with -o")]
    Create {
        /// The output.
        name: String,
        /// Why.
        cause: io::Error,
    },
    /// The output could not be written to.
    #[error("cannot write to {name}: {cause}; the recording is incomplete, and {}", what_is_left(cause))]
    Write {
        /// The output.
        name: String,
        /// Why.
        cause: io::Error,
    },
}

fn what_is_left(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => "its reader has ended",
        _ => "`tachy report` reads what came before",
    }
}
