//! How many stacks reach their thread's entry.

use tachy_format::Cut;

/// Counts of samples that have call stacks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stacks {
    /// All of them.
    pub all: u64,
    /// Those that were completed from an earlier one.
    pub joined: u64,
    /// Chains of frame pointers that stop in no function that starts a thread. Nothing in them says that they are cut.
    pub broken: u64,
    /// The file in which most of those stop.
    pub broken_in: Option<String>,
    cut: [u64; Cut::ALL.len()],
}

impl Stacks {
    /// Counts one stack.
    #[inline]
    pub fn count(&mut self, cut: Option<Cut>, is_joined: bool) {
        self.all += 1;
        self.joined += u64::from(is_joined);
        if let Some(cut) = cut {
            self.cut[cut as usize - 1] += 1;
        }
    }

    /// Adds another's counts.
    pub fn add(&mut self, other: &Self) {
        (self.all, self.joined, self.broken) =
            (self.all + other.all, self.joined + other.joined, self.broken + other.broken);
        self.cut.iter_mut().zip(other.cut).for_each(|(own, more)| *own += more);
    }

    /// How many are cut for this reason.
    pub fn cut(&self, why: Cut) -> u64 {
        self.cut[why as usize - 1]
    }

    /// How many are cut for any.
    pub fn truncated(&self) -> u64 {
        self.cut.iter().sum()
    }

    /// How many reach their thread's entry.
    pub fn whole(&self) -> u64 {
        self.all.saturating_sub(self.truncated() + self.broken)
    }
}
