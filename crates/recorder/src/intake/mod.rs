//! The part of recording that cannot wait: emptying the rings, and getting hold of whatever may soon be gone.

mod blocked;
mod listings;
mod living;
pub(crate) mod mapped;
mod repeats;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use blocked::Blocked;
use listings::Listings;
use living::Living;
use mapped::Mapped;
use repeats::Repeats;
use tachy_format::record::{MmapDetails, misc};
use tachy_format::{ByteOrder, Header, Malformed, RawRecord, Record, RecordKind as Kind, Sample, SampleId, UserStack};
use tachy_kernel::machine::time_on;
use tachy_kernel::{Host, Losses, Plan, Session};
use tachy_tasks::Generated;
use tachy_unwind::has_copies;

use crate::Settings;
use crate::batch::{Batch, Content, Entry, exit_of};
use crate::taps::Taps;

/// The bytes that may wait for the writer before stacks are shortened, and before samples are dropped.
const SHORTEN_AT: usize = 64 << 20;
const DROP_AT: usize = 128 << 20;
const SHORTENED_SIZE: usize = 4096;
/// The rings are looked at this often while programs start, or stacks are deeper than their copies.
const SHORTEST_WAIT: Duration = Duration::from_millis(4);
const LONGEST_WAIT: Duration = Duration::from_millis(100);

/// Turns the contents of the rings into batches in time order.
pub(crate) struct Intake {
    /// The events as the kernel writes them.
    header: Header,
    clock: i32,
    repeats: Option<Repeats>,
    omits_build_ids: bool,
    mapped: Mapped,
    living: Living,
    listings: Option<Listings>,
    blocked: Option<Blocked>,
    /// What has been taken and not yet handed on.
    next: Batch,
    newest: u64,
    /// The bytes that wait for the writer.
    backlog: usize,
    /// The samples of each id that were dropped here, and how many of all those no record tells of yet.
    dropped: BTreeMap<u64, u64>,
    untold: u64,
    wait: Duration,
    is_urgent: bool,
}

impl Intake {
    pub fn new(header: Header, settings: &Settings, plan: &Plan, session: &Session<'_>) -> Self {
        let clock = header.events()[0].attr.clockid;
        let are_waits_exact = plan.waits_event().map(|event| has_copies(&plan.events()[event].attr));
        Self {
            header,
            clock,
            repeats: session.may_repeat().then(Repeats::default),
            omits_build_ids: settings.sampling.omit_build_ids,
            mapped: Mapped::new(!settings.sampling.omit_build_ids),
            listings: (!settings.omit_symbols || plan.copies_stacks()).then(|| Listings::new(clock)),
            blocked: are_waits_exact.map(|are_exact| Blocked::new(are_exact, clock)),
            living: Living::default(),
            next: Batch::default(),
            newest: 0,
            backlog: 0,
            dropped: BTreeMap::new(),
            untold: 0,
            wait: SHORTEST_WAIT,
            is_urgent: false,
        }
    }

    /// The records that were made up for what was there already.
    pub fn take_preamble(&mut self, records: &[u8]) -> io::Result<Batch> {
        RawRecord::all(records, ByteOrder::NATIVE).try_for_each(|record| self.take(record))?;
        Ok(self.release(u64::MAX, false))
    }

    /// Call when sampling starts or pauses, with the threads that events were opened on.
    pub fn switch(&mut self, on: bool, attached: &[tachy_kernel::Task]) {
        let Some(blocked) = self.blocked.as_mut().filter(|blocked| blocked.is_on() != on) else { return };
        let time = time_on(self.clock).unwrap_or(0);
        blocked.switch(on.then_some(time), attached);
        self.next.entries.push(Entry { time, content: Content::Switched(on) });
        self.newest = self.newest.max(time);
    }

    /// How long the next look at the rings may be put off.
    pub fn longest_wait(&self) -> Duration {
        let others =
            [self.listings.as_ref().and_then(Listings::longest_wait), self.blocked.as_ref().map(Blocked::longest_wait)];
        others.into_iter().flatten().fold(self.wait, Duration::min)
    }

    /// Empties the rings, given how many bytes still wait for the writer.
    pub fn round(
        &mut self,
        session: &mut Session<'_>,
        taps: &mut Taps<'_>,
        backlog: usize,
        is_last: bool,
    ) -> io::Result<Batch> {
        let now = time_on(self.clock).unwrap_or(0);
        self.backlog = backlog;
        // A record can depend on one in a ring that was emptied just before. A second pass brings all such.
        self.drain(session, taps)?;
        let settled = if is_last { u64::MAX } else { self.newest };
        self.drain(session, taps)?;
        self.tell_of_dropped()?;
        self.repeats.iter_mut().for_each(Repeats::finish_round);
        self.wait =
            if std::mem::take(&mut self.is_urgent) { SHORTEST_WAIT } else { (self.wait * 3 / 2).min(LONGEST_WAIT) };
        let mut batch = self.release(settled, is_last);
        batch.now = self.next.entries.first().map_or(now, |first| now.min(first.time));
        if let Some(blocked) = &mut self.blocked {
            let found = blocked.look(backlog < SHORTEN_AT, is_last);
            self.newest = found.iter().map(|entry| entry.time).fold(self.newest, u64::max);
            if is_last { &mut batch } else { &mut self.next }.entries.extend(found);
        }
        for task in self.living.take_gone() {
            self.repeats.iter_mut().for_each(|repeats| repeats.end(task.tid));
            self.next.entries.push(Entry { time: now, content: Content::Gone(task) });
            self.newest = self.newest.max(now);
        }
        Ok(batch)
    }

    /// Takes in what the rings lost at the very end. Call it once they have stopped, and before the last round.
    pub fn settle_losses(
        &mut self,
        host: &Host<'_>,
        session: &mut Session<'_>,
        taps: &mut Taps<'_>,
    ) -> io::Result<Losses> {
        self.drain(session, taps)?;
        let mut result = Ok(());
        let losses = session
            .settle_losses(host, |record| result = std::mem::replace(&mut result, Ok(())).and(self.take(record)));
        result.map(|()| losses)
    }

    fn drain(&mut self, session: &mut Session<'_>, taps: &mut Taps<'_>) -> io::Result<()> {
        taps.watcher.iter_mut().try_for_each(|watcher| watcher.drain(|hit| self.take(hit)))?;
        taps.calls.iter_mut().for_each(|calls| calls.drain(|record, time| self.take_call(record, time)));
        let mut result = Ok(());
        for ring in 0..session.ring_count() {
            session.drain(ring, |record| {
                if result.is_ok() && !self.repeats.as_mut().is_some_and(|all| all.is_repeat(&self.header, ring, record))
                {
                    result = self.take(record);
                }
            });
        }
        result
    }

    fn take(&mut self, record: RawRecord<'_>) -> io::Result<()> {
        let (start, time) = (self.next.bytes.len(), self.header.time_of(record).unwrap_or(0));
        let (mut is_shortened, mut file) = (false, None);
        let (backlog, out) = (self.backlog + start, &mut self.next.bytes);
        let event = &self.header.events()[self.header.event_of(record).unwrap_or(0)];
        match record.kind() {
            Kind::SAMPLE if backlog >= DROP_AT => {
                *self.dropped.entry(event.ids.first().copied().unwrap_or(0)).or_default() += 1;
                self.untold += 1;
                return Ok(());
            }
            // The kernel keeps room for a whole copy, however little of it is filled.
            Kind::SAMPLE if has_copies(&event.attr) => {
                let mut sample = Sample::parse(record, &event.attr).map_err(malformed)?;
                let UserStack { area, filled } = sample.user_stack;
                let is_deep = filled > 0 && filled as usize == area.len();
                self.is_urgent |= is_deep;
                self.blocked.iter_mut().for_each(|blocked| blocked.sampled(sample.tid, is_deep));
                is_shortened = backlog >= SHORTEN_AT && filled as usize > SHORTENED_SIZE;
                let filled = if is_shortened { SHORTENED_SIZE } else { filled as usize & !7 };
                sample.user_stack = UserStack { area: &area[..filled], filled: filled as u64 };
                sample.encode(&event.attr, ByteOrder::NATIVE, out)?;
            }
            Kind::MMAP2 => {
                let mended = self.omits_build_ids.then(|| without_build_id_flag(record));
                let record = mended.as_ref().and_then(|it| RawRecord::first(it, ByteOrder::NATIVE)).unwrap_or(record);
                let Record::Mmap(mut mmap) = Record::parse(record).map_err(malformed)? else { return Ok(()) };
                let trailer = SampleId::parse(record, &event.attr).map_err(malformed)?;
                let identity;
                (file, identity) = self.mapped.open(&mmap);
                // The mapping itself then says which build it was, even in a pipe.
                mmap.details =
                    mmap.details.map(|details| MmapDetails { file: identity.unwrap_or(details.file), ..details });
                Record::Mmap(mmap).encode(&trailer.to_bytes(&event.attr, ByteOrder::NATIVE), ByteOrder::NATIVE, out)?;
                self.is_urgent = true;
            }
            _ => out.extend(record.bytes()),
        }
        self.newest = self.newest.max(time);
        self.next
            .entries
            .push(Entry { time, content: Content::Record { bytes: start..out.len(), is_shortened, file } });
        Ok(())
    }

    /// Returns whether there was room. Calls give way before samples do.
    fn take_call(&mut self, record: RawRecord<'_>, time: u64) -> bool {
        let start = self.next.bytes.len();
        if self.backlog + start >= SHORTEN_AT {
            return false;
        }
        self.next.bytes.extend(record.bytes());
        self.newest = self.newest.max(time);
        self.next.entries.push(Entry { time, content: Content::Allocator(start..self.next.bytes.len()) });
        true
    }

    fn tell_of_dropped(&mut self) -> io::Result<()> {
        let (count @ 1.., event) = (std::mem::take(&mut self.untold), &self.header.events()[0]) else { return Ok(()) };
        let (id, mut record) = (event.ids.first().copied(), Vec::new());
        let trailer =
            SampleId { id, time: Some(self.newest), ..SampleId::default() }.to_bytes(&event.attr, ByteOrder::NATIVE);
        Record::Lost { id: id.unwrap_or(0), count }.encode(&trailer, ByteOrder::NATIVE, &mut record)?;
        RawRecord::all(&record, ByteOrder::NATIVE).try_for_each(|record| self.take(record))
    }

    /// Hands on what is no later than `settled`.
    fn release(&mut self, settled: u64, is_last: bool) -> Batch {
        let mut batch = std::mem::take(&mut self.next);
        batch.entries.sort_by_key(|entry| entry.time);
        for mut entry in batch.entries.split_off(batch.entries.partition_point(|entry| entry.time <= settled)) {
            if let Content::Record { bytes, .. } | Content::Allocator(bytes) = &mut entry.content {
                let start = self.next.bytes.len();
                self.next.bytes.extend(&batch.bytes[bytes.clone()]);
                *bytes = start..self.next.bytes.len();
            }
            self.next.entries.push(entry);
        }
        let mut generated = Vec::new();
        batch.entries.iter().for_each(|entry| _ = self.follow(entry, &batch, &mut generated));
        self.listings.iter_mut().for_each(|listings| listings.read(is_last, &mut generated));
        Batch { generated, ..batch }
    }

    /// Shows an entry to all that follow tasks; `None` if it says nothing of those.
    fn follow(&mut self, entry: &Entry, batch: &Batch, generated: &mut Vec<(i32, Generated)>) -> Option<()> {
        let (raw, file, record) = match &entry.content {
            Content::Gone(task) => (None, None, exit_of(*task, entry.time)),
            Content::Record { bytes, file, .. } => match batch.record(bytes)? {
                raw if raw.kind() != Kind::SAMPLE => (Some(raw), file.as_deref(), Record::parse(raw).ok()?),
                _ if !self.living.may_miss_births => return None,
                // Every event's samples start with the same fields.
                raw => return self.header.sample_prefix(0, raw).ok().map(|((pid, tid), _)| self.living.saw(pid, tid)),
            },
            _ => return None,
        };
        self.living.follow(&record);
        self.listings.iter_mut().for_each(|all| all.follow(&record, entry.time, file, generated));
        self.blocked.iter_mut().for_each(|all| all.follow(&record, || self.header.trailer_of(raw?).ok()?.1.task));
        Some(())
    }

    /// The samples of each id that were dropped because the writer was behind.
    pub fn dropped(&self) -> &BTreeMap<u64, u64> {
        &self.dropped
    }

    /// The files that were no longer the mapped ones when they were looked for, and what was wrong with JITs' lists.
    pub fn into_problems(self) -> (Vec<PathBuf>, Vec<String>) {
        (self.mapped.into_unidentified(), self.listings.map(Listings::into_problems).unwrap_or_default())
    }
}

/// Many kernels leave this flag on after an event of another profiler that has build ids, though they write the inode.
fn without_build_id_flag(record: RawRecord<'_>) -> Vec<u8> {
    let mut bytes = record.bytes().to_vec();
    bytes[4..6].copy_from_slice(&(record.misc() & !misc::MMAP_BUILD_ID).to_ne_bytes());
    bytes
}

fn malformed(_: Malformed) -> io::Error {
    io::Error::other("the kernel wrote a record that is shorter than its fields")
}

#[cfg(test)]
mod tests {
    use tachy_format::record::FileIdentity;

    use super::*;

    #[test]
    fn an_inode_that_is_flagged_as_a_build_id_is_still_an_inode() {
        let misc = 2 | misc::MMAP_BUILD_ID;
        let header = [&Kind::MMAP2.0.to_ne_bytes()[..], &misc.to_ne_bytes(), &80u16.to_ne_bytes()].concat();
        let identity = [&254u32.to_ne_bytes()[..], &1u32.to_ne_bytes(), &99u64.to_ne_bytes(), &[0; 8]].concat();
        let flagged = [&header[..], &[0; 32], &identity, &[0; 8], b"/app\0\0\0\0"].concat();
        let mended = without_build_id_flag(RawRecord::first(&flagged, ByteOrder::NATIVE).unwrap());
        let Ok(Record::Mmap(mmap)) = Record::parse(RawRecord::first(&mended, ByteOrder::NATIVE).unwrap()) else {
            panic!("it is no mapping");
        };
        let inode = FileIdentity::Inode { major: 254, minor: 1, inode: 99, generation: 0 };
        assert_eq!((mmap.details.unwrap().file, mmap.mode), (inode, tachy_format::CpuMode::User));
    }
}
