//! The signals that end a measurement, received as a descriptor rather than by a handler.

use std::io;
use std::mem::{offset_of, zeroed};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

use crate::Error;

/// Holds back SIGINT, SIGTERM and SIGHUP until it is dropped, so that the caller can finish its work first.
///
/// Make it before starting any thread. It also makes a file that grows past its limit give an error, not SIGXFSZ.
pub struct Signals {
    fd: OwnedFd,
    previous_mask: libc::sigset_t,
}

impl Signals {
    /// Starts holding the signals back. SIGHUP is left alone under `nohup`.
    pub fn hold() -> Result<Self, Error> {
        Self::hold_with(None)
    }

    /// Holds one more back as well.
    pub fn hold_with(other: Option<i32>) -> Result<Self, Error> {
        let hangup = (!is_ignored(libc::SIGHUP)).then_some(libc::SIGHUP);
        let signals = set_of([libc::SIGINT, libc::SIGTERM].into_iter().chain(hangup).chain(other));
        let mut previous_mask = set_of([]);
        // SAFETY: both sets are initialised, and the new descriptor has no other owner.
        unsafe {
            let fd = libc::signalfd(-1, &raw const signals, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK);
            if fd < 0 {
                return Err(Error::system("wait for signals")(io::Error::last_os_error()));
            }
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const signals, &raw mut previous_mask);
            Ok(Self { fd: OwnedFd::from_raw_fd(fd), previous_mask })
        }
    }

    /// The number of a signal that has arrived, which is then forgotten.
    pub fn take(&self) -> Option<i32> {
        let mut info = [0; size_of::<libc::signalfd_siginfo>()];
        rustix::io::read(&self.fd, &mut info).ok()?;
        Some(i32::from_ne_bytes(*info[offset_of!(libc::signalfd_siginfo, ssi_signo)..].first_chunk()?))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        // SAFETY: the set is the one that the kernel filled in.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.previous_mask, ptr::null_mut()) };
    }
}

pub(crate) fn set_of(signals: impl IntoIterator<Item = i32>) -> libc::sigset_t {
    // SAFETY: a set is plain data, which these calls only write to.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&raw mut set);
        for signal in signals {
            libc::sigaddset(&raw mut set, signal);
        }
        set
    }
}

pub(crate) fn is_ignored(signal: i32) -> bool {
    // SAFETY: an action is plain data, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
