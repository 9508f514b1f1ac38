//! Saying why events that opened on trial did not open on their target.

use std::io;

use crate::diagnosis::Obstacle;
use crate::error::{errno, is_denial};
use crate::{Error, Host, Subject, proc};

/// Whether this failure to open an event on a task is because it has ended. One that is ending may be closed to all.
pub(crate) fn has_ended(tid: i32, error: &io::Error) -> bool {
    errno(error) == libc::ESRCH || is_denial(error) && (proc::is_exiting(tid) || proc::is_gone(tid))
}

pub(super) fn no_room(host: &Host<'_>, size: usize, error: &io::Error) -> Error {
    let action = format!("map buffers of {} KiB", size >> 10);
    if errno(error) == libc::ENOMEM {
        return Error::refused(action, "the kernel has no memory for them", "ask for less with -m");
    }
    let Obstacle { cause, fix } = host.without_locked_memory(size);
    Error::refused(action, format!("they {cause}"), format!("ask for less with -m, or {fix}"))
}

/// Why an event that opened on trial did not open on its target.
pub(crate) fn not_opened(host: &Host<'_>, name: &str, has_cgroup: bool, tid: Option<i32>, error: &io::Error) -> Error {
    let action = format!("open {name}");
    match (errno(error), tid) {
        (libc::EMFILE | libc::ENFILE, _) => host.without_descriptors().to(action),
        (libc::ENOSPC, _) => {
            Error::refused(action, "all of the CPU's watchpoint registers are in use", "watch fewer addresses")
        }
        (_, Some(tid)) if is_denial(error) => Error::refused(
            format!("attach to {tid}"),
            "it is another user's, or has raised its privileges",
            "run as root",
        ),
        (libc::EINVAL, None) if has_cgroup => {
            Error::refused(action, "its cgroup is not its group's", "give all events of a group the same cgroup")
        }
        (libc::ENOENT, _) if has_cgroup => Error::refused(
            format!("{action} in its cgroup"),
            "the perf_event controller is not active there",
            "in version 2, switch any controller on in the root's cgroup.subtree_control, which brings it along",
        ),
        _ if has_cgroup => {
            Error::refused(format!("{action} in its cgroup"), error, "check that the kernel has CONFIG_CGROUP_PERF")
        }
        _ => Error::refused(action, error, "check that the target and its CPUs are still there"),
    }
}

pub(super) fn nothing_attached(subject: &Subject, denied: usize) -> Error {
    match subject {
        Subject::User(user) if denied > 0 => {
            Error::refused(format!("watch user {user}"), "their processes are closed to you", "run as root")
        }
        Subject::User(user) => {
            Error::refused(format!("watch user {user}"), "they have no processes", "start one first, or use -a")
        }
        _ => Error::refused("attach", "the target has already ended", "check the id with ps"),
    }
}
