//! What arguments point to: strings, sockets' addresses and times. Every machine whose calls are known is little-endian.

use std::fmt::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr};

use tachy_render::printable;

use super::constants::Constants;
use super::{Call, Kind};
use crate::Style;

const LONGEST_STRING: usize = libc::PATH_MAX as usize;
const TIMESPEC_SIZE: usize = 16;

/// The part of `memory`, which starts where an argument points, that is the argument's; `None` unless all of it is there.
pub(crate) fn pointed_part<'a>(call: &Call, index: usize, kind: Kind, memory: &'a [u8]) -> Option<&'a [u8]> {
    let size = match kind {
        Kind::Path | Kind::Text => memory.iter().take(LONGEST_STRING).position(|byte| *byte == 0)?,
        Kind::Address => {
            let size = usize::try_from(call.int(index + 1)).ok();
            size.filter(|size| (size_of::<libc::sa_family_t>()..=size_of::<libc::sockaddr_storage>()).contains(size))?
        }
        Kind::Timespec => TIMESPEC_SIZE,
        _ => return None,
    };
    memory.get(..size)
}

/// Bytes as text that cannot end its quotes, forge a line or drive a terminal.
pub(crate) fn escaped(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += &printable(&chunk.valid().replace('\\', "\\\\").replace('"', "\\\""));
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}

pub(super) fn write_address(bytes: &[u8], style: &Style, out: &mut String) -> fmt::Result {
    let Some((family, rest)) = bytes.split_first_chunk() else { return Ok(()) };
    let family = u16::from_le_bytes(*family);
    out.push_str("{ .family: ");
    Constants::named("family").inspect(|set| set.write(family.into(), style.prefixes, out));
    let port = rest.first_chunk().map_or(0, |port| u16::from_be_bytes(*port));
    match (i32::from(family), rest) {
        (libc::AF_LOCAL, [0, name @ ..]) => write!(out, ", path: @\"{}\"", escaped(name))?,
        (libc::AF_LOCAL, [_, ..]) => {
            write!(out, ", path: \"{}\"", escaped(rest.split(|byte| *byte == 0).next().unwrap_or(rest)))?;
        }
        (libc::AF_INET, &[_, _, a, b, c, d, ..]) => write!(out, ", port: {port}, addr: {}", Ipv4Addr::new(a, b, c, d))?,
        (libc::AF_INET6, [_, _, _, _, _, _, address @ ..]) => {
            if let Some(address) = address.first_chunk::<16>() {
                write!(out, ", port: {port}, addr: {}", Ipv6Addr::from(*address))?;
            }
        }
        _ => {}
    }
    out.write_str(" }")
}

pub(super) fn write_timespec(bytes: &[u8], out: &mut String) -> fmt::Result {
    let [seconds, nanoseconds] = bytes.as_chunks().0 else { return Ok(()) };
    write!(out, "{{ .tv_sec: {}, .tv_nsec: {} }}", i64::from_le_bytes(*seconds), i64::from_le_bytes(*nanoseconds))
}
