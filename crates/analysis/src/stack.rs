//! A sample's call stack: from its call chain, its branch stack, or its copy of the stack.

use tachy_format::{Attr, Context, CpuMode, Cut, DEFERRED_DEPTH, Header, Label, Sample, UNWOUND_DEPTH, Words};
use tachy_tasks::Thread;
use tachy_trust::Stacks;
use tachy_unwind::{Arch, Memory, Registers, Unwinder, Walk, arch_of, has_copies, sampled_state};

use crate::prefetch::prefetch;
use crate::{Item, Resolver};

/// Arm's link register, in a mask of sampled registers and in unwind tables alike.
const LINK_REGISTER: u8 = 30;
/// In bytes. Most frames are within this much of the top of a stack.
const PREFETCHED_STACK: usize = 4 << 10;

/// One address of a call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The address.
    pub address: u64,
    /// Its privilege mode.
    pub mode: CpuMode,
    /// It is where a call returns to, so the call itself is just before it.
    pub is_return: bool,
}

impl Frame {
    /// What a stack that is cut ends in.
    pub const TRUNCATED: Self = Self::user(Label::Truncated.address(), false);

    const fn user(address: u64, is_return: bool) -> Self {
        Self { address, mode: CpuMode::User, is_return }
    }
}

/// One worker's way to samples' stacks.
pub struct StackReader {
    unwinder: Option<Unwinder>,
    walk: Walk,
    /// The kernel's limit on frames, and the hardware's on branches.
    limits: (usize, Option<usize>),
    /// What the stacks so far were like, before any limit of the caller's.
    pub counts: Stacks,
}

impl StackReader {
    /// A reader of this recording's stacks.
    pub fn new(header: &Header) -> Self {
        let features = &header.features;
        let caps = features.cpu_pmu_caps.iter().flatten().chain(features.pmu_caps.iter().flat_map(|pmu| &pmu.caps));
        let branches = caps.filter(|(key, _)| key == "branches").find_map(|(_, count)| count.parse().ok());
        let (unwinder, limits) = (arch_of(header).map(Unwinder::new), (features.tags.depth_limit(), branches));
        Self { unwinder, walk: Walk::default(), limits, counts: Stacks::default() }
    }

    /// Replaces `frames` with the sample's stack, leaf first. If that is cut, or has more than `limit` frames, it ends
    /// in [`Frame::TRUNCATED`].
    #[inline]
    pub fn load(
        &mut self,
        (item, sample, attr): (&Item<'_>, &Sample<'_>, &Attr),
        resolver: &mut Resolver,
        limit: usize,
        frames: &mut Vec<Frame>,
    ) {
        frames.clear();
        let (mut cut, is_joined) = self.read_chain(sample, attr, item.deferred_frames(), frames);
        if sample.user_regs.abi != 0 && self.unwinder.is_some() || has_copies(attr) {
            cut = self.use_registers(item.thread, sample, attr, resolver, frames).or(cut);
        }
        if cut.is_some() || !frames.is_empty() {
            self.counts.count(cut, is_joined);
        }
        if cut.is_some() || frames.len() > limit {
            frames.truncate(limit);
            frames.extend((limit > 0).then_some(Frame::TRUNCATED));
        }
    }

    /// Returns why the chain is cut, and whether it was joined.
    #[inline]
    fn read_chain(
        &self,
        sample: &Sample<'_>,
        attr: &Attr,
        deferred: Option<Words<'_>>,
        frames: &mut Vec<Frame>,
    ) -> (Option<Cut>, bool) {
        let from_branches = attr.has_branch_call_stack() && !sample.branches.is_empty();
        let is_unwound = attr.sample_max_stack == UNWOUND_DEPTH;
        let (mut mode, mut is_return, mut is_in_user_part) = (CpuMode::User, false, false);
        let (mut markers, mut is_joined) = (0, false);
        for address in sample.callchain.iter() {
            match Context::of(address) {
                None => {
                    frames.push(Frame { address, mode, is_return });
                    is_return = !is_in_user_part && address < Label::LOWEST;
                    is_joined |= std::mem::take(&mut markers) > 0;
                }
                Some(Context::Mode(CpuMode::User)) if is_in_user_part => markers += 1,
                Some(Context::Mode(CpuMode::User)) if from_branches => {
                    append_calls(sample, frames);
                    return ((Some(sample.branches.len()) == self.limits.1).then_some(Cut::DepthLimit), false);
                }
                Some(Context::Mode(next)) => {
                    (mode, is_return, is_in_user_part) = (next, false, is_unwound && next == CpuMode::User);
                }
                Some(Context::UserDeferred) => {
                    let Some(user) = deferred else { return (Some(Cut::Missing), false) };
                    frames.extend(user.iter().enumerate().map(|(index, address)| Frame::user(address, index > 0)));
                    return ((user.len() >= DEFERRED_DEPTH).then_some(Cut::DepthLimit), false);
                }
                // What follows cannot be trusted.
                Some(Context::Other) => break,
            }
        }
        let limit = if attr.sample_max_stack == 0 { self.limits.0 } else { attr.sample_max_stack.into() };
        (Cut::of_markers(markers).or((frames.len() == limit).then_some(Cut::DepthLimit)), is_joined)
    }

    /// Adds what the user registers, and any copy of the stack, say.
    fn use_registers(
        &mut self,
        thread: &Thread,
        sample: &Sample<'_>,
        attr: &Attr,
        resolver: &mut Resolver,
        frames: &mut Vec<Frame>,
    ) -> Option<Cut> {
        if let Some(leaf) = frames.iter().position(|frame| frame.mode == CpuMode::User) {
            self.add_leafs_caller(thread, sample, attr, resolver, frames, leaf);
            return None;
        }
        // A kernel thread has no user part.
        if !has_copies(attr) || sample.user_regs.abi == 0 {
            return None;
        }
        let Some(unwinder) = &mut self.unwinder else { return Some(Cut::NoRule) };
        let Some((registers, memory)) = sampled_state(unwinder.arch(), attr, sample) else { return Some(Cut::NoRule) };
        if memory.bytes.is_empty() {
            return Some(Cut::Missing);
        }
        // Each step waits for the word that the last one led to, and the copy has long left the processor's cache.
        memory.bytes.iter().take(PREFETCHED_STACK).step_by(64).for_each(prefetch);
        unwinder.unwind(thread, registers, memory, resolver, &mut self.walk);
        // As in perf, a caller's address is within its call.
        frames.extend(self.walk.frames.iter().map(|frame| Frame::user(frame.address(), false)));
        self.walk.cut
    }

    /// On Arm, a function without a frame hides its caller from the chain, so perf samples the link register too.
    fn add_leafs_caller(
        &mut self,
        thread: &Thread,
        sample: &Sample<'_>,
        attr: &Attr,
        resolver: &mut Resolver,
        frames: &mut Vec<Frame>,
        leaf: usize,
    ) -> Option<()> {
        let unwinder = self.unwinder.as_mut().filter(|unwinder| unwinder.arch() == Arch::Aarch64)?;
        let before = (attr.sample_regs_user >> LINK_REGISTER & 1 != 0)
            .then_some(attr.sample_regs_user & ((1 << LINK_REGISTER) - 1))?;
        // With no memory, a caller can only come from that register. Any stack pointer will do.
        let (mut registers, nothing) = (Registers::at(frames[leaf].address), Memory { start: 16, bytes: &[] });
        registers.set(LINK_REGISTER, sample.user_regs.values.get(before.count_ones() as usize));
        registers.set(Arch::Aarch64.sp(), Some(nothing.start));
        unwinder.unwind(thread, registers, nothing, resolver, &mut self.walk);
        let caller = Frame::user(self.walk.frames.get(1)?.pc, true);
        (frames.get(leaf + 1) != Some(&caller)).then(|| frames.insert(leaf + 1, caller))
    }
}

/// The hardware's call stack: the function that was entered last, then each call that has not returned.
fn append_calls(sample: &Sample<'_>, frames: &mut Vec<Frame>) {
    let entered = sample.branches.iter().next().map(|branch| branch.to);
    let addresses = entered.into_iter().chain(sample.branches.iter().map(|branch| branch.from));
    frames.extend(addresses.map(|address| Frame::user(address, false)));
}
