//! The two ways to the kernel that tests replace: sysfs and `perf_event_open`.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use tachy_events::{Catalogue, Pmus, Sources, parse_cpu_list};
use tachy_format::{Attr, AttrFlags};

use crate::error::is_denial;
use crate::{Error, Linux, Subject, Target};

const ONLINE: &str = "devices/system/cpu/online";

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

impl Place<'_> {
    /// The calling thread, wherever it runs.
    pub(crate) const OWN: Self = Self { scope: Scope::Thread(0), cpu: None, leader: None };

    pub(crate) fn whole_cpu(cpu: u32) -> Self {
        Self { scope: Scope::Everything, cpu: Some(cpu), leader: None }
    }
}

/// The `perf_event_open` system call, and what trying an event out takes besides.
pub trait PerfEventOpen: Sync {
    /// Opens an event, to be closed on exec. Errors carry the kernel's error number.
    fn open(&self, attr: &Attr, place: Place<'_>) -> io::Result<OwnedFd>;

    /// Switches an event, and every copy that a task has inherited, on or off.
    fn switch(&self, event: BorrowedFd<'_>, on: bool) -> io::Result<()>;

    /// Reads at most this many words of an event's count, in its `read_format`.
    fn read(&self, event: BorrowedFd<'_>, words: usize) -> io::Result<Vec<u64>>;

    /// One of these CPUs that the calling thread may run on.
    fn own_cpu(&self, among: &[u32]) -> Option<u32>;

    /// Keeps the calling thread running, on that CPU if one is given.
    fn keep_busy(&self, cpu: Option<u32>, time: Duration);

    /// Whether a seccomp filter would kill the process for calling [`open`](Self::open).
    fn is_fatal(&self) -> bool {
        false
    }
}

/// The machine that events are opened on.
pub struct Host<'a> {
    pub(crate) sysfs: PathBuf,
    pub(crate) procfs: PathBuf,
    pub(crate) kernel: &'a dyn PerfEventOpen,
    pub(crate) catalogue: Catalogue,
    pub(crate) online_cpus: Vec<u32>,
    /// Whether it is a virtual machine, once that has been asked.
    pub(crate) is_virtual: OnceLock<bool>,
    is_fatal: bool,
}

impl<'a> Host<'a> {
    /// This machine, or the one that `SYSFS_PATH` and `PERF_CPUID` stand in.
    pub fn running() -> Result<Self, Error> {
        Self::new(&Sources::from_environment(), Path::new("/proc"), &Linux)
    }

    /// The machine that has these events, the sysctls under this procfs, and this system call.
    pub fn new(sources: &Sources, procfs: &Path, kernel: &'a dyn PerfEventOpen) -> Result<Self, Error> {
        let (catalogue, sysfs) = (Catalogue::new(sources)?, sources.sysfs_root());
        let online = |root: &Path| parse_cpu_list(&read_line(root.join(ONLINE))?).filter(|cpus| !cpus.is_empty());
        // A tree that stands in for another machine may hold only its PMUs.
        let online_cpus =
            online(&sysfs).or_else(|| online("/sys".as_ref())).ok_or_else(|| Error::NoCpuList(sysfs.join(ONLINE)))?;
        let mut host = Self {
            sysfs,
            procfs: procfs.into(),
            kernel,
            catalogue,
            online_cpus,
            is_virtual: OnceLock::new(),
            is_fatal: kernel.is_fatal(),
        };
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

    /// Those that are in one of sysfs's lists just now, such as `present`.
    pub(crate) fn listed_cpus(&self, list: &str) -> Vec<u32> {
        let text = read_line(self.sysfs.join("devices/system/cpu").join(list));
        text.and_then(|text| parse_cpu_list(&text)).unwrap_or_default()
    }

    /// The CPUs that a target is watched on.
    pub(crate) fn cpus_of(&self, target: &Target) -> Result<Vec<u32>, Error> {
        let Subject::Cpus(Some(cpus)) = &target.subject else { return Ok(self.online_cpus.clone()) };
        match cpus.iter().find(|cpu| !self.online_cpus.contains(cpu)) {
            Some(cpu) => Err(Error::refused(
                format!("watch CPU {cpu}"),
                "it is offline or does not exist",
                "choose from those in /sys/devices/system/cpu/online",
            )),
            None => Ok(cpus.clone()),
        }
    }

    pub(crate) fn open(&self, attr: &Attr, place: Place<'_>) -> io::Result<OwnedFd> {
        if self.is_fatal { Err(io::Error::from_raw_os_error(libc::EPERM)) } else { self.kernel.open(attr, place) }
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
            self.open(&cycles, Place::OWN).is_err_and(|error| !is_denial(&error))
        };
        let cores = self.pmus().cores();
        // A machine that is only stood in has no cycles at all, and keeps its kinds of core.
        cores.len() > 1 && cores.iter().all(|pmu| pmu.is_listed() && is_absent(pmu.kind)) && !is_absent(0)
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
