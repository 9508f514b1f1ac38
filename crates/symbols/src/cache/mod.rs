//! perf's build-id cache: `PATH/ID/elf` and its like, found through a link `.build-id/xx/rest`.

mod build;

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

pub use build::{Build, Part};
use build::{KERNEL, folder_of};
use tachy_files::{Folder, PRIVATE, Place};

use crate::build_id::{self, RECORDED_SIZE, hex};
use crate::search::by_build_id;
use crate::{build_id_of, running_kernel_build_id};

/// The folder of links.
pub const LINKS: &str = ".build-id";

/// As in perf.
const FOLDER_MODE: u32 = 0o755;

/// A cache, which need not exist yet.
pub struct Cache {
    root: PathBuf,
}

/// A build that is in the cache.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cached {
    /// Its build id.
    pub id: Vec<u8>,
    /// Where it came from, or a name such as `[vdso]`.
    pub path: PathBuf,
}

impl Cached {
    /// Whether this machine still has that build where it came from.
    pub fn is_current(&self) -> bool {
        let now = match self.path == Path::new(KERNEL) {
            true => running_kernel_build_id(),
            false => self.path.is_absolute().then(|| build_id_of(&self.path).ok()?).flatten(),
        };
        now.is_some_and(|now| build_id::matches(&self.id, &now))
    }
}

/// The bytes of a build id in hexadecimal.
pub fn parse_build_id(text: &[u8]) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let byte = |pair: &[u8]| Some((digit(&pair[0])? << 4 | digit(pair.get(1)?)?) as u8);
    text.chunks(2).map(byte).collect::<Option<Vec<_>>>().filter(|id| (2..=RECORDED_SIZE).contains(&id.len()))
}

/// The folder that a link's text leads to, from the cache's root, unless that is outside the cache.
pub fn linked_folder(target: &Path) -> Option<&Path> {
    let folder = target.strip_prefix("../..").ok()?;
    let is_inside = folder.components().all(|part| matches!(part, Component::Normal(_)));
    (is_inside && folder.file_name().is_some_and(|name| parse_build_id(name.as_bytes()).is_some())).then_some(folder)
}

impl Cache {
    /// The cache in this folder.
    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    /// Its folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Adds the parts that it lacks of a build. Each is a copy, which a later build in place cannot spoil.
    pub fn add(&self, build: &Build) -> io::Result<()> {
        self.store(build, false)
    }

    /// Adds a build, in place of any files of the same id.
    pub fn update(&self, build: &Build) -> io::Result<()> {
        let earlier = self.folder(&build.id).filter(|earlier| *earlier != build.folder());
        self.store(build, true)?;
        earlier.map_or(Ok(()), |earlier| self.delete(&earlier))
    }

    fn store(&self, build: &Build, replaces: bool) -> io::Result<()> {
        // One build may be at several paths, and is kept once.
        let kept = self.folder(&build.id).filter(|kept| !replaces && self.root.join(kept).is_dir());
        let folder = kept.clone().unwrap_or_else(|| build.folder());
        let entry = self.new_place(&folder)?;
        // In old caches the entry is the file itself.
        if entry.metadata()?.is_some_and(|it| it.is_file()) {
            entry.remove()?;
        }
        for part in &build.parts {
            let path = folder.join(part.name);
            // perf adds the user's own probes to that list.
            if (replaces && part.name != "probes") || !self.root.join(&path).exists() {
                self.put_file(&path, part.mode, part.bytes())?;
            }
        }
        let (link, target) = build.link();
        if kept.is_none() { self.put_link(&link, &target) } else { Ok(()) }
    }

    /// Puts a file at a path from the cache's root. It gets no special bit of the mode, and only its owner may write it.
    pub fn put_file(&self, path: &Path, mode: u32, mut contents: impl Read) -> io::Result<()> {
        let mut draft = self.new_place(path)?.draft(PRIVATE)?;
        io::copy(&mut contents, &mut draft.file)?;
        draft.file.set_permissions(Permissions::from_mode(mode & 0o755))?;
        draft.keep()
    }

    /// Puts a link at a path from the cache's root.
    pub fn put_link(&self, path: &Path, target: &Path) -> io::Result<()> {
        self.new_place(path)?.link_to(target)
    }

    /// Paths here are made of what recordings and archives say, so no link inside the cache is followed to change it.
    fn new_place(&self, path: &Path) -> io::Result<Place> {
        Folder::make(&self.root, FOLDER_MODE)?.place(path, Some(FOLDER_MODE))
    }

    fn place(&self, path: &Path) -> io::Result<Place> {
        Folder::open(&self.root)?.place(path, None)
    }

    /// Whether it has a file of this build.
    pub fn has(&self, id: &[u8]) -> bool {
        spellings(id).iter().any(|id| {
            let entry = by_build_id(&self.root, id, "");
            entry.is_file() || ["elf", "vdso", "kallsyms"].iter().any(|name| entry.join(name).is_file())
        })
    }

    /// Removes a build. Returns whether it was there.
    pub fn remove(&self, id: &[u8]) -> io::Result<bool> {
        let mut was_there = false;
        for id in spellings(id) {
            let folder = self.folder(&id);
            let link = self.place(&by_build_id(Path::new(""), &id, ""));
            was_there |= if_there(link.and_then(|link| link.remove()))?.is_some();
            folder.map_or(Ok(()), |folder| self.delete(&folder))?;
        }
        Ok(was_there)
    }

    /// Removes every build that came from a path, and returns their ids.
    pub fn purge(&self, path: &Path) -> io::Result<Vec<Vec<u8>>> {
        let folder = folder_of(path);
        let ids: Vec<_> = names_in(&self.root.join(&folder))?.iter().filter_map(|name| parse_build_id(name)).collect();
        for id in &ids {
            self.remove(id)?;
            // perf also copies a build that is already linked to another path.
            self.delete(&folder.join(hex(id)))?;
        }
        Ok(ids)
    }

    /// Every build, in the order of their ids.
    pub fn list(&self) -> io::Result<Vec<Cached>> {
        let (links, mut all) = (self.root.join(LINKS), Vec::new());
        for first in names_in(&links)?.iter().filter(|name| name.len() == 2) {
            for rest in names_in(&links.join(crate::search::path_from(first)))? {
                let id = parse_build_id(&[&first[..], &rest].concat());
                let Some((folder, id)) = id.and_then(|id| Some((self.folder(&id)?, id))) else { continue };
                let path = folder.parent().unwrap_or(&folder);
                let is_name = path.as_os_str().as_bytes().starts_with(b"[");
                all.push(Cached { id, path: Path::new(if is_name { "" } else { "/" }).join(path) });
            }
        }
        all.sort();
        Ok(all)
    }

    /// The folder that a build's link leads to, from the root.
    pub fn folder(&self, id: &[u8]) -> Option<PathBuf> {
        linked_folder(&fs::read_link(by_build_id(&self.root, id, "")).ok()?).map(Path::to_owned)
    }

    /// Deletes an entry, and the folders that this leaves empty.
    fn delete(&self, entry: &Path) -> io::Result<()> {
        if_there(self.place(entry).and_then(|place| place.remove_all()))?;
        let mut above = entry.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        _ = above.try_for_each(|folder| self.place(folder)?.remove_folder());
        Ok(())
    }
}

/// An id as it is, and as old versions of perf pad it.
fn spellings(id: &[u8]) -> [Vec<u8>; 2] {
    let id = build_id::unpadded(Some(id)).unwrap_or(id);
    let mut padded = id.to_vec();
    padded.resize(RECORDED_SIZE, 0);
    [id[..id.len().min(RECORDED_SIZE)].to_vec(), padded]
}

fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

fn names_in(folder: &Path) -> io::Result<Vec<Vec<u8>>> {
    if_there(fs::read_dir(folder))?.into_iter().flatten().map(|it| Ok(it?.file_name().as_bytes().to_vec())).collect()
}
