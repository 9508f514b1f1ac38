//! Recordings of memory, made by hand with the encodings that the hardware's drivers use.

use serde_json::Value;
use tachy_format::features::{MemoryNode, MemoryTopology, NumaNode};
use tachy_format::record::{FileIdentity, Mmap, MmapDetails};
use tachy_format::{Attr, Event, Record, Sample, SampleType};

use crate::support::recording::{Builder, Saved, event, mmap};

pub const PID: i32 = 10;
pub const CODE: u64 = 0x40_0000;
pub const HEAP: u64 = 0x100_0000;
pub const STACK: u64 = 0x7ff0_0000;

pub const LOAD: u64 = 2;
pub const STORE: u64 = 4;
const HIT: u64 = 2 << 5;
pub const L1: u64 = HIT | 8 << 5 | 1 << 33;
pub const L3: u64 = HIT | 0x40 << 5 | 3 << 33;
pub const RAM: u64 = HIT | 0x80 << 5 | 13 << 33;
pub const REMOTE_RAM: u64 = HIT | 0x100 << 5 | 13 << 33 | 1 << 37;
pub const REMOTE_CACHE: u64 = HIT | 0x400 << 5 | 3 << 33 | 1 << 37;
pub const MODIFIED: u64 = 0x10 << 19;
pub const LOCKED: u64 = 2 << 24;
pub const TLB_HIT: u64 = 0x1a << 26;
pub const TLB_MISS: u64 = 0x14 << 26;

pub const IBS: u32 = 11;

/// An event with addresses, sources, three weights, physical addresses and page sizes.
pub fn memory_event(name: &str, kind: u32, config: u64, threshold: u64) -> Event {
    let mut made = event(name, config);
    let more = SampleType::ADDR | SampleType::DATA_SRC | SampleType::WEIGHT_STRUCT | SampleType::PHYS_ADDR;
    let sample_type = (made.attr.sample_type - SampleType::CALLCHAIN) | more | SampleType::DATA_PAGE_SIZE;
    made.attr = Attr { kind, config1: threshold, sample_type, ..made.attr };
    made.attr.set_precise_ip(if kind == Attr::RAW { 2 } else { 0 });
    made
}

/// Two nodes of two CPUs and 1 GiB each, and a process with code, a heap and a stack.
pub fn machine(cpuid: &str, events: impl IntoIterator<Item = Event>) -> Builder {
    let mut builder = Builder::with_events(events);
    let features = &mut builder.header.features;
    features.cpuid = Some(cpuid.into());
    features.pmu_mappings = vec![(Attr::RAW, "cpu".into()), (IBS, "ibs_op".into())];
    features.cpu_counts = Some(tachy_format::features::CpuCounts { available: 4, online: 4 });
    let node = |(id, cpus): (u32, &str)| NumaNode { id, total_kb: 1 << 20, free_kb: 0, cpus: cpus.into() };
    features.numa_nodes = [(0, "0-1"), (1, "2-3")].map(node).into();
    let nodes = [0, 1].map(|id| MemoryNode { id, block_count: 2, blocks: vec![1 << id] }).into();
    features.memory_topology = Some(MemoryTopology { block_size: 1 << 30, nodes });
    builder.thread(PID, PID, "app").mapping(PID, "/nowhere/app", CODE..CODE + 0x1000, 0);
    map_data(&mut builder, PID, "[heap]", HEAP, false);
    map_data(&mut builder, PID, "[stack]", STACK, false);
    builder
}

pub fn intel() -> Builder {
    let loads = memory_event("cpu/mem-loads,ldlat=30/P", Attr::RAW, 0x1cd, 30);
    machine("GenuineIntel,6,143,8", [loads, memory_event("cpu/mem-stores/P", Attr::RAW, 0x2cd, 0)])
}

pub fn amd() -> Builder {
    machine("AuthenticAMD,25,17,1", [memory_event("ibs_op//", IBS, 0, 0)])
}

/// Maps 1 MiB.
pub fn map_data(builder: &mut Builder, pid: i32, path: &str, start: u64, is_shared: bool) {
    let file = FileIdentity::Inode { major: 0, minor: 0, inode: is_shared.into(), generation: 0 };
    let details = Some(MmapDetails { file, protection: 3, flags: if is_shared { 1 } else { 2 } });
    builder.record(
        (pid, pid),
        Record::Mmap(Mmap { is_data: true, details, ..mmap(pid, path, start..start + (1 << 20), 0) }),
    );
}

/// An access by the main thread, in a small page of node 0.
pub fn access(source: u64, addr: u64, weight: u64) -> Sample<'static> {
    Sample {
        pid: PID,
        tid: PID,
        period: 1000,
        addr,
        data_src: source,
        weight,
        phys_addr: addr,
        data_page_size: 4096,
        ..Sample::default()
    }
}

#[track_caller]
pub fn json(saved: &Saved, args: &str) -> Value {
    serde_json::from_str(&saved.tachy(args).success()).unwrap()
}

/// The lines that are not comments, with runs of spaces made single.
pub fn rows(text: &str) -> Vec<String> {
    let lines = text.lines().filter(|line| !line.starts_with('#') && !line.is_empty());
    lines.map(squeezed).collect()
}

pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
