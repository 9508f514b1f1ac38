//! A plan's events, open on their target, and the rings that they write to.

mod attach;
mod contention;
mod descriptor;
mod failure;
mod layout;
mod losses;
mod trace;

use std::collections::BTreeMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use descriptor::Descriptor;
pub(crate) use failure::{has_ended, not_opened};
use layout::Layout;
pub use losses::Losses;
use losses::Told;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::thread::{CpuSet, sched_setaffinity};
use tachy_format::record::IdIndexEntry;
use tachy_format::{AttrFlags, Event, Features, RawRecord};

use trace::Tracer;

use crate::anchor::Anchors;
use crate::control::is_named;
use crate::plan::Start;
use crate::ring::Ring;
use crate::{Affinity, Error, Host, Hotplug, Plan, PlannedEvent, Subject, Task, linux};

/// A ring with less room than a copy of the stack and this may have turned a record away.
const NEARLY_FULL: usize = 2048;

struct SharedRing {
    ring: Ring,
    /// An idle event that the ring belongs to, where its first writer must not have it yet.
    holder: Option<OwnedFd>,
    told: Told,
    /// The descriptors that write to it. Any of them wakes when it fills, so only one is polled.
    writers: Vec<usize>,
    /// How many of the first writers have outlived their tasks.
    ended: usize,
    /// Makes samples of the SPE trace that is written beside it.
    tracer: Option<Tracer>,
    /// The CPUs that it is read from, if not any.
    readers: Option<CpuSet>,
}

impl SharedRing {
    /// Sends an event's records here. `descriptors` are the session's.
    fn connect(&self, event: &Descriptor, descriptors: &[Descriptor]) -> std::io::Result<()> {
        let owner = self.holder.as_ref().unwrap_or_else(|| &descriptors[self.writers[0]].fd);
        linux::share_ring(event.fd.as_fd(), owner.as_fd())
    }
}

/// A plan's events, open on their target.
pub struct Session<'p> {
    plan: &'p Plan,
    rings: Vec<SharedRing>,
    descriptors: Vec<Descriptor>,
    anchors: Anchors,
    tasks: Vec<Task>,
    layout: Layout,
    may_repeat: bool,
    is_started: AtomicBool,
    is_stopped: AtomicBool,
    /// For each event that has been switched, whether it should be on.
    switched: BTreeMap<usize, bool>,
}

impl<'p> Session<'p> {
    fn empty(plan: &'p Plan, layout: Layout) -> Self {
        let (rings, descriptors, tasks, may_repeat, is_started, is_stopped, switched) = Default::default();
        let anchors = Anchors::new(plan.events.iter().map(|planned| (planned.event.as_ref(), &planned.attr)));
        Self { plan, rings, descriptors, anchors, tasks, layout, may_repeat, is_started, is_stopped, switched }
    }

    /// The events, each with its ids.
    pub fn events(&self) -> Vec<Event> {
        let planned = self.plan.events.iter();
        let mut events: Vec<_> = planned
            .map(|event| Event { attr: self.layout.stated(&event.attr), ids: vec![], name: Some(event.name.clone()) })
            .collect();
        self.descriptors.iter().for_each(|descriptor| events[descriptor.event].ids.push(descriptor.id));
        if let Some(deputy) = self.plan.deputy.map(|deputy| events.remove(deputy)) {
            events[0].ids.extend(deputy.ids);
        }
        events
    }

    /// Where each id was opened.
    pub fn id_index(&self) -> Vec<IdIndexEntry> {
        let writers =
            self.rings.iter().zip(0..).flat_map(|(shared, ring)| shared.writers.iter().map(move |at| (ring, at)));
        let entry = |(ring, at): (u64, &usize)| {
            let Descriptor { id, cpu, tid, .. } = self.descriptors[*at];
            IdIndexEntry { id, ring, cpu: cpu.map_or(-1, i64::from), tid: tid.map_or(-1, i64::from) }
        };
        writers.map(entry).collect()
    }

    /// The tasks that events were opened on; none when whole CPUs are watched.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// Whether a task may have both inherited an event and had it opened.
    ///
    /// Its records then come twice, under two ids. In each ring, either id's records alone are the whole truth.
    pub fn may_repeat(&self) -> bool {
        self.may_repeat
    }

    /// How many rings there are to [`drain`](Self::drain).
    pub fn ring_count(&self) -> usize {
        self.rings.len()
    }

    /// How many of them hold samples, and the bytes in each of those.
    pub fn sample_rings(&self) -> (usize, usize) {
        (self.rings.iter().filter(|shared| !shared.told.is_side_band).count(), self.layout.size)
    }

    /// Starts watching for CPUs that run without these events.
    pub fn watch_cpus(&self, host: &Host<'_>) -> Hotplug {
        let cpus = match &self.plan.target.subject {
            _ if self.plan.target.has_thread_rings() => Vec::new(),
            Subject::Cpus(Some(cpus)) => cpus.clone(),
            _ => [&host.online_cpus[..], &self.layout.dormant_cpus].concat(),
        };
        Hotplug::start(host, &self.plan.target, &cpus)
    }

    /// Starts the events that are waiting for this, rather than for an exec.
    pub fn start(&self) -> Result<(), Error> {
        self.is_started.store(true, Ordering::Relaxed);
        let start = |shared: &SharedRing| {
            let mut writers = shared.writers.iter().map(|writer| &self.descriptors[*writer]);
            writers.try_for_each(|writer| match self.plan.events[writer.event].start {
                Start::Nothing => Ok(()),
                Start::Enable => writer.switch(true),
                Start::Connect => shared.connect(writer, &self.descriptors),
            })
        };
        self.rings.iter().try_for_each(start).map_err(Error::system("start an event"))
    }

    /// Switches the groups that have an event of this name, or else all, and returns whether there was any.
    ///
    /// The plan must be [switchable](crate::Sampling::is_switched). Tasks and mappings are still reported.
    pub fn switch(&mut self, name: Option<&str>, on: bool) -> Result<bool, Error> {
        let (mut leader, mut is_found) = (0, false);
        for group in self.plan.events.chunk_by(|_, next| next.is_member) {
            let is_chosen = match name {
                Some(name) => group.iter().any(|event| event.event.is_some() && is_named(&event.name, name)),
                None => group[0].event.is_some() || self.plan.waits_event() == Some(leader),
            };
            self.switched.extend(is_chosen.then_some((leader, on)));
            (leader, is_found) = (leader + group.len(), is_found || is_chosen);
        }
        self.switch_again().map(|()| is_found)
    }

    /// Repeats every [`switch`](Self::switch). A task that is born during one can inherit the state from before it.
    pub fn switch_again(&self) -> Result<(), Error> {
        let switch = |own: &Descriptor| self.switched.get(&own.event).map_or(Ok(()), |on| own.switch(*on));
        self.descriptors.iter().try_for_each(switch).map_err(Error::system("switch an event"))
    }

    /// Whether [`switch`](Self::switch) has left any event on.
    pub fn is_any_on(&self) -> bool {
        let starts_on =
            |event: &PlannedEvent| event.event.is_some() && event.attr.flags.contains(AttrFlags::ENABLE_ON_EXEC);
        self.plan
            .events
            .iter()
            .enumerate()
            .any(|(index, event)| self.switched.get(&index).copied().unwrap_or(starts_on(event)))
    }

    /// Makes [`drain`](Self::drain) move the calling thread first. `features` describe this machine.
    pub fn read_from(&mut self, affinity: &Affinity, features: &Features) {
        for shared in &mut self.rings {
            shared.readers = self.descriptors[shared.writers[0]].cpu.and_then(|cpu| affinity.readers_of(cpu, features));
        }
    }

    /// Switches every event off. The rings keep what they hold.
    pub fn stop(&self) -> Result<(), Error> {
        self.is_stopped.store(true, Ordering::Relaxed);
        let mut leaders = self.descriptors.iter().filter(|descriptor| !self.plan.events[descriptor.event].is_member);
        leaders.try_for_each(|leader| leader.switch(false)).map_err(Error::system("stop an event"))
    }

    /// Sleeps until a ring is filling, one of `others` is readable, the target has ended or `timeout` has passed.
    pub fn wait(&mut self, others: &[BorrowedFd<'_>], timeout: Duration) -> Result<(), Error> {
        let live = Vec::from_iter((0..self.rings.len()).filter_map(|ring| Some((ring, self.polled_writer(ring)?))));
        let writers = live.iter().map(|(_, writer)| self.descriptors[*writer].fd.as_fd());
        let mut polled: Vec<_> =
            writers.chain(others.iter().copied()).map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        match rustix::event::poll(&mut polled, Timespec::try_from(timeout).ok().as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(Error::system("wait for samples")(error)),
        }
        for ((ring, writer), polled) in live.iter().zip(&polled) {
            if polled.revents().intersects(PollFlags::HUP | PollFlags::ERR) {
                let SharedRing { writers, ended, .. } = &mut self.rings[*ring];
                let place = writers[*ended..].iter().position(|own| own == writer).unwrap_or(0);
                writers.swap(*ended, *ended + place);
                *ended += 1;
            }
        }
        Ok(())
    }

    /// A writer of a ring that has not been seen to end. One that has no ring yet would hang up as if it had.
    fn polled_writer(&self, ring: usize) -> Option<usize> {
        let (SharedRing { writers, ended, .. }, is_started) =
            (&self.rings[ring], self.is_started.load(Ordering::Relaxed));
        let has_ring = |at: &usize| is_started || self.plan.events[self.descriptors[*at].event].start != Start::Connect;
        writers[*ended..].iter().copied().find(has_ring)
    }

    /// Whether [`wait`](Self::wait) has seen every task of the target end, inherited ones included.
    pub fn has_ended(&self) -> bool {
        (0..self.rings.len()).all(|ring| self.polled_writer(ring).is_none())
    }

    /// Gives `take` the records of one ring. SPE's trace comes as samples.
    pub fn drain(&mut self, ring: usize, mut take: impl FnMut(RawRecord<'_>)) {
        let copy = self.plan.events.iter().map(|event| event.attr.sample_stack_user).max().unwrap_or(0);
        let largest = NEARLY_FULL + copy.min(self.layout.largest_copy()) as usize;
        let SharedRing { ring, told, writers, tracer, readers, .. } = &mut self.rings[ring];
        // CPUs that this process may not use leave it where it is.
        readers.filter(|_| !ring.is_empty()).inspect(|cpus| _ = sched_setaffinity(None, cpus));
        let Some(tracer) = tracer else {
            let held = ring.drain(|record| told.pass(record, &mut take));
            return told.was_nearly_full |= held + largest > ring.size();
        };
        // SPE holds its trace back until it stops, by when later records would have been written. The kernel also
        // switches it off at an overflow. A failure here only means that its task has ended.
        let switch = |on| {
            let traced = writers.iter().map(|at| &self.descriptors[*at]);
            let traced = traced.filter(|writer| self.switched.get(&writer.event) != Some(&false));
            traced.filter(|writer| self.plan.events[writer.event].is_traced()).for_each(|writer| _ = writer.switch(on));
        };
        let flushes = tracer.take_activity() && !self.is_stopped.load(Ordering::Relaxed);
        if flushes {
            switch(false);
            switch(true);
        }
        tracer.read_clocks();
        let held = ring.drain(|record| told.pass(record, &mut |record| tracer.take(record, &mut take)));
        told.was_nearly_full |= held + largest > ring.size();
        ring.release_trace(tracer.area());
    }
}
