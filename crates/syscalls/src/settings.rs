//! What to show, and how.

use std::num::NonZeroU64;

use crate::{Selection, Survey};

/// What a [`Tracer`](crate::Tracer) shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// The system calls. With none, `raw_syscalls` are tracepoints like any other.
    pub calls: Option<Selection>,
    /// Globs for the names of the other events that are shown; `None` is all of them.
    pub events: Option<Vec<String>>,
    /// Events by name, each with how many of its samples are shown.
    pub event_limits: Vec<(String, u64)>,
    /// Only calls that took at least this many nanoseconds.
    pub least_duration: Option<u64>,
    /// Only calls that failed.
    pub only_failures: bool,
    /// Only these processes, or those of `threads`, unless both are empty.
    pub processes: Vec<i32>,
    /// Only these threads, or those of `processes`.
    pub threads: Vec<i32>,
    /// Only these CPUs, unless it is empty.
    pub cpus: Vec<u32>,
    /// Processes and threads that are left out.
    pub left_out: Vec<i32>,
    /// Stop after this many calls, faults and other events have been shown.
    pub most_events: Option<NonZeroU64>,
    /// Only what has at least this many frames.
    pub least_frames: usize,
    /// Show no more frames than this.
    pub most_frames: Option<usize>,
    /// A call's stack has the kernel's frames too.
    pub kernel_frames: bool,
    /// The events that switch showing on and off.
    pub window: Window,
    /// Print no lines as they come.
    pub omits_lines: bool,
    /// End with each thread's statistics.
    pub summary: bool,
    /// The summary counts each error number.
    pub errno_summary: bool,
    /// The summary has each thread's time on a CPU, from `sched:sched_stat_runtime`.
    pub runtime: bool,
    /// End with counts of where names came from.
    pub tool_stats: bool,
    /// How lines look.
    pub style: Style,
}

/// The names of the events between which others are shown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    /// Nothing is shown until this comes.
    pub on: Option<String>,
    /// Nothing is shown after this, until `on` comes again.
    pub off: Option<String>,
    /// These two are shown too.
    pub shows_switches: bool,
}

/// How lines look.
#[derive(Clone, Debug, PartialEq)]
pub struct Style {
    /// Lines start with a time.
    pub time: bool,
    /// Times are the clock's own, and do not count from the first event.
    pub full_time: bool,
    /// Lines have a duration.
    pub duration: bool,
    /// Lines have the thread's name.
    pub comm: bool,
    /// Arguments have names. Without, those that are zero are shown too.
    pub names: bool,
    /// Arguments that are zero are shown.
    pub zeros: bool,
    /// Constants keep prefixes such as `O_`.
    pub prefixes: bool,
    /// The width that a call is padded to, before its result.
    pub width: usize,
    /// Tracepoints have the text that the kernel would give them, in place of their fields.
    pub kernel_text: bool,
    /// Each sample's event, time, thread and CPU get a line.
    pub samples: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            time: true,
            full_time: false,
            duration: true,
            comm: true,
            names: true,
            zeros: false,
            prefixes: false,
            width: 70,
            kernel_text: false,
            samples: false,
        }
    }
}

/// Where the paths of descriptors come from.
#[derive(Debug)]
pub enum Descriptors {
    /// Nowhere, since one could be closed without that being seen.
    Unknown,
    /// From the calls that made them.
    Recorded,
    /// From those, and from `/proc`, since the processes are running now.
    Live(Survey),
}
