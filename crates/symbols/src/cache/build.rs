//! The files that the cache keeps for one build, and finding them on this machine.

use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::build_id::{self, RECORDED_SIZE, hex};
use crate::bytes::Bytes;
use crate::debuginfod::Artifact;
use crate::elf::Elf;
use crate::kallsyms::Kallsyms;
use crate::search::{Places, Search, by_build_id, path_from, verified};
use crate::{Loader, Settings, Unavailable, host};

pub(super) const KERNEL: &str = "[kernel.kallsyms]";
const VDSO: &str = "[vdso]";
const PUBLIC: u32 = 0o644;
/// The kernel's addresses are a secret, and so may be a file whose own mode is not known.
const PRIVATE: u32 = 0o600;

/// One build of a program, library, module or kernel.
pub struct Build {
    /// Its path, or a name such as `[vdso]`.
    pub path: PathBuf,
    /// Its build id, cut to the size that recordings have room for.
    pub id: Vec<u8>,
    /// Its files.
    pub parts: Vec<Part>,
}

/// One file of a [`Build`].
pub struct Part {
    /// `elf`, `debug`, `vdso`, `kallsyms` or `probes`.
    pub name: &'static str,
    /// Its permissions, which are the original's.
    pub mode: u32,
    bytes: Bytes,
}

impl Part {
    /// The list of probes that perf keeps beside a file.
    pub fn probes(text: String) -> Self {
        Self { name: "probes", mode: PUBLIC, bytes: text.into_bytes().into() }
    }

    /// Its contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn of(name: &'static str, file: &Elf) -> Self {
        let mode = file.path.metadata().map_or(PRIVATE, |it| it.permissions().mode() & 0o755);
        Self { name, mode, bytes: file.bytes.clone() }
    }
}

impl Build {
    /// That of an open file whose real path is `path`, with any separate debug file. `None` if it has no build id.
    pub fn of_file(path: &Path, file: &File, settings: &Settings) -> io::Result<Option<Self>> {
        let bytes = Bytes::map(file)?;
        let Some(id) = build_id::in_bytes(&bytes)?.filter(|id| id.len() > 1) else { return Ok(None) };
        let mut parts = vec![Part { name: "elf", mode: file.metadata()?.permissions().mode() & 0o755, bytes }];
        if let Ok(image) = Elf::parse(path, parts[0].bytes.clone()) {
            let search = Search::new(&Arc::new(Places::new(settings.clone())), path, Some(&id));
            parts.extend(debug_part(&search, &image));
        }
        Ok(Some(Self::new(path, &id, parts)))
    }

    fn new(path: &Path, id: &[u8], parts: Vec<Part>) -> Self {
        Self { path: path.into(), id: id[..id.len().min(RECORDED_SIZE)].to_vec(), parts }
    }

    /// The folder that holds its parts, from the cache's root. No path from a recording leads out of that.
    pub fn folder(&self) -> PathBuf {
        folder_of(&self.path).join(hex(&self.id))
    }

    /// The link by which it is found, from the cache's root, and what that says.
    pub fn link(&self) -> (PathBuf, PathBuf) {
        (by_build_id(Path::new(""), &self.id, ""), Path::new("../..").join(self.folder()))
    }
}

/// The folder that holds every build of a path, from the cache's root.
pub(super) fn folder_of(path: &Path) -> PathBuf {
    path.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

fn debug_part(search: &Search, image: &Elf) -> Option<Part> {
    if image.has_symtab() && image.has_dwarf() {
        return None;
    }
    let nearby = [Elf::has_dwarf, Elf::has_symtab].into_iter().find_map(|has| search.debug_file(Some(image), has));
    let file = nearby.filter(|file| file.bytes[..] != image.bytes[..]).or_else(|| search.download_debug_file())?;
    Some(Part::of("debug", &file))
}

impl Loader {
    /// The files of a build that a recording names, from the cache or from where they were.
    pub fn find_build(&self, path: &Path, id: &[u8]) -> Result<Build, Unavailable> {
        let path = path.as_os_str().as_bytes().strip_suffix(b" (deleted)").map_or(path, path_from);
        let search = Search::new(&self.places, path, Some(id));
        let missing = || search.problems.first_or(Unavailable::NotFound { path: path.into() });
        let id = search.id().filter(|id| id.len() > 1).ok_or_else(missing)?;
        let parts = if path == Path::new(KERNEL) {
            vec![self.kernel_part(&search)?]
        } else if path == Path::new(VDSO) {
            let own = host::own_vdso().and_then(|own| verified(own, Some(id)).ok());
            let image = own.or_else(|| search.open_each(self.places.cached(Some(id), "vdso")).next());
            vec![Part { name: "vdso", mode: PUBLIC, bytes: image.ok_or(Unavailable::OtherVdso)?.bytes }]
        } else {
            let copies = search.open_each([self.places.cached(Some(id), "elf"), self.places.copies_of(path)].concat());
            let fullest = copies.max_by_key(|copy| (!copy.lacks_code(), copy.has_dwarf(), copy.has_symtab()));
            let image = fullest.or_else(|| search.download(id, Artifact::Executable)).ok_or_else(missing)?;
            [Part::of("elf", &image)].into_iter().chain(debug_part(&search, &image)).collect()
        };
        Ok(Build::new(path, id, parts))
    }

    fn kernel_part(&self, search: &Search) -> Result<Part, Unavailable> {
        let live = self.kernel.is_running().then(|| PathBuf::from("/proc/kallsyms"));
        let cached = self.places.cached(search.id(), "kallsyms").into_iter().filter(|path| path.exists());
        let text = live.into_iter().chain(cached).find_map(|path| search.problems.note(Kallsyms::copy_of(&path)));
        let text = text.ok_or_else(|| search.problems.first_or(Unavailable::OtherKernel))?;
        Ok(Part { name: "kallsyms", mode: PRIVATE, bytes: text.into() })
    }
}
