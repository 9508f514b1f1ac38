//! The decoded forms of records other than samples.

use super::CpuMode;
use crate::bytes::Words;
use crate::features::BuildId;

/// A decoded record. Its trailer is read by [`SampleId`](crate::SampleId), and samples by [`Sample`](crate::Sample).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Record<'a> {
    /// MMAP or MMAP2.
    Mmap(Mmap<'a>),
    /// A thread's new name.
    Comm(Comm<'a>),
    /// A new thread or process.
    Fork(Task),
    /// A thread ended.
    Exit(Task),
    /// Records of any kind did not fit in a ring.
    Lost {
        /// The event that next wrote to the ring, not the one that lost them.
        id: u64,
        /// How many.
        count: u64,
    },
    /// The event in the trailer lost this many samples.
    LostSamples(u64),
    /// THROTTLE or UNTHROTTLE.
    Throttle(Throttle),
    /// A task's counter values.
    Read {
        /// The process.
        pid: i32,
        /// The thread.
        tid: i32,
        /// The values for [`Counters::from_bytes`](crate::Counters::from_bytes), then the trailer.
        values: &'a [u8],
    },
    /// New hardware trace.
    Aux {
        /// Where it is in the trace area.
        offset: u64,
        /// Its length.
        size: u64,
        /// The kernel's `PERF_AUX_FLAG_*` bits.
        flags: u64,
    },
    /// Hardware tracing began for a task.
    ItraceStart {
        /// The process.
        pid: i32,
        /// The thread.
        tid: i32,
    },
    /// SWITCH or SWITCH_CPU_WIDE.
    Switch(Switch),
    /// A task's namespaces.
    Namespaces {
        /// The process.
        pid: i32,
        /// The thread.
        tid: i32,
        /// Device and inode of each namespace, in the kernel's order.
        links: Vec<(u64, u64)>,
    },
    /// Kernel code was made or removed.
    Ksymbol(Ksymbol<'a>),
    /// A BPF program was loaded or unloaded.
    BpfEvent {
        /// 1 for loaded, 2 for unloaded.
        kind: u16,
        /// Unused so far.
        flags: u16,
        /// The program's id.
        id: u32,
        /// The program's hash, 8 bytes.
        tag: &'a [u8],
    },
    /// A cgroup's path.
    Cgroup {
        /// The id that samples carry.
        id: u64,
        /// The path below the cgroup root.
        path: &'a [u8],
    },
    /// Kernel code was patched.
    TextPoke {
        /// Where.
        address: u64,
        /// The bytes before.
        old: &'a [u8],
        /// The bytes after.
        new: &'a [u8],
    },
    /// The id that the event in the trailer has in the hardware trace.
    AuxOutputHwId(u64),
    /// The user frames of this thread's earlier samples that ended in this cookie.
    DeferredCallchain {
        /// The cookie.
        cookie: u64,
        /// Addresses, leaf first.
        frames: Words<'a>,
    },
    /// A file's build id.
    BuildId(BuildId),
    /// The recorder has been through every ring.
    FinishedRound,
    /// The records made up before measuring end here.
    FinishedInit,
    /// The CPU and thread of each event id.
    IdIndex(Vec<IdIndexEntry>),
    /// Hardware trace follows in the file; readers skip it.
    Auxtrace(Auxtrace),
    /// The id and name of each thread that was measured; -1 is any.
    ThreadMap(Vec<(i64, &'a [u8])>),
    /// The CPUs that were measured; -1 is any.
    CpuMap(Vec<i32>),
    /// The settings of a counting run, as tags and values.
    StatConfig(Vec<(u64, u64)>),
    /// What one counter has counted since the start.
    Stat(Stat),
    /// The counts of an interval or a run end here.
    StatRound {
        /// They are a whole run's, not an interval's.
        is_final: bool,
        /// Nanoseconds since the start.
        time: u64,
    },
    /// More about an event.
    EventUpdate {
        /// One of the event's ids.
        id: u64,
        /// What is said of it.
        update: EventUpdate<'a>,
    },
    /// How the cycle counter converts to time.
    TimeConv(TimeConv),
    /// A kind that is not decoded here.
    Other(super::RawRecord<'a>),
}

/// A mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mmap<'a> {
    /// The process; -1 for the kernel's own.
    pub pid: i32,
    /// The thread.
    pub tid: i32,
    /// The first address.
    pub start: u64,
    /// The length in bytes.
    pub length: u64,
    /// The file offset of `start`; for the kernel, the address of the symbol that ends `path`.
    pub offset: u64,
    /// The file, or a name such as `[vdso]`.
    pub path: &'a [u8],
    /// Whose address space it is in.
    pub mode: CpuMode,
    /// It is not executable.
    pub is_data: bool,
    /// The recorder gave up reading this process's mappings.
    pub is_incomplete: bool,
    /// What MMAP2 adds to MMAP.
    pub details: Option<MmapDetails<'a>>,
}

/// What MMAP2 adds to MMAP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MmapDetails<'a> {
    /// Which file was mapped.
    pub file: FileIdentity<'a>,
    /// `PROT_*` bits.
    pub protection: u32,
    /// `MAP_*` bits.
    pub flags: u32,
}

/// Which file was mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileIdentity<'a> {
    /// Its place on a device.
    Inode {
        /// The device's major number.
        major: u32,
        /// The device's minor number.
        minor: u32,
        /// The inode.
        inode: u64,
        /// The inode's generation.
        generation: u64,
    },
    /// Its build id, of at most 20 bytes.
    BuildId(&'a [u8]),
}

/// A thread's new name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comm<'a> {
    /// The process.
    pub pid: i32,
    /// The thread.
    pub tid: i32,
    /// The name.
    pub name: &'a [u8],
    /// The change came from an exec.
    pub is_exec: bool,
}

/// A thread that began or ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Task {
    /// The process.
    pub pid: i32,
    /// The thread.
    pub tid: i32,
    /// The process that made it.
    pub parent_pid: i32,
    /// The thread that made it.
    pub parent_tid: i32,
    /// When.
    pub time: u64,
    /// It was there before recording, so it does not start with its parent's mappings.
    pub is_preexisting: bool,
}

/// The kernel paused an event that fired too often, or resumed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Throttle {
    /// Paused rather than resumed.
    pub paused: bool,
    /// When.
    pub time: u64,
    /// The event.
    pub id: u64,
    /// The inherited event.
    pub stream_id: u64,
}

/// A context switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    /// The task left the CPU rather than took it.
    pub out: bool,
    /// It left while still runnable.
    pub preempted: bool,
    /// The next or previous process and thread, when the whole CPU is watched.
    pub other: Option<(i32, i32)>,
}

/// Kernel code that was made or removed at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ksymbol<'a> {
    /// The first address.
    pub address: u64,
    /// The length in bytes.
    pub length: u32,
    /// 1 for BPF, 2 for other out-of-line code.
    pub kind: u16,
    /// Bit 0 means removed.
    pub flags: u16,
    /// The symbol.
    pub name: &'a [u8],
}

/// Where one event id was opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdIndexEntry {
    /// The id.
    pub id: u64,
    /// The index of its ring.
    pub ring: u64,
    /// The CPU; -1 is any.
    pub cpu: i64,
    /// The thread; -1 is any.
    pub tid: i64,
}

/// What one counter has counted since the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    /// One of the event's ids.
    pub id: u64,
    /// The CPU; -1 is any.
    pub cpu: i32,
    /// The thread's index in the THREAD_MAP.
    pub thread: u32,
    /// The count.
    pub value: u64,
    /// Nanoseconds for which it was switched on.
    pub enabled: u64,
    /// Nanoseconds for which it was counting.
    pub running: u64,
}

/// A piece of hardware trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Auxtrace {
    /// The bytes that follow the record.
    pub size: u64,
    /// Where they were in the trace area.
    pub offset: u64,
    /// A number that tells pieces apart.
    pub reference: u64,
    /// The index of the trace area.
    pub ring: u32,
    /// The thread; -1 is any.
    pub tid: i32,
    /// The CPU; -1 is any.
    pub cpu: i32,
}

/// More about an event.
#[derive(Clone, Debug, PartialEq)]
pub enum EventUpdate<'a> {
    /// The unit of its counts.
    Unit(&'a [u8]),
    /// What to multiply its counts by.
    Scale(f64),
    /// Its name.
    Name(&'a [u8]),
    /// The CPUs that it counts on.
    Cpus(Vec<i32>),
    /// A kind that perf does not define, and its payload.
    Other(u64, &'a [u8]),
}

/// How the cycle counter converts to time: `zero + (cycles * multiplier >> shift)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeConv {
    /// The shift.
    pub shift: u64,
    /// The multiplier.
    pub multiplier: u64,
    /// The time at cycle 0.
    pub zero: u64,
    /// What newer recordings add for counters of under 64 bits.
    pub wrap: Option<TimeWrap>,
}

/// How a short cycle counter wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeWrap {
    /// A recent value of the counter.
    pub cycles: u64,
    /// The counter's bits.
    pub mask: u64,
    /// [`TimeConv::zero`] is valid.
    pub has_zero: bool,
    /// `cycles` and `mask` are valid.
    pub is_short: bool,
}
