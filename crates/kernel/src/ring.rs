//! The buffer that the kernel writes records to.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};

use crate::page_size;

/// Where `data_head` and `data_tail` are in the first page.
const HEAD: usize = 1024;
const TAIL: usize = 1032;

pub(crate) const DEFAULT_RING_SIZE: usize = 512 << 10;

/// A control page followed by a power of two of data pages.
pub(crate) struct Ring {
    map: MmapRaw,
    size: usize,
}

impl Ring {
    pub fn map(event: &OwnedFd, size: usize) -> io::Result<Self> {
        Ok(Self { map: MmapOptions::new().len(page_size() + size).map_raw(event.as_raw_fd())?, size })
    }

    fn position(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the word is aligned and lies in the mapping, and the kernel too reads and writes it whole.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }

    /// Moves all whole records to the end of `out`, which gives their room back to the kernel.
    pub fn drain(&mut self, out: &mut Vec<u8>) {
        let (head, tail) = (self.position(HEAD).load(Ordering::Acquire), self.position(TAIL).load(Ordering::Relaxed));
        let length = (head.wrapping_sub(tail) as usize).min(self.size);
        let start = tail as usize % self.size;
        let before_wrap = length.min(self.size - start);
        for (offset, length) in [(start, before_wrap), (0, length - before_wrap)] {
            // SAFETY: the range is within the data pages, and the kernel leaves it alone until the tail has passed it.
            out.extend(unsafe { std::slice::from_raw_parts(self.map.as_ptr().add(page_size() + offset), length) });
        }
        self.position(TAIL).store(head, Ordering::Release);
    }
}
