//! From context switches to the time that threads waited, and where.
//!
//! The kernel's records give the length of every wait, and say if it began with a preemption. A thread that blocked
//! also waits for a CPU once it is woken; that part comes from the scheduler's own total for the thread.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexMap;
use tachy_format::Cut;
use tachy_format::record::Switch;
use tachy_tasks::Thread;

use super::stacks::Chain;

/// The mean time between looks at blocked threads, in nanoseconds.
pub(crate) const LOOK_EVERY: u64 = 3_000_000;
/// A wait that is shorter than this may fall between two looks.
const SHORT: u64 = 2 * LOOK_EVERY;
/// How many caught stacks of a thread stand in for those that are missed.
const MAX_CAUGHT: usize = 64;
/// Waits whose lengths are within this factor are alike.
const ALIKE: f64 = 1.25;
/// A long wait is written in slices of about this length.
const SLICE: u64 = 250_000_000;

/// Where a thread was.
pub(super) struct Spot {
    pub thread: Arc<Thread>,
    pub chain: Chain,
    pub cpu: Option<u32>,
}

/// Time that a thread waited at one stack.
pub(super) struct Waited {
    pub spot: Arc<Spot>,
    pub is_blocked: bool,
    pub nanoseconds: u64,
    /// When the last of it ended.
    pub end: u64,
}

struct Wait {
    start: u64,
    /// From when it has not been written.
    since: u64,
    is_blocked: bool,
    spot: Option<Arc<Spot>>,
}

struct Missed {
    length: u64,
    /// Its blocked and its runnable time.
    parts: [u64; 2],
    end: u64,
}

struct Waiter {
    /// Stands in for a stack that was not had.
    nowhere: Arc<Spot>,
    /// Its last sample: the one of its leaving, or else of its running.
    last_seen: Option<Arc<Spot>>,
    current: Option<Wait>,
    /// The waits that have ended since the last reading of its delay, and when.
    ended: Vec<(Wait, u64)>,
    /// How much of its run delay has been written or was before recording.
    known_delay: Option<u64>,
    /// Short waits whose stacks were not caught.
    missed: Vec<Missed>,
    /// The latest waits whose stacks were, with their lengths.
    caught: VecDeque<(u64, Arc<Spot>)>,
}

pub(super) struct Waits {
    are_exact: bool,
    threads: HashMap<i32, Waiter>,
    last_slice: u64,
    /// What is ready to be written.
    pub done: Vec<Waited>,
}

impl Waits {
    pub fn new(are_exact: bool) -> Self {
        Self { are_exact, threads: HashMap::new(), last_slice: 0, done: Vec::new() }
    }

    pub fn are_exact(&self) -> bool {
        self.are_exact
    }

    fn waiter(&mut self, thread: &Arc<Thread>) -> &mut Waiter {
        self.threads.entry(thread.identity.tid).or_insert_with(|| {
            let (last_seen, current, ended, known_delay, missed, caught) = Default::default();
            let nowhere = Arc::new(Spot { thread: thread.clone(), chain: Chain::missing(), cpu: None });
            Waiter { nowhere, last_seen, current, ended, known_delay, missed, caught }
        })
    }

    /// A new thread, which waits for a CPU at once.
    pub fn born(&mut self, thread: &Arc<Thread>) {
        self.threads.remove(&thread.identity.tid);
        self.waiter(thread).known_delay = Some(0);
    }

    /// A sample of a thread as it leaves its CPU or, where there are none of those, as it runs.
    pub fn seen(&mut self, spot: Spot) {
        let spot = Arc::new(spot);
        self.waiter(&spot.thread).last_seen = Some(spot.clone());
    }

    pub fn switched(&mut self, thread: &Arc<Thread>, switch: Switch, time: u64) {
        let are_exact = self.are_exact;
        let waiter = self.waiter(thread);
        // If it leaves twice, the record of its return was lost, and so is the length of that wait.
        let before = waiter.current.take().filter(|_| !switch.out);
        waiter.ended.extend(before.map(|wait| (wait, time)));
        if switch.out {
            let spot =
                if are_exact { waiter.last_seen.take() } else { waiter.last_seen.clone().filter(|_| switch.preempted) };
            waiter.current = Some(Wait { start: time, since: time, is_blocked: !switch.preempted, spot });
        }
    }

    /// Whether a look at a thread that began at this time saw it in the wait that it is in, and its stack is wanted.
    /// A thread that has not been seen to switch has been blocked since recording `started`.
    pub fn wants_stack(&mut self, thread: &Arc<Thread>, began: u64, started: u64) -> bool {
        if !self.threads.contains_key(&thread.identity.tid) {
            self.waiter(thread).current =
                Some(Wait { start: started.min(began), since: started, is_blocked: true, spot: None });
        }
        let is_wanted = |wait: &Wait| wait.spot.as_ref().is_none_or(|spot| spot.chain.is_cut(Some(Cut::BeyondCopy)));
        self.waiter(thread)
            .current
            .as_ref()
            .is_some_and(|wait| wait.is_blocked && is_wanted(wait) && wait.start <= began)
    }

    /// The stack that [`wants_stack`](Self::wants_stack) wanted.
    pub fn caught(&mut self, mut spot: Spot) {
        let Some(wait) = &mut self.waiter(&spot.thread).current else { return };
        if let Some(known) = &wait.spot {
            if !spot.chain.is_cut(None) {
                return;
            }
            (spot.chain, spot.cpu) = (known.chain.with_user_part(&spot.chain), known.cpu);
        }
        wait.spot = Some(Arc::new(spot));
    }

    /// Writes a thread's ended waits, given its run delay by now.
    pub fn settle(&mut self, tid: i32, delay: Option<u64>, time: u64) {
        if let Some(waiter) = self.threads.get_mut(&tid) {
            waiter.settle(delay, self.are_exact, false, time, &mut self.done);
        }
    }

    /// A thread has ended.
    pub fn ended(&mut self, tid: i32, time: u64) {
        if let Some(mut waiter) = self.threads.remove(&tid) {
            waiter.settle(None, self.are_exact, true, time, &mut self.done);
        }
    }

    /// Writes the waits that have gone on for long, or all that there is so far.
    pub fn advance(&mut self, time: u64, is_all: bool) {
        if !is_all && time < self.last_slice.saturating_add(SLICE / 2) {
            return;
        }
        self.last_slice = time;
        for waiter in self.threads.values_mut() {
            let is_long = |wait: &&mut Wait| is_all || time >= wait.since.saturating_add(SLICE);
            if let Some(wait) = waiter.current.as_mut().filter(is_long) {
                waiter.ended.push((Wait { spot: wait.spot.clone(), ..*wait }, time));
                wait.since = time;
            } else if !is_all && waiter.missed.first().is_none_or(|first| time < first.end.saturating_add(2 * SLICE)) {
                continue;
            }
            waiter.settle(None, self.are_exact, true, time, &mut self.done);
        }
    }
}

impl Waiter {
    fn settle(&mut self, delay: Option<u64>, are_exact: bool, is_final: bool, time: u64, done: &mut Vec<Waited>) {
        let length = |(wait, end): &(Wait, u64)| end.saturating_sub(wait.since);
        let preempted: u64 = self.ended.iter().filter(|(wait, _)| !wait.is_blocked).map(length).sum();
        let wakings = self.ended.iter().filter(|(wait, _)| wait.is_blocked).count() as u64;
        let known = self.known_delay.map(|known| known + preempted).or(delay);
        let waking = delay.zip(known).map_or(0, |(delay, known)| delay.saturating_sub(known));
        self.known_delay = known.map(|known| known + waking);

        let ended = std::mem::take(&mut self.ended);
        let mut sums = IndexMap::<(&Chain, bool), Waited>::new();
        for one @ (wait, end) in &ended {
            let runnable = if wait.is_blocked { length(one).min(waking / wakings) } else { length(one) };
            let (parts, length, end) = ([length(one) - runnable, runnable], end.saturating_sub(wait.start), *end);
            let is_sampled = wait.is_blocked && !are_exact;
            match &wait.spot {
                None if is_sampled && length < SHORT => self.missed.push(Missed { length, parts, end }),
                spot => {
                    self.caught.extend(spot.clone().filter(|_| is_sampled).map(|spot| (length, spot)));
                    add(&mut sums, spot.as_ref().unwrap_or(&self.nowhere), parts, end);
                }
            }
        }
        self.caught.drain(..self.caught.len().saturating_sub(MAX_CAUGHT));
        // A missed wait is taken to be at the place of a caught one of about its length. Looks are not evenly spread
        // over a thread's time, since it competes with the recorder, so counting them alone would be biased.
        self.missed.retain(|missed| {
            let ratio = |other: u64| other.max(missed.length) as f64 / other.min(missed.length).max(1) as f64;
            let alike = self.caught.iter().rev().find(|(other, _)| ratio(*other) < ALIKE);
            if alike.is_none() && !is_final && time < missed.end.saturating_add(SLICE) {
                return true;
            }
            let nearest = alike.or_else(|| self.caught.iter().min_by(|a, b| ratio(a.0).total_cmp(&ratio(b.0))));
            add(&mut sums, nearest.map_or(&self.nowhere, |(_, spot)| spot), missed.parts, missed.end);
            false
        });
        done.extend(sums.into_values());
    }
}

/// Adds blocked and runnable time to a stack's.
fn add<'a>(sums: &mut IndexMap<(&'a Chain, bool), Waited>, spot: &'a Arc<Spot>, parts: [u64; 2], end: u64) {
    for (nanoseconds, is_blocked) in parts.into_iter().zip([true, false]).filter(|(time, _)| *time > 0) {
        let sum = sums.entry((&spot.chain, is_blocked)).or_insert(Waited {
            spot: spot.clone(),
            is_blocked,
            nanoseconds: 0,
            end,
        });
        (sum.nanoseconds, sum.end) = (sum.nanoseconds + nanoseconds, sum.end.max(end));
    }
}
