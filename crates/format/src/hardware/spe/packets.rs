//! Reading SPE's packets, which are little-endian on every machine.

use super::Sampled;
use crate::Operation;
use crate::hardware::{bit, bits};

const TOP_BYTE: u64 = 0xff << 56;
/// Two bytes of header and eight of payload.
const LONGEST_PACKET: usize = 10;

enum Packet {
    Padding,
    End,
    Timestamp(u64),
    Events(u64),
    Source(u64),
    Context(u64),
    Class { class: u8, details: u64 },
    Address { index: u8, value: u64 },
    Counter { index: u8, value: u64 },
    Unknown,
}

/// The packet that `bytes` starts with and its length, unless it is cut short.
fn first_packet(bytes: &[u8]) -> Option<(Packet, usize)> {
    let (header, upper_index, start) = match *bytes.first()? {
        prefix @ 0x20..=0x23 => (*bytes.get(1)?, (prefix & 3) << 3, 2),
        header => (header, 0, 1),
    };
    let index = upper_index | header & 7;
    let packet: &dyn Fn(u64) -> Packet = match (header, start) {
        (0, _) => return Some((Packet::Padding, start)),
        (0xb0..=0xb7, _) => &|value| Packet::Address { index, value },
        (0x98..=0x9f, _) => &|value| Packet::Counter { index, value },
        (1, 1) => return Some((Packet::End, 1)),
        (0x71, 1) => &Packet::Timestamp,
        (0x42 | 0x52 | 0x62 | 0x72, 1) => &Packet::Events,
        (0x43 | 0x53 | 0x63 | 0x73, 1) => &Packet::Source,
        (0x64..=0x67, 1) => &Packet::Context,
        (0x48..=0x4a, 1) => &|details| Packet::Class { class: header & 3, details },
        _ => return Some((Packet::Unknown, 1)),
    };
    let end = start + (1 << (header >> 4 & 3));
    Some((packet(bytes.get(start..end)?.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))), end))
}

/// Turns one CPU's trace, given in pieces of any size, into operations.
#[derive(Debug, Default)]
pub struct Decoder {
    /// The start of a packet whose rest is in the next piece.
    unread: Vec<u8>,
    current: Sampled,
    /// How many bytes were no packet. Each costs at most the operation that it was in.
    pub bad_bytes: u64,
}

impl Decoder {
    /// Gives `take` each operation that ends in this piece.
    pub fn feed(&mut self, mut piece: &[u8], mut take: impl FnMut(&Sampled)) {
        if !self.unread.is_empty() {
            let (held, mut joined) = (self.unread.len(), std::mem::take(&mut self.unread));
            joined.extend(&piece[..piece.len().min(LONGEST_PACKET)]);
            let used = self.read(&joined, &mut take);
            match used.checked_sub(held) {
                Some(of_piece) => piece = &piece[of_piece..],
                None => return self.unread = joined.split_off(used),
            }
        }
        let used = self.read(piece, &mut take);
        self.unread = piece[used..].to_vec();
    }

    /// Drops an operation that is under way, when the next piece does not follow on from the last.
    pub fn restart(&mut self) {
        *self = Self { bad_bytes: self.bad_bytes, ..Self::default() };
    }

    /// Returns how many bytes were whole packets.
    fn read(&mut self, bytes: &[u8], take: &mut impl FnMut(&Sampled)) -> usize {
        let mut used = 0;
        while let Some((packet, length)) = first_packet(&bytes[used..]) {
            used += length;
            let current = &mut self.current;
            match packet {
                Packet::Timestamp(timestamp) => self.finish(timestamp, take),
                Packet::End => self.finish(0, take),
                Packet::Events(events) => current.events |= events,
                Packet::Source(source) => current.source = source as u16,
                Packet::Context(tid) => current.tid = Some(tid as i32),
                Packet::Class { class: 1, details } => {
                    current.operation = Some(if bit(details, 0) { Operation::STORE } else { Operation::LOAD });
                }
                Packet::Address { index: 0, value } => current.ip = code_address(value),
                Packet::Address { index: 1, value } => current.target = code_address(value),
                Packet::Address { index: 2, value } => current.address = with_top(value, bits(value, 52, 4) == 0xf),
                Packet::Address { index: 3, value } => current.physical_address = with_top(value, false),
                Packet::Counter { index: 0, value } => current.latency = value,
                Packet::Unknown => (self.current, self.bad_bytes) = (Sampled::default(), self.bad_bytes + 1),
                Packet::Padding | Packet::Class { .. } | Packet::Address { .. } | Packet::Counter { .. } => {}
            }
        }
        used
    }

    fn finish(&mut self, timestamp: u64, take: &mut impl FnMut(&Sampled)) {
        let sampled = std::mem::take(&mut self.current);
        // The instruction's address comes first, so without it this is the tail of a damaged record.
        if sampled.ip != 0 {
            take(&Sampled { timestamp, ..sampled });
        }
    }
}

/// An address's top byte holds other things, and is all ones in the kernel.
fn with_top(value: u64, is_kernels: bool) -> u64 {
    if is_kernels { value | TOP_BYTE } else { value & !TOP_BYTE }
}

/// The kernel runs in the non-secure state, at exception level 1 or 2.
fn code_address(value: u64) -> u64 {
    with_top(value, bit(value, 63) && matches!(bits(value, 61, 2), 1 | 2))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A kernel load of a tagged address that took 300 cycles, with a counter that has a two-byte header.
    const LOAD: &[u8] = b"\xb0\x10\x20\0\0\0\x80\xff\xc0\0\0\x49\0\x21\x98\x07\0\x98\x2c\x01\
        \xb2\x40\x30\0\0\0\0\0\x5a\x64\x09\0\0\0\x71\x05\0\0\0\0\0\0\0";

    fn decode<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> (Vec<Sampled>, u64) {
        let (mut decoder, mut all) = (Decoder::default(), Vec::new());
        pieces.into_iter().for_each(|piece| decoder.feed(piece, |sampled| all.push(*sampled)));
        (all, decoder.bad_bytes)
    }

    #[test]
    fn pieces_of_any_size_give_the_same_operations() {
        let (ip, operation, tid) = (0xffff_8000_0000_2010, Some(Operation::LOAD), Some(9));
        let load = Sampled { ip, address: 0x3040, latency: 300, timestamp: 5, tid, operation, ..Sampled::default() };
        let trace = [LOAD, &LOAD[..11], b"\xff", &LOAD[11..], LOAD].concat();
        for size in 1..=trace.len() {
            assert_eq!(decode(trace.chunks(size)), (vec![load, load], 1), "{size}");
        }
    }
}
