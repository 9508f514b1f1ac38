//! Opening files before they are asked for, by workers that would otherwise wait for another file.
//!
//! The kernel takes 50 ms to list its symbols, and every worker needs them within its first samples.

use std::collections::BinaryHeap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use tachy_symbols::{Binary, Loader, Request, Unavailable};
use tachy_tasks::{Dso, DsoId, DsoKind, Thread};

use crate::pipeline::lock;

/// How many mappings are looked at, from the start of a recording. By then the long waits are over.
const MAX_MAPPINGS: usize = 10_000;
/// A file with less code is opened too soon for anyone to wait for it.
const LEAST_CODE: u64 = 1 << 20;

/// A file's path, and its build id or nothing.
type File = (Box<[u8]>, Box<[u8]>);
/// Locked while its file is being opened, and empty once that has been taken.
type Slot = Arc<Mutex<Option<Result<Binary, Unavailable>>>>;

#[derive(Default)]
pub(super) struct Ahead {
    expected: Mutex<Expected>,
    slots: Mutex<HashMap<File, Slot>>,
}

/// The large files that sampled threads have mapped.
#[derive(Default)]
struct Expected {
    mappings_seen: usize,
    files: HashMap<DsoId, Arc<Dso>>,
    /// Those that are still to be opened, by the size of their code.
    waiting: BinaryHeap<(u64, DsoId)>,
}

impl Ahead {
    /// Notes the files of threads that have samples.
    pub fn expect(&self, threads: &[Arc<Thread>]) {
        let Expected { mappings_seen, files, waiting } = &mut *lock(&self.expected);
        for mapping in threads.iter().flat_map(|thread| thread.mappings.iter()).take(MAX_MAPPINGS - *mappings_seen) {
            *mappings_seen += 1;
            let (dso, size) = (&mapping.dso, mapping.end - mapping.start);
            let is_large_code = !mapping.is_data && size >= LEAST_CODE && dso.kind == DsoKind::File;
            if is_large_code && files.insert(dso.id, dso.clone()).is_none() {
                waiting.push((size, dso.id));
            }
        }
    }

    /// The largest of those that has not been given out.
    pub fn next_expected(&self) -> Option<Arc<Dso>> {
        let Expected { files, waiting, .. } = &mut *lock(&self.expected);
        waiting.pop().map(|(_, id)| files[&id].clone())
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
