//! perf's `file://NAME`, which in a list stands for the lines of that file.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, ensure};

const MAX_SIZE: u64 = 16 << 20;

/// The lines that an item stands for, or else the item itself. None of them is empty.
pub(crate) fn expand(item: &OsStr) -> Result<Vec<OsString>> {
    let Some(name) = item.as_bytes().strip_prefix(b"file://").map(OsStr::from_bytes) else {
        return Ok(Vec::from_iter((!item.is_empty()).then(|| item.into())));
    };
    let failure = || format!("cannot read {}", name.display());
    let text = tachy_files::read_named(name.as_ref(), MAX_SIZE).with_context(failure)?;
    ensure!(!text.contains(&0), "{}: it is UTF-16, or not text at all; save it as UTF-8", failure());
    let lines = text.split(|byte| b"\r\n".contains(byte)).map(trimmed).filter(|line| !line.is_empty());
    Ok(lines.map(|line| OsStr::from_bytes(line).into()).collect())
}

/// The items of a list with commas between them.
pub(crate) fn items(list: &OsStr) -> Result<Vec<OsString>> {
    let items = list.as_bytes().split(|byte| *byte == b',').map(|item| expand(OsStr::from_bytes(item)));
    Ok(items.collect::<Result<Vec<_>>>()?.concat())
}

/// Files that were joined have a byte order mark in the middle too.
fn trimmed(line: &[u8]) -> &[u8] {
    let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    str::from_utf8(line).map_or(line.trim_ascii(), |line| line.trim_matches(is_blank).as_bytes())
}
