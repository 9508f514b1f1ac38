//! Reading and comparing build ids.

use std::fs::File;
use std::io;
use std::path::Path;

use object::read::pe::{PeFile32, PeFile64};
use object::{FileKind, Object};
use tachy_files::open_regular;

use crate::bytes::Bytes;
use crate::elf::{Elf, Extent};

/// perf.data has room for this many bytes: shorter ids may be padded with zeros, and longer ones are cut.
pub(crate) const RECORDED_SIZE: usize = 20;

/// The build id of an ELF file, a compressed module or a Windows program, reading only its headers and notes.
///
/// Any other file gives an error of kind [`io::ErrorKind::InvalidData`].
pub fn build_id_of(path: &Path) -> io::Result<Option<Vec<u8>>> {
    in_bytes(&Bytes::map(&open_regular(path)?)?)
}

pub(crate) fn in_bytes(bytes: &Bytes) -> io::Result<Option<Vec<u8>>> {
    let code_view = match FileKind::parse(&bytes[..]) {
        Ok(FileKind::Pe32) => PeFile32::parse(&bytes[..]).and_then(|file| Ok(file.pdb_info()?.map(|it| it.guid()))),
        Ok(FileKind::Pe64) => PeFile64::parse(&bytes[..]).and_then(|file| Ok(file.pdb_info()?.map(|it| it.guid()))),
        _ => return Ok(Elf::parse(Path::new(""), bytes.clone())?.build_id),
    };
    let guid = code_view.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
    // The id is the GUID as it is printed, and its first three fields are stored little-endian.
    Ok(guid.map(|mut guid| {
        [0..4, 4..6, 6..8].into_iter().for_each(|field| guid[field].reverse());
        guid.to_vec()
    }))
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
