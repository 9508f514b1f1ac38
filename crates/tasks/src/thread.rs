//! A thread at one moment.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tachy_format::{CpuMode, Label};

use crate::dso::{Dso, DsoKind, LABELS};
use crate::space::{AddressSpace, Mapping};

/// One thread over its whole life. A reused thread id gets another.
#[derive(Debug)]
pub struct ThreadIdentity {
    /// The thread id.
    pub tid: i32,
    first_name: OnceLock<Arc<str>>,
    latest_name: Mutex<Arc<str>>,
}

impl ThreadIdentity {
    pub(crate) fn new(tid: i32) -> Arc<Self> {
        Arc::new(Self { tid, first_name: OnceLock::new(), latest_name: Mutex::new(format!(":{tid}").into()) })
    }

    pub(crate) fn rename(&self, name: &Arc<str>) {
        self.first_name.get_or_init(|| name.clone());
        *self.latest_name.lock().unwrap_or_else(PoisonError::into_inner) = name.clone();
    }

    /// The first name that it got, or `:TID`. Only settled once the recording has been read.
    pub fn first_name(&self) -> Arc<str> {
        self.first_name.get().cloned().unwrap_or_else(|| self.latest_name())
    }

    /// The last name that it got, or `:TID`. Only settled once the recording has been read.
    pub fn latest_name(&self) -> Arc<str> {
        self.latest_name.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// What the kernel has mapped, which all threads share.
#[derive(Clone, Debug, Default)]
pub(crate) struct KernelSpace {
    pub image: Option<Mapping>,
    /// A symbol of the image, and its address.
    pub reference: Option<(String, u64)>,
    /// Modules and generated code. Old recordings stretch the image's mapping over these.
    pub others: AddressSpace,
}

/// A thread's name and mappings at one moment.
#[derive(Debug)]
pub struct Thread {
    /// The process id.
    pub pid: i32,
    /// The thread, whatever the moment.
    pub identity: Arc<ThreadIdentity>,
    /// Its name, or `:TID` while it has none.
    pub name: Arc<str>,
    /// Whether `name` is a real one.
    pub is_named: bool,
    /// Its process's mappings.
    pub mappings: AddressSpace,
    pub(crate) generated: AddressSpace,
    pub(crate) kernel: Arc<KernelSpace>,
}

/// Where an address is.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// The privilege mode.
    pub mode: CpuMode,
    /// The address as sampled.
    pub address: u64,
    /// The mapping that holds it.
    pub mapping: Option<&'a Mapping>,
}

impl<'a> Place<'a> {
    /// What is mapped there.
    #[inline]
    pub fn dso(&self) -> Option<&'a Arc<Dso>> {
        self.mapping.map(|mapping| &mapping.dso)
    }

    /// The offset in the file, or the address where there is no file.
    #[inline]
    pub fn offset(&self) -> u64 {
        match self.mapping {
            Some(mapping) if !mapping.dso.keeps_addresses() => {
                self.address.wrapping_sub(mapping.start).wrapping_add(mapping.offset)
            }
            _ => self.address,
        }
    }
}

/// Locates one thread's addresses in turn. A frame is usually in the same mapping, or gap, as the one before.
pub struct Finder<'a> {
    thread: &'a Thread,
    mode: CpuMode,
    stretch: Range<u64>,
    mapping: Option<&'a Mapping>,
}

impl<'a> Finder<'a> {
    /// As [`Thread::locate`].
    #[inline(always)]
    pub fn locate(&mut self, mode: CpuMode, address: u64) -> Place<'a> {
        if !((mode == self.mode) & (self.stretch.start <= address) & (address < self.stretch.end)) {
            self.go_to(mode, address);
        }
        Place { mode, address, mapping: self.mapping }
    }

    #[inline(never)]
    fn go_to(&mut self, mode: CpuMode, address: u64) {
        (self.mode, (self.mapping, self.stretch)) = (mode, self.thread.find_stretch(mode, address));
    }
}

impl Thread {
    /// Where an address of this mode is.
    #[inline]
    pub fn locate(&self, mode: CpuMode, address: u64) -> Place<'_> {
        Place { mode, address, mapping: self.find(mode, address) }
    }

    #[inline(never)]
    fn find(&self, mode: CpuMode, address: u64) -> Option<&Mapping> {
        self.find_stretch(mode, address).0
    }

    /// For locating a stack's addresses.
    #[inline]
    pub fn finder(&self) -> Finder<'_> {
        Finder { thread: self, mode: CpuMode::Unknown, stretch: 0..0, mapping: None }
    }

    /// The mapping that holds an address, and addresses around it that have the same one or also none.
    #[inline(always)]
    fn find_stretch(&self, mode: CpuMode, address: u64) -> (Option<&Mapping>, Range<u64>) {
        let both = |a: Range<u64>, b: Range<u64>| a.start.max(b.start)..a.end.min(b.end);
        let (mapping, stretch) = match mode {
            _ if address >= Label::LOWEST => (Label::at(address).map(|label| &LABELS[label as usize]), 0..0),
            CpuMode::User => match self.mappings.find_stretch(address) {
                (Some(mapping), outer) if mapping.dso.kind == DsoKind::Jit => {
                    let (function, inner) = self.generated.find_stretch(address);
                    (function.or(Some(mapping)), both(outer, inner))
                }
                found => found,
            },
            CpuMode::Kernel => match (self.kernel.others.find_stretch(address), &self.kernel.image) {
                ((None, gap), Some(image)) if (image.start..image.end).contains(&address) => {
                    (Some(image), both(gap, image.start..image.end))
                }
                ((None, _), _) => (None, 0..0),
                (found, _) => found,
            },
            _ => (None, 0..0),
        };
        (mapping, stretch.start..stretch.end.min(Label::LOWEST))
    }

    /// Where an address of unknown mode is, such as a branch's end or a data address.
    pub fn locate_any(&self, address: u64) -> Place<'_> {
        let in_user = self.find(CpuMode::User, address);
        let mapping = in_user.or_else(|| self.find(CpuMode::Kernel, address));
        let is_users = if mapping.is_some() { in_user.is_some() } else { address >> 63 == 0 };
        Place { mode: if is_users { CpuMode::User } else { CpuMode::Kernel }, address, mapping }
    }

    /// The names of the files that its process has mapped, without their folders.
    pub fn file_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.mappings.iter().map(|mapping| mapping.dso.short_name.as_str())
    }

    /// The kernel's own mapping.
    pub fn kernel_image(&self) -> Option<&Mapping> {
        self.kernel.image.as_ref()
    }

    /// A symbol of the kernel and its address, from which the kernel's place in memory follows.
    pub fn kernel_reference(&self) -> Option<&(String, u64)> {
        self.kernel.reference.as_ref()
    }

    /// Whether every address means the same here as in `other`.
    #[inline]
    pub fn has_same_mappings(&self, other: &Self) -> bool {
        self.mappings.is_same(&other.mappings)
            && self.generated.is_same(&other.generated)
            && Arc::ptr_eq(&self.kernel, &other.kernel)
    }
}
