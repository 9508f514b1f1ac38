//! The latest records, for `--overwrite`.
//!
//! They are held in generations, each with the tasks as they were at its start and the names that its samples need.
//! Dropping the oldest therefore leaves no sample without its mappings, as overwriting a ring would.

use std::collections::VecDeque;

/// How many generations the size is divided among.
const GENERATIONS: usize = 4;

/// Records that are written together.
pub(super) struct Part {
    pub notes: Vec<u8>,
    pub records: Vec<u8>,
    pub ends_round: bool,
}

struct Generation {
    state: Vec<u8>,
    parts: Vec<Part>,
    size: usize,
}

pub(super) struct Recent {
    generation_size: usize,
    generations: VecDeque<Generation>,
}

impl Recent {
    /// Holds at least the last `size` bytes of records, and at most a quarter more.
    pub fn new(size: usize) -> Self {
        Self { generation_size: size.div_ceil(GENERATIONS), generations: VecDeque::new() }
    }

    pub fn start_generation(&mut self, state: Vec<u8>) {
        let all: usize = self.generations.iter().map(|generation| generation.size).sum();
        self.generations
            .pop_front_if(|oldest| oldest.size == 0 || all - oldest.size >= GENERATIONS * self.generation_size);
        self.generations.pop_back_if(|newest| newest.size == 0);
        self.generations.push_back(Generation { state, parts: Vec::new(), size: 0 });
    }

    pub fn add(&mut self, mut part: Part) {
        if let Some(newest) = self
            .generations
            .back_mut()
            .filter(|_| part.ends_round || !part.records.is_empty() || !part.notes.is_empty())
        {
            part.records.shrink_to_fit();
            newest.size += part.records.len();
            newest.parts.push(part);
        }
    }

    /// The bytes that the newest generation still takes.
    pub fn room(&self) -> u64 {
        self.generation_size.saturating_sub(self.generations.back().map_or(0, |newest| newest.size)) as u64
    }

    pub fn first_state(&self) -> &[u8] {
        self.generations.front().map_or(&[], |oldest| &oldest.state)
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.generations.iter().flat_map(|generation| &generation.parts)
    }
}
