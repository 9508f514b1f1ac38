//! Opening files before they are asked for, by workers that would otherwise wait for another file.
//!
//! The kernel takes 50 ms to list its symbols, and every worker needs them within its first samples.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};
use tachy_symbols::{Binary, Loader, Request, Unavailable};
use tachy_tasks::{Dso, DsoId, DsoKind, Place};

use crate::pipeline::lock;

/// How many samples are looked at, from the start of a recording. By then the long waits are over.
const MAX_SAMPLES: usize = 1 << 15;

/// A file's path, and its build id or nothing.
type File = (Box<[u8]>, Box<[u8]>);
/// Locked while its file is being opened, and empty once that has been taken.
type Slot = Arc<Mutex<Option<Result<Binary, Unavailable>>>>;

#[derive(Default)]
pub(super) struct Ahead {
    expected: Mutex<Expected>,
    slots: Mutex<HashMap<File, Slot>>,
}

/// The files that samples on their way to the workers are in.
#[derive(Default)]
struct Expected {
    samples_seen: usize,
    files: HashSet<DsoId>,
    /// Those that have not been given out.
    waiting: VecDeque<Arc<Dso>>,
}

impl Ahead {
    /// Notes where samples are.
    pub fn expect<'a>(&self, places: impl Iterator<Item = Place<'a>>) {
        let Expected { samples_seen, files, waiting } = &mut *lock(&self.expected);
        for place in places.take(MAX_SAMPLES - *samples_seen) {
            *samples_seen += 1;
            waiting.extend(place.dso().filter(|dso| dso.kind == DsoKind::File && files.insert(dso.id)).cloned());
        }
    }

    /// The next of their files.
    pub fn next_expected(&self) -> Option<Arc<Dso>> {
        lock(&self.expected).waiting.pop_front()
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
    fn only_files_that_samples_are_in_are_expected_and_each_once() {
        let (ahead, thread) = (Ahead::default(), super::super::tests::thread_with(&["/a", "/b", "/c", "//anon"]));
        let addresses = [0x3000, 0x9000, 0x4000, 0x1000, 0x3008];
        ahead.expect(addresses.into_iter().map(|address| thread.locate(tachy_format::CpuMode::User, address)));
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| Some(ahead.next_expected()?.name.clone()))), ["/c", "/a"]);
    }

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
