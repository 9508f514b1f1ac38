//! Which waits count, and what a row is.

use super::Kind;

/// What each row stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grouping {
    /// One lock.
    #[default]
    Lock,
    /// One thread.
    Thread,
    /// One kind of lock, wanted from one call stack.
    Caller,
    /// One cgroup.
    Cgroup,
}

/// What to gather. An empty list allows everything; a wait must pass every list that is not empty.
#[derive(Clone, Debug)]
pub struct Query {
    /// What a row is.
    pub grouping: Grouping,
    /// Use lockdep's tracepoints if the recording has them. Only the grouping by lock or thread applies to those.
    pub prefers_lockdep: bool,
    /// Kinds of lock.
    pub kinds: Vec<Kind>,
    /// Locks, by name or by address in hex.
    pub locks: Vec<String>,
    /// Parts of the names of functions in the stack.
    pub functions: Vec<String>,
    /// The paths of cgroups.
    pub cgroups: Vec<String>,
    /// The frames of a stack that are looked at.
    pub depth: usize,
    /// How many of those cannot be the caller, whatever their names.
    pub skipped: usize,
}

impl Query {
    /// The frames that `lock record` keeps.
    pub const USUAL_DEPTH: usize = 8;

    pub(super) fn needs_stacks(&self) -> bool {
        self.grouping == Grouping::Caller || !self.functions.is_empty()
    }

    /// Whether samples must say which cgroup they are from.
    pub fn needs_cgroups(&self) -> bool {
        self.grouping == Grouping::Cgroup || !self.cgroups.is_empty()
    }
}

impl Default for Query {
    fn default() -> Self {
        let (kinds, locks, functions, cgroups) = Default::default();
        let (grouping, depth) = (Grouping::default(), Self::USUAL_DEPTH);
        Self { grouping, prefers_lockdep: false, kinds, locks, functions, cgroups, depth, skipped: 0 }
    }
}
