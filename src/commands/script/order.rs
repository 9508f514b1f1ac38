//! `script --debug-mode`.

use std::io;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use tachy_analysis::{Batch, Delivery, Filter, Session, Worker};

use crate::exit::Exit;
use crate::input::Input;
use crate::notice::notice;

#[derive(Default)]
struct Seen {
    last: u64,
    misordered: u64,
}

struct Checker<'a>(&'a Filter, &'a Mutex<Seen>);

impl Worker for Checker<'_> {
    fn process(&mut self, _batch: &Batch) {}

    fn emit(&mut self, batch: &Batch) -> io::Result<()> {
        let mut seen = self.1.lock().unwrap_or_else(PoisonError::into_inner);
        let samples = batch.items().filter_map(|item| item.sample()).filter(|it| self.0.covers(it.time, it.cpu));
        for time in samples.filter_map(|sample| sample.time) {
            if time < seen.last {
                notice(format_args!("Samples misordered, previous: {} this: {time}", seen.last));
                seen.misordered += 1;
            }
            seen.last = time;
        }
        Ok(())
    }
}

/// Tells of the samples that came too late to be put in order.
pub(super) fn check(input: &Input, session: Session, filter: &Filter) -> Result<Exit> {
    let (seen, delivery) = (Mutex::default(), Delivery { emit_in_order: true, ..Delivery::default() });
    let (_, summary) = session.run(delivery, || Checker(filter, &seen)).map_err(|error| input.failure(error))?;
    let Seen { misordered, .. } = seen.into_inner().unwrap_or_else(PoisonError::into_inner);
    notice(format_args!("Misordered timestamps: {misordered}"));
    Ok(input.conclude(&summary, []))
}
