//! The zstd stream inside COMPRESSED records.

use std::io::{self, Write};

use crate::bytes::ByteOrder;
use crate::features::Compression;
use crate::record::{RawRecord, RecordKind, frame};

/// The most input between two flushes. perf expands each record into a buffer of the size that the header states.
const BATCH_SIZE: usize = 512 << 10;
/// The most compressed bytes in one record.
const PIECE_SIZE: usize = 0xfff0;
const ZSTD: u32 = 1;

pub(super) struct Compressor {
    stream: zstd::stream::write::Encoder<'static, Vec<u8>>,
    level: i32,
    order: ByteOrder,
    records: Vec<u8>,
    bytes_in: u64,
    bytes_out: u64,
}

impl Compressor {
    pub fn new(level: i32, order: ByteOrder) -> io::Result<Self> {
        let stream = zstd::stream::write::Encoder::new(Vec::new(), level)?;
        Ok(Self { stream, level, order, records: Vec::new(), bytes_in: 0, bytes_out: 0 })
    }

    /// Writes whole records as COMPRESSED ones, holding nothing back, and returns the bytes written.
    pub fn write(&mut self, mut records: &[u8], out: &mut impl Write) -> io::Result<u64> {
        let before = self.bytes_out;
        while !records.is_empty() {
            let (batch, rest) = records.split_at(self.batch_size(records));
            records = rest;
            self.stream.write_all(batch)?;
            self.stream.flush()?;
            self.records.clear();
            // The older kind, since it is the only one that perf 6.12 and other readers know. It cannot be padded.
            for piece in self.stream.get_ref().chunks(PIECE_SIZE) {
                frame(RecordKind::COMPRESSED, 0, self.order, &mut self.records, |out| _ = out.bytes(piece))?;
            }
            self.stream.get_mut().clear();
            out.write_all(&self.records)?;
            self.bytes_in += batch.len() as u64;
            self.bytes_out += self.records.len() as u64;
        }
        Ok(self.bytes_out - before)
    }

    /// Batches end between records, so that perf's buffer never has to hold a remainder as well.
    fn batch_size(&self, records: &[u8]) -> usize {
        if records.len() <= BATCH_SIZE {
            return records.len();
        }
        let whole: usize = RawRecord::all(&records[..BATCH_SIZE], self.order).map(|record| record.bytes().len()).sum();
        if whole == 0 { BATCH_SIZE } else { whole }
    }

    pub fn sizes(&self) -> (u64, u64) {
        (self.bytes_in, self.bytes_out)
    }

    pub fn feature(&self) -> Compression {
        Compression {
            version: 0,
            algorithm: ZSTD,
            level: self.level as u32,
            ratio: (self.bytes_in as f64 / self.bytes_out.max(1) as f64).round() as u32,
            ring_size: BATCH_SIZE as u32 + 4096,
        }
    }
}
