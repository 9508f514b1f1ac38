//! Saying what a file is when it is not a recording.

use std::io::Read;

use super::OpenError;
use crate::bytes::{ByteOrder, Cursor};
use crate::header::MAGIC;

/// The magic of perf before Linux 3.4, which is the same in both byte orders.
pub(super) const FIRST_MAGIC: &[u8] = b"PERFFILE";

const RECORD_IT: &str = "make one with `tachy record`";
const UNPACK_IT: &str = "unpack it first";

const SIGNATURES: [(&[u8], &str, &str); 8] = [
    (b"\x7fELF", "an ELF program or library", "to profile it, run `tachy profile PROGRAM`"),
    (b"\x1f\x8b", "a gzip file", UNPACK_IT),
    (b"\xfd7zXZ\0", "an xz file", UNPACK_IT),
    (b"\x28\xb5\x2f\xfd", "a zstd file", UNPACK_IT),
    (b"BZh", "a bzip2 file", UNPACK_IT),
    (b"PK\x03\x04", "a zip file", UNPACK_IT),
    (b"SIMPLEPERF", "a simpleperf report", "give the perf.data that it was made from"),
    (b"version https://git-lfs", "a Git LFS pointer", "fetch the file with `git lfs pull`"),
];

/// Whether the next eight bytes are those that a recording starts with.
pub fn starts_recording(mut input: impl Read) -> bool {
    let mut magic = [0; 8];
    input.read_exact(&mut magic).is_ok() && byte_order(&magic).is_ok()
}

/// The byte order of the recording that starts with these bytes.
pub(super) fn byte_order(start: &[u8]) -> Result<ByteOrder, OpenError> {
    let has_magic = |order: &ByteOrder| Cursor::new(start, *order).u64() == Ok(MAGIC);
    if let Some(order) = [ByteOrder::Little, ByteOrder::Big].into_iter().find(has_magic) {
        return Ok(order);
    }
    if let Some(header_size) = start.strip_prefix(FIRST_MAGIC) {
        // The size is under 256, so only a little-endian one starts with a byte that is not zero.
        return Ok(if header_size.first() == Some(&0) { ByteOrder::Big } else { ByteOrder::Little });
    }
    if start.is_empty() {
        return Err(OpenError::Empty);
    }
    if [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()].iter().any(|magic| magic.starts_with(start)) {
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
