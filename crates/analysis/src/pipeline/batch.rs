//! What a worker is given.

use std::cell::Cell;
use std::num::NonZeroU64;
use std::sync::Arc;

use tachy_format::{Chunk, CpuMode, Header, RawRecord, Record, RecordKind, Sample, SampleType, Words};
use tachy_tasks::{Place, Thread};

use super::containers::Containers;
use super::deferred::Held;
use crate::prefetch::{AHEAD, prefetch};

/// Large enough to make handing over cheap, small enough that the formatted text stays in the cache.
const MAX_ITEMS: usize = 1024;
const MAX_CHUNKS: usize = 64;
/// Samples with copies of stacks would otherwise keep hundreds of megabytes waiting.
const MAX_KIBIBYTES: usize = 1024;
/// How far back to look for a thread or chunk that the batch already has.
const RECENT: usize = 8;
/// So many threads stay in the processor's cache.
const FEW_THREADS: usize = 64;

struct Slot {
    chunk: u16,
    thread: u16,
    offset: u32,
    event: u32,
    /// One more than the index of its deferred frames; 0 if it has none.
    deferred: u16,
    period: Option<NonZeroU64>,
}

/// Consecutive records in time order.
pub struct Batch {
    pub(super) sequence: u64,
    pub(super) header: Arc<Header>,
    pub(super) containers: Arc<Containers>,
    chunks: Vec<Arc<Chunk>>,
    threads: Vec<Arc<Thread>>,
    slots: Vec<Slot>,
    deferred: Vec<Held>,
    malformed: Cell<u64>,
    /// The sizes of its records, each rounded down.
    pub(super) kibibytes: usize,
}

/// One record, with its thread as it was then.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    /// The record.
    pub record: RawRecord<'a>,
    /// The index of its event. A sample that carries a group's counters comes once for each member that counted.
    pub event: usize,
    /// The thread that a sample, mapping, name, fork or exit is about, or that wrote any other record.
    pub thread: &'a Arc<Thread>,
    batch: &'a Batch,
    slot: &'a Slot,
}

/// Where one batch's samples are decoded, one over another.
#[derive(Default)]
pub struct SampleRoom<'a> {
    sample: Sample<'a>,
    /// The event whose layout the last one had.
    writer: Option<usize>,
}

#[inline]
fn share<T>(shared: &mut Vec<Arc<T>>, value: &Arc<T>) -> u16 {
    let recent = shared.iter().rev().take(RECENT).position(|known| Arc::ptr_eq(known, value));
    if recent.is_none() {
        shared.push(value.clone());
    }
    (shared.len() - 1 - recent.unwrap_or(0)) as u16
}

impl Batch {
    pub(super) fn new(sequence: u64, header: Arc<Header>, containers: Arc<Containers>) -> Self {
        let slots = Vec::with_capacity(MAX_ITEMS);
        Self {
            sequence,
            header,
            containers,
            chunks: Vec::new(),
            threads: Vec::new(),
            slots,
            deferred: Vec::new(),
            malformed: Cell::new(0),
            kibibytes: 0,
        }
    }

    /// The number by which this batch knows a thread.
    #[inline]
    pub(super) fn share_thread(&mut self, thread: &Arc<Thread>) -> u16 {
        share(&mut self.threads, thread)
    }

    #[inline]
    pub(super) fn push(
        &mut self,
        chunk: &Arc<Chunk>,
        offset: u32,
        event: u32,
        thread: u16,
        period: Option<NonZeroU64>,
    ) {
        let chunk = share(&mut self.chunks, chunk);
        self.slots.push(Slot { chunk, thread, offset, event, deferred: 0, period });
    }

    /// Gives the last sample its user frames.
    pub(super) fn add_deferred(&mut self, frames: Held) {
        self.deferred.push(frames);
        self.slots.last_mut().into_iter().for_each(|slot| slot.deferred = self.deferred.len() as u16);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.slots.len() >= MAX_ITEMS || self.chunks.len() >= MAX_CHUNKS || self.kibibytes >= MAX_KIBIBYTES
    }

    pub(super) fn malformed(&self) -> u64 {
        self.malformed.get()
    }

    /// The recording's header. In a pipe it can grow from one batch to the next.
    pub fn header(&self) -> &Arc<Header> {
        &self.header
    }

    /// The threads of its records, by [`Item::thread_number`].
    #[inline]
    pub(crate) fn threads(&self) -> &[Arc<Thread>] {
        &self.threads
    }

    /// The records.
    #[inline]
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        Items { batch: self, slots: self.slots.iter() }
    }
}

/// An adapter would not be inlined, and copying each item out of one stalls the processor.
struct Items<'a> {
    batch: &'a Batch,
    slots: std::slice::Iter<'a, Slot>,
}

impl<'a> Iterator for Items<'a> {
    type Item = Item<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Item<'a>> {
        let (batch, slot) = (self.batch, self.slots.next()?);
        if let Some(later) = self.slots.as_slice().get(AHEAD / 2) {
            let bytes = &batch.chunks[usize::from(later.chunk)].bytes()[later.offset as usize..];
            bytes.iter().step_by(64).take(3).for_each(prefetch);
            prefetch(&*batch.threads[usize::from(later.thread)]);
        }
        if batch.threads.len() > FEW_THREADS
            && let Some(soon) = self.slots.as_slice().get(AHEAD / 4)
        {
            // With many threads, what each one points at is not in the cache either.
            let thread = &batch.threads[usize::from(soon.thread)];
            prefetch(&*thread.identity);
            thread.name.as_bytes().first().into_iter().for_each(prefetch);
        }
        let record = batch.chunks[usize::from(slot.chunk)].record_at(slot.offset as usize)?;
        Some(Item { record, event: slot.event as usize, thread: &batch.threads[usize::from(slot.thread)], batch, slot })
    }
}

impl<'a> Item<'a> {
    /// Decodes the record, if it is a sample. One that is malformed is counted, so call this once.
    #[inline]
    pub fn sample(&self) -> Option<Sample<'a>> {
        let mut room = SampleRoom::default();
        self.read_sample(&mut room).is_some().then_some(room.sample)
    }

    /// The same in place, for the loops that most time is spent in.
    #[inline(always)]
    pub fn read_sample<'s>(&self, room: &'s mut SampleRoom<'a>) -> Option<&'s Sample<'a>> {
        if self.record.kind() != RecordKind::SAMPLE {
            return None;
        }
        let header = &self.batch.header;
        // A group's sample has the layout of the event that wrote it, whichever member it now stands for.
        let writer = if self.slot.period.is_some() { header.event_of(self.record)? } else { self.event };
        let sample = &mut room.sample;
        if room.writer.replace(writer).is_some_and(|last| last != writer) {
            *sample = Sample::default();
        }
        if sample.read(self.record, &header.events().get(writer)?.attr).is_err() {
            self.batch.malformed.update(|count| count + 1);
            return None;
        }
        sample.period = self.slot.period.map_or(sample.period, NonZeroU64::get);
        if header.is_traced(self.event) {
            (sample.pid, sample.tid) = (self.thread.pid, self.thread.identity.tid);
        }
        Some(sample)
    }

    /// Where it was taken, if it is a sample, without decoding the rest of it.
    #[inline]
    pub fn own_place(&self) -> Option<Place<'a>> {
        let (record, fields) = (self.record, self.batch.header.events().get(self.event)?.attr.sample_type);
        let words = Words::new(record.body(), record.byte_order());
        let address = words.get(fields.contains(SampleType::IDENTIFIER).into())?;
        (record.kind() == RecordKind::SAMPLE).then(|| self.thread.locate(CpuMode::of(record.misc()), address))
    }

    /// The user frames of a sample whose chain ends in a cookie, if they came.
    #[inline]
    pub fn deferred_frames(&self) -> Option<Words<'a>> {
        let (chunk, offset) = self.batch.deferred.get(usize::from(self.slot.deferred).checked_sub(1)?)?;
        match Record::parse(chunk.record_at(*offset as usize)?) {
            Ok(Record::DeferredCallchain { frames, .. }) => Some(frames),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn thread_number(&self) -> u16 {
        self.slot.thread
    }

    pub(crate) fn containers(&self) -> &'a Containers {
        &self.batch.containers
    }

    /// The record's offset in its file, or that of the compressed record that held it.
    pub fn position(&self) -> u64 {
        self.batch.chunks[usize::from(self.slot.chunk)].position(self.slot.offset as usize)
    }
}
