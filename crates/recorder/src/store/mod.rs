//! From finished records to files: when to write, when to start another file, and what is held back in memory.

mod contents;
mod folder;
mod output;
mod recent;
mod series;

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use contents::Contents;
pub(crate) use contents::machine_build_ids;
pub(crate) use folder::KERNEL_FOLDER;
pub use output::{Output, Undo};
use recent::{Part, Recent};
use series::Series;
use tachy_format::note::Note;
use tachy_format::{ByteOrder, Header, RawRecord, Record, Sample, SampleId, Tags, Writer};
use tachy_tasks::Tasks;

use crate::Settings;

/// The longest that records wait to be written, and so the most that a crash can take besides what is in the rings.
const ROUND: Duration = Duration::from_millis(200);
const WRITE_AT: u64 = 1 << 20;
const ORDER: ByteOrder = ByteOrder::NATIVE;

/// Something that the store needs to have done, with the notes that belong before its records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Due {
    Write,
    /// Write, and end a round.
    Round,
    /// The oldest of what is in memory can go, once the rest can be read without it.
    NewGeneration,
    NewFile,
}

/// What went into all the files.
#[derive(Default)]
pub(crate) struct Written {
    pub header: Header,
    pub samples: u64,
    pub lost: u64,
    pub data_size: u64,
    pub uncompressed_size: u64,
    /// How many files were given names of their own, and the last.
    pub series: Option<(usize, PathBuf)>,
    pub reached_limit: bool,
}

pub(crate) struct Store {
    header: Header,
    writer: Option<Writer>,
    compression: Option<i32>,
    /// The records that every file starts with.
    machine: Vec<u8>,
    /// Whether they have been written to the first.
    has_begun: bool,
    records: Vec<u8>,
    contents: Contents,
    recent: Option<Recent>,
    series: Option<Series>,
    /// The size of the tasks and mappings that the file starts with. They can be more than a file of a series is to have.
    start_size: u64,
    max_size: Option<u64>,
    /// Samples of waits come late, so rounds must be far enough apart.
    spaces_rounds: bool,
    round: Duration,
    last_round: Instant,
    has_news: bool,
    /// The latest sample's time at the end of the last round, and of the one before.
    round_times: [u64; 2],
    /// What LOST records have told of so far, whether or not they are in a file.
    told_lost: u64,
    written: Written,
}

impl Store {
    /// `buffers_size` is that of all the rings together.
    pub fn start(
        output: Output,
        header: Header,
        settings: &Settings,
        buffers_size: usize,
    ) -> Result<(Self, Undo), crate::Error> {
        let series = output.file().zip(settings.switching.clone()).map(|(file, when)| Series::new(file, when));
        let (writer, undo) = output.start(&header, settings.compression)?;
        let store = Self {
            contents: Contents::new(&header, !settings.sampling.omit_build_ids),
            header,
            writer: Some(writer),
            compression: settings.compression,
            machine: Vec::new(),
            has_begun: false,
            records: Vec::new(),
            recent: settings.overwrites.then(|| Recent::new(buffers_size)),
            series,
            start_size: 0,
            max_size: settings.max_size,
            spaces_rounds: settings.waiting.is_some(),
            round: if settings.sampling.is_unbuffered && settings.waiting.is_none() { Duration::ZERO } else { ROUND },
            last_round: Instant::now(),
            has_news: false,
            round_times: [0; 2],
            told_lost: 0,
            written: Written::default(),
        };
        Ok((store, undo))
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn set_tags(&mut self, tags: Tags) {
        self.header.features.tags = tags;
    }

    pub fn overwrites(&self) -> bool {
        self.recent.is_some()
    }

    /// A sample that is older than this would be out of order for a reader.
    pub fn earliest_time(&self) -> u64 {
        self.round_times[1]
    }

    pub fn is_full(&self) -> bool {
        self.written.reached_limit
    }

    pub fn add(&mut self, record: RawRecord<'_>) -> io::Result<()> {
        self.records.extend(record.bytes());
        Ok(())
    }

    pub fn add_sample(&mut self, event: usize, sample: &Sample<'_>) -> io::Result<()> {
        sample.encode(&self.header.events()[event].attr, ORDER, &mut self.records)
    }

    /// Makes a record one of those that any later file, or a snapshot, starts with.
    pub fn add_to_later_files(&mut self, record: &Record<'_>) -> io::Result<()> {
        if self.series.is_none() && self.recent.is_none() {
            return Ok(());
        }
        record.encode(&SampleId::default().to_bytes(&self.header.events()[0].attr, ORDER), ORDER, &mut self.machine)
    }

    /// Starts the first file with these records, and those that have been added so far.
    pub fn begin(&mut self, machine: &[u8]) -> io::Result<()> {
        (self.machine, self.has_begun) = (machine.into(), true);
        let state = std::mem::take(&mut self.records);
        self.open_with(state)
    }

    /// Starts a file, or a generation in memory, that needs nothing of what came before.
    pub fn start_afresh(&mut self, tasks: &Tasks) -> io::Result<()> {
        let (trailer, mut state) = (SampleId::default().to_bytes(&self.header.events()[0].attr, ORDER), Vec::new());
        tasks.describe(|record| record.encode(&trailer, ORDER, &mut state))?;
        self.open_with(state)
    }

    fn open_with(&mut self, state: Vec<u8>) -> io::Result<()> {
        match &mut self.recent {
            Some(recent) => recent.start_generation(state),
            None => self.write_start(&state)?,
        }
        Ok(())
    }

    fn write_start(&mut self, state: &[u8]) -> io::Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        let mut start = [&self.machine, state].concat();
        Record::FinishedInit.encode(&[], ORDER, &mut start)?;
        self.contents.take(&start, &self.header);
        writer.make_recoverable(&self.header)?;
        writer.write_uncompressed(&start)?;
        writer.flush()?;
        self.start_size = writer.data_size();
        Ok(())
    }

    #[inline]
    pub fn due_by_size(&self) -> Option<Due> {
        let size = self.writer.as_ref().map_or(0, Writer::data_size);
        let limits = [
            self.max_size.map(|most| most.saturating_sub(self.written.data_size)),
            self.series.as_ref().and_then(Series::size).map(|most| most.saturating_add(self.start_size)),
        ];
        let room = limits
            .into_iter()
            .flatten()
            .map(|limit| limit.saturating_sub(size))
            .chain(self.recent.as_ref().map(Recent::room));
        let is_due = self.has_begun && self.records.len() as u64 >= room.fold(WRITE_AT, u64::min).max(1);
        is_due.then_some(if self.spaces_rounds { Due::Write } else { Due::Round })
    }

    pub fn due_by_time(&self) -> Option<Due> {
        (self.last_round.elapsed() >= self.round).then_some(Due::Round)
    }

    pub fn due_after_writing(&self) -> Option<Due> {
        let size = self.writer.as_ref().map_or(0, Writer::data_size);
        match (&self.series, &self.recent) {
            (Some(series), _) if series.is_due(size.saturating_sub(self.start_size)) && !self.is_full() => {
                Some(Due::NewFile)
            }
            (_, Some(recent)) if recent.room() == 0 => Some(Due::NewGeneration),
            _ => None,
        }
    }

    /// Writes notes, then the records that have been added.
    pub fn write(&mut self, notes: impl Iterator<Item = Note>, ends_round: bool) -> io::Result<()> {
        let (notes, records) = (self.encode(notes)?, std::mem::take(&mut self.records));
        self.has_news |= !records.is_empty() || !notes.is_empty();
        let part = Part { notes, records, ends_round: ends_round && std::mem::take(&mut self.has_news) };
        self.told_lost += contents::lost_in(&part.records);
        if ends_round {
            self.last_round = Instant::now();
        }
        match &mut self.recent {
            Some(recent) => recent.add(part),
            None => {
                self.write_part(&part)?;
                self.records = part.records;
                self.records.clear();
            }
        }
        let size = self.written.data_size + self.writer.as_ref().map_or(0, Writer::data_size);
        self.written.reached_limit = self.max_size.is_some_and(|most| size >= most);
        Ok(())
    }

    fn encode(&self, mut notes: impl Iterator<Item = Note>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        notes.try_for_each(|note| note.encode(self.header.first_id().unwrap_or(0), ORDER, &mut bytes)).map(|()| bytes)
    }

    fn write_part(&mut self, part: &Part) -> io::Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        self.contents.take(&part.records, &self.header);
        writer.write_uncompressed(&part.notes)?;
        writer.write_records(&part.records)?;
        if part.ends_round {
            self.round_times = [self.contents.latest, self.round_times[0]];
            writer.finish_round()?;
        }
        Ok(())
    }

    /// Adds what each id lost in the whole run.
    pub fn add_losses(&mut self, losses: &[(u64, u64)]) -> io::Result<()> {
        let all: u64 = losses.iter().map(|(_, count)| count).sum();
        self.written.lost = all.max(self.told_lost);
        // What is not in this file must not be counted against it.
        let untold = [(self.header.first_id().unwrap_or(0), all.saturating_sub(self.told_lost) + self.contents.lost)];
        let losses = if self.series.is_some() || self.recent.is_some() { &untold[..] } else { losses };
        for &(id, count) in losses.iter().filter(|(_, count)| *count > 0) {
            let attr = &self.header.events()[self.header.event_with_id(id).unwrap_or(0)].attr;
            let trailer = SampleId { id: Some(id), ..SampleId::default() }.to_bytes(attr, ORDER);
            Record::LostSamples(count).encode(&trailer, ORDER, &mut self.records)?;
        }
        Ok(())
    }

    /// Ends the file, and opens the next unless it is the last.
    pub fn finish_file(&mut self, late_notes: impl Iterator<Item = Note>, is_last: bool) -> io::Result<()> {
        if let Some(recent) = self.recent.take() {
            self.write_start(recent.first_state())?;
            recent.parts().try_for_each(|part| self.write_part(part))?;
            self.recent = Some(recent);
        }
        let Some(mut writer) = self.writer.take() else { return Ok(()) };
        writer.write_uncompressed(&std::mem::take(&mut self.records))?;
        let fresh = Contents::new(&self.header, self.contents.lists_build_ids);
        let (contents, mut header) = (std::mem::replace(&mut self.contents, fresh), self.header.clone());
        header.features.late_notes = self.encode(late_notes)?;
        let (before, after) = writer.compressed_sizes().unwrap_or_default();
        self.written.samples += contents.samples;
        self.written.data_size += writer.data_size();
        self.written.uncompressed_size += writer.data_size() - after + before;
        contents.describe(&mut header.features);
        writer.finish(&header)?;
        if let Some(series) = &mut self.series {
            self.written.series = Some(series.close_file()?);
            self.writer =
                (!is_last).then(|| Writer::file(series.create()?, &self.header, self.compression)).transpose()?;
        }
        Ok(())
    }

    pub fn into_written(self) -> Written {
        Written { header: self.header, ..self.written }
    }
}
