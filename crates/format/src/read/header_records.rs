//! Records that add to the header. A pipe has nothing else to describe it.

use std::sync::Arc;

use super::Damage;
use super::file_header::MAX_EVENTS;
use super::framer::holds_tracing_data;
use crate::attr::Attr;
use crate::bytes::{Malformed, Parsed, Words, text};
use crate::features::FeatureId;
use crate::header::{Event, Header, ID_SIZE};
use crate::note::Note;
use crate::record::{EventUpdate, RawRecord, Record, RecordKind};

/// The most that records may add to a header, and the least that each counts for.
const MAX_ADDED: usize = 64 << 20;
const MIN_COST: usize = 256;
/// A header that chunks share is copied to be changed. That may take this many bytes, and more for each that is read.
const MAX_COPIED: usize = 64 << 20;
const COPIED_FOR_EACH_BYTE: usize = 64;
/// The room for a name in an EVENT_TYPE record.
const TYPE_NAME_SIZE: usize = 64;
/// The kind of trace in an AUXTRACE_INFO record.
const SPE_TRACE: u32 = 4;

/// Passes records to a header, within a limit.
#[derive(Default)]
pub(super) struct HeaderRecords {
    added: usize,
    copied: usize,
    /// The pieces so far of a record that simpleperf has split.
    pieces: Vec<u8>,
    /// The pieces so far of a feature in notes, if the file lacks some of its own.
    feature: Option<Vec<u8>>,
}

impl HeaderRecords {
    pub fn new(lacks_features: bool) -> Self {
        Self { feature: lacks_features.then(Vec::new), ..Self::default() }
    }

    /// Takes in a record of any kind.
    #[inline]
    pub fn take(&mut self, record: RawRecord<'_>, header: &mut Arc<Header>) -> Option<Damage> {
        if !adds_to_header(record) {
            return None;
        }
        if Note::is_in(record) {
            return self.take_note(record, header);
        }
        if Note::is_of_later_layout(record) {
            return Some(Damage::LaterNotes);
        }
        self.added = self.added.saturating_add(cost(record, header));
        let whole;
        let record = match record.kind() {
            _ if self.added > MAX_ADDED => return Some(Damage::HeaderOverLimit),
            RecordKind::SIMPLEPERF_SPLIT => {
                self.pieces.extend_from_slice(record.body());
                return None;
            }
            RecordKind::SIMPLEPERF_SPLIT_END => {
                whole = std::mem::take(&mut self.pieces);
                match RawRecord::first(&whole, record.byte_order()) {
                    Some(joined) => Some(joined).filter(|joined| adds_to_header(*joined))?,
                    None => return Some(Damage::BadHeaderRecord(RecordKind::SIMPLEPERF_SPLIT)),
                }
            }
            _ => record,
        };
        self.change(header, record.bytes().len(), |header| {
            header.take_record(record).unwrap_or(Some(Damage::BadHeaderRecord(record.kind())))
        })
    }

    /// Notes the end of a block of this many bytes, and takes in the tracepoint formats that follow it.
    pub fn end_block(&mut self, size: usize, formats: Option<Vec<u8>>, header: &mut Arc<Header>) -> Option<Damage> {
        self.copied = self.copied.saturating_sub(size * COPIED_FOR_EACH_BYTE);
        self.change(header, formats.as_ref()?.len(), |header| {
            header.features.tracing_data = formats;
            None
        })
    }

    fn change(
        &mut self,
        header: &mut Arc<Header>,
        size: usize,
        change: impl FnOnce(&mut Header) -> Option<Damage>,
    ) -> Option<Damage> {
        if Arc::strong_count(header) > 1 {
            if self.copied > MAX_COPIED {
                return Some(Damage::HeaderOverLimit);
            }
            self.copied += header.footprint;
        }
        let header = Arc::make_mut(header);
        header.footprint += size;
        change(header)
    }

    fn take_note(&mut self, record: RawRecord<'_>, header: &mut Arc<Header>) -> Option<Damage> {
        let so_far = self.feature.as_mut()?;
        let Note::Feature(piece) = Note::of(&Record::parse(record).ok()?)? else { return None };
        self.added = self.added.saturating_add(piece.bytes.len().max(MIN_COST));
        if self.added > MAX_ADDED {
            return Some(Damage::HeaderOverLimit);
        }
        so_far.extend(piece.bytes);
        let (bytes, id) = (piece.is_last.then(|| std::mem::take(so_far))?, FeatureId(piece.id.try_into().ok()?));
        (!header.listed_features.contains(&id)).then(|| self.change(header, 0, |it| it.take_feature(id, &bytes)))?
    }
}

/// What a record counts for: the memory that it may take, or the events that it makes us go through.
fn cost(record: RawRecord<'_>, header: &Header) -> usize {
    let size = record.bytes().len();
    MIN_COST.max(match record.kind() {
        RecordKind::ATTR | RecordKind::SIMPLEPERF_EVENT_ID => size / 8 * ID_SIZE,
        RecordKind::EVENT_TYPE | RecordKind::FEATURE | RecordKind::SIMPLEPERF_SPLIT_END => size + header.events.len(),
        _ => size,
    })
}

#[inline]
fn adds_to_header(record: RawRecord<'_>) -> bool {
    use RecordKind as Kind;
    match record.kind() {
        Kind::ATTR | Kind::EVENT_TYPE | Kind::FEATURE | Kind::BUILD_ID | Kind::EVENT_UPDATE | Kind::AUXTRACE_INFO => {
            true
        }
        Kind::TRACING_DATA => holds_tracing_data(record.body()),
        Kind::SIMPLEPERF_CALLCHAIN | Kind::SIMPLEPERF_UNWINDING_RESULT | Kind::SIMPLEPERF_DEBUG => false,
        kind => kind.is_simpleperf(),
    }
}

impl Header {
    /// Takes in a feature, or says why not.
    pub(super) fn take_feature(&mut self, id: FeatureId, bytes: &[u8]) -> Option<Damage> {
        self.footprint += bytes.len();
        // perf leaves a feature empty when it has nothing to put in it.
        if self.decode_feature(id, bytes).is_err() && !bytes.is_empty() {
            return Some(Damage::BadFeature(id));
        }
        if !self.listed_features.contains(&id) {
            self.listed_features.push(id);
        }
        None
    }

    /// Takes in a record for which [`adds_to_header`] holds.
    fn take_record(&mut self, record: RawRecord<'_>) -> Parsed<Option<Damage>> {
        let mut input = record.cursor();
        match record.kind() {
            RecordKind::ATTR if self.events.len() >= MAX_EVENTS => return Err(Malformed),
            RecordKind::ATTR => {
                let attr = Attr::parse(&mut input).or_else(|_| {
                    // It states a larger size than the record has, so there are no ids.
                    input = record.cursor();
                    Attr::parse_sized(&mut input, record.body().len() as u64)
                })?;
                // No id is 0. Such words are the rest of an attribute that is larger than it states.
                let ids = Words::new(input.rest(), input.order).iter().filter(|&id| id != 0).collect();
                self.add_event(Event { attr, ids, name: None });
            }
            RecordKind::EVENT_TYPE => {
                let (config, name) = (input.u64()?, input.c_string());
                let name = text(&name[..name.len().min(TYPE_NAME_SIZE)]);
                let named = |event: &&mut Event| event.attr.kind == Attr::TRACEPOINT && event.attr.config == config;
                self.events.iter_mut().filter(named).for_each(|event| event.name = Some(name.clone()));
            }
            RecordKind::FEATURE => {
                // An empty feature ends the list, under a number that later versions gave a meaning.
                if let Ok(id) = u8::try_from(input.u64()?)
                    && !input.rest().is_empty()
                {
                    return Ok(self.take_feature(FeatureId(id), input.rest()));
                }
            }
            RecordKind::AUXTRACE_INFO => {
                self.announces_trace = true;
                if input.u32() == Ok(SPE_TRACE) {
                    input.u32()?;
                    // The type is the first of two words. From perf 6.13 on, a version and a size come before it.
                    let words = Words::new(input.rest(), input.order);
                    self.spe_pmu = Some(words.get(if words.len() > 2 { 2 } else { 0 }).ok_or(Malformed)? as u32);
                }
            }
            RecordKind::SIMPLEPERF_EVENT_ID => {
                for (event, id) in input.long_list(|input| Ok((input.u64()?, input.u64()?)))? {
                    self.add_id(event as usize, id);
                }
            }
            RecordKind::TRACING_DATA | RecordKind::SIMPLEPERF_TRACING_DATA => {
                self.features.tracing_data = Some(input.sized_bytes()?.to_vec());
            }
            RecordKind::SIMPLEPERF_KERNEL_SYMBOL => self.features.kallsyms = Some(input.sized_bytes()?.to_vec()),
            RecordKind::SIMPLEPERF_DSO => self.features.take_file_record(input)?,
            RecordKind::SIMPLEPERF_SYMBOL => self.features.take_symbol_record(input)?,
            _ => match Record::parse(record)? {
                Record::BuildId(build_id) => self.features.build_ids.push(build_id),
                Record::EventUpdate { id, update: EventUpdate::Name(name) } => {
                    if let Some(index) = self.event_with_id(id) {
                        self.events[index].name = Some(text(name));
                    }
                }
                _ => {}
            },
        }
        Ok(None)
    }
}
