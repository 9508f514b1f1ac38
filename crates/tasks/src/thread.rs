//! A thread at one moment.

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

impl Thread {
    /// Where an address of this mode is.
    #[inline]
    pub fn locate(&self, mode: CpuMode, address: u64) -> Place<'_> {
        let mapping = match mode {
            _ if address >= Label::LOWEST => Label::at(address).map(|label| &LABELS[label as usize]),
            CpuMode::User => self.mappings.find(address).map(|mapping| match mapping.dso.kind {
                DsoKind::Jit => self.generated.find(address).unwrap_or(mapping),
                _ => mapping,
            }),
            CpuMode::Kernel => {
                let image = || self.kernel.image.as_ref().filter(|image| (image.start..image.end).contains(&address));
                self.kernel.others.find(address).or_else(image)
            }
            _ => None,
        };
        Place { mode, address, mapping }
    }

    /// Where an address of unknown mode is, such as a branch's end or a data address.
    pub fn locate_any(&self, address: u64) -> Place<'_> {
        let places = [CpuMode::User, CpuMode::Kernel].into_iter().map(|mode| self.locate(mode, address));
        let by_half = if address >> 63 == 0 { CpuMode::User } else { CpuMode::Kernel };
        places.into_iter().find(|place| place.mapping.is_some()).unwrap_or(Place {
            mode: by_half,
            address,
            mapping: None,
        })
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
