//! The buffer that the kernel writes records to.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use tachy_format::{ByteOrder, RawRecord};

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

    /// Shows each record to `take`, and gives its room back to the kernel. Returns the bytes that were waiting.
    pub fn drain(&mut self, mut take: impl FnMut(RawRecord<'_>)) -> usize {
        let (head, mut tail) =
            (self.position(HEAD).load(Ordering::Acquire), self.position(TAIL).load(Ordering::Relaxed));
        let (waiting, mut joined) = ((head.wrapping_sub(tail) as usize).min(self.size), Vec::new());
        while tail != head {
            let (start, left) = (tail as usize % self.size, (head.wrapping_sub(tail) as usize).min(self.size));
            let before_wrap = left.min(self.size - start);
            // SAFETY: the ranges are within the data pages, and the kernel leaves them alone until the tail has passed.
            let [first, second] =
                [(start, before_wrap), (0, (left - before_wrap).min(u16::MAX.into()))].map(|(offset, length)| unsafe {
                    std::slice::from_raw_parts(self.map.as_ptr().add(page_size() + offset), length)
                });
            let record = RawRecord::first(first, ByteOrder::NATIVE).or_else(|| {
                joined = [first, second].concat();
                RawRecord::first(&joined, ByteOrder::NATIVE)
            });
            tail = record.map_or(head, |record| tail.wrapping_add(record.bytes().len() as u64));
            record.into_iter().for_each(&mut take);
            // At once only for large records, since the kernel reads this word for every sample.
            if record.is_some_and(|record| record.bytes().len() >= page_size()) {
                self.position(TAIL).store(tail, Ordering::Release);
            }
        }
        self.position(TAIL).store(head, Ordering::Release);
        waiting
    }
}
