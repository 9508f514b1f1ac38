//! The two ways to the kernel that tests replace: sysfs and `perf_event_open`.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};

use tachy_events::{Pmus, parse_cpu_list};
use tachy_format::{Attr, ByteOrder};

use crate::Error;

const FLAG_PID_CGROUP: libc::c_ulong = 1 << 2;
const FLAG_FD_CLOEXEC: libc::c_ulong = 1 << 3;

/// Whose work an event counts.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// One thread; 0 is the caller.
    Thread(i32),
    /// Whatever runs.
    Everything,
    /// The tasks of the cgroup whose folder this is.
    Cgroup(BorrowedFd<'a>),
}

/// Where an event is opened.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// Whose work it counts.
    pub scope: Scope<'a>,
    /// The one CPU that it counts on; `None` follows a thread everywhere.
    pub cpu: Option<u32>,
    /// The leader of its group.
    pub leader: Option<BorrowedFd<'a>>,
}

/// The `perf_event_open` system call.
pub trait PerfEventOpen: Sync {
    /// Opens an event, to be closed on exec. Errors carry the kernel's error number.
    fn open(&self, attr: &Attr, place: Place<'_>) -> io::Result<OwnedFd>;
}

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
}

/// The machine that events are opened on.
pub struct Host<'a> {
    pub(crate) sysfs: PathBuf,
    pub(crate) kernel: &'a dyn PerfEventOpen,
    pub(crate) pmus: Pmus,
    pub(crate) online_cpus: Vec<u32>,
}

impl<'a> Host<'a> {
    /// This machine.
    pub fn running() -> Result<Self, Error> {
        Self::new(Path::new("/sys"), &Linux)
    }

    /// The machine that has this sysfs and this system call.
    pub fn new(sysfs: &Path, kernel: &'a dyn PerfEventOpen) -> Result<Self, Error> {
        let path = sysfs.join("devices/system/cpu/online");
        let online_cpus = read_line(&path).and_then(|list| parse_cpu_list(&list)).filter(|cpus| !cpus.is_empty());
        let online_cpus = online_cpus.ok_or(Error::NoCpuList(path))?;
        Ok(Self { sysfs: sysfs.into(), kernel, pmus: Pmus::read(sysfs), online_cpus })
    }
}

/// Bytes in a page of memory.
pub fn page_size() -> usize {
    rustix::param::page_size()
}

/// A small file of sysfs or procfs, without its line end.
pub(crate) fn read_line(path: impl AsRef<Path>) -> Option<String> {
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).trim().into())
}

/// The value of the sysctl `kernel.NAME`.
pub(crate) fn sysctl(name: &str) -> Option<i64> {
    read_line(format!("/proc/sys/kernel/{name}"))?.parse().ok()
}

/// The value on the `KEY: value` line of a text such as `/proc/meminfo`.
pub(crate) fn field<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
}
