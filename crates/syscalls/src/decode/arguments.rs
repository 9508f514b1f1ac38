//! A call's arguments as text.

use std::fmt::{self, Write};

use super::constants::Constants;
use super::pointed::{escaped, write_address, write_timespec};
use super::{Call, Kind};
use crate::Style;
use crate::follow::Names;

/// The bit of `O_TMPFILE` that is not `O_DIRECTORY`.
const TEMPORARY_FILE: i32 = 0o20000000;

impl Call {
    /// Appends the arguments, without brackets.
    pub fn write_arguments(&self, style: &Style, names: &Names, out: &mut String) -> fmt::Result {
        let start = out.len();
        let begin = |name: &dyn fmt::Display, out: &mut String| {
            out.push_str(if out.len() > start { ", " } else { "" });
            if style.names { write!(out, "{name}: ") } else { Ok(()) }
        };
        let Some(signature) = self.signature else {
            return self.values.iter().enumerate().try_for_each(|(index, value)| {
                begin(&format_args!("arg{index}"), out).and_then(|()| write_hex(*value, out))
            });
        };
        for (index, parameter) in signature.parameters.iter().enumerate() {
            // Without names, arguments are told by their places.
            let kind = self.kind_in_context(parameter.name, parameter.kind).or((!style.names).then_some(Kind::Hex));
            if let Some(kind) = kind.filter(|kind| style.zeros || !style.names || !self.is_empty(index, *kind)) {
                begin(&parameter.name, out)?;
                self.write_value(index, kind, style, names, out)?;
            }
        }
        Ok(())
    }

    /// What an argument is, given the others; `None` if the kernel ignores it, so that it may hold anything.
    fn kind_in_context(&self, name: &str, usual: Kind) -> Option<Kind> {
        let has = |index, flags| self.int(index) & flags != 0;
        let is_used = match (self.family(), name) {
            ("open" | "mq_open", "mode") => has(1, libc::O_CREAT | TEMPORARY_FILE),
            ("openat", "mode") => has(2, libc::O_CREAT | TEMPORARY_FILE),
            ("mmap" | "mmap2", "fd" | "off" | "pgoff") => !has(3, libc::MAP_ANONYMOUS),
            ("mremap", "new_addr") => has(3, libc::MREMAP_FIXED | libc::MREMAP_DONTUNMAP),
            ("clone", "parent_tidptr") => has(0, libc::CLONE_PARENT_SETTID | libc::CLONE_PIDFD),
            ("clone", "child_tidptr") => has(0, libc::CLONE_CHILD_SETTID | libc::CLONE_CHILD_CLEARTID),
            ("clone", "tls") => has(0, libc::CLONE_SETTLS),
            ("ioctl", "arg") => ![libc::FIOCLEX as i32, libc::FIONCLEX as i32].contains(&self.int(1)),
            ("futex", "val" | "utime" | "uaddr2" | "val3") => return self.futex_kind(name, usual),
            ("fcntl", "arg") => return self.fcntl_kind(),
            ("socket" | "socketpair", "protocol") if matches!(self.int(0), libc::AF_INET | libc::AF_INET6) => {
                return Kind::named("ip_protocol");
            }
            ("getsockopt" | "setsockopt", "optname") => match self.int(1) {
                libc::SOL_SOCKET => return Kind::named("socket_option"),
                libc::SOL_TCP => return Kind::named("tcp_option"),
                _ => true,
            },
            _ => true,
        };
        is_used.then_some(usual)
    }

    fn futex_kind(&self, name: &str, usual: Kind) -> Option<Kind> {
        let used: &[&str] = match self.int(1) & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT => &["val", "utime"],
            libc::FUTEX_WAKE => &["val"],
            libc::FUTEX_WAIT_BITSET | libc::FUTEX_WAKE_BITSET if name == "val3" => return Kind::named("bitset"),
            libc::FUTEX_WAIT_BITSET => &["val", "utime"],
            libc::FUTEX_WAKE_BITSET => &["val"],
            libc::FUTEX_LOCK_PI | libc::FUTEX_LOCK_PI2 => &["utime"],
            libc::FUTEX_UNLOCK_PI | libc::FUTEX_TRYLOCK_PI => &[],
            libc::FUTEX_REQUEUE | libc::FUTEX_WAIT_REQUEUE_PI => &["val", "utime", "uaddr2"],
            _ => &[name],
        };
        used.contains(&name).then_some(usual)
    }

    fn fcntl_kind(&self) -> Option<Kind> {
        match self.int(1) {
            libc::F_GETFD | libc::F_GETFL | libc::F_GETOWN | libc::F_GETLEASE => None,
            libc::F_GETPIPE_SZ | libc::F_GET_SEALS => None,
            libc::F_DUPFD | libc::F_DUPFD_CLOEXEC | libc::F_SETPIPE_SZ | libc::F_SETLEASE => Some(Kind::Int),
            libc::F_SETOWN => Some(Kind::Task),
            libc::F_SETFD => Kind::named("descriptor"),
            libc::F_SETFL => Some(Kind::Named(Constants::of_open(self.abi))),
            _ => Some(Kind::Hex),
        }
    }

    /// Whether it is a zero that stands for nothing.
    fn is_empty(&self, index: usize, kind: Kind) -> bool {
        match kind {
            Kind::Descriptor | Kind::Folder | Kind::Owner | Kind::Mode => false,
            Kind::Named(set) => self.int(index) == 0 && !set.names_zero(),
            Kind::Int | Kind::Unsigned | Kind::Bits | Kind::Task => self.int(index) == 0,
            _ => self.values[index] == 0,
        }
    }

    fn write_value(&self, index: usize, kind: Kind, style: &Style, names: &Names, out: &mut String) -> fmt::Result {
        let (value, int, detail) = (self.values[index], self.int(index), self.details[index].as_deref());
        match (kind, detail) {
            (Kind::Int | Kind::Owner, _) => write!(out, "{int}"),
            (Kind::Unsigned, _) => write!(out, "{}", int as u32),
            (Kind::Long | Kind::Wide, _) => write!(out, "{}", self.abi.signed(value)),
            (Kind::Size, _) => write!(out, "{value}"),
            (Kind::Bits, _) => write_hex((int as u32).into(), out),
            (Kind::Mode, _) => write!(out, "0{:02o}", value as u16),
            (Kind::Task, _) => names.write_task(int, out),
            (Kind::Folder, _) if int == libc::AT_FDCWD => {
                out.write_str(if style.prefixes { "AT_FDCWD" } else { "CWD" })
            }
            (Kind::Descriptor | Kind::Folder, path) => write_descriptor(int, path, out),
            (Kind::Path | Kind::Text, Some(text)) => write!(out, "\"{}\"", escaped(text)),
            (Kind::Path | Kind::Text, None) if self.guesses[index].is_some() => {
                self.guesses[index].iter().try_for_each(|text| write!(out, "\"{}\"?", escaped(text)))
            }
            (Kind::Address, Some(bytes)) => write_address(bytes, style, out),
            (Kind::Timespec, Some(bytes)) => write_timespec(bytes, out),
            (Kind::Named(set), _) => {
                set.write(int as u32, style.prefixes, out);
                Ok(())
            }
            (Kind::Hex | Kind::Path | Kind::Text | Kind::Address | Kind::Timespec, _) => write_hex(value, out),
        }
    }
}

fn write_descriptor(number: i32, path: Option<&[u8]>, out: &mut String) -> fmt::Result {
    write!(out, "{number}")?;
    path.map_or(Ok(()), |path| write!(out, "<{}>", escaped(path).replace('>', "\\x3e")))
}

pub(super) fn write_hex(value: u64, out: &mut String) -> fmt::Result {
    if value == 0 { out.write_char('0') } else { write!(out, "{value:#x}") }
}
