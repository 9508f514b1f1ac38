//! The header's lines on the machine's layout, which only `-I` shows.

use tachy_format::Features;
use tachy_format::features::{CpuTopology, FeatureId, MemoryNode, MemoryTopology, SchedulerDomains};

/// The lines of a feature that describes the layout, or `None` for any other.
pub(super) fn lines(id: FeatureId, features: &Features) -> Option<Vec<String>> {
    Some(match id {
        FeatureId::CPU_TOPOLOGY => features.cpu_topology.iter().flat_map(cpus).collect(),
        FeatureId::NUMA_TOPOLOGY => {
            let nodes = features.numa_nodes.iter().map(|node| {
                [
                    format!("node{} meminfo  : total = {} kB, free = {} kB", node.id, node.total_kb, node.free_kb),
                    format!("node{} cpu list : {}", node.id, node.cpus),
                ]
            });
            nodes.flatten().collect()
        }
        FeatureId::CACHE => {
            let caches = features.caches.iter();
            titled("CPU cache info:", caches.map(|c| format!(" L{} {:15} {:>8} [{}]", c.level, c.kind, c.size, c.cpus)))
        }
        FeatureId::MEM_TOPOLOGY => features.memory_topology.iter().flat_map(memory).collect(),
        FeatureId::HYBRID_TOPOLOGY => {
            let kinds = features.hybrid_cpus.iter().map(|(pmu, cpus)| format!("{pmu} cpu list : {cpus}"));
            titled("hybrid cpu system:", kinds)
        }
        FeatureId::CPU_DOMAIN_INFO => features.scheduler_domains.iter().flat_map(domains).collect(),
        _ => return None,
    })
}

fn titled(title: &str, lines: impl Iterator<Item = String>) -> Vec<String> {
    std::iter::once(title.into()).chain(lines).collect()
}

fn cpus(topology: &CpuTopology) -> Vec<String> {
    let levels = [("sockets", &topology.sockets), ("dies", &topology.dies), ("threads", &topology.cores)];
    let siblings = levels.map(|(level, lists)| lists.iter().map(move |cpus| format!("sibling {level:7} : {cpus}")));
    let mut lines: Vec<String> = siblings.into_iter().flatten().collect();
    if topology.cpus.is_empty() {
        lines.push("Core ID and Socket ID information is not available".into());
    }
    lines.extend(topology.cpus.iter().enumerate().map(|(cpu, place)| {
        let die = if topology.dies.is_empty() { String::new() } else { format!("Die ID {}, ", place.die) };
        format!("CPU {cpu}: Core ID {}, {die}Socket ID {}", place.core, place.socket)
    }));
    lines
}

fn memory(topology: &MemoryTopology) -> Vec<String> {
    let nodes = topology.nodes.iter().map(|node| {
        let runs = block_runs(node);
        let blocks: u64 = runs.iter().map(|(first, last)| last - first + 1).sum();
        let text =
            |&(first, last): &(u64, u64)| if first == last { first.to_string() } else { format!("{first}-{last}") };
        let runs: Vec<String> = runs.iter().map(text).collect();
        format!(" {:3} [{}]: {}", node.id, size(blocks.saturating_mul(topology.block_size)), runs.join(","))
    });
    titled(&format!("memory nodes (nr {}, block size {:#x}):", topology.nodes.len(), topology.block_size), nodes)
}

/// The first and last block of each run that the node has.
fn block_runs(node: &MemoryNode) -> Vec<(u64, u64)> {
    let bits = node.blocks.iter().flat_map(|word| (0..64).map(move |bit| word >> bit & 1 != 0));
    let mut runs: Vec<(u64, u64)> = Vec::new();
    for (block, _) in (0..node.block_count).zip(bits).filter(|(_, is_set)| *is_set) {
        match runs.last_mut() {
            Some((_, last)) if *last + 1 == block => *last = block,
            _ => runs.push((block, block)),
        }
    }
    runs
}

/// In the largest unit, up to gigabytes, of which there are at least two.
fn size(bytes: u64) -> String {
    let unit = [(30, 'G'), (20, 'M'), (10, 'K')].into_iter().find(|(shift, _)| bytes >> shift > 1);
    let (shift, letter) = unit.unwrap_or((0, 'B'));
    format!("{}{letter}", bytes >> shift)
}

fn domains(all: &SchedulerDomains) -> Vec<String> {
    let domains = all.cpus.iter().flat_map(|(cpu, domains)| {
        domains.iter().map(move |d| format!(" CPU {cpu} domain {}: {} [{}] mask {}", d.id, d.name, d.cpus, d.mask))
    });
    titled(&format!("scheduler domains (schedstat version {}, at most {}):", all.version, all.max_domains), domains)
}
