//! Cutting a stream of bytes into blocks of whole records.

use std::io::{self, Read};

use super::Damage;
use super::chunk::{BUFFER_SIZE, Block, Pool, Positions};
use super::identify::is_text;
use super::resync::{LOOK_AHEAD, next_run};
use crate::bytes::{ByteOrder, Cursor};
use crate::record::{HEADER_SIZE, RawRecord, RecordKind, peek_header};

/// The largest record. Only simpleperf writes any of over 64 KiB.
pub(super) const MAX_RECORD_SIZE: usize = 128 << 20;
const MAX_TRACING_DATA: u64 = 100 << 20;
/// Its samples take several times the room.
const TRACE_PIECE_SIZE: u64 = 64 << 10;

/// How far the records are meant to go.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    /// The header gives their size.
    Stated(u64),
    /// To the end of a file whose header was never completed.
    Unfinished,
    /// To the end of the input, as in a pipe.
    Open,
}

pub(super) struct Framer {
    input: io::Take<Box<dyn Read + Send>>,
    order: ByteOrder,
    extent: Extent,
    pool: Pool,
    start: u64,
    /// The file offset of `pending`.
    position: u64,
    /// Bytes that were read but belong to the next block.
    pending: Vec<u8>,
    /// Bytes of hardware trace that come before the next record.
    trace_left: u64,
    ended: bool,
    /// Go on after a record whose size is impossible.
    pub salvages: bool,
    pub skipped: Option<Damage>,
    pub damage: Option<Damage>,
}

/// Why a run of whole records stops.
pub(super) enum Stop {
    /// The next record needs this many bytes.
    Needs(usize),
    /// The last record is followed by this many bytes that are not records.
    Payload(RecordKind, u64),
    BadSize,
}

/// Whole records that lie end to end.
pub(super) struct Run {
    pub length: usize,
    pub stop: Stop,
    /// As in [`Block`].
    pub is_plain: bool,
}

/// The run that `bytes` starts with.
pub(super) fn whole_records(bytes: &[u8], order: ByteOrder) -> Run {
    let (mut length, mut is_plain) = (0, true);
    let stop = loop {
        let rest = &bytes[length..];
        let Some((kind, _, size)) = peek_header(rest, order) else { break Stop::Needs(HEADER_SIZE) };
        if !(HEADER_SIZE..=MAX_RECORD_SIZE).contains(&size) {
            break Stop::BadSize;
        }
        let Some(body) = rest.get(HEADER_SIZE..size) else { break Stop::Needs(size) };
        length += size;
        if kind.is_from_kernel() || kind == RecordKind::FINISHED_ROUND {
            continue;
        }
        is_plain = false;
        let payload = match kind {
            RecordKind::AUXTRACE => Cursor::new(body, order).u64(),
            RecordKind::TRACING_DATA if !holds_tracing_data(body) => Cursor::new(body, order).u32().map(u64::from),
            _ => continue,
        };
        break Stop::Payload(kind, payload.unwrap_or(0));
    };
    Run { length, stop, is_plain }
}

/// Whether a TRACING_DATA record has the formats inside it, as simpleperf's first did, rather than after it.
pub(super) fn holds_tracing_data(body: &[u8]) -> bool {
    body.len() > 8
}

impl Framer {
    /// `input` is at file offset `start`.
    pub fn new(input: Box<dyn Read + Send>, start: u64, extent: Extent, order: ByteOrder, pool: Pool) -> Self {
        let input = input.take(if let Extent::Stated(size) = extent { size } else { u64::MAX });
        let (pending, ended, salvages, skipped, damage) = Default::default();
        Self {
            input,
            order,
            extent,
            pool,
            start,
            position: start,
            pending,
            trace_left: 0,
            ended,
            salvages,
            skipped,
            damage,
        }
    }

    /// The next block. It returns as soon as one record is whole, so that a live pipe is read as it comes.
    pub fn next(&mut self) -> io::Result<Option<Block>> {
        if self.ended {
            return Ok(None);
        }
        if self.trace_left > 0 {
            return self.trace_piece();
        }
        let mut bytes = self.pool.take();
        let mut filled = self.pending.len();
        if filled > bytes.len() {
            bytes.resize(filled, 0);
        }
        bytes[..filled].copy_from_slice(&self.pending);
        let Run { length, stop, is_plain } = loop {
            match self.sound_records(&bytes[..filled]) {
                Run { length: 0, stop: Stop::Needs(size), .. } => {
                    if filled == bytes.len() {
                        // Doubling, not `size`: memory follows the bytes that are really there.
                        bytes.resize(size.min(2 * filled), 0);
                    }
                    match self.read(&mut bytes[filled..])? {
                        0 if self.is_trailing_text(&bytes[..filled]) => {
                            (self.ended, self.damage) = (true, Some(Damage::TrailingText(filled as u64)));
                            return Ok(None);
                        }
                        0 if self.salvages && self.has_swallowed(&bytes[..filled], filled) => {
                            filled = self.resume_after_damage(&mut bytes, filled)?;
                        }
                        0 => return Ok(self.end(filled as u64)),
                        count => filled += count,
                    }
                }
                Run { length: 0, .. } if self.salvages => filled = self.resume_after_damage(&mut bytes, filled)?,
                Run { length: 0, .. } => return Ok(self.give_up(filled as u64)),
                found => break found,
            }
        };
        self.pending.clear();
        self.pending.extend_from_slice(&bytes[length..filled]);
        if length < BUFFER_SIZE / 4 {
            // A short block may wait a long time for its turn, and should not hold a whole buffer meanwhile.
            let short = bytes[..length].to_vec();
            self.pool.give_back(std::mem::replace(&mut bytes, short));
        }
        let positions = Positions::From(self.position);
        self.position += length as u64;
        let tracing_data = if let Stop::Payload(kind, size) = stop { self.payload(kind, size)? } else { None };
        Ok(Some(Block { bytes, length, is_plain, positions, tracing_data, trace: None, pool: self.pool.clone() }))
    }

    /// A block with the next piece of the trace that follows an AUXTRACE record.
    fn trace_piece(&mut self) -> io::Result<Option<Block>> {
        let (mut piece, size) = (Vec::new(), self.trace_left.min(TRACE_PIECE_SIZE));
        let positions = Positions::From(self.position);
        self.trace_left -= size;
        self.pass_on(size, &mut piece)?;
        let (bytes, pool) = (Vec::new(), self.pool.clone());
        Ok(Some(Block { bytes, length: 0, is_plain: true, positions, tracing_data: None, trace: Some(piece), pool }))
    }

    /// As [`whole_records`]. When salvaging, a record that no recorder writes is damage too, as its size may be anything.
    fn sound_records(&self, bytes: &[u8]) -> Run {
        let run = whole_records(bytes, self.order);
        if !self.salvages {
            return run;
        }
        let is_sound = |kind: RecordKind, size: usize| {
            kind.name().is_some() && size >= HEADER_SIZE && (size.is_multiple_of(8) || !kind.is_from_kernel())
        };
        let all = RawRecord::all(&bytes[..run.length], self.order).map(|record| (record.kind(), record.bytes().len()));
        let sound = all.take_while(|(kind, size)| is_sound(*kind, *size));
        let last = sound.fold(0..0, |before, (_, size)| before.end..before.end + size);
        let is_noise = peek_header(&bytes[last.end..], self.order).is_some_and(|(kind, _, size)| !is_sound(kind, size));
        if !is_noise || matches!(run.stop, Stop::Payload(..) if last.end == run.length) {
            return run;
        }
        let length = if self.has_swallowed(&bytes[last.start..], last.len()) { last.start } else { last.end };
        Run { length, stop: Stop::BadSize, ..run }
    }

    /// Whether records start within the first one's `size` bytes, which means that its size is damaged.
    fn has_swallowed(&self, bytes: &[u8], size: usize) -> bool {
        size > HEADER_SIZE && next_run(&bytes[HEADER_SIZE..], size - HEADER_SIZE, self.order).is_some()
    }

    /// Drops the first of the `filled` bytes until records start again, or there are no more. Returns how many are left.
    fn resume_after_damage(&mut self, buffer: &mut Vec<u8>, filled: usize) -> io::Result<usize> {
        let start = self.position;
        self.pending = buffer[..filled].to_vec();
        loop {
            let wanted = (2 * LOOK_AHEAD).saturating_sub(self.pending.len()) as u64;
            let has_ended = (self.input.by_ref().take(wanted).read_to_end(&mut self.pending)? as u64) < wanted;
            let limit = self.pending.len() - if has_ended { 0 } else { LOOK_AHEAD };
            let found = next_run(&self.pending, limit, self.order);
            self.position += self.pending.drain(..found.unwrap_or(limit)).len() as u64;
            if found.is_some() || has_ended {
                break;
            }
        }
        let (places, bytes) = match self.skipped {
            Some(Damage::Skipped { places, bytes }) => (places, bytes),
            _ => (0, 0),
        };
        self.skipped = Some(Damage::Skipped { places: places + 1, bytes: bytes + self.position - start });
        buffer.resize(buffer.len().max(self.pending.len()), 0);
        buffer[..self.pending.len()].copy_from_slice(&self.pending);
        Ok(self.pending.len())
    }

    /// No record's header is text: the upper bytes of its type are zero. One byte could be either.
    fn is_trailing_text(&self, rest: &[u8]) -> bool {
        matches!(self.extent, Extent::Open) && (rest.len() > 1 || rest == b"\n") && is_text(rest)
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.input.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }

    /// Takes the tracepoint formats that follow a record. Hardware trace is left for blocks of its own.
    fn payload(&mut self, kind: RecordKind, size: u64) -> io::Result<Option<Vec<u8>>> {
        let mut kept = Vec::new();
        match kind {
            RecordKind::AUXTRACE => self.trace_left = size,
            _ if size > MAX_TRACING_DATA => _ = self.pass_on(size, &mut io::sink())?,
            _ => return Ok(self.pass_on(size, &mut kept)?.then_some(kept)),
        }
        Ok(None)
    }

    /// Passes on bytes that are not records. Returns whether they were all there.
    fn pass_on(&mut self, size: u64, to: &mut impl io::Write) -> io::Result<bool> {
        let found = io::copy(&mut self.pending.as_slice().chain(&mut self.input).take(size), to)?;
        self.pending.drain(..found.min(self.pending.len() as u64) as usize);
        if found < size {
            self.end(found.max(1));
        } else {
            self.position += size;
        }
        Ok(found == size)
    }

    /// The input has ended, `partial` bytes after the last whole record.
    fn end(&mut self, partial: u64) -> Option<Block> {
        self.ended = true;
        let whole = self.position - self.start;
        self.damage = match self.extent {
            Extent::Stated(expected) if whole == expected && partial == 0 => None,
            Extent::Stated(_) if self.input.limit() == 0 => {
                Some(Damage::BadRecordSize { offset: self.position, skipped: partial })
            }
            Extent::Stated(expected) => Some(Damage::Cut { missing: expected - whole, expected }),
            Extent::Unfinished => Some(Damage::Unfinished { whole, partial }),
            Extent::Open => (partial > 0).then_some(Damage::EndsInRecord { whole, partial }),
        };
        None
    }

    fn give_up(&mut self, buffered: u64) -> Option<Block> {
        let skipped = match self.extent {
            // A file system may leave zeros where a crashed recorder's last writes would have gone.
            Extent::Unfinished => return self.end(buffered),
            Extent::Stated(size) => size - (self.position - self.start),
            Extent::Open => buffered,
        };
        self.ended = true;
        self.damage = Some(Damage::BadRecordSize { offset: self.position, skipped });
        None
    }
}
