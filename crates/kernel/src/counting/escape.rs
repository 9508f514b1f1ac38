//! Noticing that the kernel took a command's events away, as it does at the exec of a setuid program.

use std::os::fd::OwnedFd;

use memmap2::{Mmap, MmapOptions};
use tachy_format::{Attr, AttrFlags as Flag, RecordKind};

use crate::opening::dummy;
use crate::{Host, Place, Scope, page_size};

/// Where the ring's first page says how much was written.
const HEAD_OFFSET: usize = 1024;
/// Marks a COMM record that comes from an exec.
const OF_EXEC: u16 = 1 << 13;

/// Keeps the latest few execs, mappings and exits of a command's first thread.
///
/// Every program maps its code, so an exec that an exit follows at once was one that the kernel hid. Unlike a look at
/// `/proc`, this holds however soon the program ends.
pub(super) struct EscapeWatch {
    ring: Mmap,
    _event: OwnedFd,
}

impl EscapeWatch {
    /// `None` if the kernel has no room for the ring.
    pub fn new(host: &Host<'_>, pid: i32) -> Option<Self> {
        let flags = dummy().flags | Flag::COMM | Flag::COMM_EXEC | Flag::MMAP | Flag::TASK | Flag::WRITE_BACKWARD;
        let event =
            host.open(&Attr { flags, ..dummy() }, Place { scope: Scope::Thread(pid), cpu: None, leader: None }).ok()?;
        // SAFETY: only the kernel writes here, and the bytes are looked at once the thread has ended.
        let ring = unsafe { MmapOptions::new().len(2 * page_size()).map(&event) }.ok()?;
        Some(Self { ring, _event: event })
    }

    /// Whether the command went on without its events. It must have ended.
    pub fn has_escaped(&self) -> bool {
        let (control, data) = self.ring.split_at(page_size());
        let head = control[HEAD_OFFSET..].first_chunk().map_or(0, |head| u64::from_ne_bytes(*head)) as usize;
        // The ring is written backward, so the newest record is at its head. Records are aligned to their headers.
        let header = |at: usize| {
            let [k0, k1, k2, k3, m0, m1, s0, s1] = data[at % data.len()..].first_chunk().copied().unwrap_or_default();
            (
                RecordKind(u32::from_ne_bytes([k0, k1, k2, k3])),
                u16::from_ne_bytes([m0, m1]),
                u16::from_ne_bytes([s0, s1]),
            )
        };
        let (newest, _, size) = header(head);
        let (before, marks, _) = header(head.wrapping_add(size.into()));
        newest == RecordKind::EXIT && before == RecordKind::COMM && marks & OF_EXEC != 0
    }
}
