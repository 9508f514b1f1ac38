//! What the thread that empties the rings hands to the one that writes.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use tachy_format::{ByteOrder, RawRecord, Record, Tags, record};
use tachy_kernel::Task;
use tachy_tasks::Generated;

/// A file that a process mapped, opened while it still could be.
pub(crate) struct MappedFile {
    pub file: File,
    /// The process's root folder, if that is not ours.
    pub root: Option<PathBuf>,
}

/// A blocked thread's stack, read from outside.
pub(crate) struct Capture {
    pub task: Task,
    /// When reading began.
    pub began: u64,
    /// Its stack pointer, address and stack, unless those may not be read.
    pub state: Option<(u64, u64, Vec<u8>)>,
}

pub(crate) enum Content {
    /// A record, by its place in the batch's bytes.
    Record {
        bytes: Range<usize>,
        /// Its copy of the stack was cut to relieve the queue.
        is_shortened: bool,
        file: Option<Arc<MappedFile>>,
    },
    /// A sample of a probe on the allocator, by its place in the batch's bytes.
    Allocator(Range<usize>),
    Blocked(Box<Capture>),
    /// How long a thread has waited for CPUs in its life, if the kernel says.
    RunDelay(i32, Option<u64>),
    /// A task has ended, and no record said so.
    Gone(Task),
    /// Sampling was switched on or off.
    Switched(bool),
}

pub(crate) struct Entry {
    pub time: u64,
    pub content: Content,
}

#[derive(Default)]
pub(crate) struct Batch {
    pub bytes: Vec<u8>,
    /// In time order.
    pub entries: Vec<Entry>,
    /// What processes have listed since the last batch.
    pub generated: Vec<(i32, Generated)>,
    /// A time up to which everything is in this batch or an earlier one.
    pub now: u64,
    /// The tags that a file would end with now.
    pub tags: Option<Tags>,
    /// Start a new file after this batch.
    pub switches: bool,
}

/// The record that a task which is [gone](Content::Gone) would have had. It is not written, as its time is too late.
pub(crate) fn exit_of(Task { pid, tid }: Task, time: u64) -> Record<'static> {
    Record::Exit(record::Task { pid, tid, parent_pid: pid, parent_tid: pid, time, is_preexisting: false })
}

impl Batch {
    pub fn record(&self, bytes: &Range<usize>) -> Option<RawRecord<'_>> {
        RawRecord::first(&self.bytes[bytes.clone()], ByteOrder::NATIVE)
    }

    /// About how much memory it holds.
    pub fn size(&self) -> usize {
        let captured = |entry: &Entry| match &entry.content {
            Content::Blocked(capture) => capture.state.as_ref().map_or(0, |(.., stack)| stack.len()),
            _ => 0,
        };
        let listed = |own @ (_, function): &(i32, Generated)| size_of_val(own) + function.name.len();
        size_of::<Self>()
            + self.bytes.len()
            + self.entries.iter().map(|entry| size_of::<Entry>() + captured(entry)).sum::<usize>()
            + self.generated.iter().map(listed).sum::<usize>()
            + self.tags.iter().flat_map(Tags::iter).map(|(key, value)| key.len() + value.len()).sum::<usize>()
    }
}
