//! What to record.

use std::ffi::OsString;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use tachy_events::EventList;
use tachy_kernel::{Sampling, Tagging, Target};

/// What to record.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Lists of events, as `-e` takes them. With none, cycles are sampled, or else a timer.
    pub events: EventList,
    /// A lone `cycles` that names no precision becomes a timer where it cannot be sampled, as callers of perf expect.
    pub cycles_may_fall_back: bool,
    /// The cgroup of each event in turn, or one for all; empty means any. They apply only when whole CPUs are watched.
    pub cgroups: Vec<String>,
    /// What to measure.
    pub target: Target,
    /// A program to launch and its arguments. Recording lasts while it runs, whether or not it is the target.
    pub command: Vec<OsString>,
    /// The command's standard input, output and error, in place of the recorder's own.
    pub streams: Option<Arc<[File; 3]>>,
    /// How often to sample, and what samples carry.
    pub sampling: Sampling,
    /// The bytes in each ring: a power of two of pages. The default fits the limit on locked memory.
    pub ring_size: Option<usize>,
    /// How long to wait before sampling.
    pub delay: Duration,
    /// The zstd level to compress records at.
    pub compression: Option<i32>,
    /// The recorder's own arguments, for the header.
    pub command_line: Vec<String>,
    /// What to store of the configuration.
    pub tagging: Tagging,
}
