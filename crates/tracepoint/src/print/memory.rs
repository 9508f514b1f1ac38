//! The kernel's `%p` extensions that print what the pointer points at: network addresses, UUIDs, buffers and bitmaps.

use std::io::Write;
use std::net::Ipv6Addr;

use super::write;
use crate::kernel::Kernel;

const AF_INET: u64 = 2;
const AF_INET6: u64 = 10;
/// The kernel's `%ph` prints no more bytes than this.
const MAX_HEX_BYTES: usize = 64;

#[derive(Debug, Clone, Copy)]
pub(super) enum Memory {
    Mac {
        separator: &'static str,
        reversed: bool,
    },
    Ipv4(IpStyle),
    Ipv6(IpStyle),
    Socket(IpStyle),
    Uuid {
        little_endian: bool,
        upper_case: bool,
    },
    Hex {
        separator: &'static str,
    },
    Bitmap,
    BitList,
    /// A physical or DMA address.
    Address,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct IpStyle {
    /// `%pi`: IPv4 has leading zeros, and IPv6 has no colons.
    contiguous: bool,
    compressed: bool,
    reversed: bool,
    port: bool,
    flow: bool,
    scope: bool,
}

impl Memory {
    /// Parses the letters after `%p`.
    pub fn parse(letters: &[u8], big_endian: bool) -> Option<Memory> {
        let (kind, options) = letters.split_first()?;
        let has = |letter: u8| options.contains(&letter);
        let style = IpStyle {
            contiguous: *kind == b'i',
            compressed: *kind == b'I' && has(b'c'),
            reversed: has(b'l') || has(b'h') && !big_endian,
            port: has(b'p'),
            flow: has(b'f'),
            scope: has(b's'),
        };
        Some(match (kind, options.first()) {
            (b'M', _) => Memory::Mac { separator: if has(b'F') { "-" } else { ":" }, reversed: has(b'R') },
            (b'm', _) => Memory::Mac { separator: "", reversed: has(b'R') },
            (b'I' | b'i', Some(b'4')) => Memory::Ipv4(style),
            (b'I' | b'i', Some(b'6')) => Memory::Ipv6(style),
            (b'I' | b'i', Some(b'S')) => Memory::Socket(style),
            (b'U', _) => Memory::Uuid { little_endian: has(b'l') || has(b'L'), upper_case: has(b'B') || has(b'L') },
            (b'h', Some(b'C')) => Memory::Hex { separator: ":" },
            (b'h', Some(b'D')) => Memory::Hex { separator: "-" },
            (b'h', Some(b'N')) => Memory::Hex { separator: "" },
            (b'h', _) => Memory::Hex { separator: " " },
            (b'b', Some(b'l')) => Memory::BitList,
            (b'b', _) => Memory::Bitmap,
            (b'a', _) => Memory::Address,
            _ => return None,
        })
    }

    /// Whether the conversion's width counts the bytes or bits to print, and so asks for no padding.
    pub fn counts_by_width(self) -> bool {
        matches!(self, Memory::Hex { .. } | Memory::Bitmap | Memory::BitList)
    }

    /// Writes nothing if it gives `None`, because there are too few bytes.
    pub fn write(self, bytes: &[u8], width: Option<usize>, kernel: &Kernel, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Memory::Mac { separator, reversed: false } => write::hex_bytes(bytes.get(..6)?, separator, out),
            Memory::Mac { separator, reversed: true } => write::hex_bytes(bytes.get(..6)?.iter().rev(), separator, out),
            Memory::Ipv4(style) => write_ipv4(*bytes.first_chunk()?, style, out),
            Memory::Ipv6(style) => write_ipv6(*bytes.first_chunk()?, style, out),
            Memory::Socket(style) => write_socket(bytes, style, kernel, out)?,
            Memory::Uuid { little_endian, upper_case } => {
                let start = out.len();
                write_uuid(*bytes.first_chunk()?, little_endian, out);
                if upper_case {
                    out[start..].make_ascii_uppercase();
                }
            }
            Memory::Hex { separator } => {
                write::hex_bytes(bytes.get(..width.unwrap_or(1).min(MAX_HEX_BYTES))?, separator, out);
            }
            Memory::Bitmap => write_bitmap(bytes, width.unwrap_or(0), kernel, out),
            Memory::BitList => write_bit_list(bytes, width.unwrap_or(0), kernel, out),
            Memory::Address => {
                let size = bytes.len().min(8);
                out.extend(b"0x");
                write::hex(kernel.number(&bytes[..size]), 2 * size as u32, out);
            }
        }
        Some(())
    }
}

fn write_ipv4(mut address: [u8; 4], style: IpStyle, out: &mut Vec<u8>) {
    if style.reversed {
        address.reverse();
    }
    write::joined(address, ".", out, |part, out| {
        let start = out.len();
        write::decimal(part.into(), out);
        if style.contiguous {
            write::insert(start, b'0', start + 3 - out.len(), out);
        }
    });
}

fn write_ipv6(address: [u8; 16], style: IpStyle, out: &mut Vec<u8>) {
    if style.compressed {
        write!(out, "{}", Ipv6Addr::from(address)).expect("writing to memory succeeds");
    } else {
        let separator = if style.contiguous { "" } else { ":" };
        write::joined(address.chunks(2), separator, out, |group, out| write::hex_bytes(group, "", out));
    }
}

/// A `sockaddr_in` or `sockaddr_in6`. Only the family and the scope are in the kernel's byte order.
fn write_socket(bytes: &[u8], style: IpStyle, kernel: &Kernel, out: &mut Vec<u8>) -> Option<()> {
    let port = u16::from_be_bytes(*bytes.get(2..)?.first_chunk()?);
    let word = *bytes.get(4..)?.first_chunk()?;
    let mut extras = [style.port.then_some((b':', port.into())), None, None];
    match kernel.number_at(bytes, 0, 2)? {
        AF_INET => write_ipv4(word, style, out),
        AF_INET6 => {
            let address = *bytes.get(8..)?.first_chunk()?;
            extras[1] = style.flow.then_some((b'/', (u32::from_be_bytes(word) & 0x0fff_ffff).into()));
            if style.scope {
                extras[2] = Some((b'%', kernel.number_at(bytes, 24, 4)?));
            }
            let bracketed = extras.iter().any(Option::is_some);
            out.extend(bracketed.then_some(b'['));
            write_ipv6(address, style, out);
            out.extend(bracketed.then_some(b']'));
        }
        _ => {
            out.extend(b"(einval)");
            return Some(());
        }
    }
    for (mark, number) in extras.into_iter().flatten() {
        out.push(mark);
        write::decimal(number, out);
    }
    Some(())
}

fn write_uuid(mut uuid: [u8; 16], little_endian: bool, out: &mut Vec<u8>) {
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16];
    if little_endian {
        groups[..3].iter().for_each(|group| uuid[group.clone()].reverse());
    }
    write::joined(groups, "-", out, |group, out| write::hex_bytes(&uuid[group], "", out));
}

/// A bit of an array of the kernel's `long`.
fn bit(bitmap: &[u8], index: usize, kernel: &Kernel) -> bool {
    let byte = if kernel.big_endian { (index / 8) ^ usize::from(kernel.long_size - 1) } else { index / 8 };
    bitmap.get(byte).is_some_and(|byte| byte >> (index % 8) & 1 == 1)
}

/// Up to `bits` bits in hex, the highest first, with a comma between groups of 32.
pub(super) fn write_bitmap(bitmap: &[u8], bits: usize, kernel: &Kernel, out: &mut Vec<u8>) {
    let bits = bits.min(8 * bitmap.len());
    write::joined((0..bits).step_by(32).rev(), ",", out, |low, out| {
        let group = low..bits.min(low + 32);
        let digits = group.len().div_ceil(4) as u32;
        let value = group.rev().fold(0, |value, index| value << 1 | u64::from(bit(bitmap, index, kernel)));
        write::hex(value, digits, out);
    });
}

/// Which of the first `bits` bits are set, such as `0-3,8`.
pub(super) fn write_bit_list(bitmap: &[u8], bits: usize, kernel: &Kernel, out: &mut Vec<u8>) {
    let mut set = (0..bits.min(8 * bitmap.len())).filter(|index| bit(bitmap, *index, kernel)).peekable();
    let runs = std::iter::from_fn(|| {
        let first = set.next()?;
        let mut last = first;
        while set.next_if_eq(&(last + 1)).is_some() {
            last += 1;
        }
        Some((first as u64, last as u64))
    });
    write::joined(runs, ",", out, |(first, last), out| {
        write::decimal(first, out);
        if last > first {
            out.push(b'-');
            write::decimal(last, out);
        }
    });
}
