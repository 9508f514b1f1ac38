//! Reading counts, whoever wrote them.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tachy_format::record::{EventUpdate, Stat};
use tachy_format::{Chunk, Damage, Event, Header, RawRecord, ReadError, Record, RecordKind, Recording, SampleType};

use super::notes::{self, CounterNote, Note};
use super::{Settings, config, foreign};
use crate::{Place, Reading, Round, Runs, Setup, Thread, Topology};

/// Rows are made for every event on every CPU, even if it has no count there.
pub(crate) const MAX_PLACES: usize = 1 << 22;

/// Why a recording's counts cannot be read. A message follows the recording's name.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// It is from `record`.
    #[error("has samples, not counts; read it with `tachy report`, or make counts with `tachy stat record`")]
    Samples,
    /// It describes more than any machine has.
    #[error("is damaged: its events times its CPUs are over the limit of {MAX_PLACES}")]
    TooLarge,
    /// Reading failed.
    #[error("cannot be read: {0}")]
    Read(#[from] ReadError),
}

/// A recording of counts, open for one pass over its rounds.
pub struct StatFile {
    recording: Recording,
    /// The chunk in hand, and the offset of its next record.
    position: Option<(Chunk, usize)>,
    contents: Contents,
    /// The first round, which is read to learn all that comes before it.
    ahead: Option<Round>,
}

/// What the records so far have said.
#[derive(Default)]
struct Contents {
    setup: Setup,
    settings: Settings,
    /// The recording is tachy's.
    has_notes: bool,
    has_config: bool,
    is_described: bool,
    /// The CPUs in all events' own lists so far. A few bytes can list every one.
    listed_cpus: usize,
    clusters: BTreeMap<u32, i32>,
    /// The latest count of each place since the start, and the time of the last round.
    sums: BTreeMap<Place, Reading>,
    time: Duration,
    round: Round,
    has_round_note: bool,
    unusable: Vec<Damage>,
}

impl StatFile {
    /// Whether a recording is of counts. perf's pipes do not say so, but their events have no period.
    pub fn has_counts(header: &Header) -> bool {
        let is_counted =
            |event: &Event| SampleType::IDENTIFIER.contains(event.attr.sample_type) && event.attr.sample_period == 0;
        header.features.stat || !header.events().is_empty() && header.events().iter().all(is_counted)
    }

    /// Reads up to the end of the first round.
    pub fn open(recording: Recording) -> Result<Self, FileError> {
        let setup = Setup { counters: foreign::counters(recording.header()), ..Setup::default() };
        let contents = Contents { setup, ..Contents::default() };
        let mut file = Self { recording, position: None, contents, ahead: None };
        file.ahead = file.read_round()?;
        let (features, contents) = (&file.recording.header().features, &mut file.contents);
        if !features.stat && !contents.has_config && file.recording.damage().is_empty() {
            return Err(FileError::Samples);
        }
        if contents.setup.counters.len().saturating_mul(contents.setup.cpus.len()) > MAX_PLACES {
            return Err(FileError::TooLarge);
        }
        contents.finish_description(file.ahead.as_ref());
        contents.settings.topology = Topology::new(features, std::mem::take(&mut contents.clusters));
        Ok(file)
    }

    /// The recording's header.
    pub fn header(&self) -> &Arc<Header> {
        self.recording.header()
    }

    /// What was counted, and where.
    pub fn setup(&self) -> &Setup {
        &self.contents.setup
    }

    /// How it was asked for.
    pub fn settings(&self) -> &Settings {
        &self.contents.settings
    }

    /// What has been found missing so far; complete after the last round.
    pub fn damage(&self) -> Vec<Damage> {
        [self.recording.damage(), &self.contents.unusable].concat()
    }

    /// The next interval or run, ready to be scaled.
    pub fn next_round(&mut self) -> Result<Option<Round>, FileError> {
        let mut round = self.ahead.take().map_or_else(|| self.read_round(), |round| Ok(Some(round)))?;
        if let (Some(round), false) = (&mut round, self.contents.has_notes) {
            foreign::discount_other_cores(&self.contents.setup, round);
        }
        Ok(round)
    }

    /// The runs that remain, each with its intervals joined. [`Tally`](crate::Tally) gives their totals.
    pub fn runs(&mut self) -> Result<Vec<Round>, FileError> {
        let (mut joiner, mut runs) = (Runs::default(), Vec::new());
        while let Some(round) = self.next_round()? {
            runs.extend(joiner.add(self.setup(), &round));
        }
        runs.extend(joiner.rest());
        Ok(runs)
    }

    fn read_round(&mut self) -> Result<Option<Round>, FileError> {
        loop {
            let next = self.position.as_mut().and_then(|(chunk, at)| Some((chunk.record_at(*at)?, at)));
            let Some((record, at)) = next else {
                self.position = self.recording.next_chunk()?.map(|chunk| (chunk, 0));
                if self.position.is_some() {
                    continue;
                }
                // perf reads its counters once more after the last interval, and leaves that round open.
                let is_spare = !self.contents.has_notes && self.contents.settings.interval.is_some();
                if !std::mem::take(&mut self.contents.round).readings.is_empty()
                    && !is_spare
                    && self.damage().is_empty()
                {
                    self.contents.note_unusable(RecordKind::STAT_ROUND);
                }
                return Ok(None);
            };
            *at += record.bytes().len();
            if record.kind() == RecordKind::SAMPLE && !self.contents.has_config {
                return Err(FileError::Samples);
            }
            match self.contents.take(record, self.recording.header()) {
                Some(None) if self.contents.listed_cpus > MAX_PLACES => return Err(FileError::TooLarge),
                Some(None) => {}
                Some(round) => return Ok(round),
                None => self.contents.note_unusable(record.kind()),
            }
        }
    }
}

impl Contents {
    fn note_unusable(&mut self, kind: RecordKind) {
        if !self.unusable.contains(&Damage::BadHeaderRecord(kind)) {
            self.unusable.push(Damage::BadHeaderRecord(kind));
        }
    }

    /// Gives the round that the record ends, if any; or `None` if the record is of no use.
    fn take(&mut self, record: RawRecord<'_>, header: &Header) -> Option<Option<Round>> {
        let counter = |id| header.event_with_id(id).filter(|index| *index < self.setup.counters.len());
        match Record::parse(record).ok()? {
            Record::Stat(stat) => self.take_count(counter(stat.id)?, stat)?,
            Record::StatRound { is_final, time } => return Some(Some(self.end_round(is_final, time))),
            Record::EventUpdate { id, update } => self.take_update(counter(id)?, update)?,
            _ if self.is_described => {}
            Record::ThreadMap(threads) => {
                let thread = |(tid, name)| Thread { tid: tid as i32, name: String::from_utf8_lossy(name).into() };
                self.setup.threads = threads.into_iter().filter(|(tid, _)| *tid as i32 != -1).map(thread).collect();
            }
            Record::CpuMap(cpus) => self.setup.cpus = real_cpus(cpus),
            Record::StatConfig(tags) => {
                let noted = self.settings.aggregation;
                config::decode(&tags, header.features.version.as_deref(), &mut self.settings);
                self.settings.aggregation = if self.has_notes { noted } else { self.settings.aggregation };
                self.has_config = true;
            }
            _ => {}
        }
        Some(None)
    }

    fn take_count(&mut self, counter: usize, stat: Stat) -> Option<()> {
        let Stat { value, enabled, running, .. } = stat;
        let thread = Some(stat.thread as usize).filter(|thread| *thread < self.setup.threads.len().max(1))?;
        let (place, sum) =
            (Place { counter, thread, cpu: stat.cpu.try_into().ok() }, Reading { value, enabled, running });
        let (earlier, snapshot) = (self.sums.insert(place, sum), self.setup.counters[counter].unit.snapshot);
        let reading = self.round.readings.entry(place).or_default();
        *reading = reading.then(sum.since(earlier.unwrap_or_default(), snapshot), snapshot);
        Some(())
    }

    fn end_round(&mut self, is_final: bool, time: u64) -> Round {
        let mut round = Round { time: Duration::from_nanos(time), ..std::mem::take(&mut self.round) };
        if !std::mem::take(&mut self.has_round_note) {
            (round.duration, round.ends_run) = (round.time.saturating_sub(self.time), is_final);
        }
        self.time = if round.ends_run { Duration::ZERO } else { round.time };
        round
    }

    fn take_update(&mut self, index: usize, update: EventUpdate<'_>) -> Option<()> {
        let counter = &mut self.setup.counters[index];
        match update {
            EventUpdate::Other(notes::KIND, payload) => self.take_note(index, Note::decode(payload)?),
            _ if self.is_described => {}
            EventUpdate::Unit(unit) => counter.unit.name = String::from_utf8_lossy(unit).into(),
            EventUpdate::Scale(scale) => counter.unit.scale = Some(scale.is_finite().then_some(scale)?),
            EventUpdate::Cpus(cpus) => {
                (self.listed_cpus, counter.cpus) = (self.listed_cpus + cpus.len(), real_cpus(cpus))
            }
            EventUpdate::Name(_) | EventUpdate::Other(..) => {}
        }
        Some(())
    }

    fn take_note(&mut self, index: usize, note: Note) {
        match note {
            Note::Round { duration, ends_run, usage, partial } => {
                self.round = Round { duration, ends_run, usage, partial, ..std::mem::take(&mut self.round) };
                self.has_round_note = true;
            }
            _ if self.is_described => {}
            Note::Settings { title, aggregation } => {
                (self.settings.title, self.settings.aggregation, self.has_notes) = (title, aggregation, true);
            }
            Note::Clusters { cpus } => self.clusters.extend(cpus),
            Note::Metric { metric } => self.settings.metrics.push(metric),
            Note::Counter(CounterNote {
                cgroup,
                pmu,
                family,
                snapshot,
                per_core,
                metric_id,
                unsupported,
                has_room,
            }) => {
                let counter = &mut self.setup.counters[index];
                (counter.cgroup, counter.pmu, counter.family, counter.unit.snapshot) = (cgroup, pmu, family, snapshot);
                (counter.per_core, counter.metric_id, counter.unsupported) = (per_core, metric_id, unsupported);
                counter.has_room = has_room;
            }
            Note::Unknown => {}
        }
    }

    fn finish_description(&mut self, first: Option<&Round>) {
        self.is_described = true;
        let counted: Option<HashSet<_>> = first.map(|round| round.readings.keys().map(|place| place.counter).collect());
        let Setup { counters, cpus, .. } = &mut self.setup;
        for (index, counter) in counters.iter_mut().enumerate() {
            counter.cpus.retain(|cpu| cpus.binary_search(cpu).is_ok());
            if counter.cpus.is_empty() {
                counter.cpus.clone_from(cpus);
            }
            if !self.has_notes && counted.as_ref().is_some_and(|counted| !counted.contains(&index)) {
                counter.unsupported = Some("perf could not open it, and did not record why".into());
            }
            *counter = std::mem::take(counter).with_usual_unit();
        }
    }
}

fn real_cpus(cpus: Vec<i32>) -> Vec<u32> {
    let mut cpus: Vec<u32> = cpus.into_iter().filter_map(|cpu| cpu.try_into().ok()).collect();
    cpus.sort_unstable();
    cpus
}
