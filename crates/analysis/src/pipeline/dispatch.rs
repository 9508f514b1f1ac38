//! The second stage: delivering records in time order, to the task table and into batches.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use hashbrown::HashMap;
use tachy_format::record::Comm;
use tachy_format::{
    AttrFlags, Chunk, Form, Header, RawRecord, Record, RecordKind, Sample, SampleType, deferred_cookie,
};
use tachy_tasks::Tasks;

use super::deferred::{Deferred, Held as HeldRecord, Waiting};
use super::jit_lists::JitLists;
use super::order::{Held, Queue};
use super::running::Running;
use super::scan::{Entry, Role};
use super::views::Views;
use super::{Batch, Delivery, Tally};
use crate::Symbols;

/// Distinct unknown kinds that are counted apart. Noise has a new one in every record.
const MAX_KINDS: usize = 1024;

pub(super) struct Dispatcher {
    queue: Queue,
    held: Held,
    /// Without times on the other records, sorting samples would only move them away from their mappings.
    is_sorted: bool,
    output: Output,
}

/// Takes records in their final order.
struct Output {
    delivery: Delivery,
    tasks: Tasks,
    views: Views,
    running: Running,
    jit_lists: JitLists,
    symbols: Arc<Symbols>,
    /// `None` if no sample can have to wait.
    deferred: Option<Deferred>,
    tally: Tally,
    samples: u64,
    latest: u64,
    /// The last value of each counter that samples carry, by id and, where it is inherited, by thread.
    counts: HashMap<(u64, i32), u64>,
    batch: Batch,
    sender: Option<SyncSender<Batch>>,
}

impl Dispatcher {
    pub fn new(header: Arc<Header>, delivery: Delivery, symbols: Arc<Symbols>, sender: SyncSender<Batch>) -> Self {
        let has_times =
            header.events().first().is_some_and(|event| event.attr.flags.contains(AttrFlags::SAMPLE_ID_ALL));
        let is_sorted = (has_times || header.form() == Form::Pipe) && !delivery.in_file_order;
        let defers = header.events().iter().any(|event| event.attr.flags.contains(AttrFlags::DEFER_CALLCHAIN));
        let output = Output {
            delivery,
            tasks: Tasks::of(&header),
            views: Views::default(),
            running: Running::default(),
            jit_lists: JitLists::new(symbols.settings().symfs.clone()),
            symbols,
            deferred: (defers && !delivery.leaves_deferred).then(Deferred::default),
            tally: Tally::default(),
            samples: 0,
            latest: 0,
            counts: HashMap::new(),
            batch: Batch::new(0, header, Arc::default()),
            sender: Some(sender),
        };
        Self { queue: Queue::default(), held: Held::default(), is_sorted, output }
    }

    /// Whether every worker has stopped.
    pub fn is_abandoned(&self) -> bool {
        self.output.sender.is_none()
    }

    pub fn send_batch(&mut self) {
        self.output.send_batch();
    }

    pub fn take(&mut self, chunk: Chunk, entries: Vec<Entry>) {
        let has_new_header = !Arc::ptr_eq(&self.output.batch.header, chunk.header());
        if has_new_header {
            self.output.send_batch();
            self.output.batch.header = chunk.header().clone();
        }
        let chunk = self.held.add(chunk, entries.len(), has_new_header);
        for entry in entries {
            let entry = Entry { chunk, ..entry };
            if entry.time != 0 && self.is_sorted {
                self.queue.push(entry);
                continue;
            }
            self.output.deliver_all(&[entry], &mut self.held);
            if entry.role == Role::FinishedRound {
                self.output.deliver_all(self.queue.end_round().as_slice(), &mut self.held);
            }
        }
        if self.held.is_over_limit(&self.queue) {
            self.output.deliver_all(self.queue.release_older_half().as_slice(), &mut self.held);
        }
    }

    pub fn finish(mut self) -> Tally {
        self.output.deliver_all(self.queue.release(u64::MAX).as_slice(), &mut self.held);
        while let Some(sample) = self.output.deferred.as_mut().and_then(Deferred::give_up) {
            self.output.push_waiting(sample, None);
        }
        self.output.send_batch();
        let Output { mut tally, samples, batch, jit_lists, .. } = self.output;
        tally.jit_problems = jit_lists.problems;
        if samples > 0 {
            *tally.records.entry(RecordKind::SAMPLE).or_default() += samples;
        }
        tally.events.resize(batch.header.events().len(), Default::default());
        tally
    }
}

impl Output {
    fn deliver_all(&mut self, entries: &[Entry], held: &mut Held) {
        for entry in entries {
            self.deliver(entry, held.get(entry.chunk));
            held.done(entry.chunk);
        }
    }

    #[inline]
    fn deliver(&mut self, entry: &Entry, chunk: &Arc<Chunk>) {
        self.tally.late += u64::from(entry.time != 0 && entry.time < self.latest);
        self.latest = self.latest.max(entry.time);
        self.tasks.advance(self.latest);
        match entry.role {
            Role::Sample { in_user_mode, .. } => self.deliver_sample(entry, chunk, in_user_mode),
            _ => self.deliver_other(entry, chunk),
        }
    }

    #[inline]
    fn deliver_sample(&mut self, entry: &Entry, chunk: &Arc<Chunk>, in_user_mode: bool) {
        self.samples += 1;
        self.tally.note_sample_time(entry.time);
        let has_counters = chunk.header().events()[entry.event as usize].attr.sample_type.contains(SampleType::READ);
        if has_counters && !self.delivery.as_written {
            return self.deliver_counters(entry, chunk, in_user_mode);
        }
        self.tally.note_sample(entry.event, entry.role);
        if !self.delivery.switches.admits(entry.event as usize) {
            return;
        }
        if chunk.header().is_traced(entry.event as usize) {
            let (pid, tid) = self.running.task_of(entry, chunk);
            return self.push(&Entry { pid, tid, ..*entry }, chunk, in_user_mode, None);
        }
        self.push_sample(entry, chunk, in_user_mode, None);
    }

    /// A sample that carries counters stands for what each has counted since its last one.
    #[inline(never)]
    fn deliver_counters(&mut self, entry: &Entry, chunk: &Arc<Chunk>, in_user_mode: bool) {
        let header = chunk.header();
        let attr = &header.events()[entry.event as usize].attr;
        let Some(Ok(sample)) = chunk.record_at(entry.offset as usize).map(|record| Sample::parse(record, attr)) else {
            self.tally.malformed += 1;
            return;
        };
        let thread = if attr.flags.contains(AttrFlags::INHERIT) { entry.tid } else { 0 };
        for (member, counter) in sample.counters.values().enumerate() {
            let (event, period) = match counter.id {
                Some(id) => {
                    let before =
                        self.counts.insert((id, thread), counter.value).filter(|&before| before <= counter.value);
                    (header.event_with_id(id), counter.value - before.unwrap_or(0))
                }
                // Without ids the values cannot be told apart, so it is an ordinary sample.
                None if member == 0 => (Some(entry.event as usize), sample.period),
                None => break,
            };
            match (event, NonZeroU64::new(period)) {
                (None, _) => self.tally.stray_samples += 1,
                (Some(event), Some(period)) => {
                    self.tally.note_sample(event as u32, entry.role);
                    if self.delivery.switches.admits(event) {
                        self.push_sample(&Entry { event: event as u32, ..*entry }, chunk, in_user_mode, Some(period));
                    }
                }
                (Some(_), None) => {}
            }
        }
    }

    #[inline(never)]
    fn deliver_other(&mut self, entry: &Entry, chunk: &Arc<Chunk>) {
        let Some(raw) = chunk.record_at(entry.offset as usize) else { return };
        self.count(raw);
        let parsed = Record::parse(raw);
        if self.delivery.as_written && (parsed.is_err() || matches!(entry.role, Role::Stray | Role::Malformed)) {
            self.push(entry, chunk, false, None);
        }
        let record = match (entry.role, parsed) {
            (Role::Stray, _) => return self.tally.stray_samples += 1,
            (Role::Malformed, _) | (_, Err(_)) => return self.tally.malformed += 1,
            (_, Ok(record)) => record,
        };
        self.tally.note(raw, &record, entry.event);
        self.tally.note_thread_counts(raw, &record, entry.event, chunk.header());
        self.batch.containers.follow(&record, entry.time);
        if chunk.header().has_traced_events() {
            self.running.follow(raw, &record, chunk.header());
        }
        match record {
            // Out of time order, a program's mappings can come before its exec, which must then not end them.
            Record::Comm(comm) if self.delivery.in_file_order || entry.time == 0 => {
                self.tasks.apply(&Record::Comm(Comm { is_exec: false, ..comm }), chunk.header());
            }
            _ => self.tasks.apply(&record, chunk.header()),
        }
        self.jit_lists.follow(&record, chunk.header(), &mut self.tasks);
        if let (Record::DeferredCallchain { cookie, .. }, Some(deferred)) = (&record, &mut self.deferred) {
            let frames = (chunk.clone(), entry.offset);
            for sample in deferred.release(entry.tid, *cookie, frames.clone()) {
                self.push_waiting(sample, Some(frames.clone()));
            }
        }
        if self.delivery.all_records {
            let (pid, tid) = match &record {
                Record::Mmap(mmap) => (mmap.pid, mmap.tid),
                Record::Comm(comm) => (comm.pid, comm.tid),
                Record::Fork(task) | Record::Exit(task) => (task.pid, task.tid),
                Record::Namespaces { pid, tid, .. } => (*pid, *tid),
                _ => (entry.pid, entry.tid),
            };
            self.push(&Entry { pid, tid, ..*entry }, chunk, false, None);
        }
        // With hardware trace, perf keeps exited threads, because decoding reaches them late.
        if let Record::Exit(task) = record
            && self.delivery.forget_exited
            && chunk.header().features.auxtrace_index.is_none()
            && !chunk.header().has_traced_events()
        {
            self.tasks.forget(task.tid);
        }
    }

    fn count(&mut self, record: RawRecord<'_>) {
        let is_counted_apart = record.kind().name().is_some() || self.tally.records.len() < MAX_KINDS;
        *self.tally.records.entry(if is_counted_apart { record.kind() } else { RecordKind(u32::MAX) }).or_default() +=
            1;
    }

    #[inline(always)]
    fn push_sample(&mut self, entry: &Entry, chunk: &Arc<Chunk>, in_user_mode: bool, period: Option<NonZeroU64>) {
        let Some((deferred, cookie)) =
            self.deferred.as_mut().and_then(|deferred| Some((deferred, cookie_of(entry, chunk)?)))
        else {
            return self.push(entry, chunk, in_user_mode, period);
        };
        let thread = self.tasks.thread(entry.pid, entry.tid, in_user_mode).clone();
        let sample = Waiting { sample: (chunk.clone(), entry.offset), event: entry.event, thread, period };
        match deferred.frames(entry.tid, cookie) {
            Some(frames) => self.push_waiting(sample, Some(frames)),
            None => {
                deferred.hold(entry.tid, cookie, sample).into_iter().for_each(|oldest| self.push_waiting(oldest, None))
            }
        }
    }

    fn push_waiting(
        &mut self,
        Waiting { sample: (chunk, offset), event, thread, period }: Waiting,
        frames: Option<HeldRecord>,
    ) {
        let thread = self.batch.share_thread(&thread);
        self.batch.push(&chunk, offset, event, thread, period);
        frames.into_iter().for_each(|frames| self.batch.add_deferred(frames));
        if self.batch.is_full() {
            self.send_batch();
        }
    }

    #[inline(always)]
    fn push(&mut self, entry: &Entry, chunk: &Arc<Chunk>, in_user_mode: bool, period: Option<NonZeroU64>) {
        let thread = self.views.number((entry.pid, entry.tid), in_user_mode, &mut self.tasks, &mut self.batch);
        self.batch.push(chunk, entry.offset, entry.event, thread, period);
        self.batch.kibibytes += usize::from(entry.kibibytes);
        if self.batch.is_full() {
            self.send_batch();
        }
    }

    fn send_batch(&mut self) {
        if !self.batch.is_empty() {
            let next = Batch::new(self.batch.sequence + 1, self.batch.header.clone(), self.batch.containers.clone());
            let full = std::mem::replace(&mut self.batch, next);
            self.symbols.expect(&full);
            self.sender.take_if(|sender| sender.send(full).is_err());
        }
    }
}

fn cookie_of(entry: &Entry, chunk: &Chunk) -> Option<u64> {
    let (record, header) = (chunk.record_at(entry.offset as usize)?, chunk.header());
    let sample = Sample::parse(record, &header.events()[header.event_of(record)?].attr).ok()?;
    deferred_cookie(sample.callchain).map(|(cookie, _)| cookie)
}
