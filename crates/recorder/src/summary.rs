//! What was recorded.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use tachy_format::Event;
use tachy_format::configuration::Change;
use tachy_trust::Trust;

/// Why recording ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// Every task that was attached to ended, the last range of time did, or another program said to stop.
    #[default]
    TargetEnded,
    /// The command ended.
    Command(ExitStatus),
    /// The limit on the size was reached.
    Full,
    /// This signal asked for it.
    Signal(i32),
}

/// What [`Summary::command_escaped`] means to the user.
pub const COMMAND_ESCAPED: &str = "the kernel stopped sampling the command when it ran a setuid or unreadable program; \
                                   use -a, or run that program directly as root";

/// What was recorded.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The events as the file has them, with any dummy that reported tasks and mappings.
    pub events: Vec<Event>,
    /// The number of samples, and how far they can be trusted.
    pub trust: Trust,
    /// What was wrong with lists of generated code.
    pub jit_problems: Vec<String>,
    /// For a series of files, how many there were and the last one's name.
    pub series: Option<(usize, PathBuf)>,
    /// Mapped files that had been replaced or removed before they could be opened.
    pub unidentified_files: Vec<PathBuf>,
    /// The kernel took the events away from the command while it ran, as it does at a setuid exec.
    pub command_escaped: bool,
    /// The settings that changed during the run.
    pub changes: Vec<Change>,
    /// How long sampling lasted.
    pub duration: Duration,
    /// The bytes of records written.
    pub data_size: u64,
    /// The bytes that they would have been without compression.
    pub uncompressed_size: u64,
    /// How often the recorder woke to empty the rings.
    pub wakeups: u64,
    /// How many rings of samples there were.
    pub rings: usize,
    /// The bytes in each ring.
    pub ring_size: usize,
    /// Why recording ended.
    pub ending: Ending,
}
