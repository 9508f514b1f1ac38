//! The sources of records besides the session's rings.

use std::time::Duration;

use crate::watching::{TURN, Watcher};

#[derive(Default)]
pub(crate) struct Taps<'a> {
    pub watcher: Option<Watcher<'a>>,
}

impl Taps<'_> {
    /// How long they can be left alone.
    pub fn longest_wait(&self) -> Option<Duration> {
        self.watcher.as_ref().map(|_| TURN)
    }

    /// Their shortfalls, each with its fix.
    pub fn problems(&self) -> Vec<(String, String)> {
        self.watcher.iter().filter_map(Watcher::problem).collect()
    }
}
