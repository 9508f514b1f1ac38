//! Shared bytes: a mapped file, a decompressed buffer, or a part of either.

use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;

use crate::Unavailable;
use crate::mapping::Mapping;

/// Above the largest DWARF section that 32-bit offsets allow.
pub(crate) const MAX_DECOMPRESSED: u64 = 4 << 30;
pub(crate) const TOO_LARGE: &str = "expands to more than the limit of 4 GiB";
/// No stretch may expand to more than this many times its size, plus the allowance. Debug sections reach about 20, and
/// a bomb at least 1,000.
const MAX_EXPANSION: usize = 200;
const USUAL_EXPANSION: usize = 20;
const ALLOWANCE: usize = 48 << 20;
const EXPANDED_AT_ONCE: u64 = 1 << 20;
/// `xz -9` needs 65 MiB.
const MAX_XZ_MEMORY_KIB: u32 = 128 << 10;

#[derive(Debug)]
enum Storage {
    File(Mapping),
    Mapped(Mmap),
    Owned(Vec<u8>),
}

/// Cheap to clone and to slice.
#[derive(Clone, Debug)]
pub(crate) struct Bytes {
    storage: Arc<Storage>,
    range: Range<usize>,
}

impl Bytes {
    pub fn map(file: &File) -> io::Result<Self> {
        let map = Mapping::new(file)?;
        Ok(Self { range: 0..map.len(), storage: Arc::new(Storage::File(map)) })
    }

    /// `None` unless the whole range is inside.
    pub fn slice(&self, offset: u64, size: u64) -> Option<Self> {
        let start = self.range.start.checked_add(offset.try_into().ok()?)?;
        let end = start.checked_add(size.try_into().ok()?)?;
        (end <= self.range.end).then(|| Self { storage: self.storage.clone(), range: start..end })
    }

    /// Says that they will not be read again soon, so that a file's need not count as this process's memory.
    pub fn release(&self) {
        if let Storage::File(map) = &*self.storage {
            map.release(self.range.clone());
        }
    }
}

impl Default for Bytes {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { range: 0..bytes.len(), storage: Arc::new(Storage::Owned(bytes)) }
    }
}

impl From<Mmap> for Bytes {
    fn from(map: Mmap) -> Self {
        Self { range: 0..map.len(), storage: Arc::new(Storage::Mapped(map)) }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &*self.storage {
            Storage::File(map) => &map[self.range.clone()],
            Storage::Mapped(map) => &map[self.range.clone()],
            Storage::Owned(bytes) => &bytes[self.range.clone()],
        }
    }
}

// SAFETY: the bytes are a mapping or a heap buffer that the `Arc` keeps in place and nothing changes.
unsafe impl gimli::StableDeref for Bytes {}
// SAFETY: a clone shares that storage and has the same range.
unsafe impl gimli::CloneStableDeref for Bytes {}

/// The string at `offset`, up to its NUL. Empty if the offset is outside.
pub(crate) fn string_at(strings: &[u8], offset: u32) -> &[u8] {
    let rest = strings.get(offset as usize..).unwrap_or_default();
    &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
}

/// Tells a file that is absent from one that cannot be read.
pub(crate) fn open_error(path: &Path, error: io::Error) -> Unavailable {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Unavailable::NotFound { path: path.into() },
        _ => Unavailable::unreadable(path, error),
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Compression {
    Gzip,
    Xz,
    Zlib,
    Zstd,
}

impl Compression {
    pub fn of_file(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// The size that a file claims, or 0, spares copying as the buffer grows, and is believed only so far.
    pub fn decompress(self, input: &[u8], claimed_size: u64) -> io::Result<Bytes> {
        let output = Vec::with_capacity((claimed_size as usize).min(input.len() * USUAL_EXPANSION).min(ALLOWANCE));
        match self {
            Self::Gzip => expand(output, flate2::bufread::GzDecoder::new(input), |it| it.get_ref().len()),
            Self::Xz => expand(output, lzma_rust2::XzReader::new_mem_limit(input, false, MAX_XZ_MEMORY_KIB), |it| {
                it.inner().len()
            }),
            Self::Zlib => expand(output, flate2::bufread::ZlibDecoder::new(input), |it| it.get_ref().len()),
            Self::Zstd => expand(output, zstd::Decoder::with_buffer(input)?, |it| it.get_ref().len()),
        }
    }
}

/// A bomb is known by its first stretch, however long it goes on.
fn expand<R: Read>(mut output: Vec<u8>, mut reader: R, unread: fn(&R) -> usize) -> io::Result<Bytes> {
    let mut excess = 0;
    loop {
        let before = unread(&reader);
        let produced = reader.by_ref().take(EXPANDED_AT_ONCE).read_to_end(&mut output)?;
        excess = usize::saturating_sub(excess + produced, (before - unread(&reader)) * MAX_EXPANSION);
        if excess > ALLOWANCE {
            return Err(io::Error::other(format!("expands to more than the limit of {MAX_EXPANSION} times its size")));
        } else if output.len() as u64 > MAX_DECOMPRESSED {
            return Err(io::Error::other(TOO_LARGE));
        } else if produced == 0 {
            return Ok(output.into());
        }
    }
}
