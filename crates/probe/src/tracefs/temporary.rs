//! Probes that last as long as one command.
//!
//! The uprobe PMU would need no cleaning up, but with `inherit` it makes the target's `fork` fail.

use std::ffi::CString;
use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStringExt;

use rustix::process::{Pid, WaitOptions};
use tachy_kernel::proc;

use super::{Definition, Registry};
use crate::Error;

/// A group is named this, then its purpose, its owner's process and a random number.
const PREFIX: &str = "tachy_";
const PURPOSES: [&str; 2] = [Temporary::FOR_EVENTS, Temporary::FOR_HEAP];
/// A killed owner's events close a moment after its pipe does. The sweeper tries for 5 seconds in all.
const RETRIES: u32 = 250;
const PAUSE_MICROSECONDS: u32 = 20_000;

/// Probes that are removed when this is dropped, so close their events first.
///
/// A child process removes them if this one is killed. If both are, the next to add temporary probes does.
pub struct Temporary {
    registry: Registry,
    /// One definition of each event.
    events: Vec<Definition>,
    sweeper: Pid,
    alarm: PipeWriter,
}

impl Temporary {
    /// The purpose of the probes that `-e` names.
    pub const FOR_EVENTS: &str = "event";
    /// The purpose of the probes on an allocator.
    pub const FOR_HEAP: &str = "heap";

    /// A new name for a group. The definitions that [`add`](Self::add) takes must be in such a group.
    pub fn group(purpose: &str) -> String {
        format!("{PREFIX}{purpose}_{}_{:x}", std::process::id(), fastrand::u32(..))
    }

    /// Adds them all, or none.
    pub fn add(registry: &Registry, definitions: &[Definition]) -> Result<Self, Error> {
        for stale in registry.list()?.iter().filter(|it| owner(&it.name.system).is_some_and(|pid| !proc::is_alive(pid)))
        {
            _ = registry.remove(stale);
        }
        let mut events = definitions.to_vec();
        events.sort_by(|a, b| a.name.cmp(&b.name));
        events.dedup_by(|a, b| a.name == b.name);
        let failed = |error: io::Error| {
            Error::refused(format!("cannot start a process ({error})"), "raise the limit on processes")
        };
        let removal = |event: &Definition| {
            let list = CString::new(registry.list_of(event).into_os_string().into_vec());
            Ok((list.map_err(|error| failed(error.into()))?, event.removal()?))
        };
        let removals = events.iter().map(removal).collect::<Result<Vec<_>, Error>>()?;
        let (sweeper, alarm) = start_sweeper(&removals).map_err(failed)?;
        let temporary = Self { registry: registry.clone(), events, sweeper, alarm };
        registry.add(definitions)?;
        Ok(temporary)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        // A byte, since a command that is still held has a copy of the pipe.
        _ = self.alarm.write(&[0]);
        _ = rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(self.sweeper), WaitOptions::empty()));
        // The sweeper may have been killed.
        self.events.iter().filter(|it| self.registry.has(&it.name)).for_each(|event| _ = self.registry.remove(event));
    }
}

fn owner(group: &str) -> Option<i32> {
    let (purpose, rest) = group.strip_prefix(PREFIX)?.split_once('_')?;
    rest.split_once('_').filter(|_| PURPOSES.contains(&purpose))?.0.parse().ok()
}

/// Starts a process that writes each command to its file once the pipe is written to or closed.
fn start_sweeper(commands: &[(CString, String)]) -> io::Result<(Pid, PipeWriter)> {
    let (wait, alarm) = io::pipe()?;
    // SAFETY: the child makes only system calls, on memory that was prepared before, and never returns.
    let pid = unsafe {
        match libc::fork() {
            0 => sweep(commands, wait.as_raw_fd(), alarm.as_raw_fd()),
            pid => pid,
        }
    };
    let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)?;
    // What is sent to this process's group must miss it.
    _ = rustix::process::setpgid(Some(pid), Some(pid));
    Ok((pid, alarm))
}

/// # Safety
///
/// Only for a new child, since it closes every descriptor.
unsafe fn sweep(commands: &[(CString, String)], wait: RawFd, alarm: RawFd) -> ! {
    // SAFETY: these calls are safe after a fork, and each pointer is valid for the length that goes with it.
    unsafe {
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            libc::signal(signal, libc::SIG_IGN);
        }
        libc::prctl(libc::PR_SET_NAME, c"probe-sweeper".as_ptr());
        libc::close(alarm);
        libc::dup2(wait, 0);
        // Whoever reads the other end of a pipe must not wait for this process.
        libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0);
        libc::read(0, [0u8].as_mut_ptr().cast(), 1);
        let mut retries = RETRIES;
        for (list, command) in commands {
            let file = libc::open(list.as_ptr(), libc::O_WRONLY | libc::O_APPEND);
            while libc::write(file, command.as_ptr().cast(), command.len()) < 0
                && io::Error::last_os_error().kind() == io::ErrorKind::ResourceBusy
                && retries > 0
            {
                retries -= 1;
                libc::usleep(PAUSE_MICROSECONDS);
            }
            libc::close(file);
        }
        libc::_exit(0)
    }
}
