//! Putting records in time order.
//!
//! Each ring is in order, and the recorder copies one ring after another. After a round through them all, nothing
//! can come that is older than the newest record of the round before.

use std::sync::Arc;
use std::vec::Drain;

use slab::Slab;
use tachy_format::Chunk;

use super::scan::Entry;
use crate::growth;

/// The most memory that waits for its turn. Past it, the older half goes on without waiting for a round to end.
const MAX_HELD: usize = 512 << 20;
/// A small file that expands to that much gets only this, plus so many times what has been read of it.
const MAX_HELD_AT_FIRST: usize = 96 << 20;
const HELD_FOR_EACH_BYTE: usize = 128;

#[derive(Default)]
pub(super) struct Queue {
    waiting: Vec<Entry>,
    /// The newest time in `waiting`.
    newest: u64,
    /// What `newest` was when the last round ended.
    settled: u64,
}

impl Queue {
    #[inline]
    pub fn push(&mut self, entry: Entry) {
        self.newest = if self.waiting.is_empty() { entry.time } else { self.newest.max(entry.time) };
        growth::push_sparingly(&mut self.waiting, entry);
    }

    pub fn end_round(&mut self) -> Drain<'_, Entry> {
        let settled = if self.waiting.is_empty() { 0 } else { std::mem::replace(&mut self.settled, self.newest) };
        self.release(settled)
    }

    pub fn release_older_half(&mut self) -> Drain<'_, Entry> {
        self.sort();
        self.waiting.drain(..self.waiting.len().div_ceil(2))
    }

    pub fn release(&mut self, up_to: u64) -> Drain<'_, Entry> {
        self.sort();
        self.waiting.drain(..self.waiting.partition_point(|entry| entry.time <= up_to))
    }

    /// Stable, and it merges the runs that are already there.
    fn sort(&mut self) {
        self.waiting.sort_by_key(|entry| entry.time);
    }
}

/// The chunks that have records still to be delivered.
#[derive(Default)]
pub(super) struct Held {
    /// Each with its records that are left, and the memory that it stands for.
    chunks: Slab<(Arc<Chunk>, usize, usize)>,
    bytes: usize,
    furthest_position: usize,
}

impl Held {
    /// Holds a chunk until [`done`](Self::done) has been called for each of its records, and returns its number.
    pub fn add(&mut self, chunk: Chunk, records: usize, has_new_header: bool) -> u32 {
        self.furthest_position = self.furthest_position.max(chunk.position(0) as usize);
        if records == 0 {
            return u32::MAX;
        }
        let bytes = chunk.capacity() + if has_new_header { chunk.header().footprint() } else { 0 };
        self.bytes += bytes;
        self.chunks.insert((Arc::new(chunk), records, bytes)) as u32
    }

    #[inline]
    pub fn get(&self, number: u32) -> &Arc<Chunk> {
        &self.chunks[number as usize].0
    }

    #[inline]
    pub fn done(&mut self, number: u32) {
        let (_, left, _) = &mut self.chunks[number as usize];
        *left -= 1;
        if *left == 0 {
            self.bytes -= self.chunks.remove(number as usize).2;
        }
    }

    pub fn is_over_limit(&self, queue: &Queue) -> bool {
        let limit =
            self.furthest_position.saturating_mul(HELD_FOR_EACH_BYTE).saturating_add(MAX_HELD_AT_FIRST).min(MAX_HELD);
        self.bytes + queue.waiting.len() * size_of::<Entry>() > limit
    }
}
