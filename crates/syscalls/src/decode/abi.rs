//! The tables of call numbers.

use std::borrow::Cow;
use std::ops::RangeInclusive;

/// The `syscalls` crate lists these for aarch64, though only 32-bit machines have them.
const TIME64_CALLS: RangeInclusive<usize> = 403..=423;

/// A way to call the kernel, which has its own numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Abi {
    X86_64,
    X86,
    Aarch64,
    Arm,
    /// Its calls are shown by number.
    Other,
}

impl Abi {
    pub const ALL: [Self; 4] = [Self::X86_64, Self::X86, Self::Aarch64, Self::Arm];
    /// No call that has a name has this number, or a higher one.
    pub const NUMBERS: i64 = 512;

    /// By what `uname -m` prints.
    pub fn of_machine(name: &str) -> Self {
        match name {
            "x86_64" => Self::X86_64,
            "x86" | "i386" | "i486" | "i586" | "i686" => Self::X86,
            "aarch64" | "arm64" => Self::Aarch64,
            _ if name.starts_with("arm") => Self::Arm,
            _ => Self::Other,
        }
    }

    /// That of 32-bit processes on the same machine.
    pub fn narrow(self) -> Self {
        match self {
            Self::X86_64 => Self::X86,
            Self::Aarch64 => Self::Arm,
            other => other,
        }
    }

    pub fn is_narrow(self) -> bool {
        matches!(self, Self::X86 | Self::Arm)
    }

    pub fn is_arm(self) -> bool {
        matches!(self, Self::Aarch64 | Self::Arm)
    }

    /// A register as an `unsigned long`.
    pub fn word(self, value: u64) -> u64 {
        if self.is_narrow() { u64::from(value as u32) } else { value }
    }

    /// A register as a `long`.
    pub fn signed(self, value: u64) -> i64 {
        if self.is_narrow() { i64::from(value as i32) } else { value as i64 }
    }

    pub fn name(self, number: i64) -> Option<&'static str> {
        let number = usize::try_from(number).ok()?;
        let name = match self {
            Self::X86_64 => syscalls::x86_64::Sysno::new(number)?.name(),
            Self::X86 => syscalls::x86::Sysno::new(number)?.name(),
            Self::Aarch64 if TIME64_CALLS.contains(&number) => return None,
            Self::Aarch64 => syscalls::aarch64::Sysno::new(number)?.name(),
            Self::Arm => syscalls::arm::Sysno::new(number)?.name(),
            Self::Other => return None,
        };
        Some(if name == "fstatat" { "newfstatat" } else { name.trim_start_matches("r#") })
    }

    pub fn shown_name(self, number: i64) -> Cow<'static, str> {
        self.name(number).map_or_else(|| format!("syscall_{number}").into(), Cow::from)
    }
}
