//! Following lockdep's events: a lock is asked for, perhaps waited for, acquired, and released.

use hashbrown::HashMap;
use tachy_render::printable;

use super::Grouping;
use super::rows::{Claim, Hit, Key, Row, Rows};

/// One of [`LOCKDEP`](super::LOCKDEP).
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// With whether it tries or reads. The kernel may send nothing more for those until the release.
    Acquire {
        is_immediate: bool,
    },
    Contended,
    Acquired,
    Release,
}

/// A lock that has been asked for.
struct Request {
    /// It is counted as acquired already, though a reader can still have to wait.
    is_counted: bool,
    waiting_since: Option<u64>,
}

pub(super) struct Claims {
    grouping: Grouping,
    open: HashMap<Claim, Request>,
}

impl Claims {
    pub fn new(grouping: Grouping) -> Self {
        Self { grouping, open: HashMap::new() }
    }

    pub fn step(&mut self, hit: &Hit<'_>, step: Step, class: &[u8], rows: &mut Rows) {
        let tid = rows.note_thread(hit);
        let number = if self.grouping == Grouping::Thread { tid as u64 } else { hit.claim.address };
        let start = || Row { number, name: printable(&String::from_utf8_lossy(class)).into(), ..Row::default() };
        let row = rows.find(Key::Number(number), start);
        let (figures, request) = (&mut rows.all[row].figures, self.open.remove(&hit.claim));
        let waited =
            request.as_ref().and_then(|request| request.waiting_since).map(|start| hit.time.saturating_sub(start));
        match (step, request) {
            (Step::Acquire { is_immediate }, _) => {
                rows.unpaired += u64::from(waited.is_some());
                figures.acquired += u64::from(is_immediate);
                self.open.insert(hit.claim, Request { is_counted: is_immediate, waiting_since: None });
            }
            // It was asked for before recording began, or is released after it was acquired.
            (_, None) => {}
            (Step::Contended, Some(request)) => {
                rows.unpaired += u64::from(waited.is_some());
                figures.contended += 1;
                self.open.insert(hit.claim, Request { waiting_since: Some(hit.time), ..request });
            }
            (Step::Acquired, Some(request)) => {
                figures.acquired += u64::from(!request.is_counted);
                waited.into_iter().for_each(|length| figures.add_wait(length));
            }
            // A wait that a signal ends is followed by a release, and the lock was never held.
            (Step::Release, Some(request)) => waited.into_iter().for_each(|length| {
                figures.acquired = figures.acquired.saturating_sub(request.is_counted.into());
                figures.add_wait(length);
            }),
        }
    }

    /// Gives up what is under way, and returns how many waits that has.
    pub fn forget(&mut self) -> u64 {
        let open = std::mem::take(&mut self.open);
        open.into_values().filter(|request| request.waiting_since.is_some()).count() as u64
    }
}
