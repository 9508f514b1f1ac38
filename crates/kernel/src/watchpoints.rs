//! Catching a few of a running thread's accesses to a few words, with the CPU's debug registers.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use tachy_format::{Attr, AttrFlags as Flag, RawRecord, ReadFormat, RecordKind, SampleType};

use crate::error::errno;
use crate::opening::dummy;
use crate::ring::Ring;
use crate::{Error, Host, Place, Scope, linux, page_size};

/// The bytes that one watchpoint covers.
pub const WORD: u64 = 8;
/// How many x86 has, and most Arm CPUs.
pub const SLOTS: usize = 4;

/// x86 cannot watch reads alone.
const READS_AND_WRITES: u32 = 3;
/// Switches an event on until it has taken a number of samples.
const REFRESH: libc::Ioctl = libc::_IO(b'$' as u32, 2);
/// The most of a stack that a hit copies.
const LARGEST_COPY: u32 = 8 << 10;

/// The attribute of a watchpoint whose samples have the same fields as another event's.
pub fn attr_like(other: &Attr) -> Attr {
    let kept = Flag::USE_CLOCKID | Flag::SAMPLE_ID_ALL | Flag::EXCLUDE_CALLCHAIN_KERNEL | Flag::EXCLUDE_CALLCHAIN_USER;
    Attr {
        kind: Attr::BREAKPOINT,
        config: 0,
        bp_type: READS_AND_WRITES,
        config1: 0,
        config2: WORD,
        sample_period: 1,
        flags: other.flags & kept | Flag::DISABLED | Flag::EXCLUDE_KERNEL | Flag::EXCLUDE_HV,
        sample_stack_user: other.sample_stack_user.min(LARGEST_COPY),
        ..other.clone()
    }
}

/// One thread's watchpoints, and the ring that their hits go to.
pub struct Watchpoints {
    tid: i32,
    /// An event that holds the ring, so that it outlasts each set of watchpoints, and that times the thread.
    owner: OwnedFd,
    /// How long the thread had run when it was last aimed.
    aimed_at: u64,
    ring: Ring,
    slots: Vec<OwnedFd>,
}

impl Watchpoints {
    /// Makes a ring for samples of `attr`, and watches nothing yet. `None` if the thread has ended.
    pub fn open(host: &Host<'_>, attr: &Attr, tid: i32) -> Result<Option<Self>, Error> {
        let mut holder = Attr { clockid: attr.clockid, read_format: ReadFormat::TOTAL_TIME_RUNNING, ..dummy() };
        holder.flags = (holder.flags - Flag::DISABLED) | attr.flags & Flag::USE_CLOCKID;
        let Some(owner) = unless_ended(host.open(&holder, place(tid)))? else { return Ok(None) };
        let wanted = match attr.sample_type {
            fields if fields.contains(SampleType::STACK_USER) => 128 << 10,
            fields if fields.contains(SampleType::CALLCHAIN) => 16 << 10,
            _ => 8 << 10,
        };
        let mut size = page_size().max(wanted);
        loop {
            match Ring::map(&owner, size) {
                Ok(ring) => return Ok(Some(Self { tid, owner, aimed_at: 0, ring, slots: Vec::new() })),
                Err(_) if size > page_size() => size /= 2,
                Err(_) => return Err(refused("their buffers do not fit in locked memory", "raise `ulimit -l`")),
            }
        }
    }

    /// Watches the first of these aligned words that there are slots for, each until it has had `hits` hits.
    ///
    /// Each has a limit of its own, so a hot word cannot hide its neighbours. They are opened afresh, since an event
    /// that is moved keeps what is left of its limit.
    pub fn aim(&mut self, host: &Host<'_>, attr: &Attr, words: &[u64], hits: u16) -> Result<(), Error> {
        self.release();
        for &word in words {
            let opened = match host.open(&Attr { config1: word, ..attr.clone() }, place(self.tid)) {
                Err(error) if errno(&error) == libc::ENOSPC && !self.slots.is_empty() => break,
                opened => opened,
            };
            let started = opened.and_then(|slot| {
                linux::share_ring(slot.as_fd(), self.owner.as_fd())?;
                // SAFETY: this request takes a count, not a pointer.
                let result = unsafe { libc::ioctl(slot.as_raw_fd(), REFRESH, libc::c_ulong::from(hits)) };
                if result < 0 { Err(io::Error::last_os_error()) } else { Ok(slot) }
            });
            self.slots.extend(unless_ended(started)?);
        }
        self.aimed_at = self.time_run();
        Ok(())
    }

    /// The nanoseconds that the thread has been on a CPU since it was aimed.
    pub fn time_watched(&self) -> u64 {
        self.time_run().saturating_sub(self.aimed_at)
    }

    fn time_run(&self) -> u64 {
        let mut count_and_time = [[0; 8]; 2];
        // An event that cannot be read seems not to have run, and is released at its next turn.
        _ = rustix::io::read(&self.owner, count_and_time.as_flattened_mut());
        u64::from_ne_bytes(count_and_time[1])
    }

    /// How many words are watched.
    pub fn armed(&self) -> usize {
        self.slots.len()
    }

    /// Stops watching. The ring keeps what it holds.
    pub fn release(&mut self) {
        self.slots.clear();
    }

    /// Gives `take` the hits so far.
    pub fn drain(&mut self, mut take: impl FnMut(RawRecord<'_>)) {
        self.ring.drain(|record| {
            if record.kind() == RecordKind::SAMPLE {
                take(record);
            }
        });
    }
}

fn place(tid: i32) -> Place<'static> {
    Place { scope: Scope::Thread(tid), cpu: None, leader: None }
}

fn refused(cause: impl ToString, fix: &str) -> Error {
    Error::refused("set watchpoints", cause, fix)
}

fn unless_ended(result: io::Result<OwnedFd>) -> Result<Option<OwnedFd>, Error> {
    result.map(Some).or_else(|error| match errno(&error) {
        libc::ESRCH => Ok(None),
        libc::ENOSPC => {
            Err(refused("the debug registers are all in use", "stop the debugger or profiler that has them"))
        }
        libc::EACCES | libc::EPERM => Err(refused("they are forbidden on the target", "run as root")),
        libc::EMFILE | libc::ENFILE => Err(refused("there are too many open files", "raise `ulimit -n`")),
        _ => Err(refused(format!("this kernel or hypervisor offers none ({error})"), "record on another machine")),
    })
}
