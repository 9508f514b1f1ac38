//! The build ids of the files that mappings name without one.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hashbrown::{HashMap, HashSet};
use tachy_files::open_regular;
use tachy_format::{CpuMode, Header};
use tachy_symbols::{
    RecordedKernel, build_id_in, build_id_of, loaded_module_build_id, own_vdso_build_id, running_kernel_build_id,
};

use crate::Problem;

pub(crate) const KERNEL: &[u8] = b"[kernel.kallsyms]";
/// perf.data has room for this many bytes of an id.
const MAX_SIZE: usize = 20;

/// A file, as a mapping or a note has it.
#[derive(Clone, Copy)]
pub(crate) struct Mapped<'a> {
    pub path: &'a [u8],
    pub is_kernel: bool,
    /// 0 if it is not known.
    pub inode: u64,
    /// A process that has mapped it.
    pub pid: Option<i32>,
}

/// An inode, and the id of its file if that has one.
type Reading = (u64, Option<Vec<u8>>);

pub(crate) struct Identifier {
    /// The ids that the user or the recording gives, by path.
    given: HashMap<Vec<u8>, Vec<u8>>,
    /// The paths whose ids the user gives, which hold even for a mapping that has its own.
    overruled: HashSet<Vec<u8>>,
    /// What was read of each path, by inode.
    read: HashMap<Vec<u8>, Vec<Reading>>,
    /// What is wrong with a path's id, which matters only if it is used.
    doubts: HashMap<Vec<u8>, Problem>,
    is_same_kernel: bool,
    /// The recording names another kernel, and the user has not been told.
    is_foreign: bool,
    recorded_at: Option<SystemTime>,
}

pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Where a process that is still running has a path, which in a container is another file.
pub(crate) fn in_root_of(pid: i32, path: &Path) -> PathBuf {
    Path::new(&format!("/proc/{pid}/root")).join(path.strip_prefix("/").unwrap_or(path))
}

impl Identifier {
    pub fn new(header: &Header, known: &[(Vec<u8>, Vec<u8>)], recorded_at: Option<SystemTime>) -> Self {
        let features = &header.features;
        let on_host = features.build_ids.iter().filter(|it| matches!(it.mode, CpuMode::Kernel | CpuMode::User));
        let given: HashMap<_, _> =
            on_host.map(|it| (it.path.clone(), it.id.clone())).chain(known.iter().cloned()).collect();
        let (release, arch) = (features.os_release.clone(), features.arch.clone());
        let kernel = RecordedKernel { build_id: given.get(KERNEL).cloned(), release, arch, reference: None };
        let is_same_kernel = kernel.is_running();
        let is_foreign = !is_same_kernel && kernel.release.is_some();
        let overruled = known.iter().map(|(path, _)| path.clone()).collect();
        Self { given, overruled, read: HashMap::new(), doubts: HashMap::new(), is_same_kernel, is_foreign, recorded_at }
    }

    pub fn is_overruled(&self, path: &[u8]) -> bool {
        self.overruled.contains(path)
    }

    /// Takes in an id that a pipe has sent late.
    pub fn learn(&mut self, path: &[u8], id: &[u8]) {
        self.given.entry_ref(path).or_insert_with(|| id.to_vec());
    }

    /// A file's id. Each file is read once, so ask while its process may still be running.
    pub fn id_of(&mut self, file: Mapped<'_>) -> Option<Vec<u8>> {
        if let Some(id) = self.given.get(file.path) {
            return Some(id.clone());
        }
        let mut earlier = self.read.get(file.path).into_iter().flatten().rev();
        if let Some((_, id)) = earlier.find(|(inode, _)| file.inode == 0 || *inode == file.inode) {
            return id.clone();
        }
        let id = self.look_up(file).map(|id| id[..id.len().min(MAX_SIZE)].to_vec());
        self.read.entry_ref(file.path).or_default().push((file.inode, id.clone()));
        id
    }

    /// What is wrong with a path's id, the first time that this is asked.
    pub fn take_doubt(&mut self, path: &[u8]) -> Option<Problem> {
        let was_read = self.read.get(path).is_some_and(|ids| ids.iter().any(|(_, id)| id.is_some()));
        self.doubts
            .remove(path)
            .or_else(|| (was_read && std::mem::take(&mut self.is_foreign)).then_some(Problem::Elsewhere))
    }

    fn look_up(&mut self, file: Mapped<'_>) -> Option<Vec<u8>> {
        match file.path {
            // A path under /lib/modules names its release, but nothing else here is known to be the recorded kernel's.
            [b'/', ..] if file.is_kernel => build_id_of(as_path(file.path)).ok()?,
            [b'[', ..] if !self.is_same_kernel => None,
            KERNEL => running_kernel_build_id(),
            b"[vdso]" => own_vdso_build_id(),
            [b'[', name @ .., b']'] if file.is_kernel => loaded_module_build_id(str::from_utf8(name).ok()?),
            [b'/', ..] if !is_special(file.path) => self.read_file(file).unwrap_or_else(|cause| {
                if cause.kind() != ErrorKind::InvalidData {
                    self.doubts.insert(file.path.to_vec(), Problem::Unidentified(as_path(file.path).into(), cause));
                }
                None
            }),
            _ => None,
        }
    }

    fn read_file(&mut self, file: Mapped<'_>) -> io::Result<Option<Vec<u8>>> {
        let path = as_path(file.path);
        let inner = file.pid.map(|pid| in_root_of(pid, path));
        let inner = inner.filter(|inner| inner.metadata().is_ok_and(|it| it.ino() == file.inode));
        let opened = open_regular(inner.as_deref().unwrap_or(path))?;
        let (id, modified) = (build_id_in(&opened)?, opened.metadata()?.modified()?);
        if id.is_some() && self.recorded_at.is_some_and(|time| modified > time) {
            self.doubts.insert(file.path.to_vec(), Problem::Changed(path.into()));
        }
        Ok(id)
    }
}

/// Whether a path is a name for memory, or a device.
fn is_special(path: &[u8]) -> bool {
    let is_device = path.starts_with(b"/dev/") && !path.starts_with(b"/dev/shm/");
    is_device || ["//", "/anon_hugepage", "/SYSV", "/memfd:"].iter().any(|start| path.starts_with(start.as_bytes()))
}
