//! The parts of a machine that counts are summed over.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use tachy_events::parse_cpu_list;
use tachy_format::Features;
use tachy_format::features::CpuPlace;

/// What counts are summed over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aggregation {
    /// Everything.
    #[default]
    Global,
    /// Each CPU.
    Cpu,
    /// The hardware threads of each core.
    Core,
    /// The CPUs that share a cache of this level, or of the last.
    Cache(Option<u32>),
    /// Each cluster of cores.
    Cluster,
    /// Each die.
    Die,
    /// Each socket.
    Socket,
    /// Each NUMA node.
    Node,
    /// Each thread.
    Thread,
}

impl Aggregation {
    /// Whether it tells CPUs apart, which counts of tasks do not.
    pub fn needs_cpus(self) -> bool {
        !matches!(self, Self::Global | Self::Thread)
    }
}

/// One of the things that counts are summed over. It displays as perf labels it, but for a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    /// Everything.
    All,
    /// A CPU.
    Cpu(u32),
    /// A socket, a die and a core.
    Core(i32, i32, i32),
    /// A socket, a die, a cache's level and its first CPU.
    Cache(i32, i32, u32, i32),
    /// A socket, a die and a cluster.
    Cluster(i32, i32, i32),
    /// A socket and a die.
    Die(i32, i32),
    /// A socket.
    Socket(i32),
    /// A NUMA node.
    Node(u32),
    /// The thread with this index in [`Setup::threads`](crate::Setup::threads).
    Thread(usize),
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All | Self::Thread(_) => Ok(()),
            Self::Cpu(cpu) => write!(out, "CPU{cpu}"),
            Self::Core(socket, die, core) => write!(out, "S{socket}-D{die}-C{core}"),
            Self::Cache(socket, die, level, id) => write!(out, "S{socket}-D{die}-L{level}-ID{id}"),
            Self::Cluster(socket, die, cluster) => write!(out, "S{socket}-D{die}-CLS{cluster}"),
            Self::Die(socket, die) => write!(out, "S{socket}-D{die}"),
            Self::Socket(socket) => write!(out, "S{socket}"),
            Self::Node(node) => write!(out, "N{node}"),
        }
    }
}

/// Where each CPU is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology {
    places: Vec<CpuPlace>,
    nodes: BTreeMap<u32, u32>,
    /// For each CPU and level, the first CPU that shares the cache.
    caches: BTreeMap<(u32, u32), u32>,
    pub(crate) clusters: BTreeMap<u32, i32>,
}

impl Topology {
    /// The machine that has these header features, and this cluster for each CPU, which no feature holds.
    pub fn new(features: &Features, clusters: BTreeMap<u32, i32>) -> Self {
        let places = features.cpu_topology.as_ref().map(|topology| topology.cpus.clone()).unwrap_or_default();
        // A few bytes can list every CPU, so a recording's lists count only up to a sum that no machine reaches.
        let mut listed = 0;
        let mut known = |list: &str| {
            let cpus = (listed < crate::file::MAX_PLACES).then(|| parse_cpu_list(list)).flatten().unwrap_or_default();
            listed += cpus.len();
            cpus.into_iter().take_while(|cpu| (*cpu as usize) < places.len()).collect::<Vec<_>>()
        };
        let (mut nodes, mut caches) = (BTreeMap::new(), BTreeMap::new());
        for node in &features.numa_nodes {
            nodes.extend(known(&node.cpus).into_iter().map(|cpu| (cpu, node.id)));
        }
        for cache in &features.caches {
            let cpus = known(&cache.cpus);
            caches.extend(cpus.iter().map(|cpu| ((*cpu, cache.level), cpus[0])));
        }
        Self { places, nodes, caches, clusters }
    }

    /// What is not known of the machine, though this aggregation needs it.
    pub fn lacks(&self, aggregation: Aggregation) -> Option<String> {
        match aggregation {
            Aggregation::Global | Aggregation::Cpu | Aggregation::Thread => None,
            _ if self.places.is_empty() => Some("where its CPUs are".into()),
            Aggregation::Cache(level) if !self.caches.keys().any(|key| level.is_none_or(|level| level == key.1)) => {
                Some(format!(
                    "which CPUs share a{} cache",
                    level.map(|level| format!("n L{level}")).unwrap_or_default()
                ))
            }
            Aggregation::Cluster if self.clusters.is_empty() => Some("which cores form a cluster".into()),
            _ => None,
        }
    }

    /// The site that a CPU belongs to. What is unknown is numbered as perf numbers it.
    pub fn site(&self, cpu: u32, aggregation: Aggregation) -> Site {
        let unknown = CpuPlace { core: -1, socket: -1, die: -1 };
        let CpuPlace { core, socket, die } = self.places.get(cpu as usize).copied().unwrap_or(unknown);
        let die = die.max(0);
        match aggregation {
            Aggregation::Global | Aggregation::Thread => Site::All,
            Aggregation::Cpu => Site::Cpu(cpu),
            Aggregation::Core => Site::Core(socket, die, core),
            Aggregation::Cache(level) => {
                let levels = (cpu, level.unwrap_or(0))..=(cpu, level.unwrap_or(u32::MAX));
                let cache = self.caches.range(levels).next_back().map(|((_, level), first)| (*level, *first as i32));
                let (level, id) = cache.unwrap_or((level.unwrap_or(0), -1));
                Site::Cache(socket, die, level, id)
            }
            Aggregation::Cluster => Site::Cluster(socket, die, self.clusters.get(&cpu).copied().unwrap_or(0)),
            Aggregation::Die => Site::Die(socket, die),
            Aggregation::Socket => Site::Socket(socket),
            Aggregation::Node => Site::Node(self.nodes.get(&cpu).copied().unwrap_or(0)),
        }
    }
}
