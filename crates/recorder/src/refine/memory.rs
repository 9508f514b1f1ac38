//! Writing the samples of an estimate.

use std::io;
use std::sync::Arc;

use tachy_format::{Context, Sample};
use tachy_tasks::Thread;
use tachy_unwind::has_copies;

use super::Refiner;
use super::stacks::Chain;
use crate::estimate::events::TIMER;

impl Refiner {
    /// Writes a sample of the timer or a watchpoint's hit, as the access that it stands for.
    pub(super) fn take_estimate(
        &mut self,
        event: usize,
        sample: Sample<'_>,
        is_shortened: bool,
        thread: &Arc<Thread>,
    ) -> io::Result<()> {
        let (Some(estimator), attr) = (&mut self.estimator, &self.source.events()[event].attr) else { return Ok(()) };
        let found = match event {
            TIMER => estimator.of_tick(&sample, attr, thread, &mut self.files),
            _ => estimator.of_hit(&sample, attr, thread, &mut self.files),
        };
        let mut chain = Chain(sample.callchain.iter().collect());
        let is_unwound = has_copies(attr) && !has_copies(&self.store.header().events()[event].attr);
        if let Some(stacks) = self.stacks.as_mut().filter(|_| is_unwound) {
            stacks.unwind((&sample, attr), is_shortened, true, thread, &mut self.files, &mut chain);
        }
        if let Some(leaf) = chain.0.iter_mut().find(|word| Context::of(**word).is_none()).filter(|it| **it == sample.ip)
        {
            *leaf = found.ip;
        }
        let sample = Sample { ip: found.ip, addr: found.address, data_src: found.source.0, raw: &found.raw, ..sample };
        self.write_with_chain(event, sample, &chain, thread)
    }
}
