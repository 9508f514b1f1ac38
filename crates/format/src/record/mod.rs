//! Records: their framing, and every kind but samples.

mod decoded;
mod encode;
mod kind;
mod parse;

pub use decoded::*;
pub use kind::RecordKind;

use crate::bytes::{ByteOrder, Cursor, Encoder};

/// Type, `misc` and size.
pub(crate) const HEADER_SIZE: usize = 8;

/// Bits of a record header's `misc`. The upper ones mean different things in different kinds.
pub mod misc {
    /// SAMPLE, never in a file: it was decoded from hardware trace, and starts with its id whatever others do.
    pub(crate) const TRACED: u16 = 1 << 11;
    /// MMAP2: the recorder gave up reading the process's mappings.
    pub const MAPS_INCOMPLETE: u16 = 1 << 12;
    /// LOST, from tachy alone: they were records of tasks and mappings, and none was a sample.
    pub const LOST_SIDE_BAND: u16 = 1 << 12;
    /// MMAP and MMAP2: not executable.
    pub const MMAP_DATA: u16 = 1 << 13;
    /// COMM: from an exec. FORK: made up for a task that was already there.
    pub const EXEC: u16 = 1 << 13;
    /// SWITCH: the task left the CPU.
    pub const SWITCH_OUT: u16 = 1 << 13;
    /// SAMPLE: the address is that of the very instruction.
    pub const EXACT_IP: u16 = 1 << 14;
    /// SWITCH: the task was still runnable.
    pub const SWITCH_OUT_PREEMPT: u16 = 1 << 14;
    /// MMAP2: has a build id in place of an inode.
    pub const MMAP_BUILD_ID: u16 = 1 << 14;
    /// BUILD_ID: the id's length is stored.
    pub const BUILD_ID_SIZE: u16 = 1 << 15;
    /// LOST_SAMPLES: a BPF filter dropped them on purpose.
    pub const DROPPED_BY_FILTER: u16 = 1 << 15;
}

/// Bits of an AUX record's flags.
pub mod aux_flags {
    /// The trace did not fit, and the kernel switched its event off.
    pub const TRUNCATED: u64 = 1;
    /// The trace ends within one of its records.
    pub const PARTIAL: u64 = 4;
    /// The hardware picked operations while it was still following another, and dropped them.
    pub const COLLISION: u64 = 8;
}

/// The privilege mode that an address belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CpuMode {
    /// Not recorded.
    #[default]
    Unknown = 0,
    /// The kernel.
    Kernel = 1,
    /// A process.
    User = 2,
    /// The hypervisor.
    Hypervisor = 3,
    /// A guest's kernel.
    GuestKernel = 4,
    /// A guest's process.
    GuestUser = 5,
}

impl CpuMode {
    /// The mode in a record header's `misc`.
    #[inline]
    pub fn of(misc: u16) -> Self {
        match misc & 7 {
            1 => Self::Kernel,
            2 => Self::User,
            3 => Self::Hypervisor,
            4 => Self::GuestKernel,
            5 => Self::GuestUser,
            _ => Self::Unknown,
        }
    }
}

/// One whole record, undecoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawRecord<'a> {
    kind: RecordKind,
    misc: u16,
    order: ByteOrder,
    bytes: &'a [u8],
}

/// The kind, `misc` and stated size of the record that `bytes` starts with.
#[inline]
pub(crate) fn peek_header(bytes: &[u8], order: ByteOrder) -> Option<(RecordKind, u16, usize)> {
    let mut input = Cursor::new(bytes.get(..HEADER_SIZE)?, order);
    let (kind, misc, size) = (RecordKind(input.u32().ok()?), input.u16().ok()?, usize::from(input.u16().ok()?));
    Some(if kind.is_simpleperf() { (kind, 0, usize::from(misc) << 16 | size) } else { (kind, misc, size) })
}

impl<'a> RawRecord<'a> {
    /// The record that `bytes` starts with, if it is whole.
    #[inline]
    pub fn first(bytes: &'a [u8], order: ByteOrder) -> Option<Self> {
        let (kind, misc, size) = peek_header(bytes, order)?;
        (size >= HEADER_SIZE).then_some(Self { kind, misc, order, bytes: bytes.get(..size)? })
    }

    /// The records that lie end to end in `bytes`, up to the first that is not whole.
    pub fn all(mut bytes: &'a [u8], order: ByteOrder) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let record = Self::first(bytes, order)?;
            bytes = &bytes[record.bytes.len()..];
            Some(record)
        })
    }

    /// The record's kind.
    #[inline]
    pub fn kind(&self) -> RecordKind {
        self.kind
    }

    /// The header's [`misc`] bits.
    #[inline]
    pub fn misc(&self) -> u16 {
        self.misc
    }

    /// The byte order of its fields.
    #[inline]
    pub fn byte_order(&self) -> ByteOrder {
        self.order
    }

    /// The whole record, header included.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// What follows the header.
    #[inline]
    pub fn body(&self) -> &'a [u8] {
        &self.bytes[HEADER_SIZE..]
    }

    pub(crate) fn cursor(&self) -> Cursor<'a> {
        Cursor::new(self.body(), self.order)
    }
}

/// Appends a record with the body that `body` writes, or nothing if that does not fit in a record.
pub(crate) fn frame(
    kind: RecordKind,
    misc: u16,
    order: ByteOrder,
    out: &mut Vec<u8>,
    body: impl FnOnce(&mut Encoder<'_>),
) -> std::io::Result<()> {
    let start = out.len();
    body(Encoder::new(out, order).u32(kind.0).u16(misc).u16(0));
    let size = out.len() - start;
    let Ok(size) = u16::try_from(size) else {
        out.truncate(start);
        let name = kind.name().unwrap_or("unknown");
        return Err(std::io::Error::other(format!(
            "a {name} record of {size} bytes is over perf.data's limit of 65535"
        )));
    };
    let size = if order == ByteOrder::Big { size.to_be_bytes() } else { size.to_le_bytes() };
    out[start + 6..start + HEADER_SIZE].copy_from_slice(&size);
    Ok(())
}
