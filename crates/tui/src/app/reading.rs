//! Going back to the samples for a view that needs more of them than the table kept.

use std::sync::{Arc, Mutex, PoisonError};

use tachy_analysis::Progress;
use tachy_analysis::profile::{Profile, Query};

use crate::background::{Derived, Same, Waker};
use crate::feed::Snapshot;

/// A profile, or why there is none.
pub(crate) type Read = Same<Result<Profile, String>>;

#[derive(Default)]
pub(crate) struct Reading {
    profile: Derived<Same<Snapshot>, Result<Profile, String>>,
    progress: Arc<Mutex<Option<Progress>>>,
}

impl Reading {
    /// The latest answer to the query that `query` makes of the table's profile.
    pub fn want(&mut self, snapshot: &Same<Snapshot>, waker: &Waker, query: fn(&Profile) -> Query) -> Option<Read> {
        let slot = self.progress.clone();
        self.profile.want(snapshot.clone(), waker, move |snapshot| {
            let watch = |progress| *slot.lock().unwrap_or_else(PoisonError::into_inner) = Some(progress);
            match &snapshot.reread {
                Some(reread) => reread(query(&snapshot.profile), &watch),
                None => Ok(snapshot.profile.refine(query(&snapshot.profile))),
            }
        });
        self.profile.value().cloned()
    }

    pub fn is_busy(&self) -> bool {
        self.profile.is_busy()
    }

    /// How far the file has been read, while it is.
    pub fn progress(&self) -> Option<Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).clone().filter(|_| self.is_busy())
    }
}
