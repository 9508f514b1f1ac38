//! What to record.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tachy_events::EventList;
use tachy_format::{Header, Operation};
use tachy_kernel::{Affinity, Control, Declined, Listing, Sampling, Tagging, Target};

/// The name of the threads that a recording starts.
pub const WRITER_NAME: &str = "tachy-writer";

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
    /// How long to wait before sampling. [`Duration::MAX`] leaves it to `control`.
    pub delay: Duration,
    /// After the delay, sampling is switched off and on in turn at these times from the launch. The last ends it.
    pub switch_times: Vec<Duration>,
    /// Another program's commands.
    pub control: Option<Control>,
    /// Hears of what happens while recording.
    pub on_news: Option<fn(News<'_>)>,
    /// Which records are made up for what was there before recording began.
    pub synthesis: Synthesis,
    /// The real-time priority of the thread that empties the rings.
    pub priority: Option<i32>,
    /// Where that thread runs.
    pub affinity: Affinity,
    /// Make a folder that also has a copy of the running kernel's code.
    pub copies_kernel: bool,
    /// The zstd level to compress records at.
    pub compression: Option<i32>,
    /// The recorder's own arguments, for the header.
    pub command_line: Vec<String>,
    /// What to store of the configuration.
    pub tagging: Tagging,
    /// Keep no symbols in the recording.
    pub omit_symbols: bool,
    /// Write copies of stacks as they are, in place of the chains that are unwound from them.
    pub raw_stacks: bool,
    /// Also record the time that threads wait.
    pub waiting: Option<Waiting>,
    /// Work out data addresses from a timer's samples. That takes the place of `events`.
    pub estimate: Option<Estimate>,
    /// Name heap objects by the stacks that allocated them.
    pub names_allocations: bool,
    /// Write a series of files.
    pub switching: Option<Switching>,
    /// Hold only the latest records, as many as the rings could, and write them when a file ends.
    pub overwrites: bool,
    /// Stop once this many bytes have been written.
    pub max_size: Option<u64>,
}

impl Settings {
    /// Whether sampling may pause.
    pub(crate) fn is_switched(&self) -> bool {
        self.control.is_some() || !self.switch_times.is_empty()
    }
}

/// Something that happened while recording.
#[derive(Clone, Copy, Debug)]
pub enum News<'a> {
    /// The events are open, and any command runs.
    Started,
    /// This event, or else all, was switched on or off.
    Switched(Option<&'a str>, bool),
    /// The events of this header are to be listed.
    List(&'a Header, Listing),
    /// A command did nothing.
    Declined(&'a Declined),
}

/// Which records are made up for what was there before recording began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Synthesis {
    /// Threads and their names.
    pub tasks: bool,
    /// Their mappings.
    pub mappings: bool,
    /// The paths of cgroups, if samples carry theirs.
    pub cgroups: bool,
}

impl Default for Synthesis {
    fn default() -> Self {
        Self { tasks: true, mappings: true, cgroups: true }
    }
}

/// How the time that threads wait is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// As an event for being blocked, and one for waiting for a CPU.
    Apart,
    /// In the first event, which must be a timer, with a frame that says which it was.
    Together,
}

/// What is estimated of memory, for want of hardware that measures it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Estimate {
    /// The accesses that get an address: loads, stores or both.
    pub operations: Operation,
    /// Also catch other threads' accesses to the costliest lines, with watchpoints.
    pub watches: bool,
}

/// When one file of a series ends and the next begins.
#[derive(Clone, Debug)]
pub struct Switching {
    /// At SIGUSR2, or a `snapshot` command.
    pub on_request: bool,
    /// When any of these events happens.
    pub events: EventList,
    /// At this many bytes.
    pub size: Option<u64>,
    /// After this long.
    pub time: Option<Duration>,
    /// Older files than the last of this many are removed.
    pub max_files: Option<usize>,
    /// Hears of each file that is finished.
    pub on_switch: fn(&Path),
}
