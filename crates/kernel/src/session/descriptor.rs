//! One open event.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use tachy_format::{Attr, ReadFormat};

const KIND: u32 = b'$' as u32;
const ENABLE: libc::Ioctl = libc::_IO(KIND, 0);
const DISABLE: libc::Ioctl = libc::_IO(KIND, 1);
const SET_OUTPUT: libc::Ioctl = libc::_IO(KIND, 5);
const ID: libc::Ioctl = libc::_IOR::<*mut u64>(KIND, 7);
/// The kernel's limit on what reading a group returns.
const MAX_READ_SIZE: usize = 16 << 10;

/// An event that is open on one thread, one CPU, or both.
pub(super) struct Descriptor {
    pub fd: OwnedFd,
    /// The index of its event in the plan.
    pub event: usize,
    pub id: u64,
    pub cpu: Option<u32>,
    pub tid: Option<i32>,
}

fn checked(result: libc::c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

impl Descriptor {
    pub fn new(fd: OwnedFd, event: usize, cpu: Option<u32>, tid: Option<i32>) -> io::Result<Self> {
        let mut id = 0u64;
        // SAFETY: this request writes one u64 through the pointer.
        checked(unsafe { libc::ioctl(fd.as_raw_fd(), ID, &raw mut id) })?;
        Ok(Self { fd, event, id, cpu, tid })
    }

    /// Switches the event, and every copy that a task has inherited, on or off.
    pub fn switch(&self, on: bool) -> io::Result<()> {
        // SAFETY: these requests take flags, not a pointer.
        checked(unsafe { libc::ioctl(self.fd.as_raw_fd(), if on { ENABLE } else { DISABLE }, 0) })
    }

    /// Sends the event's records to the ring of another.
    pub fn share_ring_of(&self, owner: &Self) -> io::Result<()> {
        // SAFETY: this request takes a descriptor, not a pointer.
        checked(unsafe { libc::ioctl(self.fd.as_raw_fd(), SET_OUTPUT, owner.fd.as_raw_fd()) })
    }

    /// How many of its records did not fit in the ring, if the kernel says.
    pub fn lost(&self, attr: &Attr) -> Option<u64> {
        if !attr.read_format.contains(ReadFormat::LOST) {
            return None;
        }
        let mut bytes = [const { std::mem::MaybeUninit::uninit() }; MAX_READ_SIZE];
        let (bytes, _) = rustix::io::read(&self.fd, &mut bytes).ok()?;
        // Each member's entry ends in its id and its losses, and the entries end the answer.
        let mut entries = bytes.as_chunks::<8>().0.rchunks_exact(3);
        entries.find(|entry| u64::from_ne_bytes(entry[1]) == self.id).map(|entry| u64::from_ne_bytes(entry[2]))
    }
}
