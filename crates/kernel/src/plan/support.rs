//! What the kernel has and allows, each fact from a probe of its own.

use tachy_format::{Attr, AttrFlags as Flag, ReadFormat, SampleType as Field};

use crate::error::{errno, is_denial};
use crate::{Error, Host, Place, Scope};

const DUMMY: u64 = 9;

/// The event that counts nothing, in the form that needs the least privilege.
pub(super) fn dummy() -> Attr {
    let flags = Flag::EXCLUDE_KERNEL | Flag::EXCLUDE_HV;
    Attr { kind: Attr::SOFTWARE, config: DUMMY, sample_period: 1, flags, ..Attr::default() }
}

/// What the kernel has and allows, whatever the PMU.
pub(super) struct Support {
    pub kernel_mode: bool,
    pub lost_count: bool,
    pub build_ids: bool,
    pub kernel_symbols: bool,
    pub weight_struct: bool,
    pub inherited_counters: bool,
}

impl Support {
    /// Fails if no event at all can be opened, or none on a whole CPU when that is `cpu_wide`.
    pub fn probe(host: &Host<'_>, cpu_wide: bool) -> Result<Self, Error> {
        let open = |place, change: &dyn Fn(&mut Attr)| {
            let mut attr = dummy();
            attr.flags |= Flag::DISABLED;
            change(&mut attr);
            host.kernel.open(&attr, place).map(drop)
        };
        let own = Place { scope: Scope::Thread(0), cpu: None, leader: None };
        open(own, &|_| ()).map_err(|error| match errno(&error) {
            _ if is_denial(&error) => Error::denied("use perf events", 2),
            _ => Error::refused("use perf events", error, "use a kernel with CONFIG_PERF_EVENTS, outside any emulator"),
        })?;
        let whole_cpu = Place { scope: Scope::Everything, cpu: host.online_cpus.first().copied(), leader: None };
        if cpu_wide && open(whole_cpu, &|_| ()).is_err_and(|error| is_denial(&error)) {
            return Err(Error::denied("watch whole CPUs, rather than a command or process", 0));
        }
        let has = |change: &dyn Fn(&mut Attr)| open(own, change).is_ok();
        Ok(Self {
            kernel_mode: has(&|attr| attr.flags -= Flag::EXCLUDE_KERNEL),
            lost_count: has(&|attr| attr.read_format = ReadFormat::LOST),
            build_ids: has(&|attr| attr.flags |= Flag::BUILD_ID),
            kernel_symbols: has(&|attr| attr.flags |= Flag::KSYMBOL),
            weight_struct: has(&|attr| attr.sample_type = Field::WEIGHT_STRUCT),
            inherited_counters: has(&|attr| {
                attr.flags |= Flag::INHERIT;
                attr.sample_type = Field::READ | Field::TID;
            }),
        })
    }
}
