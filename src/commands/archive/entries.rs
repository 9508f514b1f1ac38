//! Going through an archive that may come from anyone, within limits.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bzip2::bufread::MultiBzDecoder;

/// The most that may come before an entry's contents. Long names are read into memory.
const MAX_HEADER_SIZE: u64 = 1 << 20;
/// Far above what programs and recordings reach, and far below what bzip2 makes of zeros.
const MAX_EXPANSION: u64 = 1000;
const MIN_SIZE_LIMIT: u64 = 1 << 30;
/// What a file takes on a disk at least.
const BLOCK_SIZE: u64 = 4096;

pub(super) type Entry<'a, 'b> = tar::Entry<'a, &'b mut dyn Read>;

/// How much more an archive may unpack to.
pub(super) struct Budget(u64);

impl Budget {
    pub fn of(archive: &File) -> io::Result<Self> {
        Ok(Self(archive.metadata()?.len().saturating_mul(MAX_EXPANSION).max(MIN_SIZE_LIMIT)))
    }

    /// Takes off a file of this size.
    pub fn spend(&mut self, size: u64) -> Result<()> {
        let left = self.0.checked_sub(size.max(BLOCK_SIZE));
        self.0 = left.context("it unpacks to over 1 GiB and over 1,000 times its size; if you trust it, use tar")?;
        Ok(())
    }
}

/// Reads as much as its allowance, which its owner renews.
struct Rationed<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(count as u64);
        self.1.set(left.ok_or_else(|| io::Error::other("it has a name of over 1 MiB"))?);
        Ok(count)
    }
}

/// Gives `visit` each entry and its path, unless that leads outside.
pub(super) fn walk(mut file: &File, mut visit: impl FnMut(&mut Entry<'_, '_>, &Path) -> Result<()>) -> Result<()> {
    const DAMAGED: &str = "it is not a whole .tar.bz2 file";
    file.rewind()?;
    let allowance = Cell::new(MAX_HEADER_SIZE);
    let mut input = Rationed(MultiBzDecoder::new(BufReader::new(file)), &allowance);
    for entry in tar::Archive::new(&mut input as &mut dyn Read).entries()? {
        let mut entry = entry.context(DAMAGED)?;
        allowance.set(entry.size().saturating_add(MAX_HEADER_SIZE));
        let path = inside(&entry.path()?)?;
        visit(&mut entry, &path)?;
        io::copy(&mut entry, &mut io::sink()).context(DAMAGED)?;
        allowance.set(MAX_HEADER_SIZE);
    }
    // The checksum comes last.
    io::copy(&mut input.0.take(MAX_HEADER_SIZE), &mut io::sink()).map(drop).context(DAMAGED)
}

/// The path without `.`, unless it is absolute or has `..`.
pub(super) fn inside(path: &Path) -> Result<PathBuf> {
    let parts = || path.components().filter(|part| *part != Component::CurDir);
    ensure!(
        parts().all(|part| matches!(part, Component::Normal(_))),
        "its path {} leads outside its folder",
        path.display()
    );
    Ok(parts().collect())
}
