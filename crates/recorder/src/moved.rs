//! Code that a program has moved from its file onto anonymous memory, as some do to get huge pages.

use std::fs::File;
use std::os::unix::fs::FileExt;

use tachy_format::record::{Mmap, MmapDetails};
use tachy_kernel::peek;
use tachy_symbols::code_offsets;
use tachy_tasks::is_generated;

use crate::intake::mapped::mapped_file;

const HUGE_PAGE: u64 = 2 << 20;
const WINDOW: usize = 256;
const WINDOWS: u64 = 16;

/// Whether a process's memory has the bytes of this part of a file. `None` if it cannot be read or is still empty.
fn has_bytes_of(file: &File, part: &Mmap<'_>) -> Option<bool> {
    let (mut compared, mut equal) = (0, 0);
    for distance in (0..WINDOWS).map(|index| part.length / WINDOWS * index) {
        let (mut theirs, mut ours) = ([0; WINDOW], [0; WINDOW]);
        peek::read_memory(part.pid, part.start + distance, &mut theirs).ok()?;
        if theirs != [0; WINDOW] {
            compared += 1;
            equal +=
                u32::from(file.read_exact_at(&mut ours, part.offset.wrapping_add(distance)).is_ok() && ours == theirs);
        }
    }
    // Breakpoints and patches change a few places.
    (compared > 0).then_some(2 * equal > compared)
}

/// Whether anonymous code that has been mapped over `part` of a file is still that file's.
pub(crate) fn is_copy(file: Option<&File>, part: &Mmap<'_>, anonymous: &Mmap<'_>) -> bool {
    let is_huge = anonymous.start.is_multiple_of(HUGE_PAGE) && anonymous.length.is_multiple_of(HUGE_PAGE);
    file.and_then(|file| has_bytes_of(file, part)).unwrap_or(is_huge)
}

/// A running process's mapping of this index, as one of a file if it is code that was moved before recording began.
pub(crate) fn restored<'a>(all: &[Mmap<'a>], index: usize) -> Mmap<'a> {
    let own = all[index];
    let is_beside = |other: &&Mmap<'_>| {
        is_generated(&own)
            && other.path.starts_with(b"/")
            && !other.path.starts_with(b"//")
            && (other.start + other.length == own.start || own.start + own.length == other.start)
    };
    let mut neighbours = all[index.saturating_sub(1)..].iter().take(3).filter(is_beside);
    let as_part_of = |other: &Mmap<'a>| {
        let (file, distance) = (mapped_file(other)?.file, own.start.wrapping_sub(other.start) as i64);
        let details =
            own.details.zip(other.details).map(|(own, other)| MmapDetails { protection: own.protection, ..other });
        let mut parts = code_offsets(&file, other.offset, distance).into_iter().map(|offset| Mmap {
            offset,
            path: other.path,
            details,
            ..own
        });
        parts.find(|part| has_bytes_of(&file, part) == Some(true))
    };
    neighbours.find_map(as_part_of).unwrap_or(own)
}
