//! Settings that one event makes for itself, as in `cycles/period=1000,call-graph=fp/`.

use tachy_format::BranchSampleType;

/// How often one event samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Once in this many events.
    Period(u64),
    /// This many times a second.
    Frequency(u64),
}

/// Where one event's call stacks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stacks {
    /// It records none.
    None,
    /// Frame pointers.
    FramePointers,
    /// Copies of the stack.
    Dwarf,
    /// The CPU's last branch record.
    Lbr,
}

/// Settings that one event makes for itself. Each overrides the command's flags.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Terms {
    /// `period` or `freq`.
    pub pace: Option<Pace>,
    /// The period that the event's table recommends, for when neither a term nor a flag sets one.
    pub usual_period: Option<u64>,
    /// `time`.
    pub time: Option<bool>,
    /// `call-graph`.
    pub stacks: Option<Stacks>,
    /// `stack-size`, in bytes.
    pub stack_size: Option<u32>,
    /// `max-stack`, in frames.
    pub max_stack: Option<u16>,
    /// `branch_type`; empty for `no`.
    pub branches: Option<BranchSampleType>,
    /// `inherit` or `no-inherit`.
    pub inherit: Option<bool>,
    /// `overwrite` or `no-overwrite`.
    pub overwrite: Option<bool>,
    /// `nr`: how many of its samples a tracer shows.
    pub max_events: Option<u64>,
    /// `percore`: counts are summed over the threads of a core.
    pub per_core: bool,
    /// `aux-output`, or `aux-sample-size`.
    pub uses_hardware_trace: bool,
    /// `metric-id`.
    pub metric_id: Option<String>,
}
