//! Which CPU a machine has, in the forms that perf uses.

use std::fmt;
use std::path::Path;

use crate::data::hex;

/// A CPU's identity. It displays in the syntax of `PERF_CPUID`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CpuId {
    /// What the `cpuid` instruction gives.
    X86 {
        /// Such as `GenuineIntel`.
        vendor: String,
        /// The family, with its extension.
        family: u32,
        /// The model, with its extension.
        model: u32,
        /// The stepping, if it was given.
        stepping: Option<u32>,
    },
    /// A 64-bit Arm CPU.
    Arm {
        /// Its main ID register; 0 if a recording does not give it.
        midr: u64,
    },
    /// A CPU of another architecture, as a recording names it.
    Other(String),
}

/// Text that names no CPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} names no CPU: write vendor-family-model[-stepping] with the family in decimal and the rest in hexadecimal, \
     as in GenuineIntel-6-4F-1, or an Arm MIDR, as in 0x410fd0c0"
)]
pub struct BadCpuId(pub String);

impl CpuId {
    /// Reads the syntax of `PERF_CPUID`: `GenuineIntel-6-4F-1`, the same without a stepping, or a MIDR with `0x`.
    pub fn parse(text: &str) -> Result<Self, BadCpuId> {
        let text = text.trim();
        Self::arm(text).or_else(|| Self::x86(text, '-', 16)).ok_or_else(|| BadCpuId(text.into()))
    }

    /// The CPU that this program runs on. An Arm CPU that the sysfs tree describes takes its place.
    pub fn running(sysfs: &Path) -> Option<Self> {
        let cpus = sysfs.join("devices/system/cpu");
        let online = std::fs::read_to_string(cpus.join("online")).unwrap_or_default();
        let first = online.split(['-', ',', '\n']).next().and_then(|cpu| cpu.parse().ok()).unwrap_or(0_u32);
        let midr = std::fs::read_to_string(cpus.join(format!("cpu{first}/regs/identification/midr_el1")));
        midr.ok().and_then(|text| Self::arm(text.trim())).or_else(Self::native)
    }

    /// The CPU of a recording, from its ARCH and CPUID features.
    pub fn of_recording(arch: Option<&str>, cpuid: Option<&str>) -> Option<Self> {
        let cpuid = cpuid.map(str::trim).filter(|text| !text.is_empty());
        let x86 = |text| Self::x86(text, ',', 10).or_else(|| Self::parse(text).ok());
        match arch {
            Some("aarch64" | "arm64") => cpuid.and_then(Self::arm).or(Some(Self::Arm { midr: 0 })),
            None | Some("x86_64" | "x86" | "i386" | "i486" | "i586" | "i686") => cpuid.and_then(x86),
            Some(arch) => Some(Self::Other(cpuid.map_or(arch.into(), |cpuid| format!("{arch} {cpuid}")))),
        }
    }

    fn arm(text: &str) -> Option<Self> {
        hex(text).filter(|_| text.starts_with("0x") || text.starts_with("0X")).map(|midr| Self::Arm { midr })
    }

    fn x86(text: &str, separator: char, radix: u32) -> Option<Self> {
        let number = |text| u32::from_str_radix(text, radix).ok();
        let (vendor, family, model, stepping) = match text.split(separator).collect::<Vec<_>>()[..] {
            [vendor, family, model] => (vendor, family, model, None),
            [vendor, family, model, stepping] => (vendor, family, model, Some(number(stepping)?)),
            _ => return None,
        };
        if !vendor.trim().starts_with(|c: char| c.is_ascii_alphabetic()) {
            return None;
        }
        let usual = ["GenuineIntel", "AuthenticAMD"].into_iter().find(|usual| usual.eq_ignore_ascii_case(vendor));
        let vendor = usual.unwrap_or(vendor).into();
        Some(Self::X86 { vendor, family: family.parse().ok()?, model: number(model)?, stepping })
    }

    #[cfg(target_arch = "x86_64")]
    fn native() -> Option<Self> {
        use std::arch::x86_64::__cpuid;

        let (name, signature) = (__cpuid(0), __cpuid(1).eax);
        let vendor =
            String::from_utf8_lossy([name.ebx, name.edx, name.ecx].map(u32::to_le_bytes).as_flattened()).into();
        let nibble = |index: u32| signature >> (4 * index) & 0xf;
        let family = nibble(2) + if nibble(2) == 0xf { signature >> 20 & 0xff } else { 0 };
        let model = nibble(1) | if family >= 6 { nibble(4) << 4 } else { 0 };
        Some(Self::X86 { vendor, family, model, stepping: Some(nibble(0)) })
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn native() -> Option<Self> {
        cfg!(target_arch = "aarch64").then_some(Self::Arm { midr: 0 })
    }
}

impl fmt::Display for CpuId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::X86 { vendor, family, model, stepping } => {
                write!(f, "{vendor}-{family}-{model:X}")?;
                stepping.map_or(Ok(()), |stepping| write!(f, "-{stepping:X}"))
            }
            Self::Arm { midr } => write!(f, "{midr:#018x}"),
            Self::Other(text) => f.write_str(text),
        }
    }
}
