//! Reading and comparing build ids.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::bytes::open_regular;
use crate::elf::{Elf, Extent};

/// perf.data has room for this many bytes: shorter ids may be padded with zeros, and longer ones are cut.
pub(crate) const RECORDED_SIZE: usize = 20;

/// The GNU build id of an ELF file or compressed module, reading only its headers and notes.
///
/// A file that is not ELF gives an error of kind [`io::ErrorKind::InvalidData`].
pub fn build_id_of(path: &Path) -> io::Result<Option<Vec<u8>>> {
    Ok(Elf::read(path, &open_regular(path)?)?.build_id)
}

/// The build id of an open ELF file that may be cut short meanwhile, and so is not mapped.
pub fn build_id_in(file: &File) -> io::Result<Option<Vec<u8>>> {
    Ok(Elf::snapshot(Path::new(""), file, Extent::Notes)?.build_id)
}

/// A recorded id without its padding, or `None` if it is all padding.
pub(crate) fn unpadded(recorded: Option<&[u8]>) -> Option<&[u8]> {
    let recorded = recorded?;
    match without_zeros(recorded).len() {
        0 => None,
        // The sizes of xxHash, and of MD5 and UUIDs.
        1..=8 if recorded.len() == RECORDED_SIZE => Some(&recorded[..8]),
        9..=16 if recorded.len() == RECORDED_SIZE => Some(&recorded[..16]),
        _ => Some(recorded),
    }
}

pub(crate) fn matches(recorded: &[u8], found: &[u8]) -> bool {
    without_zeros(recorded) == without_zeros(found) || (recorded.len() == RECORDED_SIZE && found.starts_with(recorded))
}

fn without_zeros(id: &[u8]) -> &[u8] {
    &id[..id.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

pub(crate) fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}
