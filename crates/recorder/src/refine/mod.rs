//! The part of recording that may take its time: unwinding, naming, and writing.

mod brief;
pub(crate) mod files;
mod generated;
mod keep;
pub(crate) mod layout;
mod memory;
mod samples;
mod stacks;
pub(crate) mod waits;

use std::io;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use brief::BriefTasks;
use files::Files;
use keep::Keeper;
use samples::Counts;
use stacks::{Chain, Stacks};
use tachy_format::record::{Mmap, misc};
use tachy_format::{
    AttrFlags, ByteOrder, Context, CpuMode, Header, RawRecord, Record, RecordKind, Sample, SampleId, Words,
    deferred_cookie,
};
use tachy_kernel::{CallGraph, machine};
use tachy_tasks::{DsoKind, Mapping, Tasks, is_generated};
use tachy_trust::{Throttling, Trust};
use tachy_unwind::{arch_of, has_copies};
use waits::{Spot, Waits};

use crate::allocations::Heaps;
use crate::batch::{Batch, Capture, Content, MappedFile, exit_of};
use crate::estimate::Estimator;
use crate::store::{Due, Store, Written};
use crate::watching::Sighting;
use crate::{Estimate, Settings, Waiting, first_segment, moved};

/// How often what belongs to ended tasks is freed, and how long after their end, in nanoseconds.
const SWEEP_EVERY: u64 = 1_000_000_000;

/// Turns batches into the records of a file.
pub(crate) struct Refiner {
    /// The events as the kernel writes them.
    source: Header,
    store: Store,
    tasks: Tasks,
    files: Files,
    keeper: Option<Keeper>,
    stacks: Option<Stacks>,
    estimator: Option<Estimator>,
    heaps: Option<Heaps>,
    chain: Chain,
    waiting: Option<Waiting>,
    waits: Option<Waits>,
    waits_event: Option<usize>,
    keeps_switches: bool,
    adds_first_segments: bool,
    depth_limit: usize,
    counts: Counts,
    brief: Option<BriefTasks>,
    throttling: Throttling,
    lost_side_band: u64,
    /// When sampling last started, if waits are watched and it is on, and the last sweep, on the samples' clock.
    started: Option<u64>,
    swept: u64,
}

impl Refiner {
    pub fn new(
        source: Header,
        store: Store,
        files: Files,
        settings: &Settings,
        waits_event: Option<usize>,
        sightings: Sender<Sighting>,
    ) -> Self {
        let clock = source.events()[0].attr.clockid;
        Self {
            tasks: Tasks::default(),
            files,
            keeper: (!settings.omit_symbols).then(Keeper::new),
            stacks: arch_of(&source).map(|arch| Stacks::new(arch, clock)),
            estimator: settings.estimate.map(|Estimate { operations, watches }| {
                Estimator::new(arch_of(&source), operations, watches.then_some(sightings))
            }),
            heaps: None,
            chain: Chain::default(),
            waiting: settings.waiting,
            waits: waits_event.map(|event| Waits::new(has_copies(&source.events()[event].attr))),
            waits_event,
            keeps_switches: settings.sampling.switch_events,
            adds_first_segments: matches!(settings.sampling.call_graph, Some(CallGraph::Copy(_)))
                && !source.events().iter().any(|event| event.attr.flags.contains(AttrFlags::MMAP_DATA)),
            depth_limit: source.features.tags.depth_limit(),
            counts: Counts { events: vec![(0, 0); store.header().events().len()], ..Counts::default() },
            brief: BriefTasks::new(&source.events()[0].attr, settings),
            throttling: Throttling::default(),
            lost_side_band: 0,
            started: None,
            swept: machine::time_on(clock).unwrap_or(0),
            source,
            store,
        }
    }

    /// Writes the start of the first file: what is the same in every file, then the tasks that were there already.
    pub fn begin(&mut self, machine: &[u8], tasks: Batch) -> io::Result<()> {
        RawRecord::all(machine, ByteOrder::NATIVE)
            .flat_map(Record::parse)
            .for_each(|record| self.tasks.apply(&record, &self.source));
        self.take_entries(tasks)?;
        self.store.begin(machine)
    }

    /// Returns whether more can be written.
    pub fn take(&mut self, mut batch: Batch) -> io::Result<bool> {
        let (now, switches) = (batch.now, batch.switches);
        batch.tags.take().into_iter().for_each(|tags| self.set_tags(tags));
        self.take_entries(batch)?;
        self.stacks.iter_mut().for_each(Stacks::finish_batch);
        self.write_waits(now, switches)?;
        self.attend(if switches { Some(Due::NewFile) } else { self.store.due_by_time() })?;
        if now >= self.swept.saturating_add(SWEEP_EVERY) {
            self.sweep(now);
        }
        Ok(!self.store.is_full())
    }

    fn take_entries(&mut self, mut batch: Batch) -> io::Result<()> {
        for (pid, function) in std::mem::take(&mut batch.generated) {
            self.keeper.iter_mut().for_each(|keeper| keeper.generated.listed(pid, &function));
            self.tasks.generate(pid, function);
        }
        for entry in std::mem::take(&mut batch.entries) {
            if self.store.is_full() {
                break;
            }
            self.tasks.advance(entry.time);
            match entry.content {
                Content::Record { bytes, is_shortened, file } => match batch.record(&bytes) {
                    Some(record) if record.kind() == RecordKind::SAMPLE => self.take_sample(record, is_shortened)?,
                    Some(record) => self.take_other(record, entry.time, file)?,
                    None => {}
                },
                Content::Allocator(bytes) => {
                    if let Some((heaps, record)) = self.heaps.as_mut().zip(batch.record(&bytes)) {
                        heaps.take(record, &mut self.tasks, &mut self.files);
                    }
                }
                Content::Blocked(capture) => self.take_capture(&capture),
                Content::RunDelay(tid, delay) => self.waits.iter_mut().for_each(|it| it.settle(tid, delay, entry.time)),
                Content::Gone(task) => {
                    self.tasks.apply(&exit_of(task, entry.time), &self.source);
                    self.waits.iter_mut().for_each(|waits| waits.ended(task.tid, entry.time));
                }
                Content::Switched(on) => self.take_switch(on, entry.time)?,
            }
            self.attend(self.store.due_by_size())?;
        }
        Ok(())
    }

    fn take_sample(&mut self, record: RawRecord<'_>, is_shortened: bool) -> io::Result<()> {
        let event = self.source.event_of(record).unwrap_or(0);
        let attr = &self.source.events()[event].attr;
        let Ok(sample) = Sample::parse(record, attr) else { return self.store.add(record) };
        let thread = self.tasks.thread(sample.pid, sample.tid, sample.mode() == CpuMode::User).clone();
        if self.estimator.is_some() && Some(event) != self.waits_event {
            return self.take_estimate(event, sample, is_shortened, &thread);
        }
        self.name_object(event, &sample, &thread)?;
        let attr = &self.source.events()[event].attr;
        let (is_switch, is_raw) =
            (Some(event) == self.waits_event, has_copies(&self.store.header().events()[event].attr));
        let Some(stacks) = self.stacks.as_mut().filter(|_| has_copies(attr)) else {
            self.take_stock(event, &sample, sample.callchain, &thread);
            if let Some(waits) = self.waits.as_mut().filter(|it| !it.are_exact() && self.tasks.is_alive(sample.tid)) {
                let chain = if sample.callchain.is_empty() {
                    Chain(vec![Context::USER, sample.ip])
                } else {
                    Chain(sample.callchain.iter().collect())
                };
                if deferred_cookie(sample.callchain).is_none() {
                    waits.seen(Spot { thread, chain, cpu: sample.cpu });
                }
            }
            return self.store.add(record);
        };
        let mut chain = std::mem::take(&mut self.chain);
        stacks.unwind((&sample, attr), is_shortened, !is_raw, &thread, &mut self.files, &mut chain);
        if let Some(waits) =
            self.waits.as_mut().filter(|waits| waits.are_exact() == is_switch && self.tasks.is_alive(sample.tid))
        {
            waits.seen(Spot { thread: thread.clone(), chain: chain.clone(), cpu: sample.cpu });
        }
        if is_raw {
            let bytes: Vec<u8> = chain.0.iter().flat_map(|word| word.to_ne_bytes()).collect();
            self.take_stock(event, &sample, Words::new(&bytes, ByteOrder::NATIVE), &thread);
            self.store.add(record)?;
        } else if !is_switch {
            self.write_with_chain(event, sample, &chain, &thread)?;
        }
        self.chain = chain;
        Ok(())
    }

    fn take_other(&mut self, raw: RawRecord<'_>, time: u64, file: Option<Arc<MappedFile>>) -> io::Result<()> {
        let (Ok(record), Ok((event, trailer))) = (Record::parse(raw), self.source.trailer_of(raw)) else {
            return self.store.add(raw);
        };
        let (pid, tid) = trailer.task.unwrap_or((-1, -1));
        let restored = match &record {
            Record::Mmap(mmap) if is_generated(mmap) => self.moved_code(mmap),
            _ => Vec::new(),
        };
        if let (Record::Mmap(code), Some(mapped), true) = (&record, &file, self.adds_first_segments) {
            first_segment::before(code, &mapped.file).map(|first| self.map(first, event, trailer)).transpose()?;
        }
        self.tasks.apply(&record, &self.source);
        self.follow_heaps(&record);
        match record {
            Record::Mmap(mmap) => {
                let mapping = self.tasks.thread(mmap.pid, mmap.tid, false).mappings.find(mmap.start);
                mapping.zip(file).into_iter().for_each(|(mapping, file)| self.files.add(&mapping.dso, file));
            }
            Record::Comm(comm) if comm.is_exec => self.restart(comm.pid, comm.tid, time),
            Record::Fork(task) if !task.is_preexisting => {
                self.restart(task.pid, task.tid, time);
                self.brief.iter_mut().for_each(|brief| brief.born(task.tid, time));
                // One that is born before sampling starts is like those that were there already.
                let waits = self.waits.as_mut().filter(|_| self.started.is_some());
                waits.into_iter().for_each(|waits| waits.born(self.tasks.thread(task.pid, task.tid, false)));
            }
            Record::Exit(task) => {
                self.brief.iter_mut().for_each(|brief| brief.ended(task.tid, time));
                self.waits.iter_mut().for_each(|waits| waits.ended(task.tid, time));
            }
            Record::Cgroup { .. } => self.store.add_to_later_files(&record)?,
            Record::Lost { count, .. } if raw.misc() & misc::LOST_SIDE_BAND != 0 => self.lost_side_band += count,
            Record::Throttle(throttle) => self.throttling.add(&throttle),
            Record::Switch(switch) => {
                if let Some(waits) =
                    self.waits.as_mut().filter(|_| self.started.is_some() && tid > 0 && self.tasks.is_alive(tid))
                {
                    waits.switched(self.tasks.thread(pid, tid, false), switch, time);
                }
                if !self.keeps_switches {
                    return Ok(());
                }
            }
            Record::DeferredCallchain { frames, .. } => {
                let thread = self.tasks.thread(pid, tid, false).clone();
                self.take_deferred(frames, time, &thread);
            }
            _ => {}
        }
        self.store.add(raw)?;
        restored.iter().try_for_each(|mapping| self.map(mapping.to_record(pid), event, trailer))
    }

    /// The parts of files that anonymous code is about to cover, and is a copy of.
    fn moved_code(&mut self, mmap: &Mmap<'_>) -> Vec<Mapping> {
        let (thread, end) = (self.tasks.thread(mmap.pid, mmap.tid, false), mmap.start.saturating_add(mmap.length));
        let covered =
            thread.mappings.overlapping(mmap.start..end).filter(|it| it.dso.kind == DsoKind::File && !it.is_data);
        let parts = covered.map(|whole| {
            let start = whole.start.max(mmap.start);
            Mapping { start, end: whole.end.min(end), offset: whole.offset + (start - whole.start), ..whole.clone() }
        });
        parts.filter(|part| moved::is_copy(self.files.file(part.dso.id), &part.to_record(mmap.pid), mmap)).collect()
    }

    /// Writes a mapping that the kernel did not report.
    fn map(&mut self, mmap: Mmap<'_>, event: usize, trailer: SampleId) -> io::Result<()> {
        let (record, mut bytes) = (Record::Mmap(mmap), Vec::new());
        self.tasks.apply(&record, &self.source);
        record.encode(
            &trailer.to_bytes(&self.source.events()[event].attr, ByteOrder::NATIVE),
            ByteOrder::NATIVE,
            &mut bytes,
        )?;
        RawRecord::all(&bytes, ByteOrder::NATIVE).try_for_each(|record| self.store.add(record))
    }

    fn restart(&mut self, pid: i32, tid: i32, time: u64) {
        self.stacks.iter_mut().for_each(|stacks| stacks.forget(tid));
        self.keeper.iter_mut().filter(|_| pid == tid).for_each(|keeper| keeper.generated.restart(pid, time));
    }

    fn take_capture(&mut self, Capture { task, began, state }: &Capture) {
        let (Some(waits), Some(stacks), Some(started), true) =
            (&mut self.waits, &mut self.stacks, self.started, self.tasks.is_alive(task.tid))
        else {
            return;
        };
        let thread = self.tasks.thread(task.pid, task.tid, false);
        if let (true, Some((sp, pc, bytes))) = (waits.wants_stack(thread, *began, started), state) {
            let chain = stacks.unwind_blocked((*sp, *pc, bytes), thread, &mut self.files);
            waits.caught(Spot { thread: thread.clone(), chain, cpu: None });
        }
    }

    /// A wait ends where sampling pauses, and what was known of its thread is stale when that goes on.
    fn take_switch(&mut self, on: bool, time: u64) -> io::Result<()> {
        self.write_waits(time, true)?;
        self.waits = self.waits.as_ref().map(|waits| Waits::new(waits.are_exact()));
        self.started = on.then_some(time);
        Ok(())
    }

    fn write_waits(&mut self, now: u64, is_all: bool) -> io::Result<()> {
        let Some(waits) = self.waits.as_mut().filter(|_| !self.store.is_full()) else { return Ok(()) };
        waits.advance(now, is_all);
        std::mem::take(&mut waits.done).into_iter().try_for_each(|waited| self.write_wait(waited))
    }

    #[inline]
    fn attend(&mut self, due: Option<Due>) -> io::Result<()> {
        let Some(due) = due else { return Ok(()) };
        self.store
            .write(self.keeper.iter_mut().flat_map(|keeper| keeper.take_notes(&mut self.files)), due != Due::Write)?;
        match if due == Due::NewFile { Some(due) } else { self.store.due_after_writing() } {
            Some(Due::NewFile) => self.finish_file(false)?,
            Some(Due::NewGeneration) => {}
            _ => return Ok(()),
        }
        self.keeper.iter_mut().for_each(Keeper::start_afresh);
        self.store.start_afresh(&self.tasks)
    }

    fn finish_file(&mut self, is_last: bool) -> io::Result<()> {
        let keep = self.store.overwrites();
        self.store.finish_file(self.keeper.iter_mut().flat_map(|keeper| keeper.generated.late_notes(keep)), is_last)
    }

    fn sweep(&mut self, now: u64) {
        self.files.sweep();
        self.tasks.forget_ended(std::mem::replace(&mut self.swept, now));
        let stale = self.files.take_stale();
        self.stacks.iter_mut().for_each(|stacks| stacks.sweep(|tid| self.tasks.is_alive(tid), &stale));
        self.counts.give_up_deferred(|tid| !self.tasks.is_alive(tid));
        self.brief.iter_mut().for_each(|brief| brief.sweep(|tid| self.tasks.is_alive(tid)));
        self.heaps.iter_mut().for_each(|heaps| heaps.sweep(&self.tasks));
        if let Some(keeper) = &mut self.keeper {
            keeper.sweep(&self.files);
            keeper.generated.sweep(|pid| self.tasks.has_process(pid));
        }
    }

    /// Ends the last file, given the time and what each id lost.
    pub fn finish(mut self, now: u64, losses: &[(u64, u64)]) -> io::Result<(Written, Trust)> {
        self.write_waits(now, true)?;
        self.store.write(self.keeper.iter_mut().flat_map(|keeper| keeper.take_notes(&mut self.files)), true)?;
        self.store.add_losses(losses)?;
        self.finish_file(true)?;
        self.counts.give_up_deferred(|_| true);
        let (Counts { events, mut stacks, broken_in, .. }, header) = (self.counts, self.store.header());
        stacks.broken_in = broken_in.into_iter().max_by_key(|(_, count)| *count).map(|(file, _)| file);
        let trust = Trust::new(header, &header.features.tags, events);
        let (names, written) = (self.keeper.map(Keeper::into_names), self.store.into_written());
        let (samples, lost, lost_side_band, throttling) =
            (written.samples, written.lost, self.lost_side_band, self.throttling);
        Ok((written, Trust { samples, lost, lost_side_band, throttling, stacks: Some(stacks), names, ..trust }))
    }

    pub fn set_tags(&mut self, mut tags: tachy_format::Tags) {
        tags.extend(self.estimator.iter().flat_map(Estimator::shares));
        let brief = self.brief.as_ref().and_then(|brief| brief.share(self.counts.events[0].0));
        tags.extend(brief.map(|share| (tachy_trust::BRIEF, format!("{share:.4}"))));
        self.store.set_tags(tags);
    }
}
