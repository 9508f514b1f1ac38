//! Saying what a file is when it is not a recording.

use super::OpenError;
use crate::bytes::{ByteOrder, Cursor};
use crate::header::MAGIC;

const RECORD_IT: &str = "make one with `tachy record`";
const UNPACK_IT: &str = "unpack it first";

const SIGNATURES: [(&[u8], &str, &str); 9] = [
    (b"\x7fELF", "an ELF program or library", "to profile it, run `tachy profile PROGRAM`"),
    (b"\x1f\x8b", "a gzip file", UNPACK_IT),
    (b"\xfd7zXZ\0", "an xz file", UNPACK_IT),
    (b"\x28\xb5\x2f\xfd", "a zstd file", UNPACK_IT),
    (b"BZh", "a bzip2 file", UNPACK_IT),
    (b"PK\x03\x04", "a zip file", UNPACK_IT),
    (b"PERFFILE", "in the format of perf before Linux 3.4", "convert it with `perf inject`"),
    (b"SIMPLEPERF", "a simpleperf report", "give the perf.data that it was made from"),
    (b"version https://git-lfs", "a Git LFS pointer", "fetch the file with `git lfs pull`"),
];

/// The byte order of the recording that starts with these bytes.
pub(super) fn byte_order(start: &[u8]) -> Result<ByteOrder, OpenError> {
    let has_magic = |order: &ByteOrder| Cursor::new(start, *order).u64() == Ok(MAGIC);
    if let Some(order) = [ByteOrder::Little, ByteOrder::Big].into_iter().find(has_magic) {
        return Ok(order);
    }
    if start.is_empty() {
        return Err(OpenError::Empty);
    }
    if b"PERFILE2".starts_with(start) {
        return Err(OpenError::BadHeader("it ends within its header"));
    }
    Err(match SIGNATURES.iter().find(|(signature, ..)| start.starts_with(signature)) {
        Some((_, kind, fix)) => OpenError::OtherKind(kind, fix),
        None if is_text(start) => OpenError::OtherKind("text", RECORD_IT),
        None => OpenError::OtherKind("binary data of an unknown kind", RECORD_IT),
    })
}

pub(super) fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
}
