//! What is asked of the samples.

use std::num::NonZeroU64;

use tachy_format::Operation;

use super::{Callers, Cell, DataKey, Detail, TraceField};
use crate::shape::Shape;
use crate::{Filter, Shortfall, Summary};

/// Something that tells rows apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Key {
    /// The thread's name at the time.
    Comm,
    /// The thread.
    Thread,
    /// The process.
    Process,
    /// The CPU.
    Cpu,
    /// The slice of time.
    Time,
    /// A tracepoint's text.
    Trace,
    /// The program or library. With branches, this and the next four are those of the target.
    Dso,
    /// The function, or the address where there is none.
    Symbol,
    /// The function and the offset in it.
    Address,
    /// The source file and line.
    SourceLine,
    /// The source file.
    SourceFile,
    /// A branch instruction's program or library.
    DsoFrom,
    /// A branch instruction's function.
    SymbolFrom,
    /// A branch instruction's function and offset.
    AddressFrom,
    /// A branch instruction's source line.
    SourceLineFrom,
    /// Whether a branch was mispredicted.
    Mispredicted,
    /// Whether a branch ran in a transaction.
    InTransaction,
    /// Whether a branch aborted a transaction.
    Aborted,
    /// The cycles since the branch before.
    Cycles,
    /// A fact about the memory that was touched.
    Data(DataKey),
    /// The function's size.
    SymbolSize,
    /// The size of the mapping that the sample is in.
    DsoSize,
    /// The caller that [`Callers::parent`] finds.
    Parent,
    /// The CPU's socket.
    Socket,
    /// The cgroup's path.
    Cgroup,
    /// The thread's cgroup namespace.
    CgroupNamespace,
    /// What the hardware said of a transaction.
    Transaction,
    /// The tracepoint field with this index in [`Query::trace_fields`].
    TraceField(u16),
}

impl Key {
    /// Whether it is a fact about code, and so differs from one frame of a stack to the next.
    pub(super) fn is_of_frame(self) -> bool {
        matches!(
            self,
            Self::Dso | Self::Symbol | Self::Address | Self::SourceLine | Self::SourceFile | Self::SymbolSize
        )
    }

    /// Whether its cell is made anew for each sample.
    pub(super) fn is_label(self) -> bool {
        use Key::{Cgroup, CgroupNamespace, DsoSize, Parent, Socket, TraceField, Transaction};
        matches!(self, DsoSize | Parent | Socket | Cgroup | CgroupNamespace | Transaction | TraceField(_))
    }

    /// The key that says the same of a branch's target as this does of its source.
    pub(super) fn of_branch_source(self) -> Option<Self> {
        match self {
            Self::DsoFrom => Some(Self::Dso),
            Self::SymbolFrom => Some(Self::Symbol),
            Self::AddressFrom => Some(Self::Address),
            Self::SourceLineFrom => Some(Self::SourceLine),
            _ => None,
        }
    }
}

/// What tells the frames of a call tree apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKey {
    /// The function.
    Function,
    /// The source line.
    SourceLine,
    /// The address.
    Address,
}

/// Which events share a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grouping {
    /// Those that were recorded as a group.
    #[default]
    Recorded,
    /// None.
    Apart,
    /// All of them, unless the recording has groups of its own.
    Together,
}

/// What is asked of the samples.
#[derive(Clone, Debug)]
pub struct Query {
    /// What tells rows apart.
    pub keys: Vec<Key>,
    /// Which samples count. Its lists of files and functions choose rows, so a caller can be asked for by name.
    pub filter: Filter,
    /// Give a row for each caller too, and count in each row what it called.
    pub children: bool,
    /// Keep what call trees need.
    pub trees: Option<FrameKey>,
    /// Count each branch of the branch stacks once, in place of the samples.
    pub branches: bool,
    /// Give inlined functions frames of their own.
    pub inline: bool,
    /// The most frames of a stack that are used, from its leaf.
    pub max_stack: usize,
    /// Leave out samples and frames that are in no known function.
    pub hide_unresolved: bool,
    /// The length of a slice of time, in nanoseconds.
    pub time_quantum: NonZeroU64,
    /// Give a tracepoint's fields rather than the kernel's text.
    pub raw_trace: bool,
    /// Tell programs and libraries apart by their whole path.
    pub full_dso_paths: bool,
    /// Tell source files apart by their whole path.
    pub full_source_paths: bool,
    /// Which events share a table.
    pub grouping: Grouping,
    /// Count only accesses of these kinds, or with none of any kind, each by its latency if it has one.
    pub memory: Option<Operation>,
    /// Keep each distinct access.
    pub accesses: Option<Detail>,
    /// Where the standard library was inlined, give a sample the function and line of the code that called it.
    pub own_code: bool,
    /// How stacks and names are changed before they are counted.
    pub shape: Shape,
    /// Only what has these cells counts, as if filtered. It is for [`Profile::refine`](super::Profile::refine).
    pub only: Vec<(Key, Cell)>,
    /// Keep each sample's time and stack.
    pub moments: bool,
    /// What is asked of each sample's callers.
    pub callers: Callers,
    /// Put the latest branches before each stack.
    pub branch_history: bool,
    /// The fields that [`Key::TraceField`] stands for.
    pub trace_fields: Vec<TraceField>,
    /// Keep what [`MeasureKind::Average`](super::MeasureKind::Average) needs.
    pub averages: bool,
    /// Events without samples have tables and columns too.
    pub keeps_empty: bool,
    /// The place in each group of the event whose figures order the rows first.
    pub ordering_member: usize,
}

impl Default for Query {
    fn default() -> Self {
        Self {
            keys: vec![Key::Comm, Key::Dso, Key::Symbol],
            filter: Filter::default(),
            children: false,
            trees: None,
            branches: false,
            inline: false,
            max_stack: usize::MAX,
            hide_unresolved: false,
            time_quantum: const { NonZeroU64::new(100_000_000).unwrap() },
            raw_trace: false,
            full_dso_paths: false,
            full_source_paths: false,
            grouping: Grouping::default(),
            memory: None,
            accesses: None,
            own_code: false,
            shape: Shape::default(),
            only: Vec::new(),
            moments: false,
            callers: Callers::default(),
            branch_history: false,
            trace_fields: Vec::new(),
            averages: false,
            keeps_empty: false,
            ordering_member: 0,
        }
    }
}

impl Query {
    /// Whether every sample and row counts.
    pub fn allows_all(&self) -> bool {
        self.filter.allows_all() && self.only.is_empty() && self.shape.focus.is_empty() && !self.callers.needs_parent
    }

    /// What one recording lacks of the stacks and the tracepoints' text that are asked for.
    pub fn shortfalls(&self, summary: &Summary) -> Vec<Shortfall> {
        let stacks = self.needs_stacks().then(|| summary.stack_shortfalls());
        stacks
            .into_iter()
            .chain((self.has(Key::Trace) || !self.trace_fields.is_empty()).then(|| summary.tracepoint_shortfalls()))
            .flatten()
            .collect()
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.keys.contains(&key)
    }

    pub(super) fn data_keys(&self) -> impl Iterator<Item = DataKey> {
        self.keys.iter().filter_map(|key| if let Key::Data(key) = key { Some(*key) } else { None })
    }

    /// Whether `key` is asked of a frame or of a branch's source.
    pub(super) fn asks_of_code(&self, key: Key) -> bool {
        self.keys.iter().any(|asked| *asked == key || asked.of_branch_source() == Some(key))
    }

    pub(super) fn needs_lines(&self) -> bool {
        [Key::SourceLine, Key::SourceFile].into_iter().any(|key| self.asks_of_code(key))
            || matches!(self.trees, Some(FrameKey::SourceLine | FrameKey::Address))
    }

    pub(super) fn needs_offsets(&self) -> bool {
        self.asks_of_code(Key::Address) || self.trees == Some(FrameKey::Address)
    }

    pub(super) fn needs_symbols(&self) -> bool {
        self.needs_lines()
            || self.needs_offsets()
            || self.asks_of_code(Key::Symbol)
            || self.has(Key::SymbolSize)
            || self.trees.is_some()
            || self.hide_unresolved
            || self.shape.restructures()
            || self.filter.needs_symbols()
    }

    pub(super) fn needs_stacks(&self) -> bool {
        !self.branches
            && (self.children || self.trees.is_some() || self.shape.restructures() || self.callers.is_asked())
    }
}
