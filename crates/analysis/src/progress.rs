//! How far a pass has come.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tachy_format::{Form, Recording};

/// How far a [`Session`](crate::Session) has read, for another thread to watch.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// The file offset at which the records end, if that is known.
    end: Option<u64>,
    counts: Arc<Counts>,
}

#[derive(Debug, Default)]
struct Counts {
    position: AtomicU64,
    records: AtomicU64,
}

impl Progress {
    pub(crate) fn new(recording: &Recording) -> Self {
        let data =
            recording.data_section().filter(|data| data.size > 0 && recording.header().form() != Form::Directory);
        Self { end: data.map(|data| data.offset.saturating_add(data.size)), counts: Arc::default() }
    }

    pub(crate) fn advance(&self, position: u64, records: usize) {
        self.counts.position.fetch_max(position, Relaxed);
        self.counts.records.fetch_add(records as u64, Relaxed);
    }

    /// The records so far.
    pub fn records(&self) -> u64 {
        self.counts.records.load(Relaxed)
    }

    /// The part that has been read, from 0 to 1. A pipe, a directory and an unfinished file do not say.
    pub fn fraction(&self) -> Option<f64> {
        self.end.map(|end| (self.counts.position.load(Relaxed) as f64 / end as f64).min(1.0))
    }
}
