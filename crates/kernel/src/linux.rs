//! The running kernel's calls on events.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitOptions};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use tachy_format::{Attr, ByteOrder};

use crate::{PerfEventOpen, Place, Scope};

const FLAG_PID_CGROUP: libc::c_ulong = 1 << 2;
const FLAG_FD_CLOEXEC: libc::c_ulong = 1 << 3;

const KIND: u32 = b'$' as u32;
const ENABLE: libc::Ioctl = libc::_IO(KIND, 0);
const DISABLE: libc::Ioctl = libc::_IO(KIND, 1);
const SET_OUTPUT: libc::Ioctl = libc::_IO(KIND, 5);
const SET_FILTER: libc::Ioctl = libc::_IOW::<*mut libc::c_char>(KIND, 6);
const ID: libc::Ioctl = libc::_IOR::<*mut u64>(KIND, 7);

const MAX_READS: usize = 100;

/// The running kernel.
#[derive(Clone, Copy, Debug)]
pub struct Linux;

impl PerfEventOpen for Linux {
    fn open(&self, attr: &Attr, place: Place<'_>) -> io::Result<OwnedFd> {
        let mut bytes = attr.to_bytes(ByteOrder::default(), attr.portable_size());
        let (pid, flags) = match place.scope {
            Scope::Thread(tid) => (tid, FLAG_FD_CLOEXEC),
            Scope::Everything => (-1, FLAG_FD_CLOEXEC),
            Scope::Cgroup(folder) => (folder.as_raw_fd(), FLAG_FD_CLOEXEC | FLAG_PID_CGROUP),
        };
        let cpu = place.cpu.map_or(-1, |cpu| cpu as libc::c_int);
        let leader = place.leader.map_or(-1, |leader| leader.as_raw_fd());
        // SAFETY: `bytes` is as long as the size that it states, and writable, since E2BIG writes a size back.
        let fd = unsafe { libc::syscall(libc::SYS_perf_event_open, bytes.as_mut_ptr(), pid, cpu, leader, flags) };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        Ok(unsafe { OwnedFd::from_raw_fd(fd as RawFd) })
    }

    fn switch(&self, event: BorrowedFd<'_>, on: bool) -> io::Result<()> {
        // SAFETY: these requests take flags, not a pointer.
        checked(unsafe { libc::ioctl(event.as_raw_fd(), if on { ENABLE } else { DISABLE }, 0) })
    }

    fn read(&self, event: BorrowedFd<'_>, words: usize) -> io::Result<Vec<u64>> {
        let mut bytes = vec![0; words * size_of::<u64>()];
        let length = rustix::io::read(event, &mut bytes[..])?;
        Ok(bytes[..length].as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect())
    }

    fn own_cpu(&self, among: &[u32]) -> Option<u32> {
        let allowed = sched_getaffinity(None).ok()?;
        let mut cpus =
            std::iter::once(sched_getcpu() as u32).filter(|cpu| among.contains(cpu)).chain(among.iter().copied());
        cpus.find(|cpu| (*cpu as usize) < CpuSet::MAX_CPU && allowed.is_set(*cpu as usize))
    }

    fn keep_busy(&self, cpu: Option<u32>, time: Duration) {
        let spin = || {
            let start = Instant::now();
            while start.elapsed() < time {
                std::hint::spin_loop();
            }
        };
        cpu.and_then(|cpu| on_cpu(cpu, spin)).unwrap_or_else(spin);
    }

    fn is_fatal(&self) -> bool {
        // SAFETY: the request takes no pointer. The child makes only system calls, with a null attribute, and exits.
        let child = unsafe {
            if libc::prctl(libc::PR_GET_SECCOMP) <= 0 {
                return false;
            }
            let child = libc::fork();
            if child == 0 {
                libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
                libc::syscall(libc::SYS_perf_event_open, 0usize, 0, -1, -1, FLAG_FD_CLOEXEC);
                libc::_exit(0);
            }
            child
        };
        let wait =
            |child| rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(child), WaitOptions::empty())).ok()?;
        Pid::from_raw(child.max(0))
            .and_then(wait)
            .is_some_and(|(_, status)| status.terminating_signal() == Some(libc::SIGSYS))
    }
}

/// Does some work on one CPU; `None` if the calling thread may not run there.
pub(crate) fn on_cpu<T>(cpu: u32, work: impl FnOnce() -> T) -> Option<T> {
    let (allowed, mut only) = (sched_getaffinity(None).ok()?, CpuSet::new());
    only.set(Some(cpu as usize).filter(|cpu| *cpu < CpuSet::MAX_CPU)?);
    sched_setaffinity(None, &only).ok()?;
    let result = work();
    // The set was accepted a moment ago.
    _ = sched_setaffinity(None, &allowed);
    Some(result)
}

/// Reads an event's count, again if the kernel finds its group in the middle of a fork or an exit.
pub(crate) fn read_settled(kernel: &dyn PerfEventOpen, event: BorrowedFd<'_>, words: usize) -> io::Result<Vec<u64>> {
    for _ in 1..MAX_READS {
        match kernel.read(event, words) {
            Err(error) if error.raw_os_error() == Some(libc::ECHILD) => std::thread::yield_now(),
            result => return result,
        }
    }
    kernel.read(event, words)
}

/// The id that an event's records carry.
pub(crate) fn event_id(event: BorrowedFd<'_>) -> io::Result<u64> {
    let mut id = 0u64;
    // SAFETY: this request writes one u64 through the pointer.
    checked(unsafe { libc::ioctl(event.as_raw_fd(), ID, &raw mut id) }).map(|()| id)
}

/// Sends an event's records to the ring of another.
pub(crate) fn share_ring(event: BorrowedFd<'_>, owner: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: this request takes a descriptor, not a pointer.
    checked(unsafe { libc::ioctl(event.as_raw_fd(), SET_OUTPUT, owner.as_raw_fd()) })
}

/// Limits a tracepoint to the hits whose fields pass a filter, if there is one.
pub(crate) fn set_filter(event: BorrowedFd<'_>, filter: Option<&str>) -> io::Result<()> {
    let Some(filter) = filter.map(CString::new).transpose()? else { return Ok(()) };
    // SAFETY: this request reads a string, which ends in a NUL.
    checked(unsafe { libc::ioctl(event.as_raw_fd(), SET_FILTER, filter.as_ptr()) })
}

fn checked(result: libc::c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
