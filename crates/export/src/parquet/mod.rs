//! A row for each sample, written a row group at a time as recordings are read.

mod columns;
mod row;

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use columns::{COLUMNS, Column};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::ColumnPath;
use row::{Origin, Place, Row, RowMaker};
use serde_json::{Value, json};
use tachy_analysis::profile::{Query, SampleReader, SampleTables};
use tachy_analysis::{Batch, Delivery, Events, RunError, Session, Summary, Worker};
use tachy_trust::Trust;

use crate::MAKER;

/// Changes only if a column's meaning does; columns may be added at any time.
const SCHEMA: &str = "1";
/// A row group ends at either of these, which is what bounds memory.
const GROUP_ROWS: usize = 1 << 16;
const GROUP_FRAMES: usize = 1 << 21;

/// One Parquet file, of any number of recordings. Its bytes are the same for any number of workers.
pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    rows: Vec<Row>,
    frames: usize,
    written: u64,
    recordings: Vec<Value>,
}

/// What came of one recording.
pub struct Written {
    /// The rows that it gave.
    pub rows: u64,
    /// What the pass saw.
    pub summary: Summary,
    /// How far its samples can be trusted.
    pub trust: Trust,
}

fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast::<io::Error>().map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}

impl<W: Write + Send> ParquetWriter<W> {
    /// Starts a file.
    pub fn new(out: W) -> io::Result<Self> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_key_value_metadata(Some(vec![KeyValue::new("tachy.schema".into(), SCHEMA.to_owned())]));
        // No query is helped by the least and greatest frame, which take long to find.
        for (name, _) in COLUMNS.iter().filter(|(_, column)| matches!(column, Column::Stack(_))) {
            let path = ColumnPath::new([*name, "list", "element"].map(String::from).into());
            properties = properties.set_column_statistics_enabled(path, EnabledStatistics::None);
        }
        let schema = parse_message_type(&columns::schema()).map_err(io_error)?;
        let file = SerializedFileWriter::new(out, schema.into(), properties.build().into()).map_err(io_error)?;
        Ok(Self { file, rows: Vec::new(), frames: 0, written: 0, recordings: Vec::new() })
    }

    /// Adds the samples of a recording that pass the query's filters, in time order: all, or one event's.
    pub fn add(
        &mut self,
        name: &str,
        session: Session,
        query: Query,
        event: Option<usize>,
    ) -> Result<Written, RunError> {
        let (tables, events, before) = (SampleTables::new(query, &session), session.events().clone(), self.written);
        let out = Mutex::new(&mut *self);
        let worker = || RowWorker {
            reader: SampleReader::new(&tables, Place::new),
            maker: RowMaker::default(),
            origins: Vec::new(),
            rows: Vec::new(),
            source: (name, &events, event),
            out: &out,
        };
        let (workers, summary) = session.run(Delivery { emit_in_order: true, ..Delivery::default() }, worker)?;
        drop(workers);
        let (rows, trust) = (self.written - before, tables.trust(&summary));
        self.recordings.push(json!({
            "recording": name,
            "rows": rows,
            "complete": !summary.is_incomplete(),
            "lost_samples": trust.lost,
            "trust": trust.lines(),
            "caveats": summary.caveats,
        }));
        Ok(Written { rows, summary, trust })
    }

    /// Ends the file.
    pub fn finish(mut self) -> io::Result<()> {
        self.write_group().map_err(io_error)?;
        let recordings = Value::from(self.recordings).to_string();
        self.file.append_key_value_metadata(KeyValue::new("tachy.recordings".into(), recordings));
        self.file.append_key_value_metadata(KeyValue::new("tachy.exporter".into(), MAKER.to_owned()));
        self.file.close().map(drop).map_err(io_error)
    }

    /// Row by row, because batches end at other rows from one run to the next.
    fn push(&mut self, row: Row) -> Result<(), ParquetError> {
        (self.frames, self.written) = (self.frames + row.stack.len(), self.written + 1);
        self.rows.push(row);
        if self.rows.len() >= GROUP_ROWS || self.frames >= GROUP_FRAMES { self.write_group() } else { Ok(()) }
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for (column, part) in COLUMNS.iter().flat_map(|(_, column)| (0..column.parts()).map(move |part| (column, part)))
        {
            let mut out = group.next_column()?.expect("the schema is made from the same list");
            column.write(&mut out, part, &self.rows)?;
            out.close()?;
        }
        group.close()?;
        self.rows.clear();
        self.frames = 0;
        Ok(())
    }
}

struct RowWorker<'a, 'w, W: Write + Send> {
    reader: SampleReader<'a, Arc<Place>>,
    maker: RowMaker,
    /// By event.
    origins: Vec<Arc<Origin>>,
    rows: Vec<Row>,
    /// The recording's name and events, and the only one of those that is wanted.
    source: (&'a str, &'a Events, Option<usize>),
    out: &'a Mutex<&'w mut ParquetWriter<W>>,
}

impl<W: Write + Send> Worker for RowWorker<'_, '_, W> {
    fn process(&mut self, batch: &Batch) {
        let Self { reader, maker, origins, rows, source: (name, events, event), .. } = self;
        if origins.len() != batch.header().events().len() {
            *origins = Origin::all(name, batch.header(), events);
        }
        reader.read(batch, *event, |sample| {
            let origin = &origins[sample.event];
            rows.push(maker.row(sample, origin));
        });
    }

    fn emit(&mut self, _: &Batch) -> io::Result<()> {
        let mut out = self.out.lock().unwrap_or_else(PoisonError::into_inner);
        self.rows.drain(..).try_for_each(|row| out.push(row)).map_err(io_error)
    }
}
