//! From copies of stacks to call chains.

use hashbrown::{HashMap, HashSet};
use tachy_format::{Attr, Context, Cut, Sample};
use tachy_kernel::machine::time_on;
use tachy_kernel::peek;
use tachy_tasks::{DsoId, Thread};
use tachy_unwind::{Arch, Joiner, Later, Memory, Registers, Unwinder, Walk, sampled_state};

use super::files::Files;

/// The most of a stack that is read from a running thread, which is the usual limit on its size.
const MAX_READ: usize = 8 << 20;
/// More than the outermost frame takes.
const ABOVE_OUTERMOST: u64 = 64 << 10;

/// A call chain as it is written.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Chain(pub Vec<u64>);

/// A thread's stack as it was read once in this batch.
struct Reading {
    start: u64,
    bytes: Vec<u8>,
    time: u64,
}

pub(super) struct Stacks {
    unwinder: Unwinder,
    clock: i32,
    walk: Walk,
    joiners: HashMap<i32, Joiner>,
    readings: HashMap<i32, Reading>,
    buffer: Vec<u8>,
}

impl Chain {
    /// One that has no frames.
    pub fn missing() -> Self {
        Self(vec![Context::USER; 1 + Cut::Missing as usize])
    }

    /// Whether its user part is cut for this reason, or with `None`, whole.
    pub fn is_cut(&self, why: Option<Cut>) -> bool {
        Cut::of_markers(self.0.iter().rev().take_while(|word| **word == Context::USER).count()) == why
    }

    /// Its kernel part, with another's user part.
    pub fn with_user_part(&self, other: &Self) -> Self {
        Self(self.0.iter().take_while(|word| **word != Context::USER).chain(&other.0).copied().collect())
    }

    fn add(&mut self, walk: &Walk, joined_at: Option<usize>) {
        self.0.push(Context::USER);
        for (index, frame) in walk.frames.iter().enumerate() {
            self.0.extend((Some(index) == joined_at).then_some(Context::USER));
            self.0.push(frame.address());
        }
        self.0.extend(std::iter::repeat_n(Context::USER, walk.cut.map_or(0, |cut| cut as usize)));
    }
}

impl Stacks {
    pub fn new(arch: Arch, clock: i32) -> Self {
        let (walk, joiners, readings, buffer) = Default::default();
        Self { unwinder: Unwinder::new(arch), clock, walk, joiners, readings, buffer }
    }

    /// Replaces `chain` with the kernel's frames and the unwound ones.
    pub fn unwind(
        &mut self,
        (sample, attr): (&Sample<'_>, &Attr),
        is_shortened: bool,
        may_join: bool,
        thread: &Thread,
        files: &mut Files,
        chain: &mut Chain,
    ) {
        chain.0.clear();
        chain.0.extend(sample.callchain.iter());
        // A kernel thread has no user part.
        if sample.user_regs.abi == 0 {
            return;
        }
        let Some((registers, memory)) = sampled_state(self.unwinder.arch(), attr, sample) else {
            return chain.0.extend([Context::USER; 1 + Cut::NoRule as usize]);
        };
        self.unwinder.unwind(thread, registers, memory, files, &mut self.walk);
        let (time, mut joined_at) = (sample.time.unwrap_or(0), None);
        match self.walk.cut {
            None if may_join => self.joiners.entry(sample.tid).or_default().remember(&self.walk.frames, time),
            // The thread is between programs, or its stack has just grown onto a new page.
            Some(_) if memory.bytes.is_empty() => self.walk.cut = Some(Cut::Missing),
            Some(Cut::BeyondCopy) if may_join => joined_at = self.join(thread, sample.tid, time, files),
            _ => {}
        }
        if is_shortened && self.walk.cut == Some(Cut::BeyondCopy) {
            self.walk.cut = Some(Cut::Shortened);
        }
        chain.add(&self.walk, joined_at);
    }

    /// The chain of a blocked thread, of which only two registers are known.
    pub fn unwind_blocked(&mut self, (sp, pc, bytes): (u64, u64, &[u8]), thread: &Thread, files: &mut Files) -> Chain {
        let (mut registers, mut chain) = (Registers::at(pc), Chain::default());
        registers.set(self.unwinder.arch().sp(), Some(sp));
        self.unwinder.unwind(thread, registers, Memory { start: sp, bytes }, files, &mut self.walk);
        chain.add(&self.walk, None);
        chain
    }

    fn join(&mut self, thread: &Thread, tid: i32, time: u64, files: &mut Files) -> Option<usize> {
        let joiner = self.joiners.entry(tid).or_default();
        let (lowest, top) = joiner.wanted(&self.walk)?;
        if self.readings.get(&tid).is_none_or(|reading| reading.start > lowest) {
            let size = top.map_or(MAX_READ, |top| MAX_READ.min((top - lowest + ABOVE_OUTERMOST) as usize));
            self.buffer.resize(self.buffer.len().max(size), 0);
            let result = peek::read_memory(tid, lowest, &mut self.buffer[..size]);
            let (bytes, time) = (self.buffer[..result.unwrap_or(0)].to_vec(), time_on(self.clock)?);
            self.readings.insert(tid, Reading { start: lowest, bytes, time });
        }
        let reading = &self.readings[&tid];
        let later = Later { memory: Memory { start: reading.start, bytes: &reading.bytes }, time: reading.time };
        joiner.join(&mut self.walk, time, later, (&mut self.unwinder, thread, files))
    }

    /// The next samples may have been taken after the stacks so far were read.
    pub fn finish_batch(&mut self) {
        self.readings.clear();
    }

    /// The thread has ended, or has started another program.
    pub fn forget(&mut self, tid: i32) {
        self.joiners.remove(&tid);
    }

    /// Frees what is known of threads that are gone, and of code that is gone or may have changed.
    pub fn sweep(&mut self, is_alive: impl Fn(i32) -> bool, stale: &HashSet<DsoId>) {
        if !stale.is_empty() {
            self.unwinder.forget(|dso| stale.contains(&dso));
        }
        self.joiners.retain(|tid, _| is_alive(*tid));
    }
}
