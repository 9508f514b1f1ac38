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

/// A file's path and build id.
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
    pub fn open_next(&self, header: &Header, loader: &Loader) -> bool {
        let listed = &header.features.build_ids;
        let Some(entry) = listed.get(self.next.fetch_add(1, Ordering::Relaxed)).filter(|_| listed.len() <= MAX_FILES)
        else {
            return false;
        };
        if entry.mode == CpuMode::User && entry.path.starts_with(b"/") {
            let slot = Slot::default();
            let mut opened = lock(&slot);
            match lock(&self.slots).entry((entry.path[..].into(), entry.id[..].into())) {
                Entry::Vacant(free) => _ = free.insert(slot.clone()),
                Entry::Occupied(_) => return true,
            }
            let path = Path::new(OsStr::from_bytes(&entry.path));
            *opened = Some(loader.load(Request::File { path, build_id: Some(&entry.id) }));
        }
        true
    }

    /// The file, if it was opened ahead. It will not be after this.
    pub fn take(&self, path: &[u8], build_id: &[u8]) -> Option<Result<Binary, Unavailable>> {
        let slot = lock(&self.slots).entry((path.into(), build_id.into())).or_default().clone();
        lock(&slot).take()
    }
}
