//! Where the cache is, and where a file that is named for it is.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tachy_files::{open_in_root, open_regular};
use tachy_symbols::Settings;
use tachy_symbols::cache::Cache;

/// What perf's config file names to switch the cache off.
pub(super) const NOWHERE: &str = "/dev/null";

/// The cache that readers use.
pub(crate) fn cache() -> Result<Cache> {
    let root = Settings::from_environment().build_id_cache;
    let root = root.context("there is no build-id cache, as HOME is not set; name a folder with --buildid-dir")?;
    ensure!(
        root != Path::new(NOWHERE),
        "the build-id cache is switched off, as its folder is {NOWHERE}; name one with --buildid-dir"
    );
    Ok(Cache::at(root))
}

pub(super) fn root_of(pid: i32) -> PathBuf {
    format!("/proc/{pid}/root").into()
}

/// Opens a regular file as a process sees it, or else as this one does, and gives its path without links.
pub(super) fn open(path: &Path, pid: Option<i32>) -> io::Result<(File, PathBuf)> {
    let Some(root) = pid.map(root_of) else { return Ok((open_regular(path)?, path.canonicalize()?)) };
    let file = open_in_root(&root, path)?;
    let real = std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    Ok((file, Path::new("/").join(real.strip_prefix(root.read_link()?).unwrap_or(&real))))
}

/// The path without links of a file that may be gone.
pub(super) fn real_path(path: &Path, pid: Option<i32>) -> io::Result<PathBuf> {
    open(path, pid).map(|(_, real)| real).or_else(|_| {
        let path = std::path::absolute(path)?;
        let folder = path.parent().filter(|_| pid.is_none()).and_then(|folder| folder.canonicalize().ok());
        Ok(folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name)))
    })
}
