//! Opening each file that is mapped as its mapping goes by, before it can be deleted or replaced.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use hashbrown::HashMap;
use tachy_files::open_regular;
use tachy_format::record::{FileIdentity, Mmap};
use tachy_kernel::descriptors_left;
use tachy_symbols::build_id_in;
use tachy_symbols::jit::is_dump_path;
use tachy_tasks::is_generated;

use crate::batch::MappedFile;

/// perf.data has no room for more of an id.
const MAX_ID_SIZE: usize = 20;
/// The most files that are named as being out of reach, and the fewest that are known before any are forgotten.
const MANY: usize = 4096;
/// With fewer descriptors left than this, a file is not held, and is opened again if samples hit it.
const FEW_DESCRIPTORS: u64 = 64;

/// A path, and the build id or the inode and generation that its mapping came with.
type Key = (Vec<u8>, Vec<u8>, (u64, u64));

#[derive(Default)]
struct Known {
    /// The writer holds it for as long as the file is in use.
    file: Weak<MappedFile>,
    build_id: Option<Vec<u8>>,
    /// When it was last changed, and how often it has been seen to be.
    version: (Option<SystemTime>, u64),
}

pub(super) struct Mapped {
    adds_build_ids: bool,
    known: HashMap<Key, Known>,
    forget_at: usize,
    unidentified: BTreeSet<PathBuf>,
}

impl Mapped {
    pub fn new(adds_build_ids: bool) -> Self {
        Self { adds_build_ids, known: HashMap::new(), forget_at: MANY, unidentified: BTreeSet::new() }
    }

    /// The very file that is mapped, and what its mapping should say of it if that is not what the kernel said.
    pub fn open(&mut self, mmap: &Mmap<'_>) -> (Option<Arc<MappedFile>>, Option<FileIdentity<'_>>) {
        let is_file = mmap.path.starts_with(b"/") && !mmap.path.starts_with(b"//") && !is_generated(mmap);
        let Some(identity) = mmap.details.filter(|_| is_file && !mmap.is_data).map(|details| details.file) else {
            return (None, None);
        };
        if self.known.len() >= self.forget_at {
            self.known.retain(|_, known| known.file.strong_count() > 0);
            self.forget_at = MANY.max(2 * self.known.len());
        }
        let known = self.known.entry(match identity {
            FileIdentity::BuildId(id) => (mmap.path.into(), id.into(), (0, 0)),
            FileIdentity::Inode { inode, generation, .. } => (mmap.path.into(), Vec::new(), (inode, generation)),
        });
        let known = known.or_default();
        let modified = |mapped: &MappedFile| mapped.file.metadata().and_then(|metadata| metadata.modified()).ok();
        let held = known.file.upgrade().filter(|mapped| modified(mapped) == known.version.0);
        let file = held.or_else(|| {
            let mapped = Arc::new(mapped_file(mmap)?);
            // It was written over in place, which leaves its inode as it was.
            let is_rewritten = known.version.0.is_some_and(|before| Some(before) != modified(&mapped));
            known.version = (modified(&mapped), known.version.1 + u64::from(is_rewritten && !is_dump_path(mmap.path)));
            known.file = Arc::downgrade(&mapped);
            let wants_id = self.adds_build_ids && matches!(identity, FileIdentity::Inode { .. });
            known.build_id = wants_id.then(|| build_id_in(&mapped.file).ok()?).flatten();
            known.build_id.iter_mut().for_each(|id| id.truncate(MAX_ID_SIZE));
            Some(mapped)
        });
        if file.is_none() && self.unidentified.len() < MANY {
            self.unidentified.insert(OsStr::from_bytes(mmap.path).into());
        }
        let identity = match (identity, &known.build_id) {
            (FileIdentity::BuildId(_), _) => None,
            (_, Some(id)) => Some(FileIdentity::BuildId(id)),
            (FileIdentity::Inode { major, minor, inode, generation }, None) => {
                Some(FileIdentity::Inode { major, minor, inode, generation: generation + (known.version.1 << 32) })
            }
        };
        let may_hold =
            |mapped: &Arc<MappedFile>| is_dump_path(mmap.path) || descriptors_left(&mapped.file) >= FEW_DESCRIPTORS;
        (file.filter(|mapped| Arc::strong_count(mapped) > 1 || may_hold(mapped)), identity)
    }

    /// The files that were no longer the mapped ones when they were looked for.
    pub fn into_unidentified(self) -> Vec<PathBuf> {
        self.unidentified.into_iter().collect()
    }
}

/// The file that was mapped: by the process's own links while it lives, and by its path after that.
pub(crate) fn mapped_file(mmap: &Mmap<'_>) -> Option<MappedFile> {
    let process = PathBuf::from(format!("/proc/{}", mmap.pid));
    let (path, root) = (Path::new(OsStr::from_bytes(mmap.path)), process.join("root"));
    let usual = [
        root.join(path.strip_prefix("/").ok()?),
        path.into(),
        process.join(format!("map_files/{:x}-{:x}", mmap.start, mmap.start.wrapping_add(mmap.length))),
        process.join("exe"),
    ];
    // A file with no name, such as one in memory, may still be open there.
    let descriptors = std::iter::once_with(|| fs::read_dir(process.join("fd"))).flatten().flatten().flatten();
    let has_its_name =
        |link: &PathBuf| fs::read_link(link).is_ok_and(|target| target.as_os_str().as_bytes().starts_with(mmap.path));
    let mut candidates = usual.into_iter().chain(descriptors.map(|entry| entry.path()).filter(has_its_name));
    let file = candidates.find_map(|candidate| match mmap.details?.file {
        FileIdentity::BuildId(id) => open_regular(&candidate)
            .ok()
            .filter(|file| build_id_in(file).is_ok_and(|own| own.is_some_and(|own| own.starts_with(id)))),
        // Device numbers are not compared: on overlays and btrfs, mappings and stat give different ones.
        FileIdentity::Inode { inode, generation, .. } => open_regular(&candidate).ok().filter(|file| {
            let is_reused = || generation != 0 && generation_of(file).is_some_and(|now| now != generation);
            file.metadata().is_ok_and(|metadata| metadata.ino() == inode) && !is_reused()
        }),
    })?;
    let place = |path: &Path| fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    let is_foreign = place(&root).is_some_and(|own| Some(own) != place(Path::new("/")));
    Some(MappedFile { file, root: is_foreign.then_some(root) })
}

/// What tells a file from an earlier one that had its inode number, where the file system says.
fn generation_of(file: &File) -> Option<u64> {
    let mut generation: libc::c_long = 0;
    // SAFETY: this request writes at most one long through the pointer.
    let result = unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_GETVERSION, &raw mut generation) };
    (result == 0).then_some(u64::from(generation as u32))
}
