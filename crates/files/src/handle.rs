//! Holding on to a file without opening it.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

/// No driver runs and no FIFO waits for a descriptor with these flags.
pub(crate) const HOLD: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

const PROCFS: u32 = 0x9fa0;
/// procfs, sysfs, debugfs, tracefs, securityfs, configfs, both cgroupfs and efivarfs, by their numbers in `statfs`.
const KERNEL_SYSTEMS: [u32; 9] =
    [PROCFS, 0x6265_6572, 0x6462_6720, 0x7472_6163, 0x7363_6673, 0x6265_6570, 0x27_e0eb, 0x6367_7270, 0xde5e_81e4];

/// A file of any kind, links included.
#[derive(Debug)]
pub(crate) struct Handle {
    pub file: File,
    pub metadata: Metadata,
    /// How it was reached.
    pub path: PathBuf,
}

impl Handle {
    pub fn new(held: OwnedFd, path: PathBuf) -> io::Result<Self> {
        let file = File::from(held);
        Ok(Self { metadata: file.metadata()?, file, path })
    }

    /// What a path leads to, through any links.
    pub fn at(path: PathBuf) -> io::Result<Self> {
        Self::new(rustix::fs::open(&path, HOLD, Mode::empty())?, path)
    }

    pub fn is(&self, other: &Metadata) -> bool {
        (self.metadata.dev(), self.metadata.ino()) == (other.dev(), other.ino())
    }

    pub fn is_in_procfs(&self) -> io::Result<bool> {
        Ok(self.file_system()? == PROCFS)
    }

    /// Whether it is stored data. The kernel's own files look regular, but may wait for events or map a device.
    pub fn is_plain(&self) -> io::Result<bool> {
        Ok(self.metadata.is_file() && !KERNEL_SYSTEMS.contains(&self.file_system()?))
    }

    fn file_system(&self) -> io::Result<u32> {
        Ok(rustix::fs::fstatfs(&self.file)?.f_type as u32)
    }

    /// Opens this very file, whatever has its name by now.
    pub fn open(&self, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = match rustix::fs::open(format!("/proc/self/fd/{}", self.file.as_raw_fd()), flags, Mode::empty()) {
            // Without /proc, as in a chroot, an exchange can only be noticed afterwards.
            Err(Errno::NOENT) => File::from(rustix::fs::open(&self.path, flags, Mode::empty())?),
            opened => return Ok(opened?.into()),
        };
        if self.is(&file.metadata()?) { Ok(file) } else { Err(io::Error::other("it was replaced meanwhile")) }
    }
}
