//! Reading recordings.

mod chunk;
mod error;
mod file_header;
mod framer;
mod header_records;
mod identify;
mod inflate;
mod resync;

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::mem::discriminant;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use chunk::Chunk;
use chunk::{Block, Pool};
pub use error::{Damage, OpenError, ReadError};
use framer::{Extent, Framer};
use header_records::HeaderRecords;
pub use identify::starts_recording;
use inflate::Inflater;
use tachy_files::{open_named, open_regular};

use crate::bytes::{ByteOrder, Cursor};
use crate::features::FeatureId;
use crate::header::{Form, Header, PIPE_HEADER_SIZE};
use crate::record::{RawRecord, RecordKind};

/// Enough of a file to tell what it is.
const SIGNATURE_SIZE: u64 = 32;
/// How much is read ahead in search of the first sample, before which records may still describe the events.
const MAX_READ_AHEAD: usize = 64 << 20;

/// Where the records of the file form are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataSection {
    /// The file offset of the first record.
    pub offset: u64,
    /// Their size according to the header; 0 in an unfinished file.
    pub size: u64,
}

/// How a recording is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Opening {
    Usual,
    /// It is read past damage.
    Salvage,
    /// Its header is complete once the recorder says that it has begun.
    Live,
}

/// A recording that is open for one pass over its records.
pub struct Recording {
    path: Option<PathBuf>,
    owner: Option<u32>,
    header: Arc<Header>,
    header_records: HeaderRecords,
    data: Option<DataSection>,
    /// One for each file, with the time that it has reached.
    streams: Vec<(Inflater, u64)>,
    read_ahead: VecDeque<Block>,
    damage: Vec<Damage>,
    is_salvaged: bool,
    keeps_trace: bool,
}

impl Recording {
    /// Opens a recording in any form. A named pipe is read as it comes.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        Ok(Self { path: Some(path.into()), ..Self::start_at(path, Opening::Usual)? })
    }

    /// Opens a recording to be read past damage, wherever records can be found again.
    pub fn salvage(path: &Path) -> Result<Self, OpenError> {
        Ok(Self { path: Some(path.into()), ..Self::start_at(path, Opening::Salvage)? })
    }

    fn start_at(path: &Path, opening: Opening) -> Result<Self, OpenError> {
        let (file, directory) = if !fs::metadata(path)?.is_dir() {
            let is_main_file = path.file_name().is_some_and(|name| name == "data");
            (open_named(path)?, path.parent().filter(|_| is_main_file))
        } else if path.join("data").is_file() {
            (open_regular(&path.join("data"))?, Some(path))
        } else {
            return Err(OpenError::Directory);
        };
        let owner = Some(file.metadata()?).filter(|it| it.is_file()).map(|it| it.uid());
        Ok(Self { owner, ..Self::start(file, directory, opening)? })
    }

    /// Reads a file that is already open, such as standard input.
    pub fn from_file(file: File) -> Result<Self, OpenError> {
        Self::start(file, None, Opening::Usual)
    }

    /// The same for a pipe from tachy's own recorder. It does not wait for a first sample, which may never come.
    pub fn from_recorder(pipe: File) -> Result<Self, OpenError> {
        Self::start(pipe, None, Opening::Live)
    }

    fn start(mut file: File, directory: Option<&Path>, opening: Opening) -> Result<Self, OpenError> {
        let mut signature = Vec::new();
        (&file).take(SIGNATURE_SIZE).read_to_end(&mut signature)?;
        let order = identify::byte_order(&signature)?;
        let header_size =
            Cursor::new(&signature[8..], order).u64().map_err(|_| OpenError::BadHeader("it ends within its header"))?;
        let pool = Pool::default();
        let stream = |input: Box<dyn Read + Send>, start, extent| {
            let mut framer = Framer::new(input, start, extent, order, pool.clone());
            framer.salvages = opening == Opening::Salvage;
            (Inflater::new(framer, order), 0)
        };

        let mut header = Header::default();
        (header.byte_order, header.has_first_magic) = (order, signature.starts_with(identify::FIRST_MAGIC));

        if header_size == PIPE_HEADER_SIZE {
            header.form = Form::Pipe;
            let input = io::Cursor::new(signature.split_off(PIPE_HEADER_SIZE as usize)).chain(file);
            return Self::read_to_first_sample(
                header,
                None,
                vec![stream(Box::new(input), header_size, Extent::Open)],
                Vec::new(),
                opening,
            );
        }
        if !file.metadata()?.is_file() {
            return Err(OpenError::NotSeekable);
        }
        let (data, extent, mut damage) = file_header::read(&file, header_size, &mut header)?;
        file.seek(SeekFrom::Start(data.offset))?;
        // simpleperf may keep the names and mappings from before the start in a feature. They are read first.
        let first_records = header.features.other.get(&FeatureId::SIMPLEPERF_INIT_MAP).cloned();
        let mut streams =
            Vec::from_iter(first_records.map(|bytes| stream(Box::new(io::Cursor::new(bytes)), 0, Extent::Open)));
        streams.push(stream(Box::new(file), data.offset, extent));
        if has_parts(&header) || !damage.is_empty() || header.listed_features.is_empty() {
            for part in directory_parts(directory, &header, &mut damage)? {
                header.form = Form::Directory;
                streams.push(stream(Box::new(part), 0, Extent::Open));
            }
        }
        Self::read_to_first_sample(header, Some(data), streams, damage, opening)
    }

    fn read_to_first_sample(
        header: Header,
        data: Option<DataSection>,
        streams: Vec<(Inflater, u64)>,
        damage: Vec<Damage>,
        opening: Opening,
    ) -> Result<Self, OpenError> {
        let mut recording = Self {
            path: None,
            owner: None,
            header: Arc::new(header),
            header_records: HeaderRecords::new(!damage.is_empty()),
            data,
            streams,
            read_ahead: VecDeque::new(),
            damage,
            is_salvaged: opening == Opening::Salvage,
            keeps_trace: false,
        };
        let ends_header =
            |kind| kind == RecordKind::SAMPLE || opening == Opening::Live && kind == RecordKind::FINISHED_INIT;
        let mut held = 0;
        while held < MAX_READ_AHEAD
            && let Some(block) = recording.read_block()?
        {
            held += block.bytes.len() + block.trace.as_ref().map_or(0, Vec::len) + size_of::<Block>();
            let is_past_header = block.trace.is_some() && recording.header.has_spe_trace()
                || recording.records(&block).any(|record| ends_header(record.kind()));
            recording.read_ahead.push_back(block);
            // Old simpleperf describes each symbol just before the first sample in it, all through the file.
            if is_past_header && recording.header.features.symbol_records.is_empty() {
                break;
            }
        }
        check_version(&recording.header)?;
        if recording.header.events.is_empty() {
            return Err(OpenError::BadHeader("it describes no event"));
        }
        Ok(recording)
    }

    /// The header, with all that the records before the first sample add to it.
    pub fn header(&self) -> &Arc<Header> {
        &self.header
    }

    /// The path that it was opened by, if it was.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The user who owns the file at that path, unless it is a pipe.
    pub fn owner(&self) -> Option<u32> {
        self.owner
    }

    /// Whether it was opened by [`salvage`](Self::salvage).
    pub fn is_salvaged(&self) -> bool {
        self.is_salvaged
    }

    /// Where the records are; a pipe does not say.
    pub fn data_section(&self) -> Option<DataSection> {
        self.data
    }

    /// The next records. The files of a directory take turns, so that time advances evenly across them.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, ReadError> {
        loop {
            let block = match self.read_ahead.pop_front() {
                Some(block) => Some(block),
                None => self.read_block()?,
            };
            if block.as_ref().is_none_or(|it| it.trace.is_none() || self.keeps_trace || self.header.has_spe_trace()) {
                return Ok(block.map(|block| Chunk { block, header: self.header.clone() }));
            }
        }
    }

    /// Makes chunks of every kind of hardware [trace](Chunk::trace), not only of the kind that can be decoded.
    pub fn keep_trace(&mut self) {
        self.keeps_trace = true;
    }

    /// What has been found missing so far; complete once [`next_chunk`](Self::next_chunk) has returned `None`.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }

    fn records<'a>(&self, block: &'a Block) -> impl Iterator<Item = RawRecord<'a>> + use<'a> {
        RawRecord::all(block.records(), self.order())
    }

    fn order(&self) -> ByteOrder {
        self.header.byte_order
    }

    fn read_block(&mut self) -> io::Result<Option<Block>> {
        while let Some(index) = (0..self.streams.len()).min_by_key(|&index| self.streams[index].1) {
            let Some(mut block) = self.streams[index].0.next()? else {
                let (stream, _) = self.streams.remove(index);
                stream.damage().for_each(|damage| self.note(damage.clone()));
                continue;
            };
            self.update_header(&mut block);
            if self.streams.len() > 1 {
                let latest = self.records(&block).filter_map(|record| self.header.time_of(record)).last();
                self.streams[index].1 = latest.unwrap_or(self.streams[index].1);
            }
            return Ok(Some(block));
        }
        Ok(None)
    }

    fn update_header(&mut self, block: &mut Block) {
        for record in self.records(block).take_while(|_| !block.is_plain) {
            if let Some(damage) = self.header_records.take(record, &mut self.header) {
                self.note(damage);
            }
        }
        if let Some(damage) = self.header_records.end_block(block.length, block.tracing_data.take(), &mut self.header) {
            self.note(damage);
        }
    }

    fn note(&mut self, damage: Damage) {
        if matches!(damage, Damage::Cut { .. } | Damage::Unfinished { .. }) {
            self.damage.retain(|estimate| discriminant(estimate) != discriminant(&damage));
        }
        if !self.damage.contains(&damage) {
            self.damage.push(damage);
        }
    }
}

/// Refuses what would be misread. perf's recordings have no version of tachy's.
fn check_version(header: &Header) -> Result<(), OpenError> {
    let (key, known) = crate::configuration::FORMAT;
    match (header.features.tags.get(key), header.features.directory_version) {
        (Some(stated), _) if stated != known => {
            Err(OpenError::LaterVersion("tachy's format", stated.chars().take(20).collect()))
        }
        (_, Some(stated @ 2..)) => Err(OpenError::LaterVersion("the directory form", stated.to_string())),
        _ => Ok(()),
    }
}

/// Version 0 is a directory with one file.
fn has_parts(header: &Header) -> bool {
    header.features.directory_version.is_some_and(|version| version > 0)
}

/// The `data.N` files beside a main file. An unfinished or cut main file has no feature to say that they are there.
fn directory_parts(
    directory: Option<&Path>,
    header: &Header,
    damage: &mut Vec<Damage>,
) -> Result<Vec<File>, OpenError> {
    let mut parts = Vec::new();
    if let Some(directory) = directory {
        let directory = if directory.as_os_str().is_empty() { Path::new(".") } else { directory };
        for entry in fs::read_dir(directory)? {
            let path = entry?.path();
            let number = path.file_name().and_then(|name| name.to_str()?.strip_prefix("data.")?.parse::<u32>().ok());
            parts.extend(number.filter(|_| path.is_file()).map(|number| (number, path)));
        }
    }
    if parts.is_empty() && has_parts(header) {
        return Err(OpenError::BadHeader(
            "its samples are in files named data.0, data.1 and so on, which are not beside it",
        ));
    }
    parts.sort();
    let gap = (0..).zip(&parts).find(|(expected, (number, _))| number > expected);
    damage.extend(gap.map(|(expected, _)| Damage::MissingPart(expected)));
    Ok(parts.into_iter().map(|(_, path)| open_regular(&path)).collect::<io::Result<_>>()?)
}
