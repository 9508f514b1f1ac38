//! Putting records in time order.
//!
//! Each ring is in order, and the recorder copies one ring after another. After a round through them all, nothing
//! can come that is older than the newest record of the round before.

use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::Chunk;

use super::scan::Entry;

/// The most memory that waits for its turn. Past it, the older half goes on without waiting for a round to end.
const MAX_HELD: usize = 512 << 20;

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
        self.waiting.push(entry);
    }

    pub fn end_round(&mut self, ready: &mut Vec<Entry>) {
        if !self.waiting.is_empty() {
            self.release(self.settled, ready);
            self.settled = self.newest;
        }
    }

    pub fn release_older_half(&mut self, ready: &mut Vec<Entry>) {
        self.sort();
        ready.extend(self.waiting.drain(..self.waiting.len().div_ceil(2)));
    }

    pub fn release(&mut self, up_to: u64, ready: &mut Vec<Entry>) {
        self.sort();
        ready.extend(self.waiting.drain(..self.waiting.partition_point(|entry| entry.time <= up_to)));
    }

    /// Stable, and it merges the runs that are already there.
    fn sort(&mut self) {
        self.waiting.sort_by_key(|entry| entry.time);
    }
}

/// The chunks that have records still to be delivered.
#[derive(Default)]
pub(super) struct Held {
    chunks: HashMap<u32, (Arc<Chunk>, usize)>,
    next_number: u32,
    bytes: usize,
}

impl Held {
    /// Holds a chunk until [`done`](Self::done) has been called for each of its records, and returns its number.
    pub fn add(&mut self, chunk: Chunk, records: usize) -> u32 {
        self.next_number = self.next_number.wrapping_add(1);
        if records > 0 {
            self.bytes += chunk.capacity();
            self.chunks.insert(self.next_number, (Arc::new(chunk), records));
        }
        self.next_number
    }

    pub fn get(&self, number: u32) -> &Arc<Chunk> {
        &self.chunks[&number].0
    }

    pub fn done(&mut self, number: u32, records: usize) {
        if let Some((chunk, left)) = self.chunks.get_mut(&number) {
            *left -= records;
            if *left == 0 {
                self.bytes -= chunk.capacity();
                self.chunks.remove(&number);
            }
        }
    }

    pub fn is_over_limit(&self, queue: &Queue) -> bool {
        self.bytes + queue.waiting.len() * size_of::<Entry>() > MAX_HELD
    }
}
