//! Making, moving and removing what has a name in a folder.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

use crate::folder::Links;
use crate::handle::Handle;
use crate::{Folder, PRIVATE};

/// A name in a [`Folder`]. Nothing that is done to it follows a link of that name.
#[derive(Clone, Debug)]
pub struct Place {
    pub(crate) folder: Folder,
    pub(crate) name: OsString,
}

impl Place {
    /// The last name of a path, in the folder that [`Folder::open`] finds for the rest.
    pub fn of(path: &Path) -> io::Result<Self> {
        Self::within(&Folder::start_of(path)?, path, &mut Links::default())
    }

    pub(crate) fn within(start: &Folder, path: &Path, links: &mut Links) -> io::Result<Self> {
        let text = path.as_os_str().as_bytes();
        if text.is_empty() {
            return Err(Errno::NOENT.into());
        }
        if text.ends_with(b"/") || text.ends_with(b"/.") {
            start.walk(path, None, links)?;
        }
        let (above, name) = path.parent().zip(path.file_name()).unwrap_or((path, ".".as_ref()));
        Ok(Self { folder: start.walk(above, None, links)?, name: name.into() })
    }

    /// The name alone.
    pub fn name(&self) -> &OsStr {
        &self.name
    }

    /// The name after its [folder's path](Folder::path).
    pub fn path(&self) -> PathBuf {
        self.folder.path().join(&self.name)
    }

    /// The place beside it whose name goes on with a dot and this.
    pub fn with_added_extension(&self, extension: &str) -> Self {
        let mut other = self.clone();
        other.name.push(format!(".{extension}"));
        other
    }

    /// What is there, if anything is.
    pub fn metadata(&self) -> io::Result<Option<Metadata>> {
        Ok(self.hold()?.map(|held| held.metadata))
    }

    pub(crate) fn hold(&self) -> io::Result<Option<Handle>> {
        match self.folder.hold(&self.name, OFlags::NOFOLLOW) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            held => held.map(Some),
        }
    }

    /// Opens the regular file that is there, for reading.
    pub fn open_regular(&self) -> io::Result<File> {
        crate::read::regular(&self.hold()?.ok_or(Errno::NOENT)?)
    }

    /// The folder that is there.
    pub fn enter(&self) -> io::Result<Folder> {
        self.folder.beneath(self.name.as_ref(), None)
    }

    /// Makes a file where there is nothing.
    pub fn create(&self, mode: u32) -> io::Result<File> {
        self.create_for(OFlags::RDWR, mode)
    }

    pub(crate) fn create_for(&self, access: OFlags, mode: u32) -> io::Result<File> {
        let flags = access | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.folder.0.file, &self.name, flags, Mode::from_raw_mode(mode))?.into())
    }

    /// Makes a file, after removing any file, link or FIFO that is there.
    pub fn recreate(&self, mode: u32) -> io::Result<File> {
        match self.create(mode) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => self.remove().and_then(|()| self.create(mode)),
            created => created,
        }
    }

    /// Makes a folder where there is nothing.
    pub fn create_folder(&self, mode: u32) -> io::Result<Folder> {
        rustix::fs::mkdirat(&self.folder.0.file, &self.name, Mode::from_raw_mode(mode))?;
        self.enter()
    }

    /// Starts a file that will take this place in one step.
    pub fn draft(&self, mode: u32) -> io::Result<Draft> {
        let own = self.unused();
        Ok(Draft { file: own.create(mode)?, own: Some(own), target: self.clone() })
    }

    /// Puts a file with these contents here in one step.
    pub fn replace(&self, mode: u32, bytes: &[u8]) -> io::Result<()> {
        let mut draft = self.draft(mode)?;
        draft.file.write_all(bytes)?;
        draft.keep()
    }

    /// A file on the same disk that has no name, so that an interruption cannot leave it behind.
    pub fn scratch(&self) -> io::Result<File> {
        self.draft(PRIVATE)?.file.try_clone()
    }

    /// Puts a symbolic link here in one step.
    pub fn link_to(&self, text: &Path) -> io::Result<()> {
        let own = self.unused();
        rustix::fs::symlinkat(text, &own.folder.0.file, &own.name)?;
        own.move_to(self).inspect_err(|_| _ = own.remove())
    }

    /// Renames what is there.
    pub fn move_to(&self, other: &Self) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.folder.0.file, &self.name, &other.folder.0.file, &other.name)?)
    }

    /// Removes what is there, unless that is a folder.
    pub fn remove(&self) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.folder.0.file, &self.name, AtFlags::empty())?)
    }

    /// Removes a folder that is empty.
    pub fn remove_folder(&self) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.folder.0.file, &self.name, AtFlags::REMOVEDIR)?)
    }

    /// Removes what is there, with all that is in it.
    pub fn remove_all(&self) -> io::Result<()> {
        match self.remove() {
            Err(error) if error.kind() == ErrorKind::IsADirectory => {
                self.enter()?.places()?.iter().try_for_each(Self::remove_all)?;
                self.remove_folder()
            }
            removed => removed,
        }
    }

    fn unused(&self) -> Self {
        Self { folder: self.folder.clone(), name: format!(".tachy-{:016x}", fastrand::u64(..)).into() }
    }
}

/// A file that readers see only when it is whole. It is removed unless it is [kept](Self::keep).
#[derive(Debug)]
pub struct Draft {
    /// Open for reading and writing.
    pub file: File,
    own: Option<Place>,
    target: Place,
}

impl Draft {
    /// Puts it in its place.
    pub fn keep(mut self) -> io::Result<()> {
        self.own.iter().try_for_each(|own| own.move_to(&self.target))?;
        self.own = None;
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = self.own.as_ref().map(Place::remove);
    }
}
