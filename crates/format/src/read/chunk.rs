//! Runs of whole records, in buffers that are used again.

use std::sync::{Arc, Mutex, PoisonError};

use crate::header::Header;
use crate::record::RawRecord;

/// Small enough to stay in a core's cache between being read and being scanned.
pub(super) const BUFFER_SIZE: usize = 256 << 10;
const MAX_SPARE_BUFFERS: usize = 64;

/// Spare buffers. Fresh memory costs a page fault for every 4 KiB, which is more than reading into it does.
#[derive(Clone, Default)]
pub(super) struct Pool(Arc<Mutex<Vec<Vec<u8>>>>);

impl Pool {
    /// A buffer of [`BUFFER_SIZE`] bytes, holding anything.
    pub fn take(&self) -> Vec<u8> {
        let spare = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        spare.unwrap_or_else(|| vec![0; BUFFER_SIZE])
    }

    pub fn give_back(&self, buffer: Vec<u8>) {
        let mut spare = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if buffer.len() == BUFFER_SIZE && spare.len() < MAX_SPARE_BUFFERS {
            spare.push(buffer);
        }
    }
}

/// Whole records that lie end to end at the start of `bytes`.
pub(super) struct Block {
    pub bytes: Vec<u8>,
    pub length: usize,
    /// It is known to have only the kernel's records and ends of rounds: nothing compressed, and nothing for the header.
    pub is_plain: bool,
    pub positions: Positions,
    /// The bytes that follow a last record of kind TRACING_DATA.
    pub tracing_data: Option<Vec<u8>>,
    /// In a block without records: a piece of the bytes that follow the latest AUXTRACE record.
    pub trace: Option<Vec<u8>>,
    pub pool: Pool,
}

pub(super) enum Positions {
    /// The records are as in the file, from this offset on.
    From(u64),
    /// Offsets in the block, each with the file offset of the record there. Expanded records follow their compressed one.
    Marked(Vec<(usize, u64)>),
}

impl Block {
    #[inline]
    pub fn records(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn position(&self, offset: usize) -> u64 {
        match &self.positions {
            Positions::From(start) => start + offset as u64,
            Positions::Marked(marks) => {
                marks[..marks.partition_point(|mark| mark.0 <= offset)].last().map_or(0, |mark| mark.1)
            }
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.pool.give_back(std::mem::take(&mut self.bytes));
    }
}

/// Consecutive whole records of one file, already decompressed. COMPRESSED records stay, before what they held.
pub struct Chunk {
    pub(super) block: Block,
    pub(super) header: Arc<Header>,
}

impl Chunk {
    /// The header as it stands after these records. In a pipe, records add to it.
    pub fn header(&self) -> &Arc<Header> {
        &self.header
    }

    /// The records, end to end.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.block.records()
    }

    /// The piece of hardware trace that it has in place of records. It belongs to the latest AUXTRACE record.
    pub fn trace(&self) -> Option<&[u8]> {
        self.block.trace.as_deref()
    }

    /// Gives it another header, and maybe other records, which all count as being where the first was.
    pub(crate) fn replace(&mut self, records: Option<Vec<u8>>, header: Arc<Header>) {
        self.header = header;
        if let Some(mut bytes) = records {
            bytes.shrink_to_fit();
            let (positions, pool) = (Positions::Marked(vec![(0, self.position(0))]), self.block.pool.clone());
            self.block =
                Block { length: bytes.len(), bytes, is_plain: false, positions, tracing_data: None, trace: None, pool };
        }
    }

    /// The memory that this chunk holds.
    pub fn capacity(&self) -> usize {
        self.block.bytes.len()
    }

    /// The records, in the file's order.
    #[inline]
    pub fn records(&self) -> impl Iterator<Item = RawRecord<'_>> {
        RawRecord::all(self.bytes(), self.header.byte_order)
    }

    /// The record that starts at this offset of [`bytes`](Self::bytes).
    #[inline]
    pub fn record_at(&self, offset: usize) -> Option<RawRecord<'_>> {
        RawRecord::first(self.bytes().get(offset..)?, self.header.byte_order)
    }

    /// The file offset of the record at this offset in the chunk, or of the compressed record that held it.
    pub fn position(&self, offset: usize) -> u64 {
        self.block.position(offset)
    }
}
