//! The names of flags and enumerations. The values are libc's, and are the same on x86 and Arm but for `open`'s.

/// Each of these constants of libc, with its name.
macro_rules! libc_names {
    ($($name:ident)* $(; $($own:ident = $value:expr),+)?) => {
        &[$((stringify!($name), libc::$name as u32),)* $($((stringify!($own), $value),)+)?]
    };
}

mod files;
mod memory;
mod sockets;
mod tasks;

use std::fmt::Write;

use super::Abi;

type Names = &'static [(&'static str, u32)];

/// The names that one kind of argument has: for a number in some of its bits, and for flags in the others.
#[derive(Debug)]
pub(crate) struct Constants {
    /// What `signatures.txt` calls it.
    name: &'static str,
    prefix: &'static str,
    mask: u32,
    values: Names,
    /// One that has several bits comes before its parts. One that is zero names the lack of all.
    flags: Names,
}

const fn one_of(name: &'static str, prefix: &'static str, values: Names) -> Constants {
    Constants { name, prefix, mask: u32::MAX, values, flags: &[] }
}

const fn any_of(name: &'static str, prefix: &'static str, flags: Names) -> Constants {
    Constants { name, prefix, mask: 0, values: &[], flags }
}

impl Constants {
    pub fn named(name: &str) -> Option<&'static Self> {
        [files::SETS, memory::SETS, sockets::SETS, tasks::SETS].into_iter().flatten().find(|set| set.name == name)
    }

    pub fn of_open(abi: Abi) -> &'static Self {
        if abi.is_arm() { &files::OPEN_ON_ARM } else { &files::OPEN }
    }

    /// The same set as it is on this kind of machine.
    pub fn on(&'static self, abi: Abi) -> &'static Self {
        if self.name == files::OPEN.name { Self::of_open(abi) } else { self }
    }

    pub fn names_zero(&self) -> bool {
        self.values.iter().chain(self.flags).any(|(_, value)| *value == 0)
    }

    /// Appends the names, joined by `|`, and last whatever has none.
    pub fn write(&self, value: u32, keeps_prefix: bool, out: &mut String) {
        let start = out.len();
        let mut put = |name: &str| {
            out.push_str(if out.len() > start { "|" } else { "" });
            out.push_str(name.strip_prefix(self.prefix).filter(|_| !keeps_prefix).unwrap_or(name));
        };
        let mut rest = value;
        if let Some((name, _)) = self.values.iter().find(|(_, known)| *known == value & self.mask) {
            put(name);
            rest &= !self.mask;
        }
        for &(name, bits) in self.flags {
            if rest & bits == bits && (bits != 0 || value == 0) {
                put(name);
                rest &= !bits;
            }
        }
        let is_small = self.mask == u32::MAX && (value as i32) < 1 << 10 && (value as i32) > -(1 << 24);
        // Writing to a string cannot fail.
        _ = match (out.len() > start, rest) {
            (true, 0) => Ok(()),
            (true, _) => write!(out, "|{rest:#x}"),
            (false, _) if is_small || rest == 0 => write!(out, "{}", rest as i32),
            (false, _) => write!(out, "{rest:#x}"),
        };
    }
}
