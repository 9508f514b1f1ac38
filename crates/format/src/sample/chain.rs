//! What tachy says within a call chain.
//!
//! perf drops a chain that has a marker which it does not know, but passes over a repeated user marker. So among the
//! user frames, one such marker comes before the part that was joined on. After them, markers say that the stack is
//! cut, and their number says why. A chain that has no user frames has its first marker too.

use super::Context;
use crate::Words;

/// The `sample_max_stack` of an event whose stacks were unwound while recording. Such a chain is whole unless it says
/// otherwise, and its callers' addresses are within their calls. This many frames fit in a record.
pub const UNWOUND_DEPTH: u16 = 7000;
/// The most user frames that fit in the kernel's page for a deferred chain.
pub const DEFERRED_DEPTH: usize = 509;

/// Why a stack stops before its thread's entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// Its callers were beyond the copy of the stack.
    BeyondCopy = 1,
    /// Nothing says where a function's caller is.
    NoRule,
    /// The copy was shortened because the recorder was behind.
    Shortened,
    /// It has as many frames as could be recorded.
    DepthLimit,
    /// Its user frames were not recorded.
    Missing,
}

impl Cut {
    /// Every reason, in the order of their numbers.
    pub const ALL: [Self; 5] = [Self::BeyondCopy, Self::NoRule, Self::Shortened, Self::DepthLimit, Self::Missing];

    /// The reason that this many markers at the end of a chain give.
    pub fn of_markers(count: usize) -> Option<Self> {
        Self::ALL.get(count.min(Self::ALL.len()).checked_sub(1)?).copied()
    }
}

/// A frame that stands for a state, not for code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// The root of a stack that is cut, which a chain says by its markers.
    Truncated,
    /// The thread slept or waited here.
    Blocked,
    /// The thread could have run, and waited for a CPU.
    Runnable,
    /// As `Blocked`, with a stack that was found by sampling.
    BlockedSampled,
    /// As `Runnable`, with a stack that was found by sampling.
    RunnableSampled,
}

impl Label {
    /// Every label, in the order of their addresses.
    pub const ALL: [Self; 5] =
        [Self::Truncated, Self::Blocked, Self::Runnable, Self::BlockedSampled, Self::RunnableSampled];
    /// The first label's address. No kernel has code this high.
    pub const LOWEST: u64 = 0xffff_ffff_ffff_e000;
    /// The addresses that each takes.
    pub const SIZE: u64 = 16;

    /// Its address, which is one of the kernel's.
    pub const fn address(self) -> u64 {
        Self::LOWEST + Self::SIZE * self as u64
    }

    /// The label at an address.
    #[inline]
    pub fn at(address: u64) -> Option<Self> {
        Self::ALL.get(usize::try_from(address.checked_sub(Self::LOWEST)? / Self::SIZE).ok()?).copied()
    }

    /// How it is shown.
    pub fn name(self) -> &'static str {
        match self {
            Self::Truncated => "[truncated]",
            Self::Blocked => "[blocked]",
            Self::Runnable => "[runnable]",
            Self::BlockedSampled => "[blocked,sampled]",
            Self::RunnableSampled => "[runnable,sampled]",
        }
    }
}

/// The cookie of a chain whose user frames come in a later record, and how many words are before its marker.
#[inline]
pub fn deferred_cookie(chain: Words<'_>) -> Option<(u64, usize)> {
    let marker = chain.len().checked_sub(2)?;
    (Context::of(chain.get(marker)?) == Some(Context::UserDeferred)).then_some((chain.get(marker + 1)?, marker))
}
