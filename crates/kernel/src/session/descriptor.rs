//! One open event.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use tachy_counts::Reading;
use tachy_format::{Attr, ReadFormat};

use crate::{Linux, PerfEventOpen, linux};

/// The kernel's limit on what reading a group returns.
const MAX_READ_WORDS: usize = 2048;

/// An event that is open on one thread, one CPU, or both.
pub(super) struct Descriptor {
    pub fd: OwnedFd,
    /// The index of its event in the plan.
    pub event: usize,
    pub id: u64,
    pub cpu: Option<u32>,
    pub tid: Option<i32>,
}

impl Descriptor {
    pub fn new(fd: OwnedFd, event: usize, cpu: Option<u32>, tid: Option<i32>) -> io::Result<Self> {
        Ok(Self { id: linux::event_id(fd.as_fd())?, fd, event, cpu, tid })
    }

    /// Switches the event, and every copy that a task has inherited, on or off.
    pub fn switch(&self, on: bool) -> io::Result<()> {
        Linux.switch(self.fd.as_fd(), on)
    }

    /// How many of its records did not fit in the ring, if the kernel says.
    pub fn lost(&self, attr: &Attr) -> Option<u64> {
        if !attr.read_format.contains(ReadFormat::LOST) {
            return None;
        }
        // Each member's entry ends in its id and its losses, and the entries end the answer.
        self.read()?.rchunks_exact(3).find(|entry| entry[1] == self.id).map(|entry| entry[2])
    }

    fn read(&self) -> Option<Vec<u64>> {
        linux::read_settled(&Linux, self.fd.as_fd(), MAX_READ_WORDS).ok()
    }

    /// Its times, which its attribute must ask for; `None` for a pinned event that has lost its counter.
    pub fn times(&self) -> Option<Reading> {
        let words = self.read()?;
        Some(Reading { value: 0, enabled: *words.get(1)?, running: *words.get(2)? })
    }
}
