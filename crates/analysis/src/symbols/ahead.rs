//! Opening files before they are asked for, by workers that would otherwise wait for another file.
//!
//! The kernel takes 50 ms to list its symbols, and every worker needs them within its first samples.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use tachy_format::{CpuMode, Header};
use tachy_symbols::{Binary, Loader, Request, Unavailable};

use crate::pipeline::lock;

/// A longer list of build ids is hardly one of the files that were hit.
const MAX_FILES: usize = 256;

/// A file's path, and its build id or nothing.
type File = (Box<[u8]>, Box<[u8]>);
/// Locked while its file is being opened, and empty once that has been taken.
type Slot = Arc<Mutex<Option<Result<Binary, Unavailable>>>>;

#[derive(Default)]
pub(super) struct Ahead {
    /// The index of the next entry in the header's list.
    next: AtomicUsize,
    slots: Mutex<HashMap<File, Slot>>,
}

impl Ahead {
    /// Opens the next file that the header lists, which in perf's recordings are those that were hit. False after the last.
    pub fn open_next_listed(&self, header: &Header, loader: &Loader) -> bool {
        let listed = &header.features.build_ids;
        let next = listed.get(self.next.fetch_add(1, Ordering::Relaxed)).filter(|_| listed.len() <= MAX_FILES);
        next.filter(|entry| entry.mode == CpuMode::User).inspect(|it| self.open(&it.path, Some(&it.id), loader));
        next.is_some()
    }

    /// Opens a file, unless that has been done.
    pub fn open(&self, path: &[u8], build_id: Option<&[u8]>, loader: &Loader) {
        let slot = Slot::default();
        let mut opened = lock(&slot);
        match lock(&self.slots).entry(file(path, build_id)) {
            Entry::Vacant(free) if path.starts_with(b"/") => _ = free.insert(slot.clone()),
            _ => return,
        }
        *opened = Some(loader.load(Request::File { path: Path::new(OsStr::from_bytes(path)), build_id }));
    }

    /// The file, if it was opened ahead. It will not be after this.
    pub fn take(&self, path: &[u8], build_id: Option<&[u8]>) -> Option<Result<Binary, Unavailable>> {
        let slot = lock(&self.slots).entry(file(path, build_id)).or_default().clone();
        lock(&slot).take()
    }
}

fn file(path: &[u8], build_id: Option<&[u8]>) -> File {
    (path.into(), build_id.unwrap_or_default().into())
}

#[cfg(test)]
mod tests {
    use tachy_symbols::{RecordedKernel, Settings};

    use super::*;

    #[test]
    fn a_file_is_handed_over_once_and_only_for_the_build_that_was_asked_for() {
        let (ahead, loader) = (Ahead::default(), Loader::new(Settings::default(), RecordedKernel::default()));
        let program = std::env::current_exe().unwrap();
        let (path, other_id) = (program.as_os_str().as_bytes(), Some(&[7; 20][..]));
        [None, other_id].into_iter().for_each(|id| ahead.open(path, id, &loader));
        let take = |id| ahead.take(path, id).map(|opened| opened.is_ok());
        assert_eq!([take(other_id), take(None), take(None)], [Some(false), Some(true), None]);
        ahead.open(path, None, &loader);
        assert_eq!(take(None), None);
    }
}
