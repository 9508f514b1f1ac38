//! Writing counts.

use std::collections::BTreeMap;
use std::io;

use tachy_format::features::Group;
use tachy_format::record::{EventUpdate, Stat};
use tachy_format::{Attr, ByteOrder, Event, Features, Header, Record, SampleType, Writer};

use super::notes::{CounterNote, Note};
use super::{Settings, config};
use crate::{Counter, Place, Reading, Round, Setup};

/// These keep a note within a record.
const MAX_TITLE: usize = 4096;
const CLUSTERS_IN_NOTE: usize = 2048;
/// The `config` of the software event that counts nothing, which stands for a tool as it does in perf.
const DUMMY: u64 = 9;

/// Writes rounds of counts to a recording.
pub struct StatWriter {
    writer: Writer,
    setup: Setup,
    has_intervals: bool,
    /// Records hold what was counted since the start of the file, through all its runs.
    sums: BTreeMap<Place, Reading>,
}

/// The kernel's ids change from run to run, and tools have none, so events are simply numbered.
fn id_of(counter: usize) -> u64 {
    counter as u64 + 1
}

fn put(record: Record<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    record.encode(&[], ByteOrder::NATIVE, out)
}

fn cpu_map(cpus: &[u32]) -> Vec<i32> {
    if cpus.is_empty() { vec![-1] } else { cpus.iter().map(|cpu| *cpu as i32).collect() }
}

impl StatWriter {
    /// The header for the counts of a setup on the machine that `features` describe.
    pub fn header(setup: &Setup, features: Features) -> Header {
        Self::header_with(setup, features, SampleType::IDENTIFIER)
    }

    /// The same for the pipe form, in which `perf script` takes events that have any field for sampled ones.
    pub fn pipe_header(setup: &Setup, features: Features) -> Header {
        Self::header_with(setup, features, SampleType::empty())
    }

    fn header_with(setup: &Setup, mut features: Features, sample_type: SampleType) -> Header {
        features.stat = true;
        let mut leader = 0;
        for group in setup.counters.chunk_by(|_, next| next.is_member) {
            let members = group.len() as u32;
            features.groups.extend((members > 1).then(|| Group { name: "{anon_group}".into(), leader, members }));
            leader += members;
        }
        let event = |(index, counter): (usize, &Counter)| {
            let mut attr = Attr { sample_type, ..counter.attr.clone() };
            if counter.tool.is_some() {
                (attr.kind, attr.config) = (Attr::SOFTWARE, DUMMY);
            }
            Event { attr, ids: vec![id_of(index)], name: Some(counter.name.clone()) }
        };
        Header::new(setup.counters.iter().enumerate().map(event), features)
    }

    /// Describes the setup to a writer that was started with its [`header`](Self::header).
    pub fn new(mut writer: Writer, setup: &Setup, settings: &Settings) -> io::Result<Self> {
        let out = &mut Vec::new();
        for (index, counter) in setup.counters.iter().enumerate() {
            describe(counter, id_of(index), &setup.cpus, out)?;
        }
        let title = settings.title.as_ref().map(|title| title.chars().take(MAX_TITLE).collect());
        Note::Settings { title, aggregation: settings.aggregation }.encode(id_of(0), out)?;
        for cpus in Vec::from_iter(settings.topology.clusters.clone()).chunks(CLUSTERS_IN_NOTE) {
            Note::Clusters { cpus: cpus.to_vec() }.encode(id_of(0), out)?;
        }
        for metric in &settings.metrics {
            Note::Metric { metric: metric.clone() }.encode(id_of(0), out)?;
        }
        let threads = setup.threads.iter().map(|thread| (thread.tid.into(), thread.name.as_bytes()));
        put(Record::ThreadMap(threads.chain(setup.threads.is_empty().then_some((-1, &b"dummy"[..]))).collect()), out)
            .map_err(|error| io::Error::other(format!("{error}: too many threads; watch CPUs or a cgroup instead")))?;
        put(Record::CpuMap(cpu_map(&setup.cpus)), out)?;
        put(Record::StatConfig(config::encode(settings)), out)?;
        writer.write_uncompressed(out)?;
        Ok(Self { writer, setup: setup.clone(), has_intervals: settings.interval.is_some(), sums: BTreeMap::new() })
    }

    /// Appends a round, and hands it to the kernel.
    pub fn write(&mut self, round: &Round) -> io::Result<()> {
        let out = &mut Vec::new();
        for (place, reading) in &round.readings {
            let sum = self.sums.entry(*place).or_default();
            *sum = sum.then(*reading, self.setup.counters[place.counter].unit.snapshot);
            let Reading { value, enabled, running } = *sum;
            let (id, cpu) = (id_of(place.counter), place.cpu.map_or(-1, |cpu| cpu as i32));
            put(Record::Stat(Stat { id, cpu, thread: place.thread as u32, value, enabled, running }), out)?;
        }
        let Round { duration, ends_run, usage, .. } = *round;
        Note::Round { duration, ends_run, usage, partial: round.partial.clone() }.encode(id_of(0), out)?;
        put(Record::StatRound { is_final: !self.has_intervals, time: round.time.as_nanos() as u64 }, out)?;
        self.writer.write_uncompressed(out)?;
        self.writer.finish_round()
    }

    /// The writer, to be finished.
    pub fn into_writer(self) -> Writer {
        self.writer
    }
}

fn describe(counter: &Counter, id: u64, all_cpus: &[u32], out: &mut Vec<u8>) -> io::Result<()> {
    let Counter { unit, cpus, cgroup, pmu, family, per_core, metric_id, unsupported, has_room, .. } = counter.clone();
    let updates = [
        (!unit.name.is_empty()).then_some(EventUpdate::Unit(unit.name.as_bytes())),
        unit.scale.map(EventUpdate::Scale),
        (!cpus.is_empty() && cpus != all_cpus).then(|| EventUpdate::Cpus(cpu_map(&cpus))),
    ];
    updates.into_iter().flatten().try_for_each(|update| put(Record::EventUpdate { id, update }, out))?;
    let note = CounterNote { cgroup, pmu, family, snapshot: unit.snapshot, per_core, metric_id, unsupported, has_room };
    Note::Counter(note).encode(id, out)
}
