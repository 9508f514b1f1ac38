//! What every view of the scheduler follows: the tasks, and which of them each CPU runs.

use std::io;

use tachy_analysis::{Batch, Item, Session};
use tachy_format::{Record, RecordKind, Sample};
use tachy_tracepoint::FieldReader;

use super::decode::{self, Change, Fields, Named};
use super::tasks::{TaskId, Tasks};
use crate::pass::{Outcome, in_order};
use crate::{Doubt, Error};

/// The most that Linux can be built for.
const MAX_CPUS: usize = 8192;

/// A task on a CPU.
#[derive(Clone, Copy)]
pub(super) struct Stay {
    pub task: TaskId,
    pub since: u64,
}

/// One sample of the scheduler's.
pub(super) struct Event<'a> {
    pub time: u64,
    pub cpu: usize,
    /// The task that was on that CPU.
    pub running: TaskId,
    /// When that task got the CPU, if the switch was seen.
    pub since: Option<u64>,
    pub change: Change<TaskId>,
    pub batch: &'a Batch,
    pub item: &'a Item<'a>,
    pub sample: &'a Sample<'a>,
}

/// A consumer of the scheduler's events.
pub(super) trait View: Send {
    /// What it keeps of each task.
    type State: Default + Send;

    fn event(&mut self, event: &Event<'_>, timeline: &mut Timeline<Self::State>) -> io::Result<()>;

    /// Hears that `count` events were lost, if not of which tasks.
    fn lost(&mut self, _count: u64, _time: u64, _cpu: Option<u32>) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct Timeline<T> {
    pub tasks: Tasks<T>,
    /// By CPU, as of the event in hand; `None` until a switch says.
    pub cpus: Vec<Option<Stay>>,
    /// The time of the latest loss of events. What began before that may have ended unseen.
    last_loss: Option<u64>,
    spanning_loss: u64,
    switches: u64,
    broken_switches: u64,
    unreadable: u64,
    fields: Vec<Option<Fields>>,
    running_field: FieldReader,
}

impl<T: Default + Send> Timeline<T> {
    /// Fails unless the recording has what the views need.
    pub fn new(session: &Session) -> Result<Self, Error> {
        let (fields, running_field) = decode::fields(session.events())?;
        Ok(Self {
            tasks: Tasks::new(),
            cpus: Vec::new(),
            last_loss: None,
            spanning_loss: 0,
            switches: 0,
            broken_switches: 0,
            unreadable: 0,
            fields,
            running_field,
        })
    }

    pub fn run(&mut self, session: Session, view: &mut impl View<State = T>) -> Result<Outcome, Error> {
        let summary = in_order(session, |batch, item| match item.record.kind() {
            RecordKind::SAMPLE => self.sample(batch, item, view),
            RecordKind::COMM | RecordKind::FORK | RecordKind::LOST => self.other(batch, item, view),
            _ => Ok(()),
        })?;
        let (broken, all) = (self.broken_switches, self.switches);
        let doubts = [
            (broken > 0).then_some(Doubt::BrokenSwitches { broken, all }),
            self.tasks.is_namespaced().then_some(Doubt::Namespace),
            (self.unreadable > 0).then_some(Doubt::Unreadable(self.unreadable)),
            (all == 0).then_some(Doubt::Empty("context switches")),
        ];
        Ok(Outcome::new(summary, self.spanning_loss, doubts))
    }

    pub fn has_switches(&self) -> bool {
        self.switches > 0
    }

    pub fn lacks_switches(&self) -> bool {
        self.broken_switches > 0
    }

    /// Whether a wait that began at this time, and ends now, can be measured. One that cannot is counted.
    pub fn can_measure(&mut self, start: u64) -> bool {
        let spans_loss = self.last_loss.is_some_and(|loss| start < loss);
        self.spanning_loss += u64::from(spans_loss);
        !spans_loss
    }

    fn other(&mut self, batch: &Batch, item: &Item<'_>, view: &mut impl View) -> io::Result<()> {
        match Record::parse(item.record) {
            Ok(Record::Lost { count, .. }) => {
                let trailer = batch.header().trailer_of(item.record).unwrap_or_default().1;
                self.last_loss = self.last_loss.max(trailer.time);
                trailer.cpu.and_then(|cpu| self.cpus.get_mut(cpu as usize)).map(Option::take);
                view.lost(count, trailer.time.unwrap_or(0), trailer.cpu)?;
            }
            Ok(record) => self.tasks.follow(&record),
            Err(_) => {}
        }
        Ok(())
    }

    fn sample(&mut self, batch: &Batch, item: &Item<'_>, view: &mut impl View<State = T>) -> io::Result<()> {
        let (Some(Some(fields)), Some(sample)) = (self.fields.get(item.event), &item.sample()) else { return Ok(()) };
        let mut read = || {
            let cpu = sample.cpu.map(|cpu| cpu as usize).filter(|cpu| *cpu < MAX_CPUS)?;
            let tid = self.running_field.number(sample.raw)? as i32;
            let running = self.tasks.find_running(tid, (sample.pid, sample.tid));
            Some((cpu, running, fields.read(sample.raw, |Named { tid, name }| self.tasks.find_named(tid, name))?))
        };
        let Some((cpu, running, change)) = read() else {
            self.unreadable += 1;
            return Ok(());
        };
        if cpu >= self.cpus.len() {
            self.cpus.resize(cpu + 1, None);
        }
        let (time, stay) = (sample.time.unwrap_or(0), self.cpus[cpu]);
        let running = if let Change::Switch(switch) = change { switch.leaving } else { running };
        if let Change::Switch(switch) = change {
            self.switches += 1;
            self.broken_switches += u64::from(stay.is_some_and(|stay| stay.task != running));
            self.cpus[cpu] = Some(Stay { task: switch.coming, since: time });
        }
        let since = stay.filter(|stay| stay.task == running && stay.since <= time).map(|stay| stay.since);
        view.event(&Event { time, cpu, running, since, change, batch, item, sample }, self)
    }
}

/// How many CPUs were online, and how many there could be. 0 if the recording does not say.
pub(super) fn cpu_counts(session: &Session) -> (usize, usize) {
    let bounded = |count: u32| (count as usize).min(MAX_CPUS);
    session.header().features.cpu_counts.map_or((0, 0), |counts| (bounded(counts.online), bounded(counts.available)))
}
