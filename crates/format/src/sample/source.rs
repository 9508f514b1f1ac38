//! The kernel's `perf_mem_data_src`: what an access was, and where its data came from.

use bitflags::bitflags;

/// A sample's `data_src`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DataSource(pub u64);

bitflags! {
    /// What an instruction did.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Operation: u64 {
        /// Unknown, or it touched no memory.
        const NOT_AVAILABLE = 1;
        /// It read.
        const LOAD = 2;
        /// It wrote.
        const STORE = 4;
        /// It prefetched.
        const PREFETCH = 8;
        /// It was fetched.
        const EXECUTE = 0x10;
    }

    /// The older way to name a level, which the hardware's drivers still fill in.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Levels: u64 {
        /// Unknown.
        const NOT_AVAILABLE = 1;
        /// The level had the data.
        const HIT = 2;
        /// The level lacked it.
        const MISS = 4;
        /// The first cache.
        const L1 = 8;
        /// A buffer that waits for a line which an earlier miss asked for.
        const FILL_BUFFER = 0x10;
        /// The second cache.
        const L2 = 0x20;
        /// The third cache.
        const L3 = 0x40;
        /// This node's memory.
        const LOCAL_RAM = 0x80;
        /// Memory one hop away.
        const REMOTE_RAM_1 = 0x100;
        /// Memory two hops away.
        const REMOTE_RAM_2 = 0x200;
        /// A cache one hop away.
        const REMOTE_CACHE_1 = 0x400;
        /// A cache two hops away.
        const REMOTE_CACHE_2 = 0x800;
        /// A device.
        const IO = 0x1000;
        /// Memory that is never cached.
        const UNCACHED = 0x2000;
    }

    /// What other caches answered: the `snoop` field, and above it `snoopx`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Snoop: u64 {
        /// Unknown.
        const NOT_AVAILABLE = 1;
        /// None was asked.
        const NONE = 2;
        /// One had the line.
        const HIT = 4;
        /// None had it.
        const MISS = 8;
        /// One had it, and had written to it.
        const HIT_MODIFIED = 0x10;
        /// One passed it on.
        const FORWARD = 0x20;
        /// It came from a peer's cache.
        const PEER = 0x40;
    }

    /// How the address was translated.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Tlb: u64 {
        /// Unknown.
        const NOT_AVAILABLE = 1;
        /// The level had the translation.
        const HIT = 2;
        /// The level lacked it.
        const MISS = 4;
        /// The first TLB.
        const L1 = 8;
        /// The second TLB.
        const L2 = 0x10;
        /// The hardware walked the page tables.
        const WALKER = 0x20;
        /// The kernel handled a fault.
        const FAULT = 0x40;
    }
}

impl Levels {
    /// Where they are in a [`DataSource`].
    pub const SHIFT: u32 = 5;
}

impl DataSource {
    /// Every field says that it is not available, as in the kernel's `PERF_MEM_NA`.
    pub const UNKNOWN: Self = Self(1 | 1 << 5 | 1 << 19 | 1 << 24 | 1 << 26 | 15 << 33);
    /// The bits of [`operation`](Self::operation).
    pub const OPERATION: u64 = 0x1f;
    /// The bits that name the level: the old ones, the number, the remote bit and the hops.
    pub const LEVEL: u64 = 0x3fff << 5 | 0x1f << 33 | 7 << 43;
    /// The bits of [`snoop`](Self::snoop).
    pub const SNOOP: u64 = 0x1f << 19 | 3 << 38;
    /// The bits of the lock.
    pub const LOCK: u64 = 3 << 24;
    /// The bits of [`tlb`](Self::tlb).
    pub const TLB: u64 = 0x7f << 26;
    /// The bits that say what blocked a load.
    pub const BLOCK: u64 = 7 << 40;
    /// The bits of [`region`](Self::region).
    pub const REGION: u64 = 0x1f << 46;

    /// An access of which only this much is known.
    pub fn of(operation: Operation, is_locked: bool) -> Self {
        Self(Self::UNKNOWN.0 & !(Self::OPERATION | Self::LOCK) | operation.bits() | u64::from(is_locked) << 25)
    }

    fn field(self, shift: u32, width: u32) -> u64 {
        self.0 >> shift & ((1 << width) - 1)
    }

    /// What the instruction did.
    pub fn operation(self) -> Operation {
        Operation::from_bits_truncate(self.0)
    }

    /// The level, in the older bits.
    pub fn levels(self) -> Levels {
        Levels::from_bits_truncate(self.0 >> Levels::SHIFT)
    }

    /// The level as `PERF_MEM_LVLNUM_*` numbers it, unless only the older bits say.
    pub fn level_number(self) -> Option<u8> {
        Some(self.field(33, 4) as u8).filter(|number| ![0, 15].contains(number))
    }

    /// Whether the level is not this core's own.
    pub fn is_remote(self) -> bool {
        self.field(37, 1) != 0
    }

    /// How far away that is: 0 is not said, 1 another core, 2 another node, 3 another socket, 4 another board.
    pub fn hops(self) -> u8 {
        self.field(43, 3) as u8
    }

    /// What other caches answered.
    pub fn snoop(self) -> Snoop {
        Snoop::from_bits_truncate(self.field(19, 5) | self.field(38, 2) << 5)
    }

    /// Whether the access was atomic, if that is known.
    pub fn is_locked(self) -> Option<bool> {
        (self.field(24, 1) == 0).then(|| self.field(25, 1) != 0)
    }

    /// How the address was translated.
    pub fn tlb(self) -> Tlb {
        Tlb::from_bits_truncate(self.0 >> 26)
    }

    /// Whether a load waited for an earlier store's data.
    pub fn is_blocked_by_data(self) -> bool {
        self.field(41, 1) != 0
    }

    /// Whether a load waited to learn an earlier store's address.
    pub fn is_blocked_by_address(self) -> bool {
        self.field(42, 1) != 0
    }

    /// The region of memory as `PERF_MEM_REGION_*` numbers it; 0 is not said.
    pub fn region(self) -> u8 {
        self.field(46, 5) as u8
    }
}
