//! The limit on open files. Each event needs one for each thread and CPU.

use std::os::fd::{AsFd, AsRawFd};

use rustix::event::{EventfdFlags, eventfd};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::host::sysctl;

/// What a run needs besides its events: for its output, for `/proc`, and for the files that it names code by.
const SPARE: usize = 12;

/// Takes as many descriptors as may be had.
pub(crate) fn raise_limit() {
    let hard = getrlimit(Resource::Nofile).maximum;
    let system = sysctl("../fs/nr_open").and_then(|limit| u64::try_from(limit).ok()).max(hard);
    // Only root may pass the hard limit. Should both fail, running out is reported where it happens.
    for limit in [system, hard] {
        if setrlimit(Resource::Nofile, Rlimit { current: limit, maximum: limit }).is_ok() {
            return;
        }
    }
}

/// Whether the events have left enough. A file of `/proc` that cannot be opened would pass for a task that has ended.
pub(crate) fn has_spare() -> bool {
    let taken: Result<Vec<_>, _> = (0..SPARE).map(|_| eventfd(0, EventfdFlags::CLOEXEC)).collect();
    !matches!(taken, Err(rustix::io::Errno::MFILE | rustix::io::Errno::NFILE))
}

/// At most how many more files can be opened, given one that just was: the kernel hands out the lowest free number.
pub fn descriptors_left(newest: impl AsFd) -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).saturating_sub(newest.as_fd().as_raw_fd() as u64 + 1)
}
