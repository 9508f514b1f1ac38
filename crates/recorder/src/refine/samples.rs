//! Writing samples, after keeping their names and counting what they are like.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use tachy_format::record::misc;
use tachy_format::{
    Attr, ByteOrder, Context, CpuMode, Cut, DEFERRED_DEPTH, Label, Sample, SampleType, UNWOUND_DEPTH, Words,
    deferred_cookie,
};
use tachy_tasks::Thread;

use super::Refiner;
use super::keep::Verdict;
use super::stacks::Chain;
use super::waits::Waited;
use crate::Waiting;

/// What the samples so far were like.
#[derive(Default)]
pub(super) struct Counts {
    /// Each event's samples, and the exact ones among them.
    pub events: Vec<(u64, u64)>,
    pub stacks: tachy_trust::Stacks,
    /// The files in which chains of frame pointers stop early.
    pub broken_in: BTreeMap<String, u64>,
    /// How many samples of each thread wait for the kernel to give their user frames.
    pub deferred: BTreeMap<i32, u64>,
}

impl Counts {
    /// Counts the samples of these threads that still wait for their user frames as lacking them.
    pub fn give_up_deferred(&mut self, has_ended: impl Fn(i32) -> bool) {
        let samples: u64 = self.deferred.extract_if(.., |tid, _| has_ended(*tid)).map(|(_, count)| count).sum();
        (0..samples).for_each(|_| self.stacks.count(Some(Cut::Missing), false));
    }
}

impl Refiner {
    /// Writes a sample of this event of the file with another chain.
    pub(super) fn write_with_chain(
        &mut self,
        event: usize,
        sample: Sample<'_>,
        chain: &Chain,
        thread: &Arc<Thread>,
    ) -> io::Result<()> {
        let bytes: Vec<u8> = chain.0.iter().flat_map(|word| word.to_ne_bytes()).collect();
        let sample = Sample { callchain: Words::new(&bytes, ByteOrder::NATIVE), ..sample };
        self.take_stock(event, &sample, sample.callchain, thread);
        self.store.add_sample(event, &sample)
    }

    pub(super) fn write_wait(&mut self, Waited { spot, is_blocked, nanoseconds, end }: Waited) -> io::Result<()> {
        let (Some(own), mut chain) = (self.waits_event, spot.chain.clone()) else { return Ok(()) };
        let user_part = chain.0.iter().skip_while(|word| **word != Context::USER);
        let leaf = user_part.copied().find(|word| Context::of(*word).is_none()).map(|address| (CpuMode::User, address));
        let in_kernel =
            chain.0.iter().copied().find(|word| Context::of(*word).is_none()).unwrap_or(Label::Truncated.address());
        let (event, (mode, ip)) = match self.waiting {
            Some(Waiting::Together) => {
                let label = match (is_blocked, self.waits.as_ref().is_some_and(|waits| waits.are_exact())) {
                    (true, true) => Label::Blocked,
                    (false, true) => Label::Runnable,
                    (true, false) => Label::BlockedSampled,
                    (false, false) => Label::RunnableSampled,
                };
                let marker = usize::from(chain.0.first() == Some(&Context::KERNEL));
                chain.0.splice(..marker, [Context::KERNEL, label.address()]);
                (0, (CpuMode::Kernel, label.address()))
            }
            // Every wait ends in the scheduler, so the call that the program made says more.
            _ => (
                if is_blocked { own } else { self.source.events().len() },
                leaf.unwrap_or((CpuMode::Kernel, in_kernel)),
            ),
        };
        let sample = Sample {
            misc: mode as u16,
            id: self.store.header().events()[event].ids.first().copied().unwrap_or(0),
            ip,
            pid: spot.thread.pid,
            tid: spot.thread.identity.tid,
            time: Some(end.max(self.store.earliest_time())),
            cpu: spot.cpu,
            period: nanoseconds,
            ..Sample::default()
        };
        self.write_with_chain(event, sample, &chain, &spot.thread)
    }

    /// Keeps the names that a sample needs, and counts it.
    pub(super) fn take_stock(&mut self, event: usize, sample: &Sample<'_>, chain: Words<'_>, thread: &Arc<Thread>) {
        let counts = &mut self.counts.events[event];
        *counts = (counts.0 + 1, counts.1 + u64::from(sample.misc & misc::EXACT_IP != 0));
        let attr = &self.store.header().events()[event].attr;
        let is_unwound = attr.sample_max_stack == UNWOUND_DEPTH || attr.sample_type.contains(SampleType::STACK_USER);
        let limit = if attr.sample_max_stack == 0 { self.depth_limit } else { attr.sample_max_stack.into() };
        let (has_payload, has_branch_stack) = (attr.kind == Attr::TRACEPOINT, attr.has_branch_call_stack());
        let time = sample.time.unwrap_or(0);
        let shape = self.read_chain(chain, time, thread);
        if let Some(keeper) = &mut self.keeper {
            if shape.frames == 0 {
                keeper.frame(thread, sample.mode(), sample.ip, true, time, &mut self.files);
            }
            // A tracepoint's text names the kernel's functions that its fields point to.
            let fields = sample.raw.as_chunks().0.iter().filter(|_| has_payload).map(|word| u64::from_ne_bytes(*word));
            let branches = sample.branches.iter().flat_map(|branch| [branch.from, branch.to]);
            let others =
                [sample.ip, sample.addr].into_iter().chain(branches).chain(fields.filter(|word| word >> 63 != 0));
            others
                .filter(|address| *address != 0)
                .for_each(|address| keeper.other(thread, address, time, &mut self.files));
        }
        if chain.is_empty() || !is_unwound && self.keeper.is_none() {
            return;
        }
        if deferred_cookie(chain).is_some() {
            return *self.counts.deferred.entry(sample.tid).or_default() += 1;
        }
        let cut = Cut::of_markers(shape.markers).or((shape.frames == limit).then_some(Cut::DepthLimit));
        self.counts.stacks.count(cut, shape.is_joined);
        if !is_unwound && !has_branch_stack && cut.is_none() {
            self.count_if_broken(&shape, thread, 1);
        }
    }

    /// Keeps the names in the user frames that a thread's last samples lacked, and counts those samples.
    pub(super) fn take_deferred(&mut self, frames: Words<'_>, time: u64, thread: &Arc<Thread>) {
        let bytes: Vec<u8> = [Context::USER].into_iter().chain(frames.iter()).flat_map(u64::to_ne_bytes).collect();
        let shape = self.read_chain(Words::new(&bytes, ByteOrder::NATIVE), time, thread);
        let samples = self.counts.deferred.remove(&thread.identity.tid).unwrap_or(0);
        let cut = (shape.frames >= DEFERRED_DEPTH).then_some(Cut::DepthLimit);
        (0..samples).for_each(|_| self.counts.stacks.count(cut, false));
        if cut.is_none() {
            self.count_if_broken(&shape, thread, samples);
        }
    }

    fn count_if_broken(&mut self, shape: &Shape, thread: &Thread, samples: u64) {
        let Some(last) = shape.stops_at else { return };
        self.counts.stacks.broken += samples;
        let file = thread.locate(CpuMode::User, last).dso().map_or("unknown code", |dso| &dso.short_name);
        match self.counts.broken_in.get_mut(file) {
            Some(count) => *count += samples,
            None => _ = self.counts.broken_in.insert(file.into(), samples),
        }
    }

    fn read_chain(&mut self, chain: Words<'_>, time: u64, thread: &Arc<Thread>) -> Shape {
        let (mut shape, mut mode, mut is_rooted, mut is_stray) = (Shape::default(), CpuMode::Unknown, false, false);
        for word in chain.iter() {
            match Context::of(word) {
                Some(Context::Mode(CpuMode::User)) if mode == CpuMode::User => shape.markers += 1,
                Some(Context::Mode(next)) => mode = next,
                Some(_) => break,
                None => {
                    shape.is_joined |= std::mem::take(&mut shape.markers) > 0;
                    shape.frames += 1;
                    let Some(keeper) = &mut self.keeper else { continue };
                    let verdict = keeper.frame(thread, mode, word, shape.frames == 1, time, &mut self.files);
                    if mode != CpuMode::User || is_rooted {
                        continue;
                    }
                    let dso = matches!(verdict, Verdict::Unnamed(_)).then(|| thread.locate(mode, word).dso());
                    // A stripped C library does not name the functions that call `main` and start threads.
                    let is_in_libc = shape.stops_at.is_some()
                        && dso.flatten().is_some_and(|dso| dso.short_name.starts_with("libc.so"));
                    is_rooted = verdict == Verdict::ThreadEntry || is_in_libc;
                    is_stray |= matches!(dso, Some(None));
                    shape.stops_at = shape.stops_at.filter(|_| is_stray).or(Some(word)).filter(|_| !is_rooted);
                }
            }
        }
        shape
    }
}

#[derive(Default)]
struct Shape {
    frames: usize,
    /// The user markers after the last frame.
    markers: usize,
    is_joined: bool,
    /// Its outermost user frame before any stray address, if no frame is in a function that starts a thread.
    stops_at: Option<u64>,
}
