//! What memory-sampling hardware writes in its own terms, and the ordinary samples that follow from it.

mod derive;
pub mod ibs;
pub mod spe;

pub use derive::{Derivation, DerivedRecording};

/// `width` bits of a register, from bit `low` up.
pub fn bits(register: u64, low: u32, width: u32) -> u64 {
    register >> low & ((1 << width) - 1)
}

/// Whether a bit of a register is set.
pub fn bit(register: u64, number: u32) -> bool {
    bits(register, number, 1) != 0
}

/// Where the fields of a `perf_mem_data_src` start, and the values that only these decoders name.
mod field {
    pub const LEVELS: u32 = 5;
    pub const SNOOP: u32 = 19;
    pub const TLB: u32 = 26;
    pub const LEVEL_NUMBER: u32 = 33;
    pub const HOPS: u32 = 43;
    pub const REMOTE: u64 = 1 << 37;
    pub const PEER: u64 = 1 << 39;

    pub const UNCACHED: u64 = 8;
    pub const CXL: u64 = 9;
    pub const IO: u64 = 10;
    pub const ANY_CACHE: u64 = 11;
    pub const FILL_BUFFER: u64 = 12;
    pub const RAM: u64 = 13;
    pub const PERSISTENT: u64 = 14;

    use crate::Levels;

    pub const NO_LEVEL: u64 = Levels::NOT_AVAILABLE.bits() << LEVELS | 15 << LEVEL_NUMBER;

    /// A level that had the data, by its old name and its number.
    pub fn hit(levels: Levels, number: u64) -> u64 {
        (levels | Levels::HIT).bits() << LEVELS | number << LEVEL_NUMBER
    }
}
