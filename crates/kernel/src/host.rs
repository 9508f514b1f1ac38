//! The two ways to the kernel that tests replace: sysfs and `perf_event_open`.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};

use tachy_events::{Catalogue, Pmus, Sources, parse_cpu_list};
use tachy_format::{Attr, AttrFlags, ByteOrder};

use crate::Error;
use crate::error::is_denial;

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
    pub(crate) procfs: PathBuf,
    pub(crate) kernel: &'a dyn PerfEventOpen,
    pub(crate) catalogue: Catalogue,
    pub(crate) online_cpus: Vec<u32>,
}

impl<'a> Host<'a> {
    /// This machine, or the one that `SYSFS_PATH` and `PERF_CPUID` stand in.
    pub fn running() -> Result<Self, Error> {
        Self::new(&Sources::from_environment(), Path::new("/proc"), &Linux)
    }

    /// The machine that has these events, the sysctls under this procfs, and this system call.
    pub fn new(sources: &Sources, procfs: &Path, kernel: &'a dyn PerfEventOpen) -> Result<Self, Error> {
        let sysfs = sources.sysfs_root();
        let path = sysfs.join("devices/system/cpu/online");
        let online_cpus = read_line(&path).and_then(|list| parse_cpu_list(&list)).filter(|cpus| !cpus.is_empty());
        let online_cpus = online_cpus.ok_or(Error::NoCpuList(path))?;
        let mut host = Self { sysfs, procfs: procfs.into(), kernel, catalogue: Catalogue::new(sources)?, online_cpus };
        host.catalogue.lacks_core_choice = host.lacks_core_choice();
        Ok(host)
    }

    /// The events that can be named here.
    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    /// The CPUs that are online, in order.
    pub fn online_cpus(&self) -> &[u32] {
        &self.online_cpus
    }

    pub(crate) fn pmus(&self) -> &Pmus {
        self.catalogue.pmus()
    }

    /// The value of the sysctl `kernel.NAME`.
    pub(crate) fn sysctl(&self, name: &str) -> Option<i64> {
        read_line(self.procfs.join("sys/kernel").join(name))?.parse().ok()
    }

    fn lacks_core_choice(&self) -> bool {
        let is_absent = |kind: u32| {
            let flags = AttrFlags::DISABLED | AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_HV;
            let cycles = Attr { kind: Attr::HARDWARE, config: u64::from(kind) << 32, flags, ..Attr::default() };
            let own = Place { scope: Scope::Thread(0), cpu: None, leader: None };
            self.kernel.open(&cycles, own).is_err_and(|error| !is_denial(&error))
        };
        let cores = self.pmus().cores();
        // A machine that is only stood in has no cycles at all, and keeps its kinds of core.
        cores.len() > 1 && cores.iter().all(|pmu| is_absent(pmu.kind)) && !is_absent(0)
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
