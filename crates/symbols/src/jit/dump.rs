//! jitdump files: a header, then records of code that was loaded or moved, each with its time.

use std::collections::HashMap;
use std::sync::Arc;

use super::{CODE_KEPT, Load};

/// `JiTD`, as a number in the writer's byte order.
const MAGIC: u64 = 0x4a69_5444;
const HEADER_SIZE: usize = 40;
const RECORD_HEADER_SIZE: usize = 16;
const MAX_RECORD_SIZE: usize = 256 << 20;
/// Times are the CPU's cycle counter.
const HAS_CYCLE_TIMES: u64 = 1;

const CODE_LOAD: u64 = 0;
const CODE_MOVE: u64 = 1;
const UNWINDING_INFO: u64 = 4;

#[derive(Default)]
pub(super) struct Parser {
    /// Once the header has been read: whether numbers are big-endian, and whether times are the monotonic clock's.
    layout: Option<(bool, bool)>,
    has_failed: bool,
    /// The table for the next function that is loaded.
    unwind_table: Arc<[u8]>,
    /// Each function by its index, in case it moves.
    loaded: HashMap<u64, Load>,
}

fn number(bytes: &[u8], at: usize, size: usize, is_big: bool) -> Option<u64> {
    let (digits, append) = (bytes.get(at..at + size)?.iter(), |sum: u64, byte: &u8| sum << 8 | u64::from(*byte));
    Some(if is_big { digits.fold(0, append) } else { digits.rfold(0, append) })
}

impl Parser {
    /// Reads the whole records. Returns how many bytes those take, and why no more can be read.
    pub fn parse(&mut self, bytes: &[u8], loads: &mut Vec<Load>) -> (usize, Option<&'static str>) {
        let mut used = 0;
        while !self.has_failed {
            match self.next(&bytes[used..], loads) {
                Ok(Some(size)) => used += size,
                Ok(None) => return (used, None),
                Err(problem) => {
                    self.has_failed = true;
                    return (bytes.len(), Some(problem));
                }
            }
        }
        (bytes.len(), None)
    }

    /// The size of the header or record that `bytes` starts with, if it is whole.
    fn next(&mut self, bytes: &[u8], loads: &mut Vec<Load>) -> Result<Option<usize>, &'static str> {
        let (is_big, size_at, least) = match self.layout {
            Some((is_big, _)) => (is_big, 4, RECORD_HEADER_SIZE),
            None if bytes.len() < HEADER_SIZE => return Ok(None),
            None => {
                let is_big = [false, true].into_iter().find(|is_big| number(bytes, 0, 4, *is_big) == Some(MAGIC));
                (is_big.ok_or("it is not a jitdump file")?, 8, HEADER_SIZE)
            }
        };
        let Some(size) = number(bytes, size_at, 4, is_big).map(|size| size as usize) else { return Ok(None) };
        if !(least..=MAX_RECORD_SIZE).contains(&size) {
            return Err("it has a record of an impossible size");
        }
        let Some(record) = bytes.get(..size) else { return Ok(None) };
        match self.layout {
            Some((_, is_timed)) => loads.extend(self.take(record, is_big, is_timed)),
            None => self.layout = number(record, 32, 8, is_big).map(|flags| (is_big, flags & HAS_CYCLE_TIMES == 0)),
        }
        Ok(Some(size))
    }

    fn take(&mut self, record: &[u8], is_big: bool, is_timed: bool) -> Option<Load> {
        let word = |at| number(record, at, 8, is_big);
        let time = word(8).filter(|_| is_timed);
        match number(record, 0, 4, is_big)? {
            CODE_LOAD => {
                let (address, size, index, rest) = (word(32)?, word(40)?, word(48)?, record.get(56..)?);
                let (name, code) = rest.split_at(memchr::memchr(0, rest)?);
                let (name, code) = (name.into(), code[1..code.len().min(1 + CODE_KEPT.min(size as usize))].into());
                let unwind_table = std::mem::take(&mut self.unwind_table);
                let load = Load { time, address, size, name, unwind_table, code, replaces: false };
                self.loaded.insert(index, load.clone());
                Some(load)
            }
            CODE_MOVE => {
                Some(Load { time, address: word(40)?, size: word(48)?, ..self.loaded.get(&word(56)?)?.clone() })
            }
            UNWINDING_INFO => {
                // The `.eh_frame` comes first, and its header last.
                self.unwind_table = record.get(40..)?.get(..word(16)?.checked_sub(word(24)?)? as usize)?.into();
                None
            }
            _ => None,
        }
    }
}
