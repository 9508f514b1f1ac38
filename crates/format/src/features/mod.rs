//! Header features: what a recording says of its machine, its events and itself.

mod bpf;
mod build_id;
mod decode;
mod encode;
mod id;
mod simpleperf;
mod tags;

use std::collections::BTreeMap;

pub use bpf::BpfFunction;
pub use build_id::BuildId;
pub(crate) use build_id::MAX_BUILD_ID;
pub use id::FeatureId;
pub use simpleperf::{EmbeddedFile, EmbeddedSpace, EmbeddedSymbol};
pub use tags::Tags;

/// Every header feature but the events' names, which are in [`Event`](crate::Event). `None` or empty means absent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// Tracepoint formats, undecoded.
    pub tracing_data: Option<Vec<u8>>,
    /// The build ids of mapped files.
    pub build_ids: Vec<BuildId>,
    /// The machine's name.
    pub hostname: Option<String>,
    /// The kernel's release.
    pub os_release: Option<String>,
    /// [Notes](crate::note) that came after the samples that need them, as records. A file keeps them after the
    /// kernel's release, where perf does not look.
    pub late_notes: Vec<u8>,
    /// The recorder's version.
    pub version: Option<String>,
    /// The architecture, as `uname -m` prints it.
    pub arch: Option<String>,
    /// How many CPUs there were.
    pub cpu_counts: Option<CpuCounts>,
    /// The CPU's model name.
    pub cpu_description: Option<String>,
    /// The CPU's vendor, family, model and stepping.
    pub cpuid: Option<String>,
    /// The machine's memory.
    pub total_memory_kb: Option<u64>,
    /// The recorder's own arguments.
    pub command_line: Vec<String>,
    /// Sockets, dies and cores.
    pub cpu_topology: Option<CpuTopology>,
    /// NUMA nodes.
    pub numa_nodes: Vec<NumaNode>,
    /// Branch stacks were asked for.
    pub branch_stack: bool,
    /// Each PMU's type number and name.
    pub pmu_mappings: Vec<(u32, String)>,
    /// Event groups.
    pub groups: Vec<Group>,
    /// The file offset and size of each AUXTRACE record.
    pub auxtrace_index: Option<Vec<(u64, u64)>>,
    /// The file holds counts rather than samples.
    pub stat: bool,
    /// CPU caches.
    pub caches: Vec<Cache>,
    /// The times of the first and last sample.
    pub sample_times: Option<(u64, u64)>,
    /// Which node has which physical memory.
    pub memory_topology: Option<MemoryTopology>,
    /// The resolution of the chosen clock.
    pub clock_resolution_ns: Option<u64>,
    /// Samples are in `data.N` files beside this one.
    pub directory_version: Option<u64>,
    /// BPF programs that were loaded.
    pub bpf_programs: Vec<BpfProgram>,
    /// The id and bytes of each block of BPF type information.
    pub bpf_btf: Vec<(u32, Vec<u8>)>,
    /// How records were compressed.
    pub compression: Option<Compression>,
    /// The capabilities of the PMU named `cpu`.
    pub cpu_pmu_caps: Option<Vec<(String, String)>>,
    /// One moment on both the sample clock and the wall clock.
    pub clock: Option<ClockReference>,
    /// The name and CPU list of each kind of core's PMU.
    pub hybrid_cpus: Vec<(String, String)>,
    /// The capabilities of other PMUs.
    pub pmu_caps: Vec<PmuCaps>,
    /// The machine's settings and more. Those that are set after a pipe has started are sent at its end.
    pub tags: Tags,
    /// The scheduler's domains.
    pub scheduler_domains: Option<SchedulerDomains>,
    /// The ELF machine number and flags of the recorder.
    pub elf_machine: Option<(u32, u32)>,
    /// Bytes in a cache line.
    pub cache_line_size: Option<u32>,
    /// The copy of `/proc/kallsyms` in simpleperf's records. It is not written back.
    pub kallsyms: Option<Vec<u8>>,
    /// The symbols in old simpleperf's records, by the number of their file. They are not written back.
    pub symbol_records: BTreeMap<u64, EmbeddedFile>,
    /// Features that perf does not define, simpleperf's among them, undecoded.
    pub other: BTreeMap<FeatureId, Vec<u8>>,
}

/// How many CPUs there were.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuCounts {
    /// One more than the highest CPU number.
    pub available: u32,
    /// Those that were running.
    pub online: u32,
}

/// Sockets, dies and cores. Old recordings lack `dies`, and older ones `cpus`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuTopology {
    /// The CPU list of each socket.
    pub sockets: Vec<String>,
    /// The CPU list of each core.
    pub cores: Vec<String>,
    /// The CPU list of each die.
    pub dies: Vec<String>,
    /// Where each of the [available](CpuCounts::available) CPUs is.
    pub cpus: Vec<CpuPlace>,
}

/// Where a CPU is; -1 is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuPlace {
    /// The core.
    pub core: i32,
    /// The socket.
    pub socket: i32,
    /// The die.
    pub die: i32,
}

/// A NUMA node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NumaNode {
    /// Its number.
    pub id: u32,
    /// Its memory.
    pub total_kb: u64,
    /// Its free memory.
    pub free_kb: u64,
    /// Its CPU list.
    pub cpus: String,
}

/// Events that were scheduled together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Group {
    /// Its name, or `{anon_group}`.
    pub name: String,
    /// The index of its first event.
    pub leader: u32,
    /// How many consecutive events it has.
    pub members: u32,
}

/// A CPU cache.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cache {
    /// Its level.
    pub level: u32,
    /// Bytes in a line.
    pub line_size: u32,
    /// Its sets.
    pub sets: u32,
    /// Its ways.
    pub ways: u32,
    /// `Data`, `Instruction` or `Unified`.
    pub kind: String,
    /// Its size as sysfs gives it, such as `32K`.
    pub size: String,
    /// The CPUs that share it.
    pub cpus: String,
}

/// Which node has which physical memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryTopology {
    /// Bytes in a block.
    pub block_size: u64,
    /// The nodes.
    pub nodes: Vec<MemoryNode>,
}

/// The physical memory of a node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryNode {
    /// The node.
    pub id: u64,
    /// The bits in `blocks`.
    pub block_count: u64,
    /// A bit for each block that the node has, lowest first.
    pub blocks: Vec<u64>,
}

/// A BPF program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BpfProgram {
    /// A bit for each array of `info` that is in `data`.
    pub arrays: u64,
    /// The kernel's `bpf_prog_info`, with offsets into `data` in place of pointers.
    pub info: Vec<u8>,
    /// The arrays.
    pub data: Vec<u8>,
}

/// How records were compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compression {
    /// The version of this structure.
    pub version: u32,
    /// 1 is zstd.
    pub algorithm: u32,
    /// The level.
    pub level: u32,
    /// Original size over compressed size.
    pub ratio: u32,
    /// The most that one compressed record expands to.
    pub ring_size: u32,
}

/// One moment on both the sample clock and the wall clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClockReference {
    /// The sample clock.
    pub clockid: u32,
    /// Nanoseconds since 1970.
    pub wall_ns: u64,
    /// Nanoseconds on the sample clock.
    pub clock_ns: u64,
}

/// The capabilities of a PMU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PmuCaps {
    /// Its name.
    pub pmu: String,
    /// Keys and values.
    pub caps: Vec<(String, String)>,
}

/// The scheduler's domains.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SchedulerDomains {
    /// The version of `/proc/schedstat`.
    pub version: u32,
    /// The most domains that a CPU has.
    pub max_domains: u32,
    /// Each CPU's number and domains.
    pub cpus: Vec<(u32, Vec<SchedulerDomain>)>,
}

/// A scheduling domain.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SchedulerDomain {
    /// Its level.
    pub id: u32,
    /// Its name, from version 17 on.
    pub name: String,
    /// Its CPUs as a mask.
    pub mask: String,
    /// Its CPUs as a list.
    pub cpus: String,
}

/// The first version of `/proc/schedstat` that names its domains.
const NAMED_DOMAINS_VERSION: u32 = 17;
