//! Expanding the zstd stream that runs through a file's COMPRESSED records.
//!
//! It is one stream, and the records in it may span the compressed ones.

use std::io;

use zstd::stream::raw::{Decoder, InBuffer, Operation, OutBuffer};

use super::Damage;
use super::chunk::{BUFFER_SIZE, Block, Positions};
use super::framer::{Framer, Run, Stop, whole_records};
use crate::bytes::ByteOrder;
use crate::record::{HEADER_SIZE, RawRecord, RecordKind};

/// The most that is expanded at a time, however well the input was compressed.
const STEP: usize = 128 << 10;
/// No stretch may expand to more than this many times its size, plus the allowance. Copies of a stack that never
/// changes reach 2,700, and one record repeated without even a new time about 12,000.
const MAX_EXPANSION: usize = 8192;
const ALLOWANCE: usize = 16 << 20;

/// The blocks of one file, with compressed records expanded.
pub(super) struct Inflater {
    framer: Framer,
    order: ByteOrder,
    decoder: Option<Decoder<'static>>,
    /// The block being expanded, the offset of its next record, and how far into that record's zstd bytes we are.
    input: Option<(Block, usize, Option<usize>)>,
    /// Its first `filled` bytes are expanded ones that are not yet a whole record.
    expanded: Vec<u8>,
    filled: usize,
    /// The file offset of the latest compressed record.
    position: u64,
    /// How far the latest stretch is over [`MAX_EXPANSION`].
    excess: usize,
    damage: Option<Damage>,
}

fn compressed_bytes(record: RawRecord<'_>) -> Option<&[u8]> {
    match record.kind() {
        RecordKind::COMPRESSED => Some(record.body()),
        RecordKind::COMPRESSED2 => {
            let mut input = record.cursor();
            Some(input.u64().and_then(|size| input.take(size)).unwrap_or(input.rest()))
        }
        _ => None,
    }
}

impl Inflater {
    pub fn new(framer: Framer, order: ByteOrder) -> Self {
        let (decoder, input, expanded, filled, position, excess, damage) = Default::default();
        Self { framer, order, decoder, input, expanded, filled, position, excess, damage }
    }

    pub fn damage(&self) -> impl Iterator<Item = &Damage> {
        self.damage.iter().chain(&self.framer.skipped).chain(&self.framer.damage)
    }

    pub fn next(&mut self) -> io::Result<Option<Block>> {
        let input = match self.input.take() {
            Some(input) => input,
            None => match self.framer.next()? {
                Some(block) if self.is_compressed(&block) => (block, 0, None),
                Some(plain) => return Ok(Some(plain)),
                None => {
                    if self.filled > 0 && self.framer.damage.is_none() {
                        self.fail("the compressed data ends within a record".into());
                    }
                    return Ok(None);
                }
            },
        };
        self.expand(input).map(Some)
    }

    fn is_compressed(&self, block: &Block) -> bool {
        !block.is_plain && RawRecord::all(block.records(), self.order).any(|record| compressed_bytes(record).is_some())
    }

    fn expand(&mut self, (mut block, mut offset, mut consumed): (Block, usize, Option<usize>)) -> io::Result<Block> {
        let (mut bytes, mut positions) = (block.pool.take(), Vec::new());
        bytes.clear();
        while bytes.len() < BUFFER_SIZE - STEP
            && let Some(record) = RawRecord::first(&block.records()[offset..], self.order)
        {
            positions.push((bytes.len(), block.position(offset)));
            if consumed.is_none() {
                bytes.extend_from_slice(record.bytes());
            }
            if let Some(zstd) = compressed_bytes(record).filter(|_| self.damage.is_none()) {
                self.position = block.position(offset);
                consumed = self.step(zstd, consumed.unwrap_or(0))?;
                self.take_whole_records(&mut bytes);
            } else {
                consumed = None;
            }
            if consumed.is_none() {
                offset += record.bytes().len();
            }
        }
        let (length, pool) = (bytes.len(), block.pool.clone());
        if length < BUFFER_SIZE / 4 {
            bytes.shrink_to_fit();
        } else if length < BUFFER_SIZE {
            bytes.resize(BUFFER_SIZE, 0);
        }
        let mut tracing_data = None;
        if offset < block.length {
            self.input = Some((block, offset, consumed));
        } else {
            tracing_data = block.tracing_data.take();
        }
        Ok(Block {
            bytes,
            length,
            is_plain: false,
            positions: Positions::Marked(positions),
            tracing_data,
            trace: None,
            pool,
        })
    }

    /// Expands some of `zstd`. Returns how far it got, or `None` once all of it is out.
    fn step(&mut self, zstd: &[u8], consumed: usize) -> io::Result<Option<usize>> {
        let decoder = match &mut self.decoder {
            Some(decoder) => decoder,
            empty => empty.insert(Decoder::new()?),
        };
        let mut input = InBuffer { src: zstd, pos: consumed };
        let filled = self.filled;
        if self.expanded.len() < filled + STEP {
            self.expanded.resize(filled + STEP, 0);
        }
        let mut output = OutBuffer::around(&mut self.expanded[filled..filled + STEP]);
        let result = decoder.run(&mut input, &mut output);
        let produced = output.pos();
        self.filled += produced;
        if let Err(error) = result {
            self.fail(format!("zstd cannot expand it ({error})"));
            return Ok(None);
        }
        let size = input.pos - consumed + if consumed == 0 { HEADER_SIZE } else { 0 };
        self.excess = (self.excess + produced).saturating_sub(size * MAX_EXPANSION);
        if self.excess > ALLOWANCE {
            self.fail(format!("it expands more than {MAX_EXPANSION} times, which is over the limit"));
            return Ok(None);
        }
        Ok((input.pos < zstd.len() || produced == STEP).then_some(input.pos))
    }

    fn take_whole_records(&mut self, bytes: &mut Vec<u8>) {
        let Run { length, stop, .. } = whole_records(&self.expanded[..self.filled], self.order);
        bytes.extend_from_slice(&self.expanded[..length]);
        if length > 0 {
            self.expanded.copy_within(length..self.filled, 0);
            self.filled -= length;
        }
        if !matches!(stop, Stop::Needs(_)) {
            self.fail("a compressed record has an impossible size or kind".into());
        }
    }

    fn fail(&mut self, reason: String) {
        self.damage.get_or_insert(Damage::BadCompression { offset: self.position, reason });
    }
}
