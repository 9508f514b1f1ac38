//! A sample's call stack, from its call chain or its branch stack.

use tachy_format::{Attr, Context, CpuMode, Sample};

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

/// Replaces `frames` with the sample's stack, leaf first, of at most `limit` frames.
#[inline]
pub fn stack_of(sample: &Sample<'_>, attr: &Attr, limit: usize, frames: &mut Vec<Frame>) {
    frames.clear();
    let from_branches = attr.has_branch_call_stack() && !sample.branches.is_empty();
    let (mut mode, mut is_return) = (CpuMode::User, false);
    for address in sample.callchain.iter() {
        match Context::of(address) {
            None => frames.push(Frame { address, mode, is_return: std::mem::replace(&mut is_return, true) }),
            Some(Context::Mode(CpuMode::User)) if from_branches => {
                append_calls(sample, frames);
                break;
            }
            Some(Context::Mode(next)) => (mode, is_return) = (next, false),
            // What follows is a cookie, or cannot be trusted.
            Some(Context::UserDeferred | Context::Other) => break,
        }
    }
    frames.truncate(limit);
}

/// The hardware's call stack: the function that was entered last, then each call that has not returned.
fn append_calls(sample: &Sample<'_>, frames: &mut Vec<Frame>) {
    let entered = sample.branches.iter().next().map(|branch| branch.to);
    let addresses = entered.into_iter().chain(sample.branches.iter().map(|branch| branch.from));
    frames.extend(addresses.map(|address| Frame { address, mode: CpuMode::User, is_return: false }));
}
