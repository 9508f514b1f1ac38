//! Counting regions of the calling thread's own code.
//!
//! The events run from their opening on, and a region is the difference of two readings. Nothing is allocated between
//! the two, and system calls are made outside the direct readings, so that little but the region is counted.

mod group;
pub(crate) mod registers;
mod sum;
mod user_page;

use std::marker::PhantomData;
use std::time::Instant;

use group::{HEAD_WORDS, OwnGroup};
pub use sum::RegionCount;
use sum::Sum;
use tachy_counts::Reading;
use tachy_events::{EventList, Tool};

use crate::{CountPlan, CountRequest, Error, Host, Target, find_tracefs};

/// Events that are running on the calling thread.
#[derive(Debug)]
pub struct RegionCounters {
    groups: Vec<OwnGroup>,
    sums: Vec<Sum>,
    counters: usize,
    needs_cpu_times: bool,
    notices: Vec<String>,
    /// A direct reading on another thread would be of whatever counts there.
    stays_on_its_thread: PhantomData<*const ()>,
}

/// The readings at the start of a region, and room for those at its end.
#[derive(Debug)]
pub struct RegionStart {
    first: Vec<Option<Reading>>,
    last: Vec<Option<Reading>>,
    /// Which groups were last read directly.
    is_direct: Vec<bool>,
    buffer: Vec<[u8; 8]>,
    cpu_times: [u64; 2],
    time: Instant,
}

impl RegionCounters {
    /// Negotiates and starts a list of events, leaving the process's limits and mounts as they are.
    pub fn open(host: &Host<'_>, events: &str) -> Result<Self, Error> {
        let groups = EventList::from_iter([events]).resolve(&mut host.catalogue().clone(), find_tracefs)?;
        if let Some(event) = groups.iter().flat_map(|group| &group.events).find(|event| event.is_uncore()) {
            let cause = "it is counted outside the cores, and cannot tell one thread from another";
            return Err(Error::refused(format!("count {}", event.name()), cause, "use `tachy stat -a`"));
        }
        let (target, mut notices) = (&Target { inherit: false, ..Target::default() }, Vec::new());
        let request = CountRequest { groups, target, delayed: true, only_mode: None };
        let plan = CountPlan::negotiate_within_limits(host, request, &mut |notice| notices.push(notice.to_string()))?;
        let sums = Sum::all_of(&plan);
        notices.extend(sums.iter().filter_map(Sum::caveat));
        let groups = plan.groups.iter().map(|group| OwnGroup::start(host, &plan, &group.members));
        Ok(Self {
            groups: groups.collect::<Result<_, _>>()?,
            needs_cpu_times: sums.iter().any(|sum| matches!(sum.tool, Some(Tool::UserTime | Tool::SystemTime))),
            sums,
            counters: plan.counters().len(),
            notices,
            stays_on_its_thread: PhantomData,
        })
    }

    /// What was done differently from what was asked.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// Takes the readings at the start of a region.
    pub fn start(&self) -> Result<RegionStart, Error> {
        let mut start = RegionStart {
            first: vec![None; self.counters],
            last: vec![None; self.counters],
            is_direct: vec![true; self.groups.len()],
            buffer: vec![[0xff; 8]; HEAD_WORDS + self.counters],
            cpu_times: self.cpu_times(),
            time: Instant::now(),
        };
        let RegionStart { first, is_direct, buffer, .. } = &mut start;
        for (group, is_direct) in self.groups.iter().zip(&mut *is_direct) {
            *is_direct = group.read_directly(first);
            if !*is_direct {
                group.ask_kernel(buffer, first)?;
            }
        }
        for (group, _) in self.groups.iter().zip(is_direct).filter(|(_, is_direct)| **is_direct) {
            if !group.read_directly(first) {
                group.ask_kernel(buffer, first)?;
            }
        }
        Ok(start)
    }

    /// What each event has counted since `start`, in the order named.
    pub fn stop(&self, start: &mut RegionStart) -> Result<Vec<RegionCount>, Error> {
        let RegionStart { first, last, is_direct, buffer, cpu_times, time } = start;
        for (group, is_direct) in self.groups.iter().zip(&mut *is_direct) {
            *is_direct = group.read_directly(last);
        }
        for (group, _) in self.groups.iter().zip(is_direct).rev().filter(|(_, is_direct)| !**is_direct) {
            group.ask_kernel(buffer, last)?;
        }
        let (elapsed, [user, system]) = (time.elapsed().as_nanos() as u64, self.cpu_times());
        let count = |sum: &Sum| match sum.tool {
            None => sum.between([first, last], elapsed),
            Some(Tool::Duration) => sum.with_value(Ok(elapsed), 1.0),
            Some(Tool::UserTime) => sum.with_value(Ok(user.saturating_sub(cpu_times[0])), 1.0),
            Some(Tool::SystemTime) => sum.with_value(Ok(system.saturating_sub(cpu_times[1])), 1.0),
        };
        Ok(self.sums.iter().map(count).collect())
    }

    /// The thread's nanoseconds in user mode and in the kernel, if either was asked for.
    fn cpu_times(&self) -> [u64; 2] {
        if !self.needs_cpu_times {
            return [0; 2];
        }
        // SAFETY: the structure is plain numbers, and the call, which cannot fail with these arguments, fills it.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_THREAD, &raw mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000)
    }
}
