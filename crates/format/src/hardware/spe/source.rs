//! An operation's `data_src`, as perf 6.12 gives it.

use super::{Kinds, Sampled};
use crate::hardware::field::{self, hit};
use crate::{Levels, Operation, Snoop, Tlb};

/// The maker, architecture and part in a MIDR.
const CORE_MASK: u64 = 0xff0f_fff0;
/// Neoverse N1, V1 and N2.
const NEOVERSE_CORES: [u64; 3] = [0x410f_d0c0, 0x410f_d400, 0x410f_d490];

/// How to tell where a core's data came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sources {
    /// Its own numbers are not known, so only the caches that it hit or missed say.
    #[default]
    Unknown,
    /// It has Neoverse's numbers.
    Neoverse,
}

impl Sources {
    /// For the core with this MIDR, which is hexadecimal as in sysfs and in a recording's CPU id.
    pub fn of(midr: Option<&str>) -> Self {
        let midr = midr.and_then(|text| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok());
        if midr.is_some_and(|midr| NEOVERSE_CORES.contains(&(midr & CORE_MASK))) {
            Self::Neoverse
        } else {
            Self::Unknown
        }
    }
}

impl Sampled {
    pub(super) fn data_source(&self, sources: Sources) -> u64 {
        let Some(operation) = self.operation else { return 0 };
        let level = match sources {
            Sources::Neoverse if operation == Operation::STORE => field::NO_LEVEL | snoop(Snoop::NOT_AVAILABLE),
            Sources::Neoverse => self.neoverse_level(),
            Sources::Unknown => self.level_by_events(),
        };
        let tlb = self.missed(Kinds::TLB_ACCESS, Kinds::TLB_MISS);
        let tlb = tlb.map_or(Tlb::empty(), |missed| Tlb::WALKER | if missed { Tlb::MISS } else { Tlb::HIT });
        operation.bits() | level | tlb.bits() << field::TLB
    }

    /// Whether it missed something, if it went there at all.
    fn missed(&self, access: Kinds, miss: Kinds) -> Option<bool> {
        let kinds = self.kinds();
        kinds.intersects(access | miss).then_some(kinds.contains(miss))
    }

    fn neoverse_level(&self) -> u64 {
        match self.source {
            0 => hit(Levels::L1, 1) | snoop(Snoop::NONE),
            8 => hit(Levels::L2, 2) | snoop(Snoop::NONE),
            // Another core's own cache.
            9 => hit(Levels::L2, 2) | field::PEER,
            // This cluster's, or another's.
            10 | 12 => hit(Levels::L3, 3) | field::PEER,
            // The system's.
            11 => hit(Levels::L3, 3) | snoop(Snoop::HIT),
            13 => field::NO_LEVEL | field::REMOTE | field::PEER,
            14 => hit(Levels::LOCAL_RAM, field::RAM) | snoop(Snoop::NONE),
            _ => 0,
        }
    }

    fn level_by_events(&self) -> u64 {
        let at = |level, access, miss| {
            self.missed(access, miss).map(|missed| level | if missed { Levels::MISS } else { Levels::HIT })
        };
        let level =
            at(Levels::L3, Kinds::LLC_ACCESS, Kinds::LLC_MISS).or(at(Levels::L1, Kinds::L1D_ACCESS, Kinds::L1D_MISS));
        let remote = if self.kinds().contains(Kinds::REMOTE_ACCESS) { field::REMOTE } else { 0 };
        level.map_or(0, |level: Levels| level.bits() << field::LEVELS) | remote
    }
}

fn snoop(snoop: Snoop) -> u64 {
    snoop.bits() << field::SNOOP
}
