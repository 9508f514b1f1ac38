//! The names of the events that the kernel's interface defines.

use crate::attr::{Attr, AttrFlags};

/// The event whose periods are the nanoseconds that threads were blocked. perf calls it so.
pub const BLOCKED_TIME: &str = "offcpu-time";
/// The event whose periods are the nanoseconds that threads waited for a CPU.
pub const RUNNABLE_TIME: &str = "runnable-time";
/// A timer together with both kinds of waiting.
pub const WALL_CLOCK: &str = "wall-clock";
/// A timer whose samples were moved back to the access that they waited for, and given its address.
pub const MEMORY_ESTIMATE: &str = "mem-estimate";
/// The accesses that watchpoints caught. They show who touches what, and stand for no time.
pub const MEMORY_WATCH: &str = "mem-watch";
/// The events whose samples the recorder works out. Only their names tell them from plain ones.
pub const MADE_BY_RECORDER: [&str; 5] = [BLOCKED_TIME, RUNNABLE_TIME, WALL_CLOCK, MEMORY_ESTIMATE, MEMORY_WATCH];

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
pub fn split_cache_event(name: &str) -> Option<(&'static str, &str)> {
    let split = |cache| Some((cache, name.strip_prefix(cache)?.strip_prefix('-')?));
    CACHES.into_iter().filter_map(split).find(|(_, access)| ACCESSES.as_flattened().contains(access))
}

impl Attr {
    /// The name that follows from the encoding alone, with its modifiers: `cycles:ppH`, `raw 0x1c2`.
    pub fn generic_name(&self) -> String {
        let config = self.config;
        // On hybrid CPUs the upper half of a generic event's config names the PMU.
        let generic = config as u32 as usize;
        let name = match self.kind {
            Self::HARDWARE => GENERIC_EVENTS.get(generic).unwrap_or(&"unknown-hardware").to_string(),
            Self::SOFTWARE => SOFTWARE_EVENTS.get(generic).unwrap_or(&"unknown-software").to_string(),
            Self::HW_CACHE => cache_event(config).unwrap_or_else(|| "unknown-cache".into()),
            Self::RAW => format!("raw {config:#x}"),
            Self::BREAKPOINT => {
                let access =
                    letters([(self.bp_type & 1 != 0, 'r'), (self.bp_type & 2 != 0, 'w'), (self.bp_type & 4 != 0, 'x')]);
                format!("mem:{:#x}:{access}", self.config1)
            }
            Self::TRACEPOINT => return "unknown tracepoint".into(),
            other => return format!("unknown attr type: {other}"),
        };
        match self.modifiers() {
            modifiers if modifiers.is_empty() => name,
            modifiers => format!("{name}:{modifiers}"),
        }
    }

    fn modifiers(&self) -> String {
        let counts = |exclusion| !self.flags.contains(exclusion);
        let mut modifiers = String::new();
        let some_mode_excluded =
            self.flags.intersects(AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_USER | AttrFlags::EXCLUDE_HV);
        if some_mode_excluded {
            modifiers += &letters([
                (counts(AttrFlags::EXCLUDE_KERNEL), 'k'),
                (counts(AttrFlags::EXCLUDE_USER), 'u'),
                (counts(AttrFlags::EXCLUDE_HV), 'h'),
            ]);
        }
        modifiers += &"p".repeat(self.precise_ip().into());
        // perf spells out host and guest under this condition, and scripts match on its names.
        let (host, guest) = (counts(AttrFlags::EXCLUDE_HOST), counts(AttrFlags::EXCLUDE_GUEST));
        if !host || guest != (some_mode_excluded || self.precise_ip() > 0) {
            modifiers += &letters([(host, 'H'), (guest, 'G')]);
        }
        modifiers
    }
}

fn letters<const N: usize>(choices: [(bool, char); N]) -> String {
    choices.into_iter().filter_map(|(chosen, letter)| chosen.then_some(letter)).collect()
}
