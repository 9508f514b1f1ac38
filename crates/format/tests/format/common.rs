//! Reading whole recordings, and laying out bytes without the writer's help.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use tachy_format::{
    Attr, ByteOrder, Damage, DirectoryWriter, Event, Features, Form, Header, OpenError, RawRecord, RecordKind,
    Recording, SampleType, Writer,
};
use tempfile::{NamedTempFile, TempDir};

pub const ORDERS: [ByteOrder; 2] = [ByteOrder::Little, ByteOrder::Big];

/// Everything in a recording.
#[derive(Debug)]
pub struct Contents {
    /// The header as it stands when the recording has been opened.
    pub first_header: Arc<Header>,
    pub header: Arc<Header>,
    pub records: Vec<u8>,
    pub damage: Vec<Damage>,
}

impl Contents {
    pub fn records(&self) -> impl Iterator<Item = RawRecord<'_>> {
        RawRecord::all(&self.records, self.header.byte_order)
    }

    pub fn samples(&self) -> impl Iterator<Item = RawRecord<'_>> {
        self.records().filter(|record| record.kind() == RecordKind::SAMPLE)
    }

    pub fn is_incomplete(&self) -> bool {
        self.damage.iter().any(Damage::is_loss)
    }
}

pub fn read_path(path: &Path) -> Result<Contents, OpenError> {
    let mut recording = Recording::open(path)?;
    let (first_header, mut records) = (recording.header().clone(), Vec::new());
    while let Some(chunk) = recording.next_chunk()? {
        records.extend_from_slice(chunk.bytes());
    }
    Ok(Contents { first_header, header: recording.header().clone(), records, damage: recording.damage().to_vec() })
}

pub fn save(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

pub fn read(bytes: &[u8]) -> Result<Contents, OpenError> {
    read_path(save(bytes).path())
}

/// Reads a recording that must have no damage.
#[track_caller]
pub fn read_whole(bytes: &[u8]) -> Contents {
    let contents = read(bytes).unwrap();
    assert_eq!(contents.damage, []);
    contents
}

/// Writes each batch of records in turn to `path`; in a directory, each to a file of its own.
pub fn write_path(path: &Path, header: &Header, form: Form, level: Option<i32>, batches: &[&[u8]]) {
    if form == Form::Directory {
        let mut writer = DirectoryWriter::create(path, header, batches.len(), level).unwrap();
        writer.parts.iter_mut().zip(batches).for_each(|(part, batch)| part.write_records(batch).unwrap());
        return writer.finish(header).unwrap();
    }
    let start = if form == Form::Pipe { Writer::pipe } else { Writer::file };
    let mut writer = start(File::create(path).unwrap(), header, level).unwrap();
    batches.iter().for_each(|batch| writer.write_records(batch).unwrap());
    writer.finish(header).unwrap();
}

pub fn write(header: &Header, form: Form, level: Option<i32>, batches: &[&[u8]]) -> Vec<u8> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("perf.data");
    write_path(&path, header, form, level, batches);
    std::fs::read(path).unwrap()
}

/// One event, whose samples are an address and nothing else.
pub fn plain_header(order: ByteOrder) -> Header {
    let attr = Attr { kind: Attr::SOFTWARE, sample_type: SampleType::IP, ..Attr::default() };
    let features = Features { hostname: Some("host".into()), arch: Some("riscv64".into()), ..Features::default() };
    let mut header = Header::new([Event { attr, ids: vec![7], name: Some("cpu-clock".into()) }], features);
    header.byte_order = order;
    header
}

/// Samples of [`plain_header`]'s event, of 16 bytes each, at addresses 0, 1 and so on.
pub fn plain_samples(order: ByteOrder, count: u64) -> Vec<u8> {
    (0..count).flat_map(|address| Bytes::new(order).words(&[address]).record(9, 2)).collect()
}

/// Bytes in the making.
#[derive(Clone)]
pub struct Bytes(pub Vec<u8>, ByteOrder);

impl Bytes {
    pub fn new(order: ByteOrder) -> Self {
        Self(Vec::new(), order)
    }

    pub fn little() -> Self {
        Self::new(ByteOrder::Little)
    }

    pub fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    /// Integers of `width` bytes each.
    pub fn integers(self, width: usize, values: &[u64]) -> Self {
        values.iter().fold(self, |bytes, value| match bytes.1 {
            ByteOrder::Little => bytes.raw(&value.to_le_bytes()[..width]),
            ByteOrder::Big => bytes.raw(&value.to_be_bytes()[8 - width..]),
        })
    }

    pub fn words(self, values: &[u64]) -> Self {
        self.integers(8, values)
    }

    pub fn halves(self, values: &[u64]) -> Self {
        self.integers(4, values)
    }

    /// Zeros up to this length.
    pub fn pad(mut self, length: usize) -> Self {
        self.0.resize(length, 0);
        self
    }

    /// A header feature's string.
    pub fn string(self, text: &str) -> Self {
        let end = self.0.len() + 4 + 64;
        self.halves(&[64]).raw(text.as_bytes()).pad(end)
    }

    /// The record that has this as its body.
    pub fn record(self, kind: u64, misc: u64) -> Vec<u8> {
        Self::new(self.1).halves(&[kind]).integers(2, &[misc, self.0.len() as u64 + 8]).raw(&self.0).0
    }
}

/// A software event whose samples are an address, in `size` bytes, that says that it has `stated`.
pub fn plain_attr(order: ByteOrder, stated: u64, size: usize) -> Bytes {
    Bytes::new(order).halves(&[1, stated]).words(&[0, 1000, 1]).pad(size)
}

const MAGIC: u64 = 0x3245_4c49_4652_4550;
/// Where [`file_by_hand`] has the two ids 11 and 12, and their size.
pub const IDS: [u64; 2] = [104, 16];

/// The file form, with one entry for an attribute.
pub fn file_by_hand(entry: Bytes, records: &[u8], features: &[(u64, &[u8])]) -> Vec<u8> {
    let (entry_size, data_size) = (entry.0.len() as u64, records.len() as u64);
    let mut bitmap = [0; 4];
    features.iter().for_each(|(id, _)| bitmap[*id as usize / 64] |= 1 << (id % 64));
    let fixed = [MAGIC, 104, entry_size, 120, entry_size, 120 + entry_size, data_size, 0, 0];
    let mut file = Bytes::new(entry.1).words(&fixed).words(&bitmap).words(&[11, 12]).raw(&entry.0).raw(records);
    let mut offset = (file.0.len() + 16 * features.len()) as u64;
    for (_, bytes) in features {
        file = file.words(&[offset, bytes.len() as u64]);
        offset += bytes.len() as u64;
    }
    features.iter().fold(file, |file, (_, bytes)| file.raw(bytes)).0
}

/// A little-endian file with [`plain_attr`].
pub fn plain_file(records: &[u8], features: &[(u64, &[u8])]) -> Vec<u8> {
    file_by_hand(plain_attr(ByteOrder::Little, 112, 112).words(&IDS), records, features)
}

/// The pipe form, with this body for its ATTR record.
pub fn pipe_by_hand(attr: Bytes, records: &[u8]) -> Vec<u8> {
    Bytes::new(attr.1).words(&[MAGIC, 16]).raw(&attr.record(64, 0)).raw(records).0
}

/// A little-endian pipe with [`plain_attr`].
pub fn plain_pipe(records: &[u8]) -> Vec<u8> {
    pipe_by_hand(plain_attr(ByteOrder::Little, 112, 112), records)
}

/// A zstd stream cut into COMPRESSED (81) or COMPRESSED2 (83) records, wherever its own records end.
pub fn compressed_records(order: ByteOrder, kind: u64, stream: &[u8], piece_size: usize) -> Vec<u8> {
    let record = |piece: &[u8]| match kind {
        81 => Bytes::new(order).raw(piece),
        _ => Bytes::new(order).words(&[piece.len() as u64]).raw(piece).pad(8 + piece.len().next_multiple_of(8)),
    };
    stream.chunks(piece_size).flat_map(|piece| record(piece).record(kind, 0)).collect()
}
