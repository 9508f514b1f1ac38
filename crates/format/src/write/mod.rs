//! Writing recordings.

mod compress;
mod directory;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use compress::Compressor;
pub use directory::DirectoryWriter;

use crate::bytes::{ByteOrder, Encoder};
use crate::features::{Compression, FeatureId, Tags};
use crate::header::{FILE_HEADER_SIZE, Header, MAGIC, PIPE_HEADER_SIZE};
use crate::note::{FeaturePiece, Note};
use crate::record::{Record, RecordKind, frame};

const BUFFER_SIZE: usize = 256 << 10;
/// A pipe carries only features below this. perf 6.1 to 6.12 take it for the end of the list and fail on higher ones;
/// perf 7 takes it for a feature and warns if it is empty. None of them needs the end to be marked.
const PIPE_FEATURE_LIMIT: u64 = 32;

/// Writes a recording, in the file or the pipe form.
pub struct Writer {
    out: BufWriter<File>,
    order: ByteOrder,
    /// Where the attributes and the records start; a pipe has no such places.
    layout: Option<Layout>,
    compressor: Option<Compressor>,
    data_size: u64,
    /// The tags that a pipe began with.
    sent_tags: Tags,
    /// The file's header says how far the records go after every round.
    keeps_size_current: bool,
}

#[derive(Clone, Copy)]
struct Layout {
    attrs_offset: u64,
    attr_entry_size: u64,
    data_offset: u64,
}

impl Writer {
    /// Starts the file form in an empty file. Until [`finish`](Self::finish), readers see it as unfinished.
    /// `zstd_level` compresses what is given to [`write_records`](Self::write_records).
    pub fn file(file: File, header: &Header, zstd_level: Option<i32>) -> io::Result<Self> {
        let mut writer = Self::new(file, header.byte_order, zstd_level)?;
        let (mut ids, mut attrs) = (Vec::new(), Vec::new());
        let attr_size = header.attr_size();
        for event in header.events() {
            let section = [FILE_HEADER_SIZE + ids.len() as u64, 8 * event.ids.len() as u64];
            Encoder::new(&mut attrs, writer.order).bytes(&event.attr.to_bytes(writer.order, attr_size)).words(section);
            Encoder::new(&mut ids, writer.order).words(event.ids.iter().copied());
        }
        let attrs_offset = FILE_HEADER_SIZE + ids.len() as u64;
        let layout = Layout {
            attrs_offset,
            attr_entry_size: attr_size as u64 + 16,
            data_offset: attrs_offset + attrs.len() as u64,
        };
        writer.layout = Some(layout);
        writer.out.write_all(&[writer.file_header(layout, [0; 4]), ids, attrs].concat())?;
        writer.out.flush()?;
        Ok(writer)
    }

    /// Starts the pipe form, which sends the whole header first. Build ids go as records; features that older
    /// versions of perf refuse in a pipe, and those of over 64 KiB, are left out.
    pub fn pipe(file: File, header: &Header, zstd_level: Option<i32>) -> io::Result<Self> {
        let mut writer = Self::new(file, header.byte_order, zstd_level)?;
        let order = writer.order;
        let mut out = Vec::new();
        Encoder::new(&mut out, order).words([MAGIC, PIPE_HEADER_SIZE]);
        for event in header.events() {
            let attr = event.attr.to_bytes(order, header.attr_size());
            frame(RecordKind::ATTR, 0, order, &mut out, |out| _ = out.bytes(&attr).words(event.ids.iter().copied()))
                .map_err(|error| {
                    io::Error::other(format!("{error}: too many threads and CPUs for a pipe; write to a file"))
                })?;
        }
        let mut features = writer.with_compression(header).encode_features()?;
        let (tracing_data, build_ids) =
            (features.remove(&FeatureId::TRACING_DATA), features.remove(&FeatureId::BUILD_ID));
        features.remove(&FeatureId::PMU_CAPS);
        features.iter().try_for_each(|(id, bytes)| frame_feature(*id, bytes, order, &mut out))?;
        out.extend(writer.capability_records(header, &header.features.tags)?);
        writer.sent_tags = header.features.tags.clone();
        if let Some(formats) = tracing_data {
            let size = formats.len().next_multiple_of(8);
            frame(RecordKind::TRACING_DATA, 0, order, &mut out, |out| _ = out.u32(size as u32).u32(0))?;
            Encoder::new(&mut out, order).fixed(&formats, size);
        }
        // perf takes a pipe's event names from these records alone.
        for event in header.events() {
            if let (Some(&id), Some(name)) = (event.ids.first(), &event.name) {
                let update = crate::record::EventUpdate::Name(name.as_bytes());
                Record::EventUpdate { id, update }.encode(&[], order, &mut out)?;
            }
        }
        out.extend(build_ids.unwrap_or_default());
        writer.write_uncompressed(&out)?;
        writer.out.flush()?;
        Ok(writer)
    }

    fn new(file: File, order: ByteOrder, zstd_level: Option<i32>) -> io::Result<Self> {
        let compressor = zstd_level.map(|level| Compressor::new(level, order)).transpose()?;
        let out = BufWriter::with_capacity(BUFFER_SIZE, file);
        Ok(Self {
            out,
            order,
            layout: None,
            compressor,
            data_size: 0,
            sent_tags: Tags::default(),
            keeps_size_current: false,
        })
    }

    fn capability_records(&self, header: &Header, tags: &Tags) -> io::Result<Vec<u8>> {
        let mut records = Vec::new();
        for bytes in header.features.encode_capabilities_for_pipe(tags, self.order) {
            frame_feature(FeatureId::PMU_CAPS, &bytes, self.order, &mut records)?;
        }
        Ok(records)
    }

    /// Makes a file that is never finished as readable as one that is. Its features go first among its records, and
    /// each round brings its size up to date, which is all that perf needs of a plain file. A pipe is like that already.
    pub fn make_recoverable(&mut self, header: &Header) -> io::Result<()> {
        let Some(id) = header.first_id().filter(|_| self.layout.is_some()) else { return Ok(()) };
        let mut notes = Vec::new();
        for (feature, bytes) in self.with_compression(header).encode_features()? {
            Note::Feature(FeaturePiece { id: feature.0.into(), bytes, is_last: true })
                .encode(id, self.order, &mut notes)?;
        }
        self.keeps_size_current = true;
        self.write_uncompressed(&notes)
    }

    /// Appends whole kernel records, compressed if that was asked for.
    pub fn write_records(&mut self, records: &[u8]) -> io::Result<()> {
        match &mut self.compressor {
            Some(compressor) => {
                self.data_size += compressor.write(records, &mut self.out)?;
                Ok(())
            }
            None => self.write_uncompressed(records),
        }
    }

    /// Appends whole records as they are. Kinds that the kernel does not define must go this way.
    pub fn write_uncompressed(&mut self, records: &[u8]) -> io::Result<()> {
        self.data_size += records.len() as u64;
        self.out.write_all(records)
    }

    /// Marks that every ring has been read once more, and hands all that is buffered to the kernel.
    pub fn finish_round(&mut self) -> io::Result<()> {
        let mut record = Vec::new();
        Record::FinishedRound.encode(&[], self.order, &mut record)?;
        self.write_uncompressed(&record)?;
        self.flush()
    }

    /// Hands all that is buffered to the kernel.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()?;
        match self.layout.filter(|_| self.keeps_size_current) {
            Some(layout) => self.out.get_ref().write_all_at(&self.file_header(layout, [0; 4]), 0),
            None => Ok(()),
        }
    }

    /// The bytes of records written so far, after compression.
    pub fn data_size(&self) -> u64 {
        self.data_size
    }

    /// The file offset of the next record; a pipe has none.
    pub fn position(&self) -> Option<u64> {
        self.layout.map(|layout| layout.data_offset + self.data_size)
    }

    /// The bytes that went into the compressor and the bytes that came out.
    pub fn compressed_sizes(&self) -> Option<(u64, u64)> {
        self.compressor.as_ref().map(Compressor::sizes)
    }

    /// Ends the recording. A file gets `header`'s features now, and a pipe the tags that are new since it began.
    /// The events must be those that it began with.
    pub fn finish(mut self, header: &Header) -> io::Result<()> {
        let Some(layout) = self.layout else { return self.finish_pipe(header) };
        if self.data_size == 0 {
            // A size of zero is how readers know an unfinished file.
            self.finish_round()?;
        }
        let features = self.with_compression(header).encode_features()?;
        let (mut bitmap, mut table) = ([0; 4], Vec::new());
        let mut offset = layout.data_offset + self.data_size + 16 * features.len() as u64;
        for (id, bytes) in &features {
            bitmap[usize::from(id.0 / 64)] |= 1 << (id.0 % 64);
            Encoder::new(&mut table, self.order).words([offset, bytes.len() as u64]);
            offset += bytes.len() as u64;
        }
        self.flush()?;
        features.values().for_each(|bytes| table.extend(bytes));
        // Part of the features would look like damaged records.
        let records_end = layout.data_offset + self.data_size;
        self.out.get_ref().write_all(&table).inspect_err(|_| _ = self.out.get_ref().set_len(records_end))?;
        self.out.get_ref().write_all_at(&self.file_header(layout, bitmap), 0)
    }

    fn finish_pipe(mut self, header: &Header) -> io::Result<()> {
        let news = header.features.tags.changed_since(&self.sent_tags);
        if !news.is_empty() {
            self.write_uncompressed(&self.capability_records(header, &news)?)?;
        }
        self.out.flush()
    }

    /// The compression feature must tell the truth: perf 7 rejects a file that has it but is not compressed.
    fn with_compression(&self, header: &Header) -> Header {
        let mut header = header.clone();
        header.features.compression =
            self.compressor.as_ref().map(Compressor::feature).or_else(|| self.inherited(&header));
        header
    }

    /// A directory's main file is plain, but describes the compressed files beside it.
    fn inherited(&self, header: &Header) -> Option<Compression> {
        header.features.directory_version.and(header.features.compression)
    }

    fn file_header(&self, layout: Layout, features: [u64; 4]) -> Vec<u8> {
        let Layout { attrs_offset, attr_entry_size, data_offset } = layout;
        let mut bytes = Vec::new();
        let mut out = Encoder::new(&mut bytes, self.order);
        out.words([MAGIC, FILE_HEADER_SIZE, attr_entry_size, attrs_offset, data_offset - attrs_offset]);
        out.words([data_offset, self.data_size, 0, 0]).words(features);
        bytes
    }
}

/// Appends a feature as a record, if every version of perf takes it in a pipe.
fn frame_feature(id: FeatureId, bytes: &[u8], order: ByteOrder, out: &mut Vec<u8>) -> io::Result<()> {
    if u64::from(id.0) >= PIPE_FEATURE_LIMIT || !(1..=0xffe0).contains(&bytes.len()) {
        return Ok(());
    }
    frame(RecordKind::FEATURE, 0, order, out, |out| {
        _ = out.u64(id.0.into()).fixed(bytes, bytes.len().next_multiple_of(8))
    })
}
