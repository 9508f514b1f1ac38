//! Samples whose user frames the kernel writes later, when their thread leaves it.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::Chunk;
use tachy_tasks::Thread;

/// The most samples that wait, and the most threads whose last frames are kept. Each may hold a chunk.
const MAX_WAITING: usize = 2048;

/// A record, by its chunk and its offset there.
pub(super) type Held = (Arc<Chunk>, u32);

/// A sample that is ready for a batch.
pub(super) struct Waiting {
    pub sample: Held,
    pub event: u32,
    pub thread: Arc<Thread>,
    pub period: Option<NonZeroU64>,
}

#[derive(Default)]
pub(super) struct Deferred {
    /// By thread, cookie and order of arrival.
    waiting: BTreeMap<(i32, u64, u64), Waiting>,
    /// The same keys by order of arrival.
    arrivals: BTreeMap<u64, (i32, u64)>,
    count: u64,
    /// Each thread's last frames, for samples that are taken after those were written.
    latest: HashMap<i32, (u64, Held)>,
}

impl Deferred {
    /// The frames for a cookie, if they have come.
    pub fn frames(&self, tid: i32, cookie: u64) -> Option<Held> {
        self.latest.get(&tid).filter(|(known, _)| *known == cookie).map(|(_, frames)| frames.clone())
    }

    /// Holds a sample back. Returns the oldest, which must go without its frames, if there are too many.
    pub fn hold(&mut self, tid: i32, cookie: u64, sample: Waiting) -> Option<Waiting> {
        self.count += 1;
        self.waiting.insert((tid, cookie, self.count), sample);
        self.arrivals.insert(self.count, (tid, cookie));
        (self.waiting.len() > MAX_WAITING).then(|| self.give_up())?
    }

    /// The samples that were waiting for these frames.
    pub fn release(&mut self, tid: i32, cookie: u64, frames: Held) -> Vec<Waiting> {
        if self.latest.len() >= MAX_WAITING {
            self.latest.clear();
        }
        self.latest.insert(tid, (cookie, frames));
        let own = self.waiting.extract_if((tid, cookie, 0)..=(tid, cookie, u64::MAX), |_, _| true);
        own.inspect(|((.., arrival), _)| _ = self.arrivals.remove(arrival)).map(|(_, sample)| sample).collect()
    }

    /// The sample that has waited longest.
    pub fn give_up(&mut self) -> Option<Waiting> {
        let (arrival, (tid, cookie)) = self.arrivals.pop_first()?;
        self.waiting.remove(&(tid, cookie, arrival))
    }
}
