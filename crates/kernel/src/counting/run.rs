//! One run of counting, from its start to its last round.

use std::collections::{BTreeMap, VecDeque};
use std::os::fd::AsFd;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use tachy_counts::{Place, Reading, Round, Usage};

use super::Counters;
use super::escape::EscapeWatch;
use super::tools::Tools;
use crate::{Control, Declined, Error, Hotplug, Listing, Order, Signals, StartError, Subject, Task, Workload, proc};

/// How often a target is looked at when no descriptor tells of its end.
const LOOK_AGAIN: Duration = Duration::from_millis(20);
/// How often the CPUs are listed while one could come online.
const LOOK_FOR_CPUS: Duration = Duration::from_secs(1);
/// The kernel's split of CPU time into modes is rough, so only a wide gap shows that work went uncounted.
const UNEXPLAINED_SHARE: f64 = 1.25;
const UNEXPLAINED_TIME: Duration = Duration::from_millis(20);

/// When a run counts, reads and ends.
#[derive(Clone, Copy, Debug, Default)]
pub struct Schedule {
    /// Counting starts this late, which needs a delayed plan. [`Duration::MAX`] leaves it to a [`Control`].
    pub delay: Duration,
    /// The time between rounds.
    pub interval: Option<Duration>,
    /// Counting ends after this many rounds, and a command is left to finish.
    pub rounds: Option<u64>,
    /// Counting ends after this long, and a command is asked to end.
    pub timeout: Option<Duration>,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The command ended.
    Command(ExitStatus),
    /// The tasks ended, the [`Schedule`] ran out, or a [`Control`] said so.
    Done,
    /// This signal arrived.
    Signal(i32),
}

/// What has happened in a run.
#[derive(Debug)]
pub enum Progress {
    /// An interval or the run has ended.
    Round(Round),
    /// A [`Control`] wants the events listed. It is answered when the run advances again.
    List(Listing),
    /// A [`Control`]'s command did nothing. It is answered when the run advances again.
    Declined(Declined),
}

/// A run of counting, which gives its rounds one by one.
pub struct CountRun<'a> {
    counters: &'a Counters<'a>,
    workload: Option<Workload>,
    signals: &'a Signals,
    control: Option<&'a mut Control>,
    /// Its commands that have not been carried out, and whether one before them has not been answered.
    orders: VecDeque<Order>,
    owes_answer: bool,
    schedule: Schedule,
    escape: Option<EscapeWatch>,
    hotplug: Hotplug,
    expects_cpus: bool,
    tools: Tools,
    /// Where the schedule's times count from: the end of any delay.
    start: Instant,
    is_waiting: bool,
    /// Counting has been on since the command's exec.
    is_unbroken: bool,
    rounds: u64,
    next_round: Option<Duration>,
    /// What the rounds so far have covered.
    sums: BTreeMap<Place, Reading>,
    duration: Duration,
    stop: Option<Stop>,
}

impl<'a> CountRun<'a> {
    /// Starts counting, unless it is delayed, and lets the held command run.
    pub fn start<E: From<Error> + From<StartError>>(
        counters: &'a Counters<'a>,
        mut workload: Option<Workload>,
        schedule: Schedule,
        signals: &'a Signals,
        control: Option<&'a mut Control>,
    ) -> Result<Self, E> {
        let measured = workload.as_ref().filter(|_| counters.plan.target.subject == Subject::Command);
        let escape = measured.and_then(|workload| EscapeWatch::new(counters.host, workload.pid()));
        let (host, target) = (counters.host, &counters.plan.target);
        let hotplug = Hotplug::start(host, target, &counters.setup().cpus);
        let expects_cpus = hotplug.expects_arrivals(host);
        let (mut tools, is_prompt) = (Tools::default(), schedule.delay.is_zero());
        workload.iter_mut().for_each(Workload::await_readiness);
        if is_prompt {
            counters.start()?;
        }
        let now = Instant::now();
        tools.advance(counters, now, None, is_prompt);
        let is_waiting = !is_prompt && schedule.delay != Duration::MAX;
        let mut run = Self {
            counters,
            workload,
            signals,
            control,
            orders: VecDeque::new(),
            owes_answer: false,
            schedule,
            escape,
            hotplug,
            expects_cpus,
            tools,
            start: if is_waiting { now + schedule.delay } else { now },
            is_waiting,
            is_unbroken: is_prompt,
            rounds: 0,
            next_round: schedule.interval,
            sums: BTreeMap::new(),
            duration: Duration::ZERO,
            stop: None,
        };
        run.workload.as_mut().map(Workload::release).transpose()?;
        Ok(run)
    }

    /// Waits for what happens next; `None` after the last round.
    pub fn advance(&mut self) -> Result<Option<Progress>, Error> {
        while self.stop.is_none() {
            if std::mem::take(&mut self.owes_answer) {
                self.control.iter().for_each(|control| control.acknowledge());
            } else {
                self.wait(true);
            }
            if self.expects_cpus {
                self.hotplug.look(self.counters.host);
            }
            if self.is_waiting && Instant::now() >= self.start {
                self.switch(true)?;
            }
            let (time, Schedule { interval, rounds, timeout, .. }) = (self.start.elapsed(), self.schedule);
            if let Some(progress) = self.obey()? {
                return Ok(Some(progress));
            }
            let is_due = |deadline: Option<Duration>| deadline.is_some_and(|deadline| time >= deadline);
            self.stop = self.ending()?.or(self.stop).or(is_due(timeout).then_some(Stop::Done));
            if self.stop.is_some() {
                return self.last_round(true).map(|round| Some(Progress::Round(round)));
            }
            if let Some(interval) = interval.filter(|_| is_due(self.next_round)) {
                self.rounds += 1;
                // Rounds keep to their grid, and those that were missed are not made up for.
                let late = time.as_nanos() % interval.as_nanos().max(1);
                self.next_round = Some(time + interval - Duration::from_nanos(late as u64));
                self.stop = (rounds == Some(self.rounds)).then_some(Stop::Done);
                let round = if self.stop.is_some() { self.last_round(false)? } else { self.round(Instant::now())? };
                return Ok(Some(Progress::Round(round)));
            }
        }
        Ok(None)
    }

    /// Waits for a command that outlives the counting, and says why the run ended.
    pub fn finish(mut self) -> Result<Stop, Error> {
        let stop = self.stop.unwrap_or(Stop::Done);
        let is_left_to_finish = stop == Stop::Done && self.schedule.rounds == Some(self.rounds);
        if is_left_to_finish && self.workload.is_some() { self.await_command() } else { Ok(stop) }
    }

    fn switch(&mut self, on: bool) -> Result<(), Error> {
        self.counters.switch(on)?;
        self.tools.advance(self.counters, Instant::now(), None, on);
        (self.is_waiting, self.is_unbroken) = (false, self.is_unbroken && on);
        Ok(())
    }

    /// Carries out the commands that have arrived, up to one that the caller must hear of.
    fn obey(&mut self) -> Result<Option<Progress>, Error> {
        self.orders.extend(self.control.as_mut().map(|control| control.take()).transpose()?.into_iter().flatten());
        while let Some(order) = self.orders.pop_front() {
            let progress = match order {
                Order::Switch { on, event: None } => self.switch(on).map(|()| None)?,
                Order::Switch { on, event: Some(name) } => self.switch_named(&name, on)?.map(Progress::Declined),
                Order::List(listing) => Some(Progress::List(listing)),
                Order::Snapshot => Some(Progress::Declined(Declined::NoSnapshot)),
                Order::Unknown(text) => Some(Progress::Declined(Declined::Unknown(text))),
                Order::Ping => None,
                Order::Stop => {
                    self.stop = Some(Stop::Done);
                    None
                }
            };
            if progress.is_some() && self.stop.is_none() {
                self.owes_answer = true;
                return Ok(progress);
            }
            self.control.iter().for_each(|control| control.acknowledge());
        }
        Ok(None)
    }

    /// Times such as `duration_time` go on until all events are switched off at once.
    fn switch_named(&mut self, name: &str, on: bool) -> Result<Option<Declined>, Error> {
        let declined = self.counters.switch_named(name, on)?;
        if declined.is_none() {
            self.tools.advance(self.counters, Instant::now(), None, on || self.tools.is_on());
            self.is_unbroken &= on;
        }
        Ok(declined)
    }

    fn wait(&self, is_counting: bool) {
        let end = self.workload.as_ref().and_then(Workload::end_fd);
        let control = self.control.as_ref().filter(|_| is_counting).and_then(|control| control.descriptor());
        let descriptors = [Some(self.signals.as_fd()), end, control].into_iter().flatten();
        let mut polled: Vec<_> = descriptors.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let deadlines = [self.is_waiting.then_some(Duration::ZERO), self.next_round, self.schedule.timeout];
        let left = |deadline| (self.start + deadline).saturating_duration_since(Instant::now());
        let must_look = end.is_none() && (self.workload.is_some() || !self.counters.plan.target.is_cpu_wide());
        let waits = deadlines.into_iter().flatten().filter(|_| is_counting).map(left);
        let longest =
            waits.chain(must_look.then_some(LOOK_AGAIN)).chain(self.expects_cpus.then_some(LOOK_FOR_CPUS)).min();
        // Whatever ends the wait, the caller looks at everything.
        _ = rustix::event::poll(&mut polled, longest.and_then(|wait| Timespec::try_from(wait).ok()).as_ref());
    }

    fn ending(&mut self) -> Result<Option<Stop>, Error> {
        let own = match &mut self.workload {
            Some(workload) => workload.status()?.map(Stop::Command),
            None => self.have_tasks_ended().then_some(Stop::Done),
        };
        // Ctrl-C reaches the command too, and is the reason even if the command was quicker to act on it.
        Ok(self.signals.take().map(Stop::Signal).or(own))
    }

    fn have_tasks_ended(&self) -> bool {
        let Subject::Tasks { processes, .. } = &self.counters.plan.target.subject else { return false };
        let is_alive = |task: &Task| proc::is_alive(task.tid);
        !self.counters.tasks().iter().any(is_alive)
            && !processes.iter().any(|pid| proc::threads(*pid).iter().any(is_alive))
    }

    fn await_command(&mut self) -> Result<Stop, Error> {
        loop {
            match self.ending()? {
                Some(stop) => return Ok(stop),
                None => self.wait(false),
            }
        }
    }

    /// What the command used, if it is what is measured and has ended.
    fn usage(&self) -> Option<Usage> {
        self.workload.as_ref().filter(|_| self.counters.plan.target.subject == Subject::Command)?.usage()
    }

    fn round(&mut self, now: Instant) -> Result<Round, Error> {
        let mut sums = self.counters.read()?;
        self.tools.advance(self.counters, now, self.usage(), self.tools.is_on());
        sums.extend(self.tools.readings(self.counters));
        let added = |(place, sum): (&Place, &Reading)| {
            let snapshot = self.counters.setup().counters[place.counter].unit.snapshot;
            (*place, sum.since(self.sums.get(place).copied().unwrap_or_default(), snapshot))
        };
        let (time, duration) = (now.saturating_duration_since(self.start), self.tools.duration() - self.duration);
        let round = Round { readings: sums.iter().map(added).collect(), time, duration, ..Round::default() };
        (self.sums, self.duration) = (sums, self.tools.duration());
        Ok(round)
    }

    fn last_round(&mut self, ends_command: bool) -> Result<Round, Error> {
        let now = Instant::now();
        self.counters.switch(false)?;
        let round = self.round(now)?;
        self.hotplug.conclude(self.counters.host);
        let has_run_out = self.usage().is_some();
        if let Some(workload) = self.workload.as_ref().filter(|workload| ends_command && workload.usage().is_none()) {
            workload.terminate();
            // Signals that came meanwhile repeat the first, as timeout(1) does.
            while self.signals.take().is_some() {}
            if let signal @ Stop::Signal(_) = self.await_command()? {
                self.stop = Some(signal);
            }
        }
        let usage = self.usage();
        let of_cpus = self.hotplug.notices().into_iter().map(|notice| notice.to_string().replace("warning: ", ""));
        let reasons = Vec::from_iter(of_cpus.chain(usage.and_then(|usage| self.loss(usage, has_run_out))));
        Ok(Round { ends_run: true, usage, partial: (!reasons.is_empty()).then(|| reasons.join("; also, ")), ..round })
    }

    /// Why the counts miss some of the work of a command that has ended.
    fn loss(&self, usage: Usage, has_run_out: bool) -> Option<String> {
        const FIX: &str = "use -a, or run that program directly as root";
        if self.escape.as_ref().is_some_and(EscapeWatch::has_escaped) {
            return Some(format!(
                "the kernel stopped counting when the command ran a setuid or unreadable program; {FIX}"
            ));
        }
        // A task's event is enabled for as long as the task runs, so its time should cover the command's.
        let counters = &self.counters.setup().counters;
        let is_witness = |place: &Place| {
            let counter = &counters[place.counter];
            let follows_all = counter.attr.flags.contains(tachy_format::AttrFlags::INHERIT);
            place.cpu.is_none()
                && counter.tool.is_none()
                && follows_all
                && self.counters.plan.runs_anywhere(place.counter)
        };
        let followed = self.sums.iter().filter(|(place, _)| is_witness(place)).map(|(_, sum)| sum.enabled).max()?;
        let followed = Duration::from_nanos(followed);
        (has_run_out && self.is_unbroken && usage.user > followed.mul_f64(UNEXPLAINED_SHARE) + UNEXPLAINED_TIME).then(|| {
            format!(
                "events followed {:.3} s of the command's {:.3} s of CPU time, as happens when a child runs a setuid \
                 or unreadable program; {FIX}",
                followed.as_secs_f64(),
                (usage.user + usage.system).as_secs_f64()
            )
        })
    }
}
