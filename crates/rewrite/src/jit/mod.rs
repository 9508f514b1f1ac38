//! Mapping each function of a jitdump file, as an ELF file of its own, at the time when it was made.

mod files;
mod frames;
mod image;
mod lines;

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use files::{Converted, Image, Placement};
use hashbrown::{HashMap, HashSet};
use image::TEXT_OFFSET;
use tachy_format::note::{KEEPS_SYMBOLS, KeptSymbols, NamedPiece, Note};
use tachy_format::record::{FileIdentity, Mmap, MmapDetails, TimeConv};
use tachy_format::{AttrFlags, CpuMode, Header, Record, SampleId};
use tachy_symbols::jit::is_dump_path;

use crate::build_ids::carried_entry;
use crate::identify::as_path;
use crate::sink::Sink;
use crate::{Error, Problem, Rewritten};

const CLOCK_MONOTONIC: i32 = 1;
const READ_EXECUTE: u32 = 5;
const MAP_PRIVATE: u32 = 2;

/// The event that wrote a record, and its trailer.
type Origin = (usize, SampleId);

/// Ranges of addresses that do not overlap: their ends by their starts.
#[derive(Clone, Default)]
struct Taken(BTreeMap<u64, u64>);

impl Taken {
    fn overlapping(&self, range: &Range<u64>) -> impl Iterator<Item = (u64, u64)> {
        let start = range.start;
        self.0.range(..range.end).rev().map(|(start, end)| (*start, *end)).take_while(move |(_, end)| *end > start)
    }

    /// From the first to the last of those that overlap a range.
    fn extent_in(&self, range: &Range<u64>) -> Option<Range<u64>> {
        let (_, end) = self.overlapping(range).next()?;
        let first = self.0.range(..=range.start).next_back().filter(|(_, end)| **end > range.start);
        Some(*first.or_else(|| self.0.range(range.start..).next())?.0..end)
    }

    /// Returns whether any of it was taken.
    fn free(&mut self, range: &Range<u64>) -> bool {
        let old: Vec<_> = self.overlapping(range).collect();
        for &(start, end) in &old {
            self.0.remove(&start);
            self.0.extend([(start, range.start), (range.end, end)].into_iter().filter(|(start, end)| start < end));
        }
        !old.is_empty()
    }

    fn take(&mut self, range: Range<u64>) -> bool {
        let was_taken = self.free(&range);
        self.0.insert(range.start, range.end);
        was_taken
    }
}

#[derive(Default)]
pub(crate) struct Jit {
    /// By time and then by number: each function that is still to be mapped, its process, and who announced it.
    upcoming: BTreeMap<(u64, usize), (Placement, i32, Origin)>,
    count: usize,
    /// Where each process has such functions. A fork shares them.
    taken: HashMap<i32, Arc<Taken>>,
    announced: HashSet<(i32, Vec<u8>)>,
    cycles: Option<TimeConv>,
    dumps: Vec<(PathBuf, usize)>,
    problems: Vec<Problem>,
}

fn addresses(start: u64, length: u64) -> Range<u64> {
    start..start.saturating_add(length)
}

impl Jit {
    /// Maps the functions that were made by this time.
    pub fn advance(&mut self, now: u64, header: &Header, sink: &mut Sink) -> io::Result<()> {
        while let Some(first) = self.upcoming.first_entry().filter(|first| first.key().0 <= now) {
            let ((time, _), (Placement { address, image, .. }, pid, (event, writer))) = first.remove_entry();
            Arc::make_mut(self.taken.entry(pid).or_default()).take(addresses(address, image.length));
            let file = FileIdentity::BuildId(&image.build_id);
            let mmap = Mmap {
                pid,
                tid: pid,
                start: address,
                length: image.length,
                offset: TEXT_OFFSET,
                path: image.path.as_os_str().as_bytes(),
                mode: CpuMode::User,
                is_data: false,
                is_incomplete: false,
                details: Some(MmapDetails { file, protection: READ_EXECUTE, flags: MAP_PRIVATE }),
            };
            carried_entry(&mmap).filter(|_| !sink.is_pipe()).map_or(Ok(()), |entry| sink.list(entry))?;
            let writer = SampleId { task: Some((pid, pid)), time: Some(time), ..writer };
            sink.add(&Record::Mmap(mmap), &writer.to_bytes(&header.events()[event].attr, header.byte_order))?;
        }
        Ok(())
    }

    /// Takes in a record that has been copied.
    pub fn follow(&mut self, record: &Record<'_>) {
        match record {
            Record::TimeConv(cycles) => self.cycles = Some(*cycles).filter(|cycles| cycles.multiplier != 0),
            Record::Comm(comm) if comm.is_exec => _ = self.taken.remove(&comm.pid),
            Record::Fork(task) if task.pid == task.tid && !task.is_preexisting => {
                match self.taken.get(&task.parent_pid).cloned() {
                    Some(inherited) => self.taken.insert(task.pid, inherited),
                    None => self.taken.remove(&task.pid),
                };
            }
            _ => {}
        }
    }

    /// Reads the file that a mapping announces, or keeps a mapping off the functions. Returns false if it does neither.
    pub fn take_mapping(
        &mut self,
        mmap: &Mmap<'_>,
        origin: Origin,
        header: &Header,
        sink: &mut Sink,
    ) -> Result<bool, Error> {
        if is_dump_path(mmap.path) {
            let is_new = self.announced.insert((mmap.pid, mmap.path.to_vec()));
            return if is_new { self.read(mmap, origin, header, sink) } else { Ok(true) };
        }
        let range = addresses(mmap.start, mmap.length);
        let Some(taken) = self.taken.get_mut(&mmap.pid) else { return Ok(false) };
        let Some(code) = taken.extent_in(&range) else { return Ok(false) };
        let is_memory = ["//anon", "[anon", "/memfd:", "/dev/zero", "/anon_hugepage", "[heap]", "/SYSV"];
        if !is_memory.iter().any(|start| mmap.path.starts_with(start.as_bytes())) {
            Arc::make_mut(taken).free(&range);
            return Ok(false);
        }
        // The kernel announces a whole region again when it grows or its protection changes, which would hide the code.
        let trailer = origin.1.to_bytes(&header.events()[origin.0].attr, header.byte_order);
        for Range { start, end } in
            [range.start..code.start, code.end..range.end].into_iter().filter(|it| !it.is_empty())
        {
            let offset = mmap.offset.wrapping_add(start - mmap.start);
            sink.add(&Record::Mmap(Mmap { start, length: end - start, offset, ..*mmap }), &trailer)?;
        }
        Ok(true)
    }

    pub fn finish(self, outcome: &mut Rewritten) {
        outcome.dumps = self.dumps;
        outcome.problems.extend(self.problems.into_iter().chain(self.announced.is_empty().then_some(Problem::NoDump)));
    }

    fn read(&mut self, marker: &Mmap<'_>, origin: Origin, header: &Header, sink: &mut Sink) -> Result<bool, Error> {
        let path = as_path(marker.path);
        let Some(Converted { images, placements, has_cycle_times }) =
            files::convert(path, marker.pid, &mut self.problems)?
        else {
            return Ok(false);
        };
        self.dumps.push((path.into(), images.len()));
        keep_names(&images, header, sink)?;

        let attr = &header.events()[origin.0].attr;
        let clock = attr.flags.contains(AttrFlags::USE_CLOCKID).then_some(attr.clockid);
        let (cycles, announced) = (self.cycles, origin.1.time);
        let on_samples_clock = |time| match (has_cycle_times, clock) {
            (false, Some(CLOCK_MONOTONIC)) => Some(time),
            (true, None) => cycles.map(|cycles| cycles.time_at(time)),
            _ => None,
        };
        let (mut undated, mut in_doubt) = (Taken::default(), 0);
        for placement in placements {
            let time = announced.and(on_samples_clock(placement.time));
            in_doubt += usize::from(time.is_none() && undated.take(addresses(placement.address, placement.image.size)));
            self.count += 1;
            self.upcoming.insert((time.max(announced).unwrap_or(0), self.count), (placement, marker.pid, origin));
        }
        self.problems.extend((in_doubt > 0).then(|| Problem::Undated(path.into(), in_doubt)));
        Ok(true)
    }
}

/// A recording that has its own names goes on needing no files for them.
fn keep_names(images: &[Arc<Image>], header: &Header, sink: &mut Sink) -> io::Result<()> {
    let Some(id) = header.first_id().filter(|_| header.features.tags.get(KEEPS_SYMBOLS) == Some("kept")) else {
        return Ok(());
    };
    let mut records = Vec::new();
    for image in images {
        let pieces = vec![NamedPiece { start: TEXT_OFFSET, size: image.size, inside: 0, name: image.name.clone() }];
        let (path, build_id) = (image.path.as_os_str().as_bytes().to_vec(), image.build_id.to_vec());
        Note::Symbols(KeptSymbols { path, build_id, pieces, ..KeptSymbols::default() }).encode(
            id,
            header.byte_order,
            &mut records,
        )?;
    }
    sink.copy_all(&records)
}
