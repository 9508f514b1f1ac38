//! Reading a hardware counter without a system call, through the first page of its event.

use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{Ordering, compiler_fence};

use memmap2::{MmapOptions, MmapRaw};
use tachy_counts::Reading;

use super::registers;
use crate::page_size;

const CAN_READ_COUNTER: u64 = 1 << 2;
const HAS_CLOCK: u64 = 1 << 3;
const HAS_SHORT_CLOCK: u64 = 1 << 5;

/// The start of the kernel's `perf_event_mmap_page`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct Fields {
    _versions: [u32; 2],
    /// Changes whenever the rest does.
    lock: u32,
    /// One more than the counter's number; 0 while the event has none.
    index: u32,
    offset: u64,
    enabled: u64,
    running: u64,
    capabilities: u64,
    width: u16,
    time_shift: u16,
    time_mult: u32,
    time_offset: u64,
    _unused: [u64; 2],
    time_cycles: u64,
    time_mask: u64,
}

/// The first page of an event that is open on the calling thread, and on no other.
#[derive(Debug)]
pub(super) struct UserPage(MmapRaw);

impl UserPage {
    /// `None` if the kernel does not let this process read the counter.
    pub fn map(event: &OwnedFd) -> Option<Self> {
        let page = Self(MmapOptions::new().len(page_size()).map_raw_read_only(event.as_raw_fd()).ok()?);
        (page.fields().capabilities & CAN_READ_COUNTER != 0).then_some(page)
    }

    /// The count so far; `None` if the kernel must be asked. The times may both lag if they are equal.
    #[inline]
    pub fn read(&self) -> Option<Reading> {
        loop {
            // The page changes only on this CPU, while the thread is interrupted, so only the compiler needs fencing.
            let lock = self.lock();
            compiler_fence(Ordering::SeqCst);
            let fields = self.fields();
            // SAFETY: the page says that user mode may read this counter.
            let counter = unsafe { registers::counter(fields.readable_counter()?) }?;
            let cycles = if fields.capabilities & HAS_CLOCK != 0 { registers::clock() } else { 0 };
            compiler_fence(Ordering::SeqCst);
            if self.lock() == lock {
                return Some(fields.reading(counter, cycles));
            }
        }
    }

    fn fields(&self) -> Fields {
        // SAFETY: the mapping is aligned and larger than the fields, and any bits are valid for them.
        unsafe { self.0.as_ptr().cast::<Fields>().read_volatile() }
    }

    fn lock(&self) -> u32 {
        // SAFETY: as for all the fields.
        unsafe { (&raw const (*self.0.as_ptr().cast::<Fields>()).lock).read_volatile() }
    }
}

impl Fields {
    fn readable_counter(&self) -> Option<u32> {
        // An event that shares its counter is scaled by its times, so they must be brought up to date.
        let has_times = self.capabilities & HAS_CLOCK != 0 || self.enabled == self.running;
        let is_readable = self.capabilities & CAN_READ_COUNTER != 0 && (1..=64).contains(&self.width);
        self.index.checked_sub(1).filter(|_| has_times && is_readable)
    }

    fn reading(&self, counter: u64, cycles: u64) -> Reading {
        // A counter is loaded with a negative number, and counts up from there.
        let spare_bits = 64 - self.width;
        let value = self.offset.wrapping_add_signed((counter << spare_bits).cast_signed() >> spare_bits);
        let age = self.age(cycles);
        Reading { value, enabled: self.enabled.wrapping_add(age), running: self.running.wrapping_add(age) }
    }

    /// Nanoseconds since the page was written, or 0 if that cannot be known.
    fn age(&self, cycles: u64) -> u64 {
        let cycles = match self.capabilities & (HAS_CLOCK | HAS_SHORT_CLOCK) {
            HAS_CLOCK => cycles,
            0 | HAS_SHORT_CLOCK => return 0,
            _ => self.time_cycles.wrapping_add(cycles.wrapping_sub(self.time_cycles) & self.time_mask),
        };
        let nanoseconds = (u128::from(cycles) * u128::from(self.time_mult)).unbounded_shr(self.time_shift.into());
        self.time_offset.wrapping_add(nanoseconds as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_counter() -> Fields {
        Fields { index: 3, width: 48, capabilities: CAN_READ_COUNTER, enabled: 70, running: 70, ..Fields::default() }
    }

    #[test]
    fn the_layout_is_the_kernels() {
        use std::mem::offset_of;
        let offsets = [offset_of!(Fields, lock), offset_of!(Fields, width), offset_of!(Fields, time_cycles)];
        assert_eq!(offsets, [8, 48, 80]);
    }

    #[test]
    fn a_count_goes_on_through_the_counters_overflow() {
        let fields = Fields { offset: 1000, ..on_counter() };
        assert_eq!([(1 << 48) - 10, 0, 10].map(|counter| fields.reading(counter, 0).value), [990, 1000, 1010]);
    }

    #[test]
    fn times_are_brought_up_to_date() {
        let (capabilities, time_offset) = (CAN_READ_COUNTER | HAS_CLOCK, (1u64 << 61).wrapping_neg());
        let long = Fields { capabilities, running: 30, time_mult: 512, time_shift: 10, time_offset, ..on_counter() };
        assert_eq!(long.reading(0, (1 << 62) + 20), Reading { value: 0, enabled: 80, running: 40 });
        let (capabilities, time_offset) = (capabilities | HAS_SHORT_CLOCK, 125u64.wrapping_neg());
        let wrapped = Fields { capabilities, time_cycles: 250, time_mask: 0xff, time_offset, ..long };
        assert_eq!(wrapped.reading(0, 14).enabled, 80);
    }

    #[test]
    fn the_kernel_is_asked_when_the_page_cannot_tell() {
        assert_eq!(on_counter().readable_counter(), Some(2));
        assert_eq!(Fields { index: 0, ..on_counter() }.readable_counter(), None);
        assert_eq!(Fields { capabilities: HAS_CLOCK, ..on_counter() }.readable_counter(), None);
        assert_eq!(Fields { running: 30, ..on_counter() }.readable_counter(), None);
    }
}
