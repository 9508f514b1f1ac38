//! The rows that waits are added to.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_analysis::Item;
use tachy_format::Sample;
use tachy_tasks::ThreadIdentity;

use super::Kind;
use super::figures::Figures;

/// Who waits for which lock. The idle tasks all have the id 0, so they are told apart by their CPUs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Claim {
    pub tid: i32,
    idle_cpu: Option<u32>,
    pub address: u64,
}

/// One sample of a lock's tracepoint.
pub(super) struct Hit<'a> {
    pub item: &'a Item<'a>,
    pub sample: &'a Sample<'a>,
    pub claim: Claim,
    pub time: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// An address or an id.
    Number(u64),
    /// A kind's label, and the addresses of the callers.
    Stack(String, Vec<u64>),
}

#[derive(Clone, Default)]
pub(super) struct Row {
    /// The lock's address, or the thread's or cgroup's id.
    pub number: u64,
    /// Safe to print.
    pub name: String,
    /// As of the first wait.
    pub kind: Kind,
    /// The first wait's frames, with their names.
    pub stack: Vec<(u64, String)>,
    pub figures: Figures,
}

#[derive(Default)]
pub(super) struct Rows {
    pub all: Vec<Row>,
    by_key: HashMap<Key, usize>,
    /// The threads that wanted locks.
    pub threads: BTreeMap<i32, Arc<ThreadIdentity>>,
    /// Events that did not follow from the one before.
    pub unpaired: u64,
}

impl Claim {
    pub fn new(tid: i32, cpu: Option<u32>, address: u64) -> Self {
        Self { tid, idle_cpu: cpu.filter(|_| tid == 0), address }
    }
}

impl Rows {
    /// The index of a row, which `make` starts if it is new.
    pub fn find(&mut self, key: Key, make: impl FnOnce() -> Row) -> usize {
        *self.by_key.entry(key).or_insert_with(|| {
            self.all.push(make());
            self.all.len() - 1
        })
    }

    /// Notes the thread, and returns its id.
    pub fn note_thread(&mut self, hit: &Hit<'_>) -> i32 {
        // A sample of a thread that has been reaped has -1, but its payload still has the id.
        let tid = if hit.sample.tid == -1 { hit.claim.tid } else { hit.sample.tid };
        self.threads.entry(tid).or_insert_with(|| hit.item.thread.identity.clone());
        tid
    }
}
