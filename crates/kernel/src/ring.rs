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
/// And `aux_tail`, `aux_offset` and `aux_size`.
const TRACE_TAIL: usize = 1064;
const TRACE_OFFSET: usize = 1072;
const TRACE_SIZE: usize = 1080;

pub(crate) const DEFAULT_RING_SIZE: usize = 512 << 10;

/// A control page followed by a power of two of data pages.
pub(crate) struct Ring {
    map: MmapRaw,
    size: usize,
}

/// The pages beside a ring that hardware writes its trace to.
pub(crate) struct TraceArea {
    map: MmapRaw,
    tail: u64,
}

impl TraceArea {
    /// The unread trace before the position that an AUX record ends at, in two parts if it wraps.
    pub fn read_to(&mut self, end: u64) -> [&[u8]; 2] {
        let size = self.map.len();
        let (start, length) = (self.tail as usize % size, (end.saturating_sub(self.tail) as usize).min(size));
        let before_wrap = length.min(size - start);
        self.tail = self.tail.max(end);
        // SAFETY: the ranges are within the mapping, and the hardware leaves them alone until they are released.
        [(start, before_wrap), (0, length - before_wrap)]
            .map(|(offset, length)| unsafe { std::slice::from_raw_parts(self.map.as_ptr().add(offset), length) })
    }

    /// An area that holds these bytes, and has been read up to `tail`.
    #[cfg(test)]
    pub fn holding(bytes: &[u8], tail: u64) -> Self {
        let mut map = memmap2::MmapMut::map_anon(bytes.len()).unwrap();
        map.copy_from_slice(bytes);
        Self { map: map.into(), tail }
    }
}

impl Ring {
    pub fn map(event: &OwnedFd, size: usize) -> io::Result<Self> {
        Ok(Self { map: MmapOptions::new().len(page_size() + size).map_raw(event.as_raw_fd())?, size })
    }

    fn position(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the word is aligned and lies in the mapping, and the kernel too reads and writes it whole.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }

    /// Maps the area that `event`, which must write to this ring, puts its hardware trace in.
    pub fn map_trace(&self, event: &OwnedFd) -> io::Result<TraceArea> {
        // SPE needs two pages or more.
        let (offset, size) = (page_size() + self.size, self.size.max(2 * page_size()));
        self.position(TRACE_OFFSET).store(offset as u64, Ordering::Relaxed);
        self.position(TRACE_SIZE).store(size as u64, Ordering::Release);
        let map = MmapOptions::new().offset(offset as u64).len(size).map_raw(event.as_raw_fd())?;
        Ok(TraceArea { map, tail: 0 })
    }

    /// Gives the kernel back the room of the trace that has been read.
    pub fn release_trace(&self, area: &TraceArea) {
        self.position(TRACE_TAIL).store(area.tail, Ordering::Release);
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_empty(&self) -> bool {
        self.position(HEAD).load(Ordering::Acquire) == self.position(TAIL).load(Ordering::Relaxed)
    }

    /// Shows each record to `take`, and gives its room back. Returns the most bytes that the ring can have held.
    pub fn drain(&mut self, mut take: impl FnMut(RawRecord<'_>)) -> usize {
        let (head, mut tail) =
            (self.position(HEAD).load(Ordering::Acquire), self.position(TAIL).load(Ordering::Relaxed));
        let (first_tail, mut joined) = (tail, Vec::new());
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
        // The kernel went on writing meanwhile.
        (self.position(HEAD).load(Ordering::Acquire).wrapping_sub(first_tail) as usize).min(self.size)
    }
}
