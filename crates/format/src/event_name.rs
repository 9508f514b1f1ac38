//! Names for events whose recording stores none.

use crate::attr::{Attr, AttrFlags};

const HARDWARE: [&str; 10] = [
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
const SOFTWARE: [&str; 12] = [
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
const CACHE_ACCESSES: [[&str; 2]; 3] =
    [["loads", "load-misses"], ["stores", "store-misses"], ["prefetches", "prefetch-misses"]];

impl Attr {
    /// The name that follows from the encoding alone, with its modifiers: `cycles:ppH`, `raw 0x1c2`.
    pub fn generic_name(&self) -> String {
        let config = self.config;
        // On hybrid CPUs the upper half of a generic event's config names the PMU.
        let generic = config as u32 as usize;
        let name = match self.kind {
            Self::HARDWARE => HARDWARE.get(generic).unwrap_or(&"unknown-hardware").to_string(),
            Self::SOFTWARE => SOFTWARE.get(generic).unwrap_or(&"unknown-software").to_string(),
            Self::HW_CACHE => cache_name(generic).unwrap_or_else(|| "unknown-cache".into()),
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

fn cache_name(config: usize) -> Option<String> {
    let access = CACHE_ACCESSES.get(config >> 8 & 0xff)?.get(config >> 16 & 0xff)?;
    Some(format!("{}-{access}", CACHES.get(config & 0xff)?))
}

fn letters<const N: usize>(choices: [(bool, char); N]) -> String {
    choices.into_iter().filter_map(|(chosen, letter)| chosen.then_some(letter)).collect()
}
