//! One pass over every record, in time order.

use std::io;
use std::sync::{Mutex, PoisonError};

use tachy_analysis::{Batch, Delivery, Item, RunError, Session, Summary, Worker};

use crate::Doubt;

/// What a pass saw besides its results.
pub struct Outcome {
    /// The counts of records, but for losses, and what is wrong with the file.
    pub summary: Summary,
    /// What the view lacks.
    pub doubts: Vec<Doubt>,
}

impl Outcome {
    /// `spanning_loss` is the number of waits that were given up because events were lost.
    pub(crate) fn new(mut summary: Summary, spanning_loss: u64, more: impl IntoIterator<Item = Option<Doubt>>) -> Self {
        let events = summary.tally.lost_samples();
        // The doubt takes the place of the general warning, which speaks of shares and frequencies.
        summary.tally.lost_records = 0;
        summary.tally.events.iter_mut().for_each(|event| event.lost_samples = 0);
        let lost = (events > 0).then_some(Doubt::Lost { events, waits: spanning_loss });
        Self { summary, doubts: [lost].into_iter().chain(more).flatten().collect() }
    }
}

struct InTurn<'a, F>(&'a Mutex<F>);

impl<F: FnMut(&Batch, &Item<'_>) -> io::Result<()> + Send> Worker for InTurn<'_, F> {
    fn process(&mut self, _: &Batch) {}

    fn emit(&mut self, batch: &Batch) -> io::Result<()> {
        let mut visit = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        batch.items().try_for_each(|item| visit(batch, &item))
    }
}

/// Visits every record. Workers only take turns at it, so one is enough.
pub(crate) fn in_order(
    session: Session,
    visit: impl FnMut(&Batch, &Item<'_>) -> io::Result<()> + Send,
) -> Result<Summary, RunError> {
    let (visit, delivery) =
        (Mutex::new(visit), Delivery { all_records: true, emit_in_order: true, ..Delivery::default() });
    Ok(session.run(delivery, || InTurn(&visit))?.1)
}
