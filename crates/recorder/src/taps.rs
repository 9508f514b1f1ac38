//! The sources of records besides the session's rings.

use std::time::Duration;

use crate::Error;
use crate::allocations::{self, Calls};
use crate::trigger::{self, Trigger};
use crate::watching::Watcher;

pub(crate) struct Taps<'a> {
    pub watcher: Option<Watcher<'a>>,
    pub calls: Option<Calls<'a>>,
    pub trigger: Option<Trigger<'a>>,
}

impl Taps<'_> {
    /// How long they can be left alone.
    pub fn longest_wait(&self) -> Option<Duration> {
        let own =
            self.calls.as_ref().map(|_| allocations::LONGEST_WAIT).or(self.watcher.as_ref().map(Watcher::longest_wait));
        own.into_iter().chain(self.trigger.as_ref().map(|_| trigger::LONGEST_WAIT)).min()
    }

    pub fn stop(&mut self) -> Result<(), Error> {
        self.watcher.iter_mut().for_each(Watcher::stop);
        self.calls.iter().try_for_each(Calls::stop)
    }

    /// Their shortfalls, each with its fix.
    pub fn problems(&self) -> Vec<(String, String)> {
        self.watcher.iter().filter_map(Watcher::problem).chain(self.calls.iter().filter_map(Calls::problem)).collect()
    }
}
