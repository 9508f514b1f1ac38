//! Mapped files that others may cut short or write over while they are read.
//!
//! Reading a page past a file's new end raises SIGBUS. Copying the files would cost far more than mapping them, so
//! the signal is caught, the rest of the mapping becomes zeros, and the file is listed by [`changed_files`].
//! A handler has only statics to go by, and can take no lock.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::fs::{File, Metadata};
use std::io;
use std::ops::{Deref, Range};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

use memmap2::{Mmap, UncheckedAdvice};

/// The addresses of one mapping. Slots are used again, and never freed.
#[derive(Debug, Default)]
struct Slot {
    /// 0 while the slot is free.
    start: AtomicUsize,
    length: AtomicUsize,
    has_faulted: AtomicBool,
    next: OnceLock<&'static Slot>,
}

/// What a slot's file was when it was mapped.
struct Origin {
    path: PathBuf,
    metadata: Metadata,
    /// It is a list that is added to, and no ELF file.
    may_grow: bool,
}

struct Registry {
    slots: Vec<(&'static Slot, Option<Origin>)>,
    free: Vec<usize>,
    changed: BTreeSet<PathBuf>,
}

static FIRST_SLOT: OnceLock<&'static Slot> = OnceLock::new();
static EARLIER_ACTION: OnceLock<libc::sigaction> = OnceLock::new();
static PAGE_SIZE: AtomicUsize = AtomicUsize::new(1);

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> =
        Mutex::new(Registry { slots: Vec::new(), free: Vec::new(), changed: BTreeSet::new() });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The files that were cut short or written over while this process had them mapped. What was read of them is in doubt.
pub fn changed_files() -> Vec<PathBuf> {
    let mut registry = registry();
    (0..registry.slots.len()).for_each(|index| registry.check(index));
    registry.changed.iter().cloned().collect()
}

impl Registry {
    fn take_slot(&mut self, origin: Origin) -> usize {
        let index = self.free.pop().unwrap_or_else(|| {
            let slot: &'static Slot = Box::leak(Box::default());
            self.slots.last().map_or(&FIRST_SLOT, |(last, _)| &last.next).get_or_init(|| slot);
            self.slots.push((slot, None));
            self.slots.len() - 1
        });
        self.slots[index].1 = Some(origin);
        index
    }

    fn check(&mut self, index: usize) {
        let (slot, Some(Origin { path, metadata: then, may_grow })) = &self.slots[index] else { return };
        // A file that was replaced or removed is still mapped as it was.
        let same = path.metadata().ok().filter(|now| (now.dev(), now.ino()) == (then.dev(), then.ino()));
        let is_written =
            |now: Metadata| now.len() < then.len() || !may_grow && now.modified().ok() != then.modified().ok();
        if slot.has_faulted.load(SeqCst) || same.is_some_and(is_written) {
            self.changed.insert(path.clone());
        }
    }
}

/// A whole file, mapped for reading.
#[derive(Debug)]
pub(crate) struct Mapping {
    map: Mmap,
    slot: usize,
}

impl Mapping {
    pub fn new(file: &File) -> io::Result<Self> {
        static CATCH: Once = Once::new();
        CATCH.call_once(catch_bus_errors);
        let (metadata, link) = (file.metadata()?, PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd())));
        // SAFETY: the mapping is read-only, every read is bounds-checked, and pages that vanish read as zeros.
        let map = unsafe { Mmap::map(file) }?;
        let mut magic = [0; 4];
        let may_grow = std::os::unix::fs::FileExt::read_exact_at(file, &mut magic, 0).is_ok() && magic != *b"\x7fELF";
        let origin = Origin { path: link.read_link().unwrap_or(link), metadata, may_grow };
        let mut registry = registry();
        let index = registry.take_slot(origin);
        let slot = registry.slots[index].0;
        slot.has_faulted.store(false, SeqCst);
        slot.length.store(map.len(), SeqCst);
        slot.start.store(map.as_ptr().addr(), SeqCst);
        Ok(Self { map, slot: index })
    }

    /// Lets go of the pages of these bytes. Reading them brings them back.
    pub fn release(&self, bytes: Range<usize>) {
        // SAFETY: the mapping is never written, so its pages come back as they were. It is only advice.
        let _ = unsafe { self.map.unchecked_advise_range(UncheckedAdvice::DontNeed, bytes.start, bytes.len()) };
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let mut registry = registry();
        registry.check(self.slot);
        let (slot, origin) = &mut registry.slots[self.slot];
        slot.start.store(0, SeqCst);
        *origin = None;
        registry.free.push(self.slot);
    }
}

fn catch_bus_errors() {
    // SAFETY: an action is plain data, and the handler has the form that SA_SIGINFO asks for.
    unsafe {
        PAGE_SIZE.store(libc::sysconf(libc::_SC_PAGESIZE) as usize, SeqCst);
        let (mut earlier, mut own): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        libc::sigaction(libc::SIGBUS, std::ptr::null(), &raw mut earlier);
        EARLIER_ACTION.get_or_init(|| earlier);
        (own.sa_sigaction, own.sa_flags) = (on_bus_error as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
        libc::sigaction(libc::SIGBUS, &raw const own, std::ptr::null_mut());
    }
}

/// Makes zeros of a mapping from this address on, if it is one of ours.
fn blank_from(address: usize) -> bool {
    let end_of = |slot: &Slot| {
        let (start, length) = (slot.start.load(SeqCst), slot.length.load(SeqCst));
        // Another thread may have used the slot again between the two.
        let holds = start != 0 && address.wrapping_sub(start) < length && slot.start.load(SeqCst) == start;
        holds.then(|| start + length)
    };
    let mut slots = std::iter::successors(FIRST_SLOT.get(), |slot| slot.next.get());
    let Some((slot, end)) = slots.find_map(|slot| Some((slot, end_of(slot)?))) else { return false };
    slot.has_faulted.store(true, SeqCst);
    let (page, flags) =
        (address - address % PAGE_SIZE.load(SeqCst), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED);
    // SAFETY: the pages are the mapping's, which lives while the interrupted thread reads it, and is unmapped as a whole.
    unsafe { libc::mmap(page as *mut c_void, end - page, libc::PROT_READ, flags, -1, 0) != libc::MAP_FAILED }
}

extern "C" fn on_bus_error(signal: i32, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel gives a whole `info`, and the calls are all allowed in a handler.
    unsafe {
        let is_fault = (*info).si_code > 0;
        if is_fault && blank_from((*info).si_addr().addr()) {
            return;
        }
        // Any other is handled as it would have been. A fault happens again by itself.
        EARLIER_ACTION.get().inspect(|earlier| _ = libc::sigaction(signal, *earlier, std::ptr::null_mut()));
        if !is_fault {
            libc::raise(signal);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const SIZE: usize = 1 << 18;

    fn mapped(start: &[u8]) -> (tempfile::NamedTempFile, Mapping, impl Fn() -> bool) {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&[start, &vec![7; SIZE - start.len()]].concat()).unwrap();
        let (mapping, path) = (Mapping::new(file.as_file()).unwrap(), file.path().canonicalize().unwrap());
        (file, mapping, move || changed_files().contains(&path))
    }

    #[test]
    fn a_file_that_is_cut_reads_as_zeros_and_is_listed() {
        let (_other, untouched, is_other_listed) = mapped(b"\x7fELF");
        let (file, mapping, is_listed) = mapped(b"\x7fELF");
        assert!(!is_listed());
        file.as_file().set_len(SIZE as u64 / 2).unwrap();
        assert_eq!([SIZE - 1, SIZE / 2, SIZE / 2 - 1].map(|at| std::hint::black_box(&mapping)[at]), [0, 0, 7]);
        drop(mapping);
        assert!(is_listed() && !is_other_listed() && untouched[SIZE - 1] == 7);
    }

    #[test]
    fn a_program_that_is_written_over_is_listed_and_a_list_that_grows_is_not() {
        for (start, is_program) in [(b"\x7fELF", true), (b"DTiJ", false)] {
            let (mut file, _mapping, is_listed) = mapped(start);
            file.write_all(b"more").unwrap();
            file.as_file().set_modified(std::time::UNIX_EPOCH).unwrap();
            assert_eq!(is_listed(), is_program);
        }
    }
}
