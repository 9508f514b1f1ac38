//! The one pass that records make from the rings to the writer.

use std::io;

use tachy_format::record::{FileIdentity, MmapDetails};
use tachy_format::{ByteOrder, Header, RawRecord, Record, RecordKind as Kind, SampleId, Tags, Writer};
use tachy_kernel::Session;

use crate::Summary;
use crate::build_ids::BuildIds;
use crate::repeats::Repeats;

/// A ring with less room than this may have turned a record away.
const NEARLY_FULL: usize = 2048;

/// Counts, filters and completes records, and writes them.
pub(crate) struct Stream {
    writer: Writer,
    header: Header,
    build_ids: Option<BuildIds>,
    repeats: Option<Repeats>,
    summary: Summary,
    /// What LOST records add up to. The kernel's counts for each event include these.
    lost_in_rings: u64,
    /// Which rings were full when they last held anything.
    was_full: Vec<bool>,
    drained: Vec<u8>,
    kept: Vec<u8>,
}

impl Stream {
    pub fn new(writer: Writer, header: Header, build_ids: Option<BuildIds>, session: &Session<'_>) -> Self {
        let (rings, ring_size) = (session.ring_count(), session.ring_size());
        Self {
            summary: Summary { events: header.events().to_vec(), rings, ring_size, ..Summary::default() },
            writer,
            header,
            build_ids,
            repeats: session.may_repeat().then(Repeats::default),
            lost_in_rings: 0,
            was_full: vec![false; rings],
            drained: Vec::new(),
            kept: Vec::new(),
        }
    }

    pub fn write_preamble(&mut self, records: &[u8]) -> io::Result<()> {
        self.kept.clear();
        RawRecord::all(records, ByteOrder::default()).try_for_each(|record| self.keep(record))?;
        self.writer.write_uncompressed(&self.kept)
    }

    /// Empties every ring once.
    pub fn write_round(&mut self, session: &mut Session<'_>) -> io::Result<()> {
        let (mut drained, mut any) = (std::mem::take(&mut self.drained), false);
        for ring in 0..session.ring_count() {
            drained.clear();
            session.drain(ring, &mut drained);
            if drained.is_empty() {
                continue;
            }
            any = true;
            self.was_full[ring] = drained.len() + NEARLY_FULL > session.ring_size();
            self.kept.clear();
            for record in RawRecord::all(&drained, ByteOrder::default()) {
                if !self.repeats.as_mut().is_some_and(|repeats| repeats.is_repeat(&self.header, ring, record)) {
                    self.keep(record)?;
                }
            }
            self.writer.write_records(&self.kept)?;
        }
        self.drained = drained;
        self.repeats.iter_mut().for_each(Repeats::finish_round);
        if any { self.writer.finish_round() } else { Ok(()) }
    }

    fn keep(&mut self, record: RawRecord<'_>) -> io::Result<()> {
        if record.kind() == Kind::SAMPLE {
            self.count_sample(record);
        } else {
            match Record::parse(record) {
                Ok(Record::Lost { count, .. }) => self.lost_in_rings += count,
                Ok(Record::LostSamples(count)) => self.summary.lost += count,
                Ok(Record::Throttle(throttle)) => self.summary.throttles += u64::from(throttle.paused),
                Ok(Record::Mmap(mut mmap)) => {
                    if let Some(id) = self.build_ids.as_mut().and_then(|ids| ids.learn(&mmap))
                        && let Ok((event, trailer)) = self.header.trailer_of(record)
                    {
                        // The mapping itself then says which build it was, even in a pipe.
                        let file = FileIdentity::BuildId(id);
                        mmap.details = mmap.details.map(|details| MmapDetails { file, ..details });
                        let trailer = trailer.to_bytes(&self.header.events()[event].attr, record.byte_order());
                        return Record::Mmap(mmap).encode(&trailer, record.byte_order(), &mut self.kept);
                    }
                }
                _ => {}
            }
        }
        self.kept.extend(record.bytes());
        Ok(())
    }

    fn count_sample(&mut self, sample: RawRecord<'_>) {
        self.summary.samples += 1;
        // Every event's samples start with the same fields.
        if let Ok((_, Some(time))) = self.header.sample_prefix(0, sample) {
            let (first, last) = self.header.features.sample_times.unwrap_or((time, time));
            self.header.features.sample_times = Some((first.min(time), last.max(time)));
        }
    }

    /// The tags that the recording will end with.
    pub fn tags(&mut self) -> &mut Tags {
        &mut self.header.features.tags
    }

    /// Writes what each id lost, and the features.
    pub fn finish(mut self, session: &Session<'_>) -> io::Result<Summary> {
        let losses = session.losses();
        self.summary.lost_is_lower_bound = losses.is_none() && self.was_full.contains(&true);
        let (losses, order, mut records) = (losses.unwrap_or_default(), ByteOrder::default(), Vec::new());
        for &(id, count) in &losses {
            let attr = &self.header.events()[self.header.event_with_id(id).unwrap_or(0)].attr;
            let trailer = SampleId { id: Some(id), ..SampleId::default() }.to_bytes(attr, order);
            Record::LostSamples(count).encode(&trailer, order, &mut records)?;
        }
        self.writer.write_uncompressed(&records)?;
        self.summary.lost += self.lost_in_rings.max(losses.iter().map(|(_, count)| count).sum());

        if let Some(build_ids) = self.build_ids {
            self.header.features.build_ids = build_ids.list();
            self.summary.unidentified_files = build_ids.into_unidentified();
        }
        let (before, after) = self.writer.compressed_sizes().unwrap_or_default();
        self.summary.data_size = self.writer.data_size();
        self.summary.uncompressed_size = self.summary.data_size - after + before;
        self.summary.changes = self.header.features.tags.changes().collect();
        self.writer.finish(&self.header)?;
        Ok(self.summary)
    }
}
