//! Completing a stack that is deeper than its copy, from the thread's last whole one.
//!
//! Frames that match in return address and stack address can still have been reached by another way, of the same depth.
//! So wherever the thread's memory can be read, the outer frames must also be there after the sample; and frames that
//! have lately had two ways to them are not joined through.

use tachy_tasks::Thread;

use crate::{Files, Frame, Memory, Unwinder, Walk};

/// How many of the outermost frames must match, when nothing later confirms them.
const OVERLAP: usize = 3;
/// How many readings must agree with the earlier stack before a thread's stacks are joined. One whose two ways
/// alternate quickly is found out by then.
const CONFIRMATIONS: u64 = 16;
/// For how many more readings a frame with two ways to it is kept out of joins.
const DISTRUST: u64 = 24;

/// What a thread's memory said some time after a sample.
#[derive(Clone, Copy)]
pub enum Later<'a> {
    /// It may not be read.
    Closed,
    /// Its stack from the sample's outermost frames up, and when that was read. Empty if the thread has gone.
    Read(Memory<'a>, u64),
}

/// What is known of one thread's outer frames.
#[derive(Default)]
pub struct Joiner {
    /// Its last whole stack, and when that was true.
    whole: Vec<Frame>,
    time: u64,
    /// How many readings have agreed, and the time of the last.
    confirmations: (u64, u64),
    /// Frames with two ways to them, and the number of confirmations that ends their distrust.
    forks: Vec<(Frame, u64)>,
    ahead: Walk,
}

fn is_same(a: &Frame, b: &Frame) -> bool {
    (a.pc, a.sp) == (b.pc, b.sp)
}

impl Joiner {
    /// Takes note of a stack that is whole.
    pub fn remember(&mut self, frames: &[Frame], time: u64) {
        frames.clone_into(&mut self.whole);
        self.time = time;
    }

    /// The lowest address that [`join`](Self::join) wants read, and the highest if that is known.
    pub fn wanted(&self, walk: &Walk) -> Option<(u64, Option<u64>)> {
        let lowest = anchors(walk).map(|frame| frame.slot.min(frame.sp)).min()?;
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
        let (own, overlap) = (walk.frames.len(), self.overlap(walk, time));
        let is_still_there = |memory: &Memory<'_>| {
            // On Arm, the upper bits may be a signature.
            anchors(walk).all(|frame| memory.word(frame.slot).is_some_and(|word| word << 16 == frame.pc << 16))
        };
        let is_safe = match later {
            Later::Read(memory, read_at) if anchors(walk).next().is_some() && is_still_there(&memory) => {
                self.ahead.clone_from(walk);
                unwinder.resume(thread, memory, files, &mut self.ahead);
                self.agrees_with_reading(own, overlap, time, read_at) && self.confirmations.0 >= CONFIRMATIONS
            }
            Later::Read(..) => overlap?.1 >= OVERLAP && self.confirmations.0 >= CONFIRMATIONS,
            Later::Closed => overlap?.1 >= OVERLAP,
        };
        let (last, _) = overlap.filter(|_| is_safe)?;
        self.forks.retain(|(_, until)| *until > self.confirmations.0);
        if self.forks.iter().any(|(fork, _)| self.whole[last..].iter().any(|frame| is_same(frame, fork))) {
            return None;
        }
        walk.frames.extend(&self.whole[last + 1..]);
        walk.cut = None;
        self.remember(&walk.frames, time);
        Some(own)
    }

    /// Where the walk's last frame is in the earlier stack, and how many frames match from there inwards.
    fn overlap(&self, walk: &Walk, time: u64) -> Option<(usize, usize)> {
        let last = walk.frames.last().filter(|last| last.is_return && last.sp != 0 && self.time <= time)?;
        let index = self.whole.iter().position(|frame| is_same(frame, last))?;
        let pairs = self.whole[..=index].iter().rev().zip(walk.frames.iter().rev());
        Some((index, pairs.take_while(|(earlier, own)| is_same(earlier, own)).count()))
    }

    /// Compares the earlier stack with the one just read. If they differ, that becomes the earlier one for what follows.
    fn agrees_with_reading(&mut self, own: usize, overlap: Option<(usize, usize)>, time: u64, read_at: u64) -> bool {
        if self.ahead.cut.is_some() {
            self.whole.clear();
            return false;
        }
        if let Some((last, _)) = overlap {
            let (before, after) = (&self.whole[last..], &self.ahead.frames[own - 1..]);
            let shared = before.iter().zip(after).take_while(|(a, b)| is_same(a, b)).count();
            if shared == before.len() && shared == after.len() {
                self.confirmations = (self.confirmations.0 + u64::from(self.confirmations.1 != read_at), read_at);
                return true;
            }
            let fork = before[shared - 1];
            self.forks.retain(|(other, until)| *until > self.confirmations.0 && !is_same(other, &fork));
            self.forks.push((fork, self.confirmations.0 + DISTRUST));
        }
        if self.time <= time || self.whole.is_empty() {
            std::mem::swap(&mut self.whole, &mut self.ahead.frames);
            self.time = read_at;
        }
        false
    }
}

/// The outermost frames whose return addresses were found on the stack.
fn anchors(walk: &Walk) -> impl Iterator<Item = &Frame> {
    walk.frames.iter().rev().take(OVERLAP).filter(|frame| frame.slot != 0 && frame.sp != 0)
}
