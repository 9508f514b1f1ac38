//! The names of the events that the kernel's interface defines.

/// The generic hardware events, in order of `config`.
pub const GENERIC_EVENTS: [&str; 10] = [
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];

/// The software events, in order of `config`.
pub const SOFTWARE_EVENTS: [&str; 12] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
];

const CACHES: [&str; 7] = ["L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"];
const ACCESSES: [[&str; 2]; 3] =
    [["loads", "load-misses"], ["stores", "store-misses"], ["prefetches", "prefetch-misses"]];

/// The name of the cache event with a `config`. Its upper half, which names a PMU, is ignored.
pub fn cache_event(config: u64) -> Option<String> {
    let [cache, operation, result, ..] = config.to_le_bytes().map(usize::from);
    Some(format!("{}-{}", CACHES.get(cache)?, ACCESSES.get(operation)?.get(result)?))
}

/// The `config` and name of every cache event.
pub fn cache_events() -> impl Iterator<Item = (u64, String)> {
    let of_cache = |cache| (0..3).flat_map(move |operation| [0, 1].map(|miss| cache | operation << 8 | miss << 16));
    (0..CACHES.len() as u64).flat_map(of_cache).filter_map(|config| Some((config, cache_event(config)?)))
}

/// The cache and the access that make up a cache event's name.
pub(crate) fn split_cache_event(name: &str) -> Option<(&'static str, &str)> {
    let split = |cache| Some((cache, name.strip_prefix(cache)?.strip_prefix('-')?));
    CACHES.into_iter().filter_map(split).find(|(_, access)| ACCESSES.as_flattened().contains(access))
}
