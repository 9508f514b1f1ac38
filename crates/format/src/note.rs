//! What tachy adds among a recording's records, as EVENT_UPDATE records of kinds that stock perf passes over.
//!
//! Each holds one length-delimited Protocol Buffers message, so fields can be added. `docs/format.md` lists them.

use std::io;

use prost::Message;

use crate::bytes::ByteOrder;
use crate::record::{EventUpdate, RawRecord, Record, RecordKind};

/// `tachy` in ASCII, then the version of the layout, then the kind of note.
const FEATURE: u64 = 0x7461_6368_7901_0001;
const SYMBOLS: u64 = FEATURE + 1;
const CODE: u64 = FEATURE + 2;
/// Versions end below the letters, which are for other kinds of update, such as `tachySTA`.
const LAST_LAYOUT: u8 = b'A' - 1;
/// The most bytes of a list in one record. A name is cut to this, and a path has at most 4 KiB.
const ROOM: usize = 56 << 10;
/// More than a list's entry takes besides its name.
const ENTRY_SIZE: usize = 48;

/// The key that says whether a recording keeps the symbols that were hit: `kept` or `no`.
pub const KEEPS_SYMBOLS: &str = "recorder.symbols";

/// Something that a reader needs, written as soon as it is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// Part of a header feature, for a file that is never finished.
    Feature(FeaturePiece),
    /// Names in a file. They come before the first sample that needs them.
    Symbols(KeptSymbols),
    /// Names of code that a process generated.
    Code(GeneratedCode),
}

/// Part of a header feature.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct FeaturePiece {
    /// The feature's number.
    #[prost(uint32, tag = "1")]
    pub id: u32,
    /// Its next bytes.
    #[prost(bytes = "vec", tag = "2")]
    pub bytes: Vec<u8>,
    /// No more follow.
    #[prost(bool, tag = "3")]
    pub is_last: bool,
}

/// Names in one file, which add to those of earlier notes.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct KeptSymbols {
    /// The file as its mappings name it.
    #[prost(bytes = "vec", tag = "1")]
    pub path: Vec<u8>,
    /// It is the kernel or one of its modules.
    #[prost(bool, tag = "2")]
    pub is_kernel: bool,
    /// The build id in its mappings; empty if they have none.
    #[prost(bytes = "vec", tag = "3")]
    pub build_id: Vec<u8>,
    /// The inode in its mappings, if they have no build id.
    #[prost(uint64, tag = "4")]
    pub inode: u64,
    /// That inode's generation.
    #[prost(uint64, tag = "5")]
    pub generation: u64,
    /// A checksum that tells it from other builds, for want of a build id.
    #[prost(fixed32, tag = "6")]
    pub fingerprint: u32,
    /// It had only the names that it exports.
    #[prost(bool, tag = "7")]
    pub is_stripped: bool,
    /// Stretches that do not overlap.
    #[prost(message, repeated, tag = "8")]
    pub pieces: Vec<NamedPiece>,
}

/// File offsets, or addresses of the kernel, that are all in one symbol.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct NamedPiece {
    /// The first.
    #[prost(uint64, tag = "1")]
    pub start: u64,
    /// How many.
    #[prost(uint64, tag = "2")]
    pub size: u64,
    /// How far into the symbol `start` is.
    #[prost(uint64, tag = "3")]
    pub inside: u64,
    /// The symbol, not demangled.
    #[prost(bytes = "vec", tag = "4")]
    pub name: Vec<u8>,
}

/// Functions that a process generated.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct GeneratedCode {
    /// The process.
    #[prost(int32, tag = "1")]
    pub pid: i32,
    /// The functions, in no order.
    #[prost(message, repeated, tag = "2")]
    pub functions: Vec<GeneratedFunction>,
}

/// A function that holds its addresses from `time` until a later one takes them.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct GeneratedFunction {
    /// Nanoseconds on the samples' clock.
    #[prost(uint64, tag = "1")]
    pub time: u64,
    /// Its first address.
    #[prost(uint64, tag = "2")]
    pub address: u64,
    /// Its length.
    #[prost(uint64, tag = "3")]
    pub size: u64,
    /// Its name.
    #[prost(bytes = "vec", tag = "4")]
    pub name: Vec<u8>,
}

impl Note {
    /// Whether a record has the kind of a note.
    #[inline]
    pub fn is_in(record: RawRecord<'_>) -> bool {
        record.kind() == RecordKind::EVENT_UPDATE
            && record.cursor().u64().is_ok_and(|kind| (FEATURE..=CODE).contains(&kind))
    }

    /// Whether a record is a note whose layout has a later version. Further kinds in this version are passed over.
    pub(crate) fn is_of_later_layout(record: RawRecord<'_>) -> bool {
        let is_later = |kind: u64| kind >> 24 == FEATURE >> 24 && (2..=LAST_LAYOUT).contains(&((kind >> 16) as u8));
        record.kind() == RecordKind::EVENT_UPDATE && record.cursor().u64().is_ok_and(is_later)
    }

    /// The note in a record, if it is one and can be read.
    pub fn of(record: &Record<'_>) -> Option<Self> {
        let Record::EventUpdate { update: EventUpdate::Other(kind, payload), .. } = *record else { return None };
        match kind {
            FEATURE => Message::decode_length_delimited(payload).map(Self::Feature).ok(),
            SYMBOLS => Message::decode_length_delimited(payload).map(Self::Symbols).ok(),
            CODE => Message::decode_length_delimited(payload).map(Self::Code).ok(),
            _ => None,
        }
    }

    /// Appends it, as several records if need be. perf wants `id` to be that of an event.
    pub fn encode(self, id: u64, order: ByteOrder, out: &mut Vec<u8>) -> io::Result<()> {
        let mut add = |kind, payload: Vec<u8>| {
            Record::EventUpdate { id, update: EventUpdate::Other(kind, &payload) }.encode(&[], order, out)
        };
        match self {
            Self::Feature(whole) => {
                let count = whole.bytes.len().div_ceil(ROOM).max(1);
                (1..=count).try_for_each(|number| {
                    let bytes = whole.bytes[(number - 1) * ROOM..whole.bytes.len().min(number * ROOM)].to_vec();
                    let piece = FeaturePiece { id: whole.id, bytes, is_last: whole.is_last && number == count };
                    add(FEATURE, piece.encode_length_delimited_to_vec())
                })
            }
            Self::Symbols(mut file) => {
                lots(std::mem::take(&mut file.pieces), |piece| &mut piece.name).into_iter().try_for_each(|pieces| {
                    add(SYMBOLS, KeptSymbols { pieces, ..file.clone() }.encode_length_delimited_to_vec())
                })
            }
            Self::Code(GeneratedCode { pid, functions }) => lots(functions, |function| &mut function.name)
                .into_iter()
                .try_for_each(|functions| add(CODE, GeneratedCode { pid, functions }.encode_length_delimited_to_vec())),
        }
    }
}

/// Divides a list into at least one lot, each of which fits in a record.
fn lots<T>(all: Vec<T>, name: fn(&mut T) -> &mut Vec<u8>) -> Vec<Vec<T>> {
    let (mut full, mut lot, mut size) = (Vec::new(), Vec::new(), 0);
    for mut entry in all {
        name(&mut entry).truncate(ROOM);
        let own = name(&mut entry).len() + ENTRY_SIZE;
        if size + own > ROOM && size > 0 {
            full.push(std::mem::take(&mut lot));
            size = 0;
        }
        size += own;
        lot.push(entry);
    }
    full.push(lot);
    full
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(note: Note) -> Vec<Note> {
        let mut bytes = Vec::new();
        note.encode(1, ByteOrder::Big, &mut bytes).unwrap();
        let records = RawRecord::all(&bytes, ByteOrder::Big).filter(|record| Note::is_in(*record));
        records.map(|record| Note::of(&Record::parse(record).unwrap()).unwrap()).collect()
    }

    #[test]
    fn long_lists_are_split_and_lose_nothing() {
        let function = |size| GeneratedFunction { time: u64::MAX, address: u64::MAX, size, name: vec![b'x'; 900] };
        let functions: Vec<_> = (0..500).map(function).collect();
        let notes = round_trip(Note::Code(GeneratedCode { pid: 7, functions: functions.clone() }));
        let read = notes.iter().flat_map(|note| match note {
            Note::Code(GeneratedCode { pid: 7, functions }) => functions.clone(),
            other => panic!("{other:?}"),
        });
        assert_eq!(read.collect::<Vec<_>>(), functions);
    }

    #[test]
    fn the_longest_path_and_name_fit_together() {
        let piece = NamedPiece { name: vec![b'x'; 1 << 20], ..NamedPiece::default() };
        let file = KeptSymbols { path: vec![b'/'; 4096], pieces: vec![piece; 2], ..KeptSymbols::default() };
        assert_eq!(round_trip(Note::Symbols(file)).len(), 2);
    }
}
