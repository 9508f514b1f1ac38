//! The three stages: one thread reads, one orders and follows tasks, and the rest work on batches.

mod batch;
mod containers;
mod deferred;
mod dispatch;
mod jit_lists;
mod order;
mod running;
mod scan;
mod tally;
mod views;

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

pub use batch::{Batch, Item, SampleRoom};
use dispatch::Dispatcher;
use scan::{End, Message, Scanned};
use tachy_format::Header;
use tachy_format::hardware::DerivedRecording;
pub use tally::{EventTally, Tally};

use crate::progress::Progress;
use crate::session::RunError;
use crate::{Switches, Symbols};

/// How far the reader may run ahead, in chunks, and the dispatcher, in batches for each worker.
const QUEUED_CHUNKS: usize = 8;
const QUEUED_BATCHES: usize = 4;

/// One of several threads' share of the work.
pub trait Worker: Send {
    /// Works on a batch. Batches come in order, but other workers get those in between.
    fn process(&mut self, batch: &Batch);

    /// With [`Delivery::emit_in_order`], called for each batch that it has processed, once every earlier one is out.
    fn emit(&mut self, _batch: &Batch) -> io::Result<()> {
        Ok(())
    }

    /// Whether it can process one more batch, rather than wait, before it has emitted those so far.
    fn can_work_ahead(&self) -> bool {
        false
    }
}

/// What workers are given.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delivery {
    /// Every record, not only samples.
    pub all_records: bool,
    /// Each record once: a group's sample is not split, nothing is worked out from trace or registers, and
    /// stray and malformed records come too.
    pub as_written: bool,
    /// A sample does not wait for its deferred user frames.
    pub leaves_deferred: bool,
    /// Records come in the file's order, not in that of their times.
    pub in_file_order: bool,
    /// A thread loses its name at its EXIT record, as in `perf script`.
    pub forget_exited: bool,
    /// Call [`Worker::emit`].
    pub emit_in_order: bool,
    /// Only the samples between these events.
    pub switches: Switches,
}

/// Whose turn it is to emit; `None` once output has failed.
struct Turns {
    next: Mutex<Option<u64>>,
    changed: Condvar,
}

impl Turns {
    /// False also while another worker emits.
    fn has_come(&self, turn: u64) -> bool {
        self.next.try_lock().is_ok_and(|next| next.is_none_or(|next| next == turn))
    }

    fn take(&self, turn: u64, emit: impl FnOnce() -> io::Result<()>) -> io::Result<bool> {
        let waiting = self.changed.wait_while(lock(&self.next), |next| next.is_some_and(|next| next != turn));
        let mut next = waiting.unwrap_or_else(PoisonError::into_inner);
        if next.is_none() {
            return Ok(false);
        }
        emit()?;
        *next = Some(turn + 1);
        self.changed.notify_all();
        Ok(true)
    }
}

/// Lets the other workers go when one fails or panics, since its turn will never end.
struct Abandon<'a>(&'a Turns);

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        *lock(&self.0.next) = None;
        self.0.changed.notify_all();
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn run<W: Worker>(
    recording: DerivedRecording,
    header: Arc<Header>,
    delivery: Delivery,
    symbols: Arc<Symbols>,
    progress: &Progress,
    workers: &mut [W],
) -> Result<(Tally, End), RunError> {
    let (chunk_sender, chunks) = sync_channel(QUEUED_CHUNKS);
    let (batch_sender, batches) = sync_channel(QUEUED_BATCHES * workers.len());
    let dispatcher = Dispatcher::new(header, delivery, symbols, batch_sender);
    // Not scoped: when output fails, this thread may be waiting on a live pipe, and must not hold up the exit.
    thread::spawn(move || scan::read_all(recording, chunk_sender));

    let batches = Arc::new(Mutex::new(batches));
    let turns = &Turns { next: Mutex::new(Some(0)), changed: Condvar::new() };
    thread::scope(|scope| {
        let spawn = |worker| {
            let batches = batches.clone();
            scope.spawn(move || work(worker, &batches, delivery.emit_in_order.then_some(turns)))
        };
        let running: Vec<_> = workers.iter_mut().map(spawn).collect();
        // Only workers hold the queue now, so the dispatcher learns when the last has stopped.
        drop(batches);
        let dispatched = dispatch_all(dispatcher, &chunks, progress);
        let mut malformed = 0;
        for worker in running {
            malformed +=
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(RunError::Output)?;
        }
        let (mut tally, end) = dispatched.map_err(RunError::Input)?;
        tally.malformed += malformed;
        Ok((tally, end))
    })
}

fn dispatch_all(
    mut dispatcher: Dispatcher,
    chunks: &Receiver<Message>,
    progress: &Progress,
) -> io::Result<(Tally, End)> {
    while !dispatcher.is_abandoned() {
        let message = chunks.try_recv().or_else(|error| {
            if error == TryRecvError::Empty {
                dispatcher.send_batch();
            }
            chunks.recv()
        });
        match message.map_err(io::Error::other)? {
            Message::Chunk(Scanned { chunk, entries }) => {
                progress.advance(chunk.position(0), entries.len());
                dispatcher.take(chunk, entries);
            }
            Message::End(end) => return Ok((dispatcher.finish(), end)),
            Message::Failed(error) => return Err(error),
        }
    }
    Ok(Default::default())
}

/// Returns the number of malformed samples.
fn work(worker: &mut impl Worker, batches: &Mutex<Receiver<Batch>>, turns: Option<&Turns>) -> io::Result<u64> {
    let abandon = turns.map(Abandon);
    let (mut malformed, mut processed, mut ahead) = (0, VecDeque::new(), None);
    while let Some(batch) = ahead.take().or_else(|| lock(batches).recv().ok()) {
        worker.process(&batch);
        processed.push_back(batch);
        while let Some(oldest) = processed.front() {
            if let Some(turns) = turns {
                // Only a batch that is there already: the next of a live recording may be a long time coming.
                let may_work_ahead = worker.can_work_ahead() && !turns.has_come(oldest.sequence);
                ahead = may_work_ahead.then(|| batches.try_lock().ok()?.try_recv().ok()).flatten();
                if ahead.is_some() {
                    break;
                }
                if !turns.take(oldest.sequence, || worker.emit(oldest))? {
                    return Ok(malformed);
                }
            }
            malformed += oldest.malformed();
            processed.pop_front();
        }
    }
    std::mem::forget(abandon);
    Ok(malformed)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Sender, channel};

    use super::*;

    /// Tells of each batch that it processes or emits, and holds at most three.
    struct Telling(Sender<(&'static str, u64)>, usize);

    impl Worker for Telling {
        fn process(&mut self, batch: &Batch) {
            self.1 += 1;
            self.0.send(("process", batch.sequence)).unwrap();
        }

        fn emit(&mut self, batch: &Batch) -> io::Result<()> {
            self.1 -= 1;
            self.0.send(("emit", batch.sequence)).map_err(io::Error::other)
        }

        fn can_work_ahead(&self) -> bool {
            self.1 < 3
        }
    }

    #[test]
    fn a_worker_goes_ahead_of_its_turn_as_far_as_it_can_and_never_holds_output_for_more_input() {
        let ((sender, batches), (teller, told)) = (channel(), channel());
        (1..=4).for_each(|sequence| sender.send(Batch::new(sequence, Arc::default(), Arc::default())).unwrap());
        let (turns, batches) = (&Turns { next: Mutex::new(Some(0)), changed: Condvar::new() }, &Mutex::new(batches));
        let next = |count| Vec::from_iter(told.iter().take(count));
        let (before, after) = thread::scope(|scope| {
            scope.spawn(move || work(&mut Telling(teller, 0), batches, Some(turns)).unwrap());
            let before = next(3);
            turns.take(0, || Ok(())).unwrap();
            (before, (next(5), drop(sender)).0)
        });
        assert_eq!(before, [1, 2, 3].map(|sequence| ("process", sequence)));
        let emitted = after.iter().filter(|(what, _)| *what == "emit").map(|(_, sequence)| *sequence);
        assert!(after[0] == ("emit", 1) && emitted.eq(1..=4), "{after:?}");
    }
}
