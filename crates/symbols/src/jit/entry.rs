//! The header and records of a jitdump file.

/// `JiTD`, as a number in the writer's byte order.
const MAGIC: u64 = 0x4a69_5444;
const HEADER_SIZE: usize = 40;
const RECORD_HEADER_SIZE: usize = 16;
const MAX_RECORD_SIZE: usize = 64 << 20;
const HAS_CYCLE_TIMES: u64 = 1;

const CODE_LOAD: u64 = 0;
const CODE_MOVE: u64 = 1;
const DEBUG_INFO: u64 = 2;
const UNWINDING_INFO: u64 = 4;
/// A line's address, number and column, which come before its file's name.
const LINE_SIZE: usize = 16;
/// In place of a source file's name: the same as the line before.
const SAME_FILE: &[u8] = b"\xff";

/// What holds for all of a jitdump file.
#[derive(Clone, Copy, Debug)]
pub struct DumpHeader {
    /// The byte order of its numbers and code.
    pub is_big_endian: bool,
    /// The ELF machine number of its code.
    pub machine: u16,
    /// Its times are the CPU's cycle counter, not the monotonic clock.
    pub has_cycle_times: bool,
}

/// One record of a jitdump file.
#[derive(Clone, Debug)]
pub enum Entry<'a> {
    /// A new function.
    Load {
        /// Where it is.
        address: u64,
        /// Its length.
        size: u64,
        /// The number by which a move names it.
        index: u64,
        /// Its name.
        name: &'a [u8],
        /// Its code, or less if the record is too short.
        code: &'a [u8],
    },
    /// A function has moved.
    Move {
        /// Where it is now.
        address: u64,
        /// Its length.
        size: u64,
        /// The number that it was loaded with.
        index: u64,
    },
    /// The source lines of a function that is about to be loaded.
    Lines {
        /// Where the function is.
        address: u64,
        /// The lines.
        lines: Vec<SourceLine<'a>>,
    },
    /// The unwind table of the next function.
    Unwinding {
        /// Its `.eh_frame`.
        table: &'a [u8],
        /// The room that the run time has left for the table after the code.
        mapped_size: u64,
    },
    /// A record of another kind, or one that is too short.
    Other,
}

/// Where the code of a source line starts.
#[derive(Clone, Copy, Debug)]
pub struct SourceLine<'a> {
    /// The first address.
    pub address: u64,
    /// Counts from 1.
    pub line: u32,
    /// The source file, or stray bytes of the same length.
    pub file: &'a [u8],
}

/// What `bytes` starts with and its size, if it is whole; or why nothing more can be read.
pub(super) type Next<T> = Result<Option<(T, usize)>, &'static str>;

fn number(bytes: &[u8], at: usize, size: usize, is_big: bool) -> Option<u64> {
    let (digits, append) = (bytes.get(at..at + size)?.iter(), |sum: u64, byte: &u8| sum << 8 | u64::from(*byte));
    Some(if is_big { digits.fold(0, append) } else { digits.rfold(0, append) })
}

/// The text up to a NUL, and what follows that.
fn split_text(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memchr(0, bytes).map(|end| (&bytes[..end], &bytes[end + 1..]))
}

fn whole(bytes: &[u8], size: Option<u64>, least: usize) -> Result<Option<&[u8]>, &'static str> {
    match size.map(|size| size as usize) {
        Some(size) if !(least..=MAX_RECORD_SIZE).contains(&size) => Err("it has a record of an impossible size"),
        size => Ok(size.and_then(|size| bytes.get(..size))),
    }
}

impl DumpHeader {
    pub(super) fn parse(bytes: &[u8]) -> Next<Self> {
        if bytes.len() < HEADER_SIZE {
            return Ok(None);
        }
        let is_big = [false, true].into_iter().find(|is_big| number(bytes, 0, 4, *is_big) == Some(MAGIC));
        let is_big = is_big.ok_or("it is not a jitdump file")?;
        let field = |at, size| number(bytes, at, size, is_big).unwrap_or(0);
        let has_cycle_times = field(32, 8) & HAS_CYCLE_TIMES != 0;
        let header = Self { is_big_endian: is_big, machine: field(12, 4) as u16, has_cycle_times };
        Ok(whole(bytes, Some(field(8, 4)), HEADER_SIZE)?.map(|bytes| (header, bytes.len())))
    }

    /// The record that `bytes` starts with, and its time.
    pub(super) fn entry<'a>(&self, bytes: &'a [u8]) -> Next<(u64, Entry<'a>)> {
        let record = whole(bytes, number(bytes, 4, 4, self.is_big_endian), RECORD_HEADER_SIZE)?;
        Ok(record.map(|record| {
            let time = number(record, 8, 8, self.is_big_endian).unwrap_or(0);
            ((time, self.decode(record).unwrap_or(Entry::Other)), record.len())
        }))
    }

    fn decode<'a>(&self, record: &'a [u8]) -> Option<Entry<'a>> {
        let word = |at| number(record, at, 8, self.is_big_endian);
        Some(match number(record, 0, 4, self.is_big_endian)? {
            CODE_LOAD => {
                let (size, (name, rest)) = (word(40)?, split_text(record.get(56..)?)?);
                // Any padding comes before the code.
                let code = &rest[rest.len().saturating_sub(size as usize)..];
                Entry::Load { address: word(32)?, size, index: word(48)?, name, code }
            }
            CODE_MOVE => Entry::Move { address: word(40)?, size: word(48)?, index: word(56)? },
            DEBUG_INFO => {
                let (address, count, bytes) = (word(16)?, word(24)? as usize, record.get(32..)?);
                let is_sound = |lines: &Vec<SourceLine<'_>>| {
                    lines.len() == count && lines.iter().all(|line| line.address.abs_diff(address) >> 32 == 0)
                };
                // Node 20 writes stray memory, NULs and all, for a script's name. Only its length is right.
                let lengths = (0..8).filter_map(|padding| {
                    bytes.len().checked_sub(padding)?.checked_div(count)?.checked_sub(LINE_SIZE + 1).map(Some)
                });
                let mut readings =
                    [None].into_iter().chain(lengths).map(|length| self.lines(bytes, length).take(count).collect());
                Entry::Lines { address, lines: readings.find(is_sound)? }
            }
            UNWINDING_INFO => {
                // The `.eh_frame` comes first, and its header last.
                let table = record.get(40..)?.get(..word(16)?.checked_sub(word(24)?)? as usize)?;
                Entry::Unwinding { table, mapped_size: word(32)? }
            }
            _ => Entry::Other,
        })
    }

    fn lines<'a>(&self, mut bytes: &'a [u8], name_length: Option<usize>) -> impl Iterator<Item = SourceLine<'a>> {
        let (is_big, mut file) = (self.is_big_endian, &[][..]);
        std::iter::from_fn(move || {
            let (address, line) = (number(bytes, 0, 8, is_big)?, number(bytes, 8, 4, is_big)? as u32);
            let rest = bytes.get(LINE_SIZE..)?;
            let (name, rest) = match name_length {
                Some(length) => (rest.get(..length)?, rest.get(length..)?.strip_prefix(b"\0")?),
                None => split_text(rest)?,
            };
            (file, bytes) = (if name == SAME_FILE { file } else { name }, rest);
            Some(SourceLine { address, line, file })
        })
    }
}
