//! What the kernel has and allows, each fact from a probe of its own.

use std::cell::OnceCell;
use std::io;

use tachy_format::{Attr, AttrFlags as Flag, ReadFormat, SampleType as Field};

use crate::diagnosis::Privilege;
use crate::error::is_denial;
use crate::{Error, Host, Place};

const DUMMY: u64 = 9;

/// The event that counts nothing, in the form that needs the least privilege.
pub(crate) fn dummy() -> Attr {
    let flags = Flag::EXCLUDE_KERNEL | Flag::EXCLUDE_HV;
    Attr { kind: Attr::SOFTWARE, config: DUMMY, sample_period: 1, flags, ..Attr::default() }
}

/// Something that a kernel may have or allow, whatever the PMU.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Feature {
    KernelMode,
    LostCount,
    BuildIds,
    KernelSymbols,
    WeightStruct,
    InheritedCounters,
    DeferredChains,
    PhysicalAddresses,
    PageSizes,
}

impl Feature {
    pub const ALL: [(Self, &str); 9] = [
        (Self::KernelMode, "counting in the kernel"),
        (Self::LostCount, "counts of lost records"),
        (Self::BuildIds, "build ids in mappings"),
        (Self::KernelSymbols, "records of kernel code"),
        (Self::WeightStruct, "weights in three parts"),
        (Self::InheritedCounters, "counter values in children's samples"),
        (Self::DeferredChains, "deferred user call chains"),
        (Self::PhysicalAddresses, "physical addresses"),
        (Self::PageSizes, "page sizes"),
    ];

    fn ask_for(self, attr: &mut Attr) {
        match self {
            Self::KernelMode => attr.flags -= Flag::EXCLUDE_KERNEL,
            Self::LostCount => attr.read_format = ReadFormat::LOST,
            Self::BuildIds => attr.flags |= Flag::BUILD_ID,
            Self::KernelSymbols => attr.flags |= Flag::KSYMBOL,
            Self::WeightStruct => attr.sample_type = Field::WEIGHT_STRUCT,
            Self::PhysicalAddresses => attr.sample_type = Field::PHYS_ADDR,
            Self::PageSizes => attr.sample_type = Field::DATA_PAGE_SIZE | Field::CODE_PAGE_SIZE,
            Self::DeferredChains => attr.flags |= Flag::DEFER_CALLCHAIN | Flag::DEFER_OUTPUT,
            Self::InheritedCounters => {
                (attr.flags, attr.sample_type) = (attr.flags | Flag::INHERIT, Field::READ | Field::TID)
            }
        }
    }
}

/// The kernel's features. Each is probed when it is first asked for.
pub(crate) struct Support<'a> {
    host: &'a Host<'a>,
    known: [OnceCell<bool>; Feature::ALL.len()],
}

impl<'a> Support<'a> {
    /// Fails if no event at all can be opened.
    pub fn probe(host: &'a Host<'a>) -> Result<Self, Error> {
        open(host, Place::OWN, |_| ())
            .map_err(|error| host.obstacle(Privilege::OwnTasks, &error).to("use perf events"))?;
        Ok(Self { host, known: Default::default() })
    }

    pub fn has(&self, feature: Feature) -> bool {
        *self.known[feature as usize].get_or_init(|| self.try_out(feature).is_ok())
    }

    pub fn try_out(&self, feature: Feature) -> io::Result<()> {
        open(self.host, Place::OWN, |attr| feature.ask_for(attr))
    }

    /// Fails, with the cause and the fix, if records of this kind cannot be had.
    pub fn require_records(&self, flag: Flag, what: &str) -> Result<(), Error> {
        let action = format!("record {what}");
        open(self.host, Place::OWN, |attr| attr.flags |= flag).map_err(|error| match is_denial(&error) {
            true => Error::refused(action, "that takes CAP_PERFMON", "run as root"),
            false => Error::refused(action, "this kernel does not report them", "leave the flag out"),
        })
    }

    /// Fails if whole CPUs may not be watched.
    pub fn require_whole_cpus(&self) -> Result<(), Error> {
        match open(self.host, Place::whole_cpu(self.host.online_cpus[0]), |_| ()) {
            Err(error) if is_denial(&error) => Err(self
                .host
                .obstacle(Privilege::WholeCpus, &error)
                .to("watch whole CPUs, rather than a command or process")),
            _ => Ok(()),
        }
    }
}

fn open(host: &Host<'_>, place: Place<'_>, change: impl FnOnce(&mut Attr)) -> io::Result<()> {
    let mut attr = dummy();
    attr.flags |= Flag::DISABLED;
    change(&mut attr);
    host.open(&attr, place).map(drop)
}
