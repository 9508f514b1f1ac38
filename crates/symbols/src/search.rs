//! Where images and debug files are looked for, and how a candidate is checked.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object::Endian;

use crate::build_id::{self, RECORDED_SIZE, hex};
use crate::bytes::string_at;
use crate::debuginfod::{Artifact, Debuginfod};
use crate::elf::Elf;
use crate::error::Problems;
use crate::{Settings, Unavailable};

const DEBUG_ROOT: &str = "/usr/lib/debug";

/// What all of a loader's searches share.
pub(crate) struct Places {
    pub settings: Settings,
    debuginfod: Debuginfod,
}

impl Places {
    pub fn new(settings: Settings) -> Self {
        Self { debuginfod: Debuginfod::new(&settings), settings }
    }

    /// Where a path of the recorded machine is on this one.
    pub fn rooted(&self, path: impl AsRef<Path>) -> PathBuf {
        match &self.settings.symfs {
            Some(root) => beneath(root, path.as_ref()),
            None => path.as_ref().into(),
        }
    }

    /// The path itself, then its file name directly in the symfs folder.
    pub fn copies_of(&self, path: &Path) -> Vec<PathBuf> {
        let flat = self.settings.symfs.as_ref().zip(path.file_name()).map(|(root, name)| root.join(name));
        [self.rooted(path)].into_iter().chain(flat).collect()
    }

    /// Where perf's cache may keep the file of that build, which it calls `elf`, `debug`, `vdso` or `kallsyms`.
    pub fn cached(&self, id: Option<&[u8]>, name: &str) -> Vec<PathBuf> {
        let in_symfs = self.settings.symfs.as_ref().map(|root| root.join(".debug"));
        let Some((cache, id)) = in_symfs.as_ref().or(self.settings.build_id_cache.as_ref()).zip(id) else {
            return Vec::new();
        };
        let mut padded = id.to_vec();
        padded.resize(RECORDED_SIZE, 0);
        let entry = |id| match name {
            "kallsyms" => cache.join("[kernel.kallsyms]").join(hex(id)),
            _ => by_build_id(cache, id, ""),
        };
        // In old caches the entry is the file itself.
        let file = |entry: PathBuf| if entry.is_file() { entry } else { entry.join(name) };
        let mut paths = vec![file(entry(id)), file(entry(&padded))];
        paths.dedup();
        paths
    }

    /// Whether a file is cached or downloaded, so that its owner did not make it.
    pub fn is_copy(&self, path: &Path) -> bool {
        let caches = [&self.settings.build_id_cache, &self.settings.debuginfod_cache];
        // A download that no cache could take has only a name.
        path.parent() == Some(Path::new("")) || caches.into_iter().flatten().any(|cache| path.starts_with(cache))
    }

    /// Where the debug file of that build is installed or cached.
    pub fn debug_files_by_id(&self, id: Option<&[u8]>) -> Vec<PathBuf> {
        let installed = id.map(|id| by_build_id(&self.rooted(DEBUG_ROOT), id, ".debug"));
        installed.into_iter().chain(self.cached(id, "debug")).collect()
    }

    /// Where the debug file of `path` may be, by the name in its debug link and by its own.
    fn debug_files_by_name(&self, path: &Path, link: Option<&Path>) -> Vec<PathBuf> {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return Vec::new() };
        let mut folders = vec![folder.into(), folder.join(".debug"), beneath(Path::new(DEBUG_ROOT), folder)];
        // Packages from before /lib was merged into /usr/lib.
        folders.extend(folder.strip_prefix("/usr").map(|rest| Path::new(DEBUG_ROOT).join(rest)));
        let mut folders: Vec<_> = folders.iter().map(|folder| self.rooted(folder)).collect();
        folders.extend(self.settings.symfs.clone());
        let names = [link.map(PathBuf::from), Some(Path::new(name).with_added_extension("debug")), Some(name.into())];
        names.iter().flatten().flat_map(|name| folders.iter().map(move |folder| beneath(folder, name))).collect()
    }
}

fn beneath(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

pub(crate) fn by_build_id(root: &Path, id: &[u8], suffix: &str) -> PathBuf {
    let (first, rest) = id.split_at(id.len().min(1));
    root.join(".build-id").join(hex(first)).join(hex(rest) + suffix)
}

pub(crate) fn path_from(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Refuses a file that is not of the build `id`.
pub(crate) fn verified(file: Elf, id: Option<&[u8]>) -> Result<Elf, Unavailable> {
    match id {
        Some(id) if !file.build_id.as_ref().is_some_and(|found| build_id::matches(id, found)) => {
            Err(Unavailable::BuildIdMismatch { path: file.path, recorded: id.to_vec(), found: file.build_id })
        }
        _ => Ok(file),
    }
}

/// The search for one binary's files. It lives on in the binary, to find DWARF when that is first needed.
pub(crate) struct Search {
    pub places: Arc<Places>,
    /// The binary's path on the recorded machine.
    pub path: PathBuf,
    pub build_id: Option<Vec<u8>>,
    pub problems: Problems,
}

impl Search {
    pub fn new(places: &Arc<Places>, path: &Path, build_id: Option<&[u8]>) -> Self {
        let build_id = build_id::unpadded(build_id).map(<[u8]>::to_vec);
        Self { places: places.clone(), path: path.into(), build_id, problems: Problems::default() }
    }

    pub fn id(&self) -> Option<&[u8]> {
        self.build_id.as_deref()
    }

    /// The candidates that exist and are of the right build, opened as they are asked for.
    pub fn open_each(&self, candidates: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = Elf> {
        let open = |path: PathBuf| Elf::open(&path).and_then(|file| verified(file, self.id()));
        candidates.into_iter().filter_map(move |path| self.problems.note(open(path)))
    }

    pub fn download_debug_file(&self) -> Option<Elf> {
        self.download(self.id()?, Artifact::DebugInfo)
    }

    pub fn download(&self, id: &[u8], artifact: Artifact) -> Option<Elf> {
        self.places.debuginfod.fetch(id, artifact, &self.problems)
    }

    /// The first separate debug file on this machine that belongs to the binary and has what is wanted.
    pub fn debug_file(&self, image: Option<&Elf>, is_wanted: fn(&Elf) -> bool) -> Option<Elf> {
        let link = image.and_then(debug_link);
        if self.build_id.is_none() && link.is_none() {
            return None;
        }
        let named = self.places.debug_files_by_name(&self.path, link.as_ref().map(|link| link.0.as_path()));
        let originals = self.places.copies_of(&self.path);
        // The cache may have the program as it was before it was stripped.
        let unstripped = self.places.cached(self.id(), "elf");
        let candidates = self.places.debug_files_by_id(self.id()).into_iter().chain(named).chain(unstripped);
        candidates.filter(|path| !originals.contains(path) && path.is_file()).find_map(|path| {
            let file = self.problems.note(Elf::open(&path)).filter(is_wanted)?;
            self.problems.note(match &link {
                Some((_, checksum)) if self.build_id.is_none() || file.build_id.is_none() => {
                    (crc32fast::hash(&file.bytes) == *checksum)
                        .then_some(file)
                        .ok_or(Unavailable::StaleDebugFile { path })
                }
                _ => verified(file, self.id()),
            })
        })
    }
}

/// The name and CRC-32 of the debug file that `.gnu_debuglink` asks for.
fn debug_link(image: &Elf) -> Option<(PathBuf, u32)> {
    let data = image.data(image.section(".gnu_debuglink")?).ok()?;
    let name = string_at(&data, 0);
    let checksum = data.get((name.len() + 1).next_multiple_of(4)..)?.first_chunk()?;
    Some((path_from(name).into(), image.endian.read_u32(*checksum)))
}
