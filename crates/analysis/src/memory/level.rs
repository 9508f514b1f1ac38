//! Where an access was served, in one term whichever fields the hardware filled in.

use tachy_format::{DataSource, Levels, Snoop};

/// Where an access was served, nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// The cache with this number, from 0 to 4.
    Cache(u8),
    /// A buffer that was waiting for the line already.
    FillBuffer,
    /// All that is known is that the cache with this number lacked the data.
    Beyond(u8),
    /// Some cache, or one in front of memory.
    OtherCache,
    /// The cache of another core, which had not changed the line or is not known to have.
    OtherCore,
    /// The cache of another core, which had written to the line.
    Modified,
    /// This node's memory.
    LocalRam,
    /// Another node's memory.
    RemoteRam,
    /// Persistent memory.
    Persistent,
    /// Memory behind CXL.
    Cxl,
    /// A device.
    Io,
    /// Memory that is never cached.
    Uncached,
    /// The hardware does not say.
    Unknown,
}

/// The number that each of the older bits would have, in the order in which they are trusted.
const NUMBERS: [(Levels, u8); 11] = [
    (Levels::REMOTE_RAM_1, 13),
    (Levels::REMOTE_RAM_2, 13),
    (Levels::LOCAL_RAM, 13),
    (Levels::L3, 3),
    (Levels::REMOTE_CACHE_1, 11),
    (Levels::REMOTE_CACHE_2, 11),
    (Levels::L2, 2),
    (Levels::FILL_BUFFER, 12),
    (Levels::L1, 1),
    (Levels::IO, 10),
    (Levels::UNCACHED, 8),
];

impl Level {
    /// The level that a data source names.
    pub fn of(source: DataSource) -> Self {
        let (levels, snoop) = (source.levels(), source.snoop());
        let older = || NUMBERS.iter().find(|(bit, _)| levels.contains(*bit)).map(|(_, number)| *number);
        let Some(number) = source.level_number().or_else(older) else { return Self::Unknown };
        let far = Levels::REMOTE_RAM_1 | Levels::REMOTE_RAM_2 | Levels::REMOTE_CACHE_1 | Levels::REMOTE_CACHE_2;
        let is_remote = source.is_remote() || levels.intersects(far);
        match number {
            _ if snoop.contains(Snoop::HIT_MODIFIED) => Self::Modified,
            1..=4 if levels.contains(Levels::MISS) && !levels.contains(Levels::HIT) => Self::Beyond(number),
            1..=4 | 11 if is_remote || snoop.contains(Snoop::PEER) => Self::OtherCore,
            1..=4 => Self::Cache(number),
            7 => Self::Cache(0),
            5 | 12 => Self::FillBuffer,
            6 | 11 => Self::OtherCache,
            8 => Self::Uncached,
            9 => Self::Cxl,
            10 => Self::Io,
            13 if is_remote => Self::RemoteRam,
            13 => Self::LocalRam,
            _ => Self::Persistent,
        }
    }
}
