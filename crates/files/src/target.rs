//! What a path that the user named leads to, and writing to that.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use rustix::fs::OFlags;
use rustix::io::Errno;

use crate::folder::{Links, planted_link};
use crate::handle::Handle;
use crate::{ORDINARY, Place, is_trusted};

const STICKY: u32 = 0o1000;

/// Where an output goes.
#[derive(Debug)]
pub enum Target {
    /// A FIFO, a character device, or a descriptor such as `/dev/stdout`. It is open for writing.
    Stream(File),
    /// A place with a file, a folder or nothing in it, and untouched so far.
    File(Place),
}

/// The far end of a chain of links.
pub(crate) enum End {
    /// A name that is no link, and what has it.
    Name(Place, Option<Handle>),
    /// A file that a process has open, and its number if the process is this one.
    Descriptor(Handle, Option<RawFd>),
}

impl End {
    /// Refuses a link or FIFO that another user may have planted.
    pub fn of(mut place: Place) -> io::Result<Self> {
        let mut links = Links::default();
        loop {
            let Some(held) = place.hold()? else { return Ok(Self::Name(place, None)) };
            let kind = held.metadata.file_type();
            if kind.is_fifo() && place.folder.is_planted(&held) {
                let user = held.metadata.uid();
                return Err(io::Error::other(format!("it is a FIFO that another user (uid {user}) made")));
            } else if !kind.is_symlink() {
                return Ok(Self::Name(place, Some(held)));
            } else if held.is_in_procfs()? {
                let is_own = std::fs::metadata("/proc/self/fd").is_ok_and(|own| place.folder.0.is(&own));
                let number = place.name.to_str().and_then(|name| name.parse().ok()).filter(|_| is_own);
                return Ok(Self::Descriptor(place.folder.hold(&place.name, OFlags::empty())?, number));
            } else if place.folder.is_planted(&held) {
                return Err(planted_link(&held));
            }
            place = Place::within(&place.folder, &links.read(&held)?, &mut links)?;
        }
    }
}

impl Target {
    /// Follows the user's own links and the system's. Opening a FIFO waits for its reader.
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::at(End::of(Place::of(path)?)?)
    }

    /// The same, but a link that leads to no stream is itself the place, for outputs that move aside what they find.
    pub fn displacing(path: &Path) -> io::Result<Self> {
        let place = Place::of(path)?;
        if place.hold()?.is_some_and(|held| held.metadata.is_symlink() && place.folder.is_planted(&held)) {
            return Ok(Self::File(place));
        }
        Ok(match Self::at(End::of(place.clone())?)? {
            Self::File(_) => Self::File(place),
            stream => stream,
        })
    }

    fn at(end: End) -> io::Result<Self> {
        match end {
            End::Name(place, None) => Ok(Self::File(place)),
            End::Name(place, Some(held)) if held.metadata.is_file() || held.metadata.is_dir() => Ok(Self::File(place)),
            End::Name(_, Some(held)) | End::Descriptor(held, None) => stream(&held).map(Self::Stream),
            End::Descriptor(_, Some(number)) => duplicate(number).map(Self::Stream),
        }
    }
}

fn stream(held: &Handle) -> io::Result<File> {
    if held.metadata.file_type().is_block_device() {
        return Err(io::Error::other("it is a disk"));
    }
    held.open(OFlags::WRONLY | OFlags::APPEND)
}

/// Unlike opening it again, this keeps the shell's position in a file, and works for a socket.
fn duplicate(number: RawFd) -> io::Result<File> {
    // SAFETY: /proc has just shown it to be open, and the borrow ends with this function.
    let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
    // Those that this process opened for itself are closed on exec.
    if rustix::io::fcntl_getfd(descriptor)?.contains(rustix::io::FdFlags::CLOEXEC) {
        return Err(Errno::BADF.into());
    }
    Ok(descriptor.try_clone_to_owned()?.into())
}

/// Opens a [`Target`] to be written as the work goes on. A file is made, or emptied.
pub fn overwrite(path: &Path) -> io::Result<File> {
    in_place(path, false)
}

/// The same, but a file keeps what it has.
pub fn append(path: &Path) -> io::Result<File> {
    in_place(path, true)
}

fn in_place(path: &Path, appends: bool) -> io::Result<File> {
    let place = match Target::open(path)? {
        Target::Stream(stream) => return Ok(stream),
        Target::File(place) => place,
    };
    let access = if appends { OFlags::WRONLY | OFlags::APPEND } else { OFlags::WRONLY };
    let held = match place.create_for(access, ORDINARY) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => place.hold()?.ok_or(error)?,
        created => return created,
    };
    let (folder, user) = (&place.folder.0.metadata, held.metadata.uid());
    if !held.metadata.is_file() {
        return Err(io::Error::other(if held.metadata.is_dir() { "it is a directory" } else { "it is no plain file" }));
    } else if folder.mode() & STICKY != 0 && user != folder.uid() && !is_trusted(user) {
        // The rule of the kernel's fs.protected_regular, which may be off.
        return Err(io::Error::other(format!("another user (uid {user}) made it, in a folder that all share")));
    } else if held.metadata.nlink() > 1 && place.folder.is_exposed() {
        return Err(io::Error::other("it is a hard link, in a folder where another user could have made it"));
    }
    let file = held.open(access)?;
    if !appends && held.metadata.len() > 0 {
        file.set_len(0)?;
    }
    Ok(file)
}
