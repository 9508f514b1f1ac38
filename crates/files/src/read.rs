//! Opening files to read them.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::{Errno, retry_on_intr};

use crate::Place;
use crate::handle::{HOLD, Handle};
use crate::target::End;

/// How long a FIFO that should hold a short text may be without a writer.
const WRITER_WAIT: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

/// Opens a file that holds data, or the kernel's list of symbols. Anything else is refused without being opened,
/// since a FIFO would wait and a device may act on being opened.
pub fn open_regular(path: &Path) -> io::Result<File> {
    regular(&Handle::at(path.into())?)
}

/// The same for a process with another root, where an absolute link leads to that root's file.
pub fn open_in_root(root: &Path, path: &Path) -> io::Result<File> {
    let folder = Handle::at(root.into())?;
    let held = rustix::fs::openat2(&folder.file, path, HOLD, Mode::empty(), ResolveFlags::IN_ROOT)?;
    regular(&Handle::new(held, root.join(path.strip_prefix("/").unwrap_or(path)))?)
}

pub(crate) fn regular(held: &Handle) -> io::Result<File> {
    // Every mount of procfs gives it the same number.
    let is_kallsyms = || std::fs::metadata("/proc/kallsyms").is_ok_and(|it| it.ino() == held.metadata.ino());
    if !(held.is_plain()? || held.is_in_procfs()? && is_kallsyms()) {
        return Err(io::Error::other("not a regular file"));
    }
    // Its owner's lease would make the open wait too.
    held.open(OFlags::RDONLY | OFlags::NONBLOCK)
}

/// All of a file that [`open_regular`] accepts. Past the limit, the error is [`ErrorKind::FileTooLarge`].
pub fn read_regular(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    read_all(&open_regular(path)?, limit)
}

/// Opens what the user named: anyone's regular file, or a pipe or device that no other user put there or linked to.
/// Opening a FIFO waits for its writer.
pub fn open_named(path: &Path) -> io::Result<File> {
    let held = named(path)?;
    held.open(if held.is_plain()? { OFlags::RDONLY | OFlags::NONBLOCK } else { OFlags::RDONLY })
}

/// All of a text that [`open_named`] accepts, but a FIFO without a writer is an error. Past the limit, the error is
/// [`ErrorKind::FileTooLarge`].
pub fn read_named(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let held = named(path)?;
    let (file, mut start) = (held.open(OFlags::RDONLY | OFlags::NONBLOCK)?, Vec::new());
    if held.metadata.file_type().is_fifo() {
        let is_ready = retry_on_intr(|| poll(&mut [PollFd::new(&file, PollFlags::IN)], Some(&WRITER_WAIT)))? > 0;
        // With a writer that is only slow, reading says that it would wait.
        if !is_ready && (&file).take(1).read_to_end(&mut start).is_ok_and(|count| count == 0) {
            return Err(io::Error::other("it is a FIFO that nothing writes to"));
        }
    }
    rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    read_rest(&file, start, limit)
}

/// Opens a FIFO that [`open_named`] accepts; `None` for any other file. Having both ends keeps this from waiting, and
/// lets the other side come and go.
pub fn open_fifo(path: &Path) -> io::Result<Option<File>> {
    Some(named(path)?)
        .filter(|held| held.metadata.file_type().is_fifo())
        .map(|held| held.open(OFlags::RDWR))
        .transpose()
}

fn named(path: &Path) -> io::Result<Handle> {
    let held = Handle::at(path.into())?;
    if held.is_plain()? {
        return Ok(held);
    }
    match End::of(Place::of(path)?)? {
        End::Name(_, Some(held)) | End::Descriptor(held, _) => Ok(held),
        End::Name(_, None) => Err(Errno::NOENT.into()),
    }
}

/// All of an open file. Past the limit, the error is [`ErrorKind::FileTooLarge`].
pub fn read_all(file: &File, limit: u64) -> io::Result<Vec<u8>> {
    read_rest(file, Vec::new(), limit)
}

fn read_rest(file: &File, mut bytes: Vec<u8>, limit: u64) -> io::Result<Vec<u8>> {
    let length = file.metadata()?.len();
    if length <= limit {
        bytes.reserve(length as usize);
        file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    }
    if length.max(bytes.len() as u64) > limit {
        return Err(io::Error::new(ErrorKind::FileTooLarge, format!("it is over the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}
