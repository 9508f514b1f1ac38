//! One counted run of a command.

use anyhow::{Result, bail};
use tachy_compare::Measure;
use tachy_counts::{Counter, Place, Reading, Round, Setup, Usage};
use tachy_events::EventList;
use tachy_format::AttrFlags;
use tachy_kernel::{
    CountPlan, CountRequest, CountRun, Counters, Host, Notice, Progress, Schedule, Stop, Target, find_or_mount_tracefs,
};
use tachy_render::compare::Caveats;

use super::deciding::Uncounted;
use super::launch::{Command, Interrupted, Launcher};
use super::measures;

const DEFAULT_EVENTS: &str = "task-clock,page-faults,context-switches,instructions,cycles,branch-misses";

/// Counts the same events in every run.
pub(super) struct Counting<'a> {
    host: &'a Host<'a>,
    plan: CountPlan,
    is_default: bool,
    /// What a run is expected to give, the usual deciding one first.
    pub measures: Vec<Measure>,
    pub uncounted: Vec<Uncounted>,
}

impl<'a> Counting<'a> {
    pub fn new(host: &'a Host<'a>, events: &EventList, caveats: &mut Caveats) -> Result<Self> {
        let is_default = events.is_empty();
        let events = if is_default { &EventList::from_iter([DEFAULT_EVENTS]) } else { events };
        let notify = &mut |notice| match notice {
            Notice::AlwaysZero(_) if is_default => {}
            notice => caveats.note(super::sentence(notice)),
        };
        let groups = events.resolve(&mut host.catalogue().clone(), || find_or_mount_tracefs(notify))?;
        let request = CountRequest { groups, target: &Target::default(), delayed: false, only_mode: None };
        let mut counting = Self {
            host,
            plan: CountPlan::negotiate(host, request, notify)?,
            is_default,
            measures: Vec::new(),
            uncounted: Vec::new(),
        };
        let setup = Setup { counters: counting.plan.counters().to_vec(), ..Setup::default() };
        measures::note_unsupported(&setup, caveats);
        counting.uncounted = Uncounted::unsupported(&setup).collect();
        let always_zero = setup.counters.iter().filter(|counter| is_default && is_always_zero(counter));
        let cause = "it happens only in the kernel; run as root, or set kernel.perf_event_paranoid=1";
        counting
            .uncounted
            .extend(always_zero.map(|counter| Uncounted { name: counter.name.clone(), cause: cause.into() }));
        let zero = |counter| (Place { counter, thread: 0, cpu: None }, Reading::whole(0, 1));
        let readings = (0..setup.counters.len()).map(zero).collect();
        let nothing = Round { readings, usage: Some(Usage::default()), ..Round::default() };
        counting.measures =
            counting.values(&setup, &nothing, caveats).into_iter().map(|(measure, _)| measure).collect();
        Ok(counting)
    }

    /// Runs `--pre`, if there is one.
    pub fn prepare(&self, launcher: &Launcher) -> Result<()> {
        launcher.pre.iter().try_for_each(|pre| self.count(launcher, pre, &mut Caveats::default()).map(drop))
    }

    pub fn run(&self, launcher: &Launcher, command: &Command, caveats: &mut Caveats) -> Result<Vec<(Measure, f64)>> {
        self.prepare(launcher)?;
        self.count(launcher, command, caveats)
    }

    fn count(&self, launcher: &Launcher, command: &Command, caveats: &mut Caveats) -> Result<Vec<(Measure, f64)>> {
        let workload = launcher.hold(command)?;
        let notify = &mut |notice| caveats.note(super::sentence(notice));
        let counters = Counters::open(self.host, &self.plan, Some(workload.pid()), notify)?;
        let started = CountRun::start(&counters, Some(workload), Schedule::default(), &launcher.signals, None);
        let mut run = started.map_err(|error: anyhow::Error| match error.downcast_ref() {
            Some(cause) => command.not_started(cause),
            None => error,
        })?;
        let mut whole = Round::default();
        while let Some(Progress::Round(round)) = run.advance()? {
            whole = round;
        }
        match run.finish()? {
            Stop::Signal(signal) => bail!(Interrupted(signal)),
            Stop::Command(status) => launcher.check(command, status)?,
            Stop::Done => {}
        }
        Ok(self.values(counters.setup(), &whole, caveats))
    }

    fn values(&self, setup: &Setup, run: &Round, caveats: &mut Caveats) -> Vec<(Measure, f64)> {
        let mut values = measures::of_run(setup, run, caveats);
        for counter in setup.counters.iter().filter(|counter| self.is_default && is_always_zero(counter)) {
            values.retain(|(measure, _)| measure.name != counter.name);
        }
        values
    }
}

/// A default that a normal user can only ever see as zero would pass for "no difference".
fn is_always_zero(counter: &Counter) -> bool {
    counter.attr.is_schedulers() && counter.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL)
}
