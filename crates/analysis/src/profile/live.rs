//! A profile of a recording that is still being made, in which old samples fade.

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tachy_format::record::misc;
use tachy_format::{Record, RecordKind};

use super::collect::Collector;
use super::gathered::{Gathered, Shares};
use super::{Profile, Query, assemble, fading};
use crate::pipeline::lock;
use crate::{Batch, Delivery, Events, RunError, Session, Summary, Symbols, Tally, Worker};

/// The samples that have come, for as long as [`Profile::follow`] runs.
pub struct Live<'a> {
    query: &'a Query,
    events: &'a Arc<Events>,
    symbols: &'a Arc<Symbols>,
    collectors: &'a [Mutex<Collector<'a>>],
    new_collector: &'a (dyn Fn() -> Collector<'a> + Sync),
    tally: &'a Mutex<Tally>,
    /// Nothing is sent, and it closes when the recording ends.
    running: Receiver<()>,
    shown: Option<Arc<Gathered>>,
}

/// A worker whose collector is swapped for an empty one at each update.
struct Lent<'a, 'b> {
    collector: &'b Mutex<Collector<'a>>,
    tally: &'b Mutex<Tally>,
}

impl Worker for Lent<'_, '_> {
    fn process(&mut self, batch: &Batch) {
        // Counted first, so that no update shows samples which its summary lacks.
        let mut tally = lock(self.tally);
        for item in batch.items() {
            if item.record.kind() == RecordKind::SAMPLE {
                *tally.records.entry(RecordKind::SAMPLE).or_default() += 1;
                let event = tally.event(item.event as u32);
                event.samples += 1;
                event.exact_samples += u64::from(item.record.misc() & misc::EXACT_IP != 0);
            } else if let Ok(record) = Record::parse(item.record) {
                tally.note(item.record, &record, item.event as u32);
            }
        }
        drop(tally);
        lock(self.collector).process(batch);
    }
}

impl Profile {
    /// Reads a recording as it comes, while `watch` asks for profiles. Returns once both have ended.
    ///
    /// The query may not be about memory, nor keep moments.
    pub fn follow<T>(session: Session, query: &Query, watch: impl FnOnce(&mut Live<'_>) -> T) -> Result<T, RunError> {
        let (events, symbols) = (&session.events().clone(), &session.symbols().clone());
        let (data, tally) = &Default::default();
        let new_collector = &|| Collector::new(query, events, symbols, data);
        let collectors = &Vec::from_iter((0..session.threads().get()).map(|_| Mutex::new(new_collector())));
        let (alive, running) = channel();
        std::thread::scope(|scope| {
            let pass = scope.spawn(move || {
                let (_alive, mut next) = (alive, 0..);
                let worker = || Lent { collector: &collectors[next.next().unwrap_or(0)], tally };
                session
                    .run(Delivery { all_records: true, switches: query.filter.switches, ..Delivery::default() }, worker)
                    .map(drop)
            });
            let result =
                watch(&mut Live { query, events, symbols, collectors, new_collector, tally, running, shown: None });
            pass.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| result)
        })
    }
}

impl Live<'_> {
    /// Waits this long, and returns `false` at once if the recording has ended.
    pub fn wait(&self, time: Duration) -> bool {
        self.running.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }

    /// The samples since the last update, with seven eighths of those that it had unless `afresh`. The summary's counts
    /// are from the start.
    pub fn update(&mut self, afresh: bool) -> (Profile, Summary) {
        let (events, symbols) = (self.events.clone(), self.symbols.clone());
        let fresh = Gathered::new(self.query, self.take(), events.clone(), symbols.clone(), Arc::default());
        let gathered = Arc::new(fading::join(self.shown.take().filter(|_| !afresh).as_deref(), fresh));
        self.shown = Some(gathered.clone());
        let (tally, tags) = (lock(self.tally).clone(), events.header().features.tags.clone());
        let summary = Summary { tally, damage: Vec::new(), caveats: Vec::new(), tags, events, symbols };
        (assemble::refined(self.query.clone(), gathered), summary)
    }

    /// Leaves out the samples since the last update.
    pub fn skip(&mut self) {
        self.take();
    }

    fn take(&self) -> Shares {
        let swap = |collector| {
            let empty = (self.new_collector)();
            std::mem::replace(&mut *lock(collector), empty)
        };
        Shares::join(self.collectors.iter().map(swap).map(Collector::finish).collect())
    }
}
