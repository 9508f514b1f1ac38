//! Turns the caller's locations into a file's own addresses.

use std::fs::File;
use std::path::Path;

use crate::elf::{Elf, Extent, Segment};

#[derive(Clone)]
pub(crate) enum Layout {
    /// Locations are file offsets.
    Segments(Vec<Segment>),
    /// Locations are addresses that lie this far above the file's own, modulo 2^64.
    Shifted(u64),
}

impl Layout {
    pub fn of(file: &Elf) -> Self {
        if file.is_relocatable {
            return Self::Shifted(0);
        }
        let mut segments = file.segments.clone();
        if file.lacks_code()
            && segments.iter().any(|segment| segment.is_code && segment.file_size < segment.memory_size)
        {
            restore_offsets(&mut segments);
        }
        Self::Segments(segments)
    }

    pub fn location_of(&self, address: u64) -> Option<u64> {
        match self {
            Self::Shifted(shift) => Some(address.wrapping_add(*shift)),
            Self::Segments(segments) => segments.iter().find_map(|segment| {
                segment.offset.checked_add(address.checked_sub(segment.address).filter(|at| *at < segment.file_size)?)
            }),
        }
    }

    pub fn address_of(&self, location: u64) -> Option<u64> {
        match self {
            Self::Shifted(shift) => Some(location.wrapping_sub(*shift)),
            Self::Segments(segments) => {
                let within = |size: fn(&Segment) -> u64| {
                    segments.iter().find_map(|segment| {
                        let distance = location.checked_sub(segment.offset).filter(|&at| at < size(segment))?;
                        segment.address.checked_add(distance)
                    })
                };
                // Zeroed data has no place in the file, but its first page is mapped from there.
                within(|segment| segment.file_size).or_else(|| within(|segment| segment.memory_size))
            }
        }
    }
}

/// objcopy rewrites the offsets of the segments that it empties. Linkers put each segment at the first offset after
/// the one before that agrees with its address modulo the alignment, so the original offsets can be worked out again.
fn restore_offsets(segments: &mut [Segment]) {
    let mut end = 0u64;
    for segment in segments {
        let padding = segment.address.wrapping_sub(end).checked_rem(segment.align).unwrap_or(0);
        segment.offset = end.saturating_add(padding);
        segment.file_size = segment.memory_size;
        end = segment.offset.saturating_add(segment.file_size);
    }
}

/// The offsets that code may have in a file, if it is mapped `distance` bytes after a mapping of `offset`.
/// Segments share pages, so there may be several.
pub fn code_offsets(file: &File, offset: u64, distance: i64) -> Vec<u64> {
    let segments = Elf::snapshot(Path::new(""), file, Extent::Notes).map(|elf| elf.segments).unwrap_or_default();
    let shift = |segment: &Segment| segment.address.wrapping_sub(segment.offset);
    let addresses = segments.iter().map(|segment| offset.wrapping_add(shift(segment)).wrapping_add_signed(distance));
    let in_code =
        |address: u64| segments.iter().filter(|it| it.is_code).map(move |code| address.wrapping_sub(shift(code)));
    addresses.flat_map(in_code).collect()
}
