//! What one sample says of memory.

use tachy_format::{DataSource, Operation};

/// What one sample says of memory. What was not recorded is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Access {
    /// The data's address.
    pub address: u64,
    /// The instruction's address.
    pub ip: u64,
    /// The data's physical address.
    pub physical: u64,
    /// What was done, and where the data came from.
    pub source: DataSource,
    /// The three weights, in cycles. [`MemoryEvent`](super::MemoryEvent) has their names.
    pub weights: [u32; 3],
    /// The process.
    pub pid: i32,
    /// The CPU.
    pub cpu: Option<u16>,
    /// The NUMA node that has the data.
    pub node: Option<u16>,
    /// The millisecond in which it was taken, modulo 2^32, if that was asked for.
    pub moment: u32,
    /// The data's page has two to this power of bytes.
    pub page_shift: u8,
    /// The same for the code's page.
    pub code_page_shift: u8,
    /// How many bytes were touched.
    pub width: u8,
    pub(crate) region: u32,
    pub(crate) field: u32,
}

/// Taken for a page whose size was not recorded.
const SMALLEST_PAGE_SHIFT: u8 = 12;

impl Access {
    /// Whether it touched memory at all. IBS samples every kind of instruction, and a timer any moment.
    #[inline]
    pub fn touches_memory(&self) -> bool {
        self.address != 0
            || self.source.operation().intersects(Operation::LOAD | Operation::STORE | Operation::PREFETCH)
    }

    /// Whether it is one of these kinds. With none, every kind is meant.
    #[inline]
    pub fn is_among(&self, kinds: Operation) -> bool {
        self.touches_memory() && (kinds.is_empty() || self.source.operation().intersects(kinds))
    }

    /// Whether it changed the data. Hardware reports an atomic update as a load that is locked.
    pub fn writes(&self) -> bool {
        self.source.operation().contains(Operation::STORE) || self.source.is_locked() == Some(true)
    }

    /// The start of the data's page.
    pub fn page(&self) -> u64 {
        self.address & u64::MAX << self.page_shift.max(SMALLEST_PAGE_SHIFT)
    }
}
