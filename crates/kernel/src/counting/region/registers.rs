//! The instructions that read counters, on each architecture that has them.

pub(crate) use own::clock;
pub(super) use own::{ask_for_access, counter};

#[cfg(target_arch = "x86_64")]
mod own {
    use std::arch::asm;

    use tachy_format::Attr;

    use crate::Host;

    /// The event with which to try for access, if its counter holds a plain count. Mapping it is all the asking.
    pub fn ask_for_access(_: &Host<'_>, attr: &Attr) -> Option<Attr> {
        // Intel's slots and top-down events are event 0 with these masks. The kernel works them out, and resets them.
        let is_topdown = attr.config & 0xff == 0 && matches!(attr.config >> 8 & 0xff, 0x04 | 0x80..);
        (!is_topdown || matches!(attr.kind, Attr::HARDWARE | Attr::HW_CACHE)).then(|| attr.clone())
    }

    /// # Safety
    ///
    /// The kernel must have given user mode access to this counter.
    #[inline]
    pub unsafe fn counter(number: u32) -> Option<u64> {
        let (low, high): (u32, u32);
        // SAFETY: the caller has access. The fences keep the work on either side from moving past the reading.
        unsafe {
            asm!("lfence", "rdpmc", "lfence", in("ecx") number, out("eax") low, out("edx") high, options(nostack))
        };
        Some(u64::from(high) << 32 | u64::from(low))
    }

    #[inline]
    pub fn clock() -> u64 {
        // SAFETY: it touches no memory.
        unsafe { std::arch::x86_64::_rdtsc() }
    }
}

#[cfg(target_arch = "aarch64")]
mod own {
    use std::arch::asm;

    use tachy_format::Attr;

    use crate::Host;

    /// The bit of `config1` that the PMU calls `rdpmc`.
    const USER_ACCESS: u64 = 1 << 1;
    const CYCLE_COUNTER: u32 = 31;

    /// The event with which to try for access, if the machine may grant it.
    pub fn ask_for_access(host: &Host<'_>, attr: &Attr) -> Option<Attr> {
        (host.sysctl("perf_user_access")? == 1).then(|| Attr { config1: attr.config1 | USER_ACCESS, ..attr.clone() })
    }

    /// # Safety
    ///
    /// The kernel must have given user mode access to this counter.
    #[inline]
    pub unsafe fn counter(number: u32) -> Option<u64> {
        let value: u64;
        // A register's name is part of the instruction.
        macro_rules! read_one_of {
            ($($number:literal)*) => {
                match number {
                    $($number => asm!("isb", concat!("mrs {}, pmevcntr", $number, "_el0"), out(reg) value, options(nostack)),)*
                    CYCLE_COUNTER => asm!("isb", "mrs {}, pmccntr_el0", out(reg) value, options(nostack)),
                    _ => return None,
                }
            };
        }
        // SAFETY: the caller has access. The barrier keeps earlier work from moving past the reading.
        unsafe { read_one_of!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30) };
        Some(value)
    }

    #[inline]
    pub fn clock() -> u64 {
        let value: u64;
        // SAFETY: Linux lets user mode read the virtual timer.
        unsafe { asm!("mrs {}, cntvct_el0", out(reg) value, options(nostack)) };
        value
    }
}

/// Elsewhere no page is mapped, so the kernel is always asked.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod own {
    use tachy_format::Attr;

    pub fn ask_for_access(_: &crate::Host<'_>, _: &Attr) -> Option<Attr> {
        None
    }

    pub unsafe fn counter(_: u32) -> Option<u64> {
        None
    }

    pub fn clock() -> u64 {
        0
    }
}
