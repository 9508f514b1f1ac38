//! Completing a stack that is deeper than its copy, from the thread's last whole one.
//!
//! Frames that match in return address and stack address can still have been reached by another way, of the same depth.
//! So the same outer frames must be in the thread's memory after the sample too, and frames that have had two ways to
//! them are not joined through.

use hashbrown::HashMap;
use tachy_format::CpuMode;
use tachy_tasks::Thread;

use crate::{Files, Frame, Memory, Unwinder, Walk};

/// How many of the copy's outermost return addresses must still be on the stack.
const ANCHORS: usize = 3;
/// How many readings must agree with the earlier stack before a thread's stacks are joined. One whose two ways
/// alternate quickly is found out by then.
const CONFIRMATIONS: u64 = 16;
/// For how many more readings a frame with two ways to it is kept out of joins.
const DISTRUST: u64 = 24;
/// In a thread that is sampled in fewer functions, a rare one suggests a second way that is too brief for readings.
const MANY_FUNCTIONS: usize = 32;
/// How many readings should have fallen in such a function. They then all miss a second way once in 400 times.
const LOOKS: f32 = 6.0;

/// A thread's stack from a sample's outermost frames up, as it was some time after the sample.
#[derive(Clone, Copy)]
pub struct Later<'a> {
    /// Empty if it could not be read.
    pub memory: Memory<'a>,
    /// When it was read.
    pub time: u64,
}

/// What is known of one thread's outer frames.
#[derive(Default)]
pub struct Joiner {
    /// Its last whole stack, and when that was true.
    whole: Vec<Frame>,
    time: u64,
    /// How many readings have agreed, and the time of the last.
    confirmations: (u64, u64),
    /// How many samples shared the reading before the last, and share the last.
    sharing: [u32; 2],
    /// The first functions that it was sampled in, with how many readings may be expected to have fallen in each.
    functions: HashMap<u64, f32>,
    /// Frames with two ways to them, and the number of confirmations that ends their distrust.
    forks: HashMap<Position, u64>,
    ahead: Walk,
}

/// A frame's address in code and on the stack.
type Position = (u64, u64);

fn position(frame: &Frame) -> Position {
    (frame.pc, frame.sp)
}

impl Joiner {
    /// Takes note of a stack that is whole.
    pub fn remember(&mut self, frames: &[Frame], time: u64) {
        frames.clone_into(&mut self.whole);
        self.time = time;
    }

    /// The lowest address that [`join`](Self::join) wants read, and the highest if that is known.
    pub fn wanted(&self, walk: &Walk) -> Option<(u64, Option<u64>)> {
        // Below a signal handler on a stack of its own, nothing of the interrupted stack was copied.
        let last = walk.frames[1..].last().filter(|last| last.sp != 0)?;
        let lowest = anchors(walk).map(|frame| frame.slot).fold(last.sp, u64::min);
        Some((lowest, self.whole.last().map(|outermost| outermost.sp).filter(|top| *top > lowest)))
    }

    /// Completes a walk that ran out of its copy, if that is safe, and returns how many frames it had before.
    pub fn join(
        &mut self,
        walk: &mut Walk,
        time: u64,
        later: Later<'_>,
        (unwinder, thread, files): (&mut Unwinder, &Thread, &mut impl Files),
    ) -> Option<usize> {
        // On Arm, the upper bits may be a signature.
        if !anchors(walk).all(|frame| later.memory.word(frame.slot).is_some_and(|word| word << 16 == frame.pc << 16)) {
            return None;
        }
        let (own, outermost) = (walk.frames.len(), position(walk.frames.last()?));
        let last = self.whole.iter().position(|frame| position(frame) == outermost).filter(|_| self.time <= time);
        self.ahead.clone_from(walk);
        unwinder.resume(thread, later.memory, files, &mut self.ahead);
        if !self.agrees_with_reading(own, last, time, later.time) {
            return None;
        }
        let is_familiar = self.count_look(function_of(&walk.frames[0], thread, files));
        let outer = &self.whole[last?..];
        let is_distrusted = |frame| self.forks.get(&position(frame)).is_some_and(|until| *until > self.confirmations.0);
        if self.confirmations.0 < CONFIRMATIONS || !is_familiar || outer.iter().any(is_distrusted) {
            return None;
        }
        walk.frames.extend(&outer[1..]);
        walk.cut = None;
        self.remember(&walk.frames, time);
        Some(own)
    }

    fn is_varied(&self) -> bool {
        self.functions.len() >= MANY_FUNCTIONS
    }

    /// Gives a function its share of the last reading, and says whether it has had enough.
    fn count_look(&mut self, function: u64) -> bool {
        if self.is_varied() {
            return true;
        }
        let looks = self.functions.entry(function).or_default();
        *looks += 1.0 / self.sharing[0].max(self.sharing[1]) as f32;
        *looks >= LOOKS
    }

    /// Compares the earlier stack, from its frame `last`, with the one just read. If they differ, that becomes the
    /// earlier one for what follows.
    fn agrees_with_reading(&mut self, own: usize, last: Option<usize>, time: u64, read_at: u64) -> bool {
        if self.ahead.cut.is_some() {
            self.whole.clear();
            return false;
        }
        if let Some(last) = last {
            let (before, after) = (&self.whole[last..], &self.ahead.frames[own - 1..]);
            let shared = before.iter().zip(after).take_while(|(a, b)| position(a) == position(b)).count();
            if shared == before.len() && shared == after.len() {
                if self.confirmations.1 != read_at {
                    (self.confirmations, self.sharing) = ((self.confirmations.0 + 1, read_at), [self.sharing[1], 0]);
                }
                self.sharing[1] += 1;
                return true;
            }
            self.distrust(position(&before[shared - 1]));
        }
        if self.time <= time || self.whole.is_empty() {
            std::mem::swap(&mut self.whole, &mut self.ahead.frames);
            self.time = read_at;
        }
        false
    }

    fn distrust(&mut self, fork: Position) {
        let now = self.confirmations.0;
        if self.is_varied() {
            self.forks.retain(|_, until| *until > now && *until != u64::MAX);
        } else {
            // Those readings no longer speak for a single way.
            self.functions.values_mut().for_each(|looks| *looks = 0.0);
        }
        // A thread that does few things, and changes its way again, goes back and forth.
        let is_repeated = !self.is_varied() && self.forks.get(&fork).is_some_and(|until| *until != now + DISTRUST);
        self.forks.insert(fork, if is_repeated { u64::MAX } else { now + DISTRUST });
    }
}

/// The outermost frames whose return addresses were found on the stack, outside any signal handler.
fn anchors(walk: &Walk) -> impl Iterator<Item = &Frame> {
    let outermost = walk.frames.iter().rev().take(ANCHORS).take_while(|frame| frame.is_return);
    outermost.filter(|frame| frame.slot != 0 && frame.sp != 0)
}

/// Where a frame's function starts or, without symbols, the block of code that it is in.
fn function_of(frame: &Frame, thread: &Thread, files: &mut impl Files) -> u64 {
    let place = thread.locate(CpuMode::User, frame.pc);
    let symbol = files.binary(thread, &place).and_then(|binary| binary.symbol_at(place.offset()));
    symbol.map_or(frame.pc & !63, |symbol| frame.pc.wrapping_sub(place.offset() - symbol.start))
}
