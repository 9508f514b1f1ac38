//! The build id of every mapped file, gathered as its mapping goes by.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use hashbrown::HashMap;
use tachy_format::CpuMode;
use tachy_format::features::BuildId;
use tachy_format::record::{FileIdentity, Mmap};
use tachy_kernel::machine::Module;
use tachy_symbols::{build_id_of, loaded_module_build_id, own_vdso_build_id, running_kernel_build_id};

use crate::preamble::{KERNEL_NAME, module_name};

/// perf.data has no room for more of an id.
const MAX_ID_SIZE: usize = 20;

/// The path of a mapping, and its device, inode and generation.
type FileKey = (Vec<u8>, (u32, u32, u64, u64));

/// The build ids of a recording.
#[derive(Default)]
pub(crate) struct BuildIds {
    found: BTreeSet<(CpuMode, Vec<u8>, Vec<u8>)>,
    /// What was read from files whose mappings came without an id.
    read: HashMap<FileKey, Option<Vec<u8>>>,
    unidentified: BTreeSet<PathBuf>,
}

impl BuildIds {
    /// Starts with those that no mapping carries.
    pub fn of_machine(modules: &[Module]) -> Self {
        let kernel = (CpuMode::Kernel, KERNEL_NAME.into(), running_kernel_build_id());
        let vdso = (CpuMode::User, "[vdso]".into(), own_vdso_build_id());
        let modules =
            modules.iter().map(|module| (CpuMode::Kernel, module_name(module), loaded_module_build_id(&module.name)));
        let all = [kernel, vdso].into_iter().chain(modules);
        Self { found: all.filter_map(|(mode, name, id)| Some((mode, name.into(), id?))).collect(), ..Self::default() }
    }

    /// Notes a mapping's id. Returns it if the mapping lacks it, and it could be read from the very file that is mapped.
    pub fn learn(&mut self, mmap: &Mmap<'_>) -> Option<&[u8]> {
        let is_file = mmap.path.starts_with(b"/") && !mmap.path.starts_with(b"//");
        let (major, minor, inode, generation) = match mmap.details.filter(|_| is_file && !mmap.is_data)?.file {
            FileIdentity::BuildId(id) => {
                self.found.insert((CpuMode::User, mmap.path.into(), id.into()));
                return None;
            }
            FileIdentity::Inode { major, minor, inode, generation } => (major, minor, inode, generation),
        };
        let id = self.read.entry((mmap.path.into(), (major, minor, inode, generation))).or_insert_with(|| {
            let Some(file) = mapped_file(mmap, inode, generation) else {
                // Nothing else can be mistaken for a file that had no name left when it was mapped.
                let path = (!mmap.path.ends_with(b" (deleted)")).then(|| OsStr::from_bytes(mmap.path).into());
                self.unidentified.extend(path);
                return None;
            };
            let mut id = build_id_of(&path_of(&file)).ok()??;
            id.truncate(MAX_ID_SIZE);
            self.found.insert((CpuMode::User, mmap.path.into(), id.clone()));
            Some(id)
        });
        id.as_deref()
    }

    /// The header's list.
    pub fn list(&self) -> Vec<BuildId> {
        self.found.iter().cloned().map(|(mode, path, id)| BuildId { path, id, mode, machine_pid: -1 }).collect()
    }

    /// The files that were no longer the mapped ones when they were looked for.
    pub fn into_unidentified(self) -> Vec<PathBuf> {
        self.unidentified.into_iter().collect()
    }
}

fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// A handle on the file that was mapped: by the process's own links while it lives, and by its path after that.
fn mapped_file(mmap: &Mmap<'_>, inode: u64, generation: u64) -> Option<File> {
    let process = PathBuf::from(format!("/proc/{}", mmap.pid));
    let path = Path::new(OsStr::from_bytes(mmap.path));
    let candidates = [
        process.join("root").join(path.strip_prefix("/").ok()?),
        path.into(),
        process.join(format!("map_files/{:x}-{:x}", mmap.start, mmap.start.wrapping_add(mmap.length))),
        process.join("exe"),
    ];
    candidates.into_iter().find_map(|candidate| {
        // O_PATH opens no device and waits for no FIFO.
        let file = File::options().read(true).custom_flags(libc::O_PATH).open(candidate).ok()?;
        // Device numbers are not compared: on overlays and btrfs, mappings and stat give different ones.
        let metadata = file.metadata().ok().filter(|metadata| metadata.ino() == inode)?;
        let is_reused =
            metadata.is_file() && generation != 0 && generation_of(&file).is_some_and(|now| now != generation);
        (!is_reused).then_some(file)
    })
}

/// What tells a file from an earlier one that had its inode number, where the file system says.
fn generation_of(handle: &File) -> Option<u64> {
    let file = File::open(path_of(handle)).ok()?;
    let mut generation: libc::c_long = 0;
    // SAFETY: this request writes at most one long through the pointer.
    let result = unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_GETVERSION, &raw mut generation) };
    (result == 0).then_some(u64::from(generation as u32))
}
