//! `-D`: every record, as bytes and decoded, in the layout of `perf report -D`.

mod ibs;
mod other;
mod sample;

use std::fs::File;
use std::sync::Arc;

use tachy_analysis::{Batch, Delivery, Item, Resolver, RunError, Session, Summary};
use tachy_format::{AttrFlags, Header, Record, RecordKind, SampleType};

use crate::printable;
use crate::script::in_order::{InOrder, Printer};
use crate::script::records::put_kind;
use crate::script::registers::Architecture;
use crate::script::text::{Hex, Text, put_hex_row};

const ROW: usize = 16;

/// Prints every record. Those that have a time are in its order; the others come as they are read.
pub fn write_dump(session: Session, out: File) -> Result<Summary, RunError> {
    dump(session, out, false)
}

/// Prints every record, in the file's order.
pub fn write_unsorted_dump(session: Session, out: File) -> Result<Summary, RunError> {
    dump(session, out, true)
}

fn dump(session: Session, out: File, in_file_order: bool) -> Result<Summary, RunError> {
    let delivery = Delivery {
        all_records: true,
        as_written: true,
        leaves_deferred: true,
        in_file_order,
        emit_in_order: true,
        ..Delivery::default()
    };
    let (header, symbols) = (session.recording().header().clone(), session.symbols().clone());
    let source = session.recording().path().map_or("pipe".into(), |path| path.to_string_lossy().into_owned());
    let source = printable(&source);
    let architecture = Architecture::of(&header);
    let printer = || DumpPrinter {
        source: &source,
        architecture: &architecture,
        header: header.clone(),
        resolver: Resolver::new(symbols.clone()),
    };
    Ok(session.run(delivery, || InOrder::new(printer(), &out))?.1)
}

struct DumpPrinter<'a> {
    source: &'a str,
    architecture: &'a Architecture,
    header: Arc<Header>,
    resolver: Resolver,
}

impl Printer for DumpPrinter<'_> {
    fn begin(&mut self, batch: &Batch) {
        self.header = batch.header().clone();
        self.resolver.follow(batch.header());
    }

    fn print(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        self.put_bytes(item, out);
        let decoded = match item.record.kind() {
            RecordKind::SAMPLE => self.put_sample(item, out),
            _ => self.put_other(item, out),
        };
        if let Err(problem) = decoded {
            self.put_start(item, None, Some(0), out);
            out.put(": ").put(problem).put("\n");
        }
    }
}

const MALFORMED: &str = "shorter than its fields say";

impl DumpPrinter<'_> {
    fn put_bytes(&self, item: &Item<'_>, out: &mut Vec<u8>) {
        let (position, bytes, kind) = (Hex(item.position()), item.record.bytes(), item.record.kind().0);
        let (source, size) = (self.source, bytes.len());
        out.format(format_args!(
            "\n{position}@{source} [{size:#x}]: event: {kind}\n.\n. ... raw event: size {size} bytes\n"
        ));
        for (row, chunk) in bytes.chunks(ROW).enumerate() {
            let offset = (row * ROW) as u64;
            let zeros = 3 - (offset | 1).ilog(16).min(3) as usize;
            put_hex_row(out.put(".  ").put(&"000"[..zeros]).hex(offset).put(": "), chunk, ROW);
        }
        out.put("\n");
    }

    /// The decoded line, up to the record's kind. A CPU and a time are there if any event records them.
    fn put_start(&self, item: &Item<'_>, cpu: Option<u32>, time: Option<u64>, out: &mut Vec<u8>) {
        let (events, kind) = (self.header.events(), item.record.kind());
        let recorded: SampleType = events.iter().map(|event| event.attr.sample_type).collect();
        if kind != RecordKind::SAMPLE && !events[0].attr.flags.contains(AttrFlags::SAMPLE_ID_ALL) {
            out.put("-1 -1 ");
        } else {
            if recorded.contains(SampleType::CPU) {
                out.decimal(0, cpu.map_or(-1, i64::from)).put(" ");
            }
            if recorded.contains(SampleType::TIME) {
                out.decimal(0, time.map_or(-1, i128::from)).put(" ");
            }
        }
        put_kind(kind, out.format(format_args!("{} [{:#x}]: ", Hex(item.position()), item.record.bytes().len())));
    }

    fn put_sample(&mut self, item: &Item<'_>, out: &mut Vec<u8>) -> Result<(), &'static str> {
        let event = self.header.event_of(item.record).ok_or("its id is no event's")?;
        // One that is too short even for this has been counted already.
        self.header.sample_prefix(event, item.record).map_err(|_| MALFORMED)?;
        let sample = item.sample().ok_or(MALFORMED)?;
        ibs::put(sample.raw, &self.header.events()[event].attr, &self.header, out);
        self.put_start(item, sample.cpu, sample.time, out);
        sample::put(&sample, &self.header.events()[event].attr, self.architecture, out);
        sample::put_place(&sample, item.thread, out);
        Ok(())
    }

    fn put_other(&mut self, item: &Item<'_>, out: &mut Vec<u8>) -> Result<(), &'static str> {
        let (record, kind) = (Record::parse(item.record).map_err(|_| MALFORMED)?, item.record.kind());
        let trailer = match kind.is_from_kernel() && kind.name().is_some() {
            true => self.header.trailer_of(item.record).map_err(|_| MALFORMED)?.1,
            false => tachy_format::SampleId { cpu: Some(0), time: Some(0), ..Default::default() },
        };
        self.put_start(item, trailer.cpu, trailer.time, out);
        other::put(item, &record, &trailer, &self.header, &mut self.resolver, out);
        Ok(())
    }
}
