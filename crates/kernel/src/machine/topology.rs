//! Sockets, cores, caches and NUMA nodes.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use tachy_events::parse_cpu_list;
use tachy_format::Features;
use tachy_format::features::{Cache, CpuCounts, CpuPlace, CpuTopology, MemoryNode, MemoryTopology, NumaNode};

use super::kilobytes;
use crate::Host;
use crate::host::read_line;

pub(super) fn describe(host: &Host<'_>, features: &mut Features) {
    let (folder, online) = (host.sysfs.join("devices/system/cpu"), &host.online_cpus);
    let present = read_line(folder.join("present")).and_then(|list| parse_cpu_list(&list)).unwrap_or_default();
    let available = present.iter().chain(online).max().map_or(0, |last| last + 1);
    features.cpu_counts = Some(CpuCounts { available, online: online.len() as u32 });

    let lists = |file: &str| {
        let sets = distinct(online, |cpu| read_line(folder.join(format!("cpu{cpu}/topology/{file}"))));
        sets.into_iter().map(|(_, list)| list).collect()
    };
    let place = |cpu| {
        let id = |file| read_line(folder.join(format!("cpu{cpu}/topology/{file}"))).and_then(|id| id.parse().ok());
        let [core, socket, die] = ["core_id", "physical_package_id", "die_id"].map(|file| id(file).unwrap_or(-1));
        // A machine without dies has one, as in perf's own files.
        CpuPlace { core, socket, die: die.max(0) }
    };
    features.cpu_topology = Some(CpuTopology {
        sockets: lists("core_siblings_list"),
        cores: lists("thread_siblings_list"),
        dies: lists("die_cpus_list"),
        cpus: (0..available).map(place).collect(),
    });
    features.caches = caches(&folder, online);
    features.numa_nodes = numa_nodes(&host.sysfs.join("devices/system/node"));
}

/// The cluster of each CPU that has one, which no header feature holds.
pub fn clusters(host: &Host<'_>) -> BTreeMap<u32, i32> {
    let id = |cpu| read_line(host.sysfs.join(format!("devices/system/cpu/cpu{cpu}/topology/cluster_id")))?.parse().ok();
    host.online_cpus.iter().filter_map(|cpu| Some((*cpu, id(cpu)?))).collect()
}

/// The first CPU and the list of each set of CPUs that share something, asking only one CPU of each set.
fn distinct(cpus: &[u32], sharers: impl Fn(u32) -> Option<String>) -> Vec<(u32, String)> {
    let (mut sets, mut covered) = (Vec::new(), HashSet::new());
    for &cpu in cpus {
        if !covered.contains(&cpu)
            && let Some(list) = sharers(cpu)
        {
            covered.extend(parse_cpu_list(&list).unwrap_or_default());
            sets.push((cpu, list));
        }
    }
    sets
}

fn caches(folder: &Path, online: &[u32]) -> Vec<Cache> {
    let mut caches = Vec::new();
    for index in 0.. {
        let read = |cpu: u32, file: &str| read_line(folder.join(format!("cpu{cpu}/cache/index{index}/{file}")));
        let sets = distinct(online, |cpu| read(cpu, "shared_cpu_list"));
        if sets.is_empty() {
            break;
        }
        caches.extend(sets.into_iter().filter_map(|(cpu, cpus)| {
            let number = |file| read(cpu, file)?.parse().ok();
            Some(Cache {
                level: number("level")?,
                line_size: number("coherency_line_size")?,
                sets: number("number_of_sets")?,
                ways: number("ways_of_associativity")?,
                kind: read(cpu, "type")?,
                size: read(cpu, "size")?,
                cpus,
            })
        }));
    }
    caches.sort_by_key(|cache| cache.level);
    caches
}

fn numa_nodes(folder: &Path) -> Vec<NumaNode> {
    let node = |id| {
        let memory = read_line(folder.join(format!("node{id}/meminfo")))?;
        Some(NumaNode {
            id,
            total_kb: kilobytes(&memory, &format!("Node {id} MemTotal"))?,
            free_kb: kilobytes(&memory, &format!("Node {id} MemFree"))?,
            cpus: read_line(folder.join(format!("node{id}/cpulist")))?,
        })
    };
    let online = read_line(folder.join("online")).and_then(|list| parse_cpu_list(&list));
    online.into_iter().flatten().filter_map(node).collect()
}

/// Which node has which blocks of physical memory; `None` where the kernel does not list blocks.
pub(crate) fn memory_topology(host: &Host<'_>) -> Option<MemoryTopology> {
    let system = host.sysfs.join("devices/system");
    let block_size = u64::from_str_radix(&read_line(system.join("memory/block_size_bytes"))?, 16).ok()?;
    let node = |id: u32| {
        let entries = std::fs::read_dir(system.join(format!("node/node{id}"))).into_iter().flatten().flatten();
        let numbers =
            entries.filter_map(|entry| entry.file_name().to_str()?.strip_prefix("memory")?.parse::<u32>().ok());
        let mut node = MemoryNode { id: id.into(), ..MemoryNode::default() };
        for number in numbers {
            node.block_count = node.block_count.max(u64::from(number) + 1);
            node.blocks.resize(node.block_count.div_ceil(64) as usize, 0);
            node.blocks[number as usize / 64] |= 1 << (number % 64);
        }
        node
    };
    let online = parse_cpu_list(&read_line(system.join("node/online"))?)?;
    Some(MemoryTopology { block_size, nodes: online.into_iter().map(node).collect() })
}
