//! Reaching a folder without following a link that another user planted.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Dir, Mode, OFlags};
use rustix::io::Errno;
use tempfile::TempDir;

use crate::handle::{HOLD, Handle};
use crate::{Place, is_trusted};

/// The kernel's limit on the links in one path.
const MAX_LINKS: u32 = 40;
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// A folder that stays the same one, whatever happens to its path.
#[derive(Clone, Debug)]
pub struct Folder(pub(crate) Arc<Handle>);

/// The links that have been followed for one path.
#[derive(Default)]
pub(crate) struct Links(u32);

impl Links {
    /// The text of one more.
    pub fn read(&mut self, link: &Handle) -> io::Result<PathBuf> {
        self.0 += 1;
        if self.0 > MAX_LINKS {
            return Err(Errno::LOOP.into());
        }
        Ok(OsString::from_vec(rustix::fs::readlinkat(&link.file, "", Vec::new())?.into_bytes()).into())
    }
}

impl Folder {
    /// The folder at a path. Another user's link is followed only to a folder of that user's own.
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::start_of(path)?.walk(path, None, &mut Links::default())
    }

    /// The same, making the folders that are missing.
    pub fn make(path: &Path, mode: u32) -> io::Result<Self> {
        Self::start_of(path)?.walk(path, Some(mode), &mut Links::default())
    }

    /// A folder inside this one, reached through no link and no `..`. With a mode, missing ones are made.
    pub fn beneath(&self, path: &Path, mode: Option<u32>) -> io::Result<Self> {
        path.components().try_fold(self.clone(), |folder, part| match part {
            Component::CurDir => Ok(folder),
            Component::Normal(name) => folder.child(name, mode).map_err(|error| match error.kind() {
                ErrorKind::NotADirectory => {
                    let path = folder.path().join(name);
                    io::Error::new(error.kind(), format!("{} is a file or link, not a folder", path.display()))
                }
                _ => error,
            }),
            _ => Err(io::Error::other(format!("{} leads outside its folder", path.display()))),
        })
    }

    /// The place of a path [beneath](Self::beneath) this folder.
    pub fn place(&self, path: impl AsRef<Path>, mode: Option<u32>) -> io::Result<Place> {
        let path = path.as_ref();
        let (above, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        Ok(Place { folder: self.beneath(above, mode)?, name: name.into() })
    }

    /// Everything in it.
    pub fn places(&self) -> io::Result<Vec<Place>> {
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        let mut places = Vec::new();
        for entry in Dir::new(rustix::fs::openat(&self.0.file, ".", flags, Mode::empty())?)? {
            let name = OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned();
            places.extend((name != "." && name != "..").then(|| Place { folder: self.clone(), name }));
        }
        Ok(places)
    }

    /// The path by which it was reached, without links. That of the current folder is empty.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub(crate) fn start_of(path: &Path) -> io::Result<Self> {
        let (name, shown) = if path.is_absolute() { ("/", "/") } else { (".", "") };
        Ok(Self(Handle::new(rustix::fs::open(name, HOLD, Mode::empty())?, shown.into())?.into()))
    }

    pub(crate) fn walk(&self, path: &Path, mode: Option<u32>, links: &mut Links) -> io::Result<Self> {
        path.components().try_fold(self.clone(), |folder, part| match part {
            Component::RootDir => Self::start_of(path),
            Component::CurDir => Ok(folder),
            _ => match folder.child(part.as_os_str(), mode) {
                Err(error) if error.kind() == ErrorKind::NotADirectory => folder.through(part.as_os_str(), links),
                child => child,
            },
        })
    }

    fn child(&self, name: &OsStr, mode: Option<u32>) -> io::Result<Self> {
        let hold = || self.hold(name, OFlags::DIRECTORY | OFlags::NOFOLLOW).map(|held| Self(held.into()));
        match (hold(), mode) {
            (Err(error), Some(mode)) if error.kind() == ErrorKind::NotFound => {
                match rustix::fs::mkdirat(&self.0.file, name, Mode::from_raw_mode(mode)) {
                    Ok(()) | Err(Errno::EXIST) => hold(),
                    Err(error) => Err(error.into()),
                }
            }
            (child, _) => child,
        }
    }

    /// The folder that a link in this one leads to.
    fn through(&self, name: &OsStr, links: &mut Links) -> io::Result<Self> {
        let link = self.hold(name, OFlags::NOFOLLOW)?;
        if !link.metadata.is_symlink() {
            return Err(Errno::NOTDIR.into());
        }
        // The text of /proc/PID/root and its like is not where they lead.
        if link.is_in_procfs()? {
            return Ok(Self(self.hold(name, OFlags::DIRECTORY)?.into()));
        }
        let folder = self.walk(&links.read(&link)?, None, links)?;
        if self.is_planted(&link) && folder.0.metadata.uid() != link.metadata.uid() {
            return Err(planted_link(&link));
        }
        Ok(folder)
    }

    pub(crate) fn hold(&self, name: &OsStr, flags: OFlags) -> io::Result<Handle> {
        Handle::new(rustix::fs::openat(&self.0.file, name, HOLD | flags, Mode::empty())?, self.path().join(name))
    }

    /// Whether another user can put things here.
    pub(crate) fn is_exposed(&self) -> bool {
        self.0.metadata.mode() & WRITABLE_BY_OTHERS != 0 || !is_trusted(self.0.metadata.uid())
    }

    /// Whether something in this folder is another user's, who could have put it here.
    pub(crate) fn is_planted(&self, entry: &Handle) -> bool {
        !is_trusted(entry.metadata.uid()) && self.is_exposed()
    }
}

/// A new folder in `TMPDIR` that no other user may enter, whatever the umask.
pub fn temporary_folder() -> io::Result<TempDir> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()
}

pub(crate) fn planted_link(link: &Handle) -> io::Error {
    let (path, user) = (link.path.display(), link.metadata.uid());
    io::Error::other(format!("{path} is a link that another user (uid {user}) made, so it is not followed"))
}
