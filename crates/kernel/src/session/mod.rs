//! A plan's events, open on their target, and the rings that they write to.

mod attach;
mod contention;
mod descriptor;
mod trace;

use std::collections::BTreeMap;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub(crate) use attach::not_opened;
use descriptor::Descriptor;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Resource, Rlimit};
use rustix::thread::{CpuSet, sched_setaffinity};
use tachy_format::record::IdIndexEntry;
use tachy_format::{AttrFlags, Event, Features, RawRecord};

use trace::Tracer;

use crate::control::is_named;
use crate::host::sysctl;
use crate::plan::Start;
use crate::ring::Ring;
use crate::{Affinity, Error, Plan, PlannedEvent, Task};

struct SharedRing {
    ring: Ring,
    /// The descriptors that write to it. Any of them wakes when it fills, so only one is polled.
    writers: Vec<usize>,
    /// How many of the first writers have outlived their tasks.
    ended: usize,
    /// Makes samples of the SPE trace that is written beside it.
    tracer: Option<Tracer>,
    /// The CPUs that it is read from, if not any.
    readers: Option<CpuSet>,
}

/// A plan's events, open on their target.
pub struct Session<'p> {
    plan: &'p Plan,
    rings: Vec<SharedRing>,
    descriptors: Vec<Descriptor>,
    anchors: Vec<std::os::fd::OwnedFd>,
    tasks: Vec<Task>,
    ring_size: usize,
    may_repeat: bool,
    is_stopped: AtomicBool,
    /// For each event that has been switched, whether it should be on.
    switched: BTreeMap<usize, bool>,
}

impl<'p> Session<'p> {
    fn empty(plan: &'p Plan, ring_size: usize) -> Self {
        let (rings, descriptors, anchors, tasks, may_repeat, is_stopped, switched) = Default::default();
        Self { plan, rings, descriptors, anchors, tasks, ring_size, may_repeat, is_stopped, switched }
    }

    /// The events, each with its ids.
    pub fn events(&self) -> Vec<Event> {
        let planned = self.plan.events.iter();
        let mut events: Vec<_> = planned
            .map(|event| Event { attr: event.attr.clone(), ids: vec![], name: Some(event.name.clone()) })
            .collect();
        self.descriptors.iter().for_each(|descriptor| events[descriptor.event].ids.push(descriptor.id));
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

    /// How many rings there are.
    pub fn ring_count(&self) -> usize {
        self.rings.len()
    }

    /// The bytes that each ring holds.
    pub fn ring_size(&self) -> usize {
        self.ring_size
    }

    /// Starts the events that are waiting for this, rather than for an exec.
    pub fn start(&self) -> Result<(), Error> {
        let start = |shared: &SharedRing| {
            let mut writers = shared.writers.iter().map(|writer| &self.descriptors[*writer]);
            writers.try_for_each(|writer| match self.plan.events[writer.event].start {
                Start::Nothing => Ok(()),
                Start::Enable => writer.switch(true),
                Start::Connect => writer.share_ring_of(&self.descriptors[shared.writers[0]]),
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
        let mut live: Vec<_> = self.rings.iter_mut().filter(|shared| shared.ended < shared.writers.len()).collect();
        let writers = live.iter().map(|shared| self.descriptors[shared.writers[shared.ended]].fd.as_fd());
        let mut polled: Vec<_> =
            writers.chain(others.iter().copied()).map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        match rustix::event::poll(&mut polled, Timespec::try_from(timeout).ok().as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(Error::system("wait for samples")(error)),
        }
        for (shared, polled) in live.iter_mut().zip(&polled) {
            shared.ended += usize::from(polled.revents().intersects(PollFlags::HUP | PollFlags::ERR));
        }
        Ok(())
    }

    /// Whether [`wait`](Self::wait) has seen every task of the target end, inherited ones included.
    pub fn has_ended(&self) -> bool {
        self.rings.iter().all(|shared| shared.ended == shared.writers.len())
    }

    /// Gives `take` the records of one ring, and returns how many bytes they took. SPE's trace comes as samples.
    pub fn drain(&mut self, ring: usize, mut take: impl FnMut(RawRecord<'_>)) -> usize {
        let SharedRing { ring, writers, tracer, readers, .. } = &mut self.rings[ring];
        // CPUs that this process may not use leave it where it is.
        readers.filter(|_| !ring.is_empty()).inspect(|cpus| _ = sched_setaffinity(None, cpus));
        let Some(tracer) = tracer else { return ring.drain(take) };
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
        let size = ring.drain(|record| tracer.take(record, &mut take));
        ring.release_trace(tracer.area());
        size
    }

    /// Each id that lost records, and how many; `None` if the kernel keeps no such count.
    pub fn losses(&self) -> Option<Vec<(u64, u64)>> {
        let counts = self
            .descriptors
            .iter()
            .filter_map(|descriptor| Some((descriptor.id, descriptor.lost(&self.plan.events[descriptor.event].attr)?)));
        let mut counts = counts.peekable();
        counts.peek()?;
        let in_traces = self.rings.iter().filter_map(|shared| shared.tracer.as_ref()).map(Tracer::losses);
        Some(counts.chain(in_traces).filter(|(_, lost)| *lost > 0).collect())
    }
}

/// Takes as many descriptors as may be had, since each event needs one for each thread and CPU.
pub(crate) fn raise_descriptor_limit() {
    let hard = rustix::process::getrlimit(Resource::Nofile).maximum;
    let system = sysctl("../fs/nr_open").and_then(|limit| u64::try_from(limit).ok()).max(hard);
    // Only root may pass the hard limit. Should both fail, running out is reported where it happens.
    for limit in [system, hard] {
        if rustix::process::setrlimit(Resource::Nofile, Rlimit { current: limit, maximum: limit }).is_ok() {
            return;
        }
    }
}
