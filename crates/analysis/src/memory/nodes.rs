//! The NUMA nodes of the recorded machine.

use tachy_format::Header;
use tachy_format::features::MemoryTopology;

/// Which node has which memory and CPUs.
#[derive(Default)]
pub struct Nodes {
    memory: Option<MemoryTopology>,
    /// The first and last of a run of CPUs, and their node.
    cpus: Vec<(u16, u16, u16)>,
}

impl Nodes {
    /// Those that the header describes.
    pub fn of(header: &Header) -> Self {
        let nodes = header.features.numa_nodes.iter();
        let cpus = nodes.flat_map(|node| {
            node.cpus.trim().split(',').filter_map(|run| {
                let (first, last) = run.split_once('-').unwrap_or((run, run));
                Some((first.parse().ok()?, last.parse().ok()?, node.id.try_into().ok()?))
            })
        });
        Self { memory: header.features.memory_topology.clone(), cpus: cpus.collect() }
    }

    /// The node that a CPU is in.
    pub fn of_cpu(&self, cpu: u16) -> Option<u16> {
        self.cpus.iter().find(|(first, last, _)| (*first..=*last).contains(&cpu)).map(|(.., node)| *node)
    }

    /// The node that has a physical address.
    #[inline]
    pub fn of_memory(&self, physical: u64) -> Option<u16> {
        let memory = self.memory.as_ref().filter(|_| physical != 0)?;
        let block = physical.checked_div(memory.block_size)?;
        let has = |blocks: &[u64]| blocks.get((block / 64) as usize).is_some_and(|bits| bits >> (block % 64) & 1 != 0);
        memory.nodes.iter().find(|node| has(&node.blocks))?.id.try_into().ok()
    }
}
