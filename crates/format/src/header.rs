//! What a recording says before its samples: its events and its features.

use hashbrown::HashMap;

use crate::attr::{Attr, SampleType};
use crate::bytes::{ByteOrder, Cursor, Malformed, Words};
use crate::features::{FeatureId, Features};
use crate::record::{RawRecord, RecordKind, misc};
use crate::sample_id::{SampleId, trailer_fields};

/// The first eight bytes of a recording, as a word in its own byte order.
pub(crate) const MAGIC: u64 = u64::from_le_bytes(*b"PERFILE2");
/// The header's size in the file and directory forms.
pub(crate) const FILE_HEADER_SIZE: u64 = 104;
/// The header's size in the pipe form.
pub(crate) const PIPE_HEADER_SIZE: u64 = 16;

/// The memory that an event's id takes, with its place in the index.
pub(crate) const ID_SIZE: usize = 48;

/// How a recording is laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// One file, with the features after the records.
    #[default]
    File,
    /// Records only, the first of which describe the rest.
    Pipe,
    /// A file named `data`, and more records in `data.0`, `data.1` and so on.
    Directory,
}

/// One event of a recording.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    /// What was opened.
    pub attr: Attr,
    /// The kernel's id for each CPU and thread that it was opened on.
    pub ids: Vec<u64>,
    /// The name that the recording gives it.
    pub name: Option<String>,
}

impl Event {
    /// The recorded name, or else the one that follows from the encoding.
    pub fn display_name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.attr.generic_name())
    }
}

/// A recording's events and features.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// The order of every integer in the recording.
    pub byte_order: ByteOrder,
    /// The features.
    pub features: Features,
    pub(crate) form: Form,
    pub(crate) has_first_magic: bool,
    pub(crate) events: Vec<Event>,
    pub(crate) listed_features: Vec<FeatureId>,
    /// Names for events that are still to come: perf 4.14 describes them in a pipe before it sends them.
    pub(crate) early_names: Vec<String>,
    /// A record has said how to decode a trace, which is all that a pipe says of it beforehand.
    pub(crate) announces_trace: bool,
    /// The type of the SPE PMU whose trace the recording has.
    pub(crate) spe_pmu: Option<u32>,
    /// The first of the events whose samples are decoded from that trace. They come last.
    pub(crate) first_traced: Option<usize>,
    pub(crate) footprint: usize,
    event_by_id: HashMap<u64, usize>,
}

impl Header {
    /// A header with these events and features, in this machine's byte order.
    pub fn new(events: impl IntoIterator<Item = Event>, features: Features) -> Self {
        let mut header = Self { features, ..Self::default() };
        events.into_iter().for_each(|event| header.add_event(event));
        header
    }

    /// How the recording that this was read from is laid out.
    pub fn form(&self) -> Form {
        self.form
    }

    /// The header's version as perf counts it: 0 before Linux 3.4, and 1 since.
    pub fn version(&self) -> u32 {
        (!self.has_first_magic).into()
    }

    /// The events, in the recording's order.
    #[inline]
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The features that were read, in order, those that are present but empty included.
    pub fn listed_features(&self) -> &[FeatureId] {
        &self.listed_features
    }

    /// About how many bytes were read into it, which is what a copy costs.
    pub fn footprint(&self) -> usize {
        self.footprint
    }

    /// Whether the recording has hardware trace of any kind.
    pub fn has_trace(&self) -> bool {
        self.announces_trace || self.features.auxtrace_index.is_some()
    }

    /// Whether the recording has a trace from Arm's SPE.
    pub fn has_spe_trace(&self) -> bool {
        self.spe_pmu.is_some()
    }

    /// Whether some events' samples are [decoded](crate::hardware::DerivedRecording) from that trace.
    #[inline]
    pub fn has_traced_events(&self) -> bool {
        self.first_traced.is_some()
    }

    /// Whether this is such an event. Its samples have -1 for their process, and may have for their thread.
    #[inline]
    pub fn is_traced(&self, event: usize) -> bool {
        self.first_traced.is_some_and(|first| event >= first)
    }

    /// An id that some event has.
    pub fn first_id(&self) -> Option<u64> {
        self.events.iter().find_map(|event| event.ids.first().copied())
    }

    /// The index of the event that has this id.
    #[inline]
    pub fn event_with_id(&self, id: u64) -> Option<usize> {
        self.event_by_id.get(&id).copied()
    }

    /// The index of the event that wrote a kernel record, or `None` if its id is no event's.
    #[inline]
    pub fn event_of(&self, record: RawRecord<'_>) -> Option<usize> {
        if self.events.len() == 1 && !self.has_traced_events() { Some(0) } else { self.event_among_several(record) }
    }

    fn event_among_several(&self, record: RawRecord<'_>) -> Option<usize> {
        let first = &self.events.first()?.attr;
        if self.has_traced_events() && record.kind() == RecordKind::SAMPLE && record.misc() & misc::TRACED != 0 {
            return self.event_with_id(record.cursor().u64().ok()?);
        }
        if self.first_traced.unwrap_or(self.events.len()) == 1 {
            return Some(0);
        }
        // All events of a recording keep their id at the same place.
        let (body, is_sample) = (record.body(), record.kind() == RecordKind::SAMPLE);
        // A trailer is counted from the end, even of a record whose size is not a multiple of 8.
        let words = Words::new(if is_sample { body } else { &body[body.len() % 8..] }, record.byte_order());
        let position = if is_sample {
            id_position(first.sample_type, SampleType::IP | SampleType::TID | SampleType::TIME | SampleType::ADDR)
        } else {
            id_position(trailer_fields(first), SampleType::STREAM_ID | SampleType::CPU)
                .map(|from_end| words.len().wrapping_sub(from_end + 1))
        };
        match position.map_or(Some(0), |position| words.get(position))? {
            // Records that the recorder made up have no id.
            0 => Some(0),
            id => self.event_with_id(id),
        }
    }

    /// The trailer of a kernel record other than a sample, and the index of the event whose layout it has.
    pub fn trailer_of(&self, record: RawRecord<'_>) -> Result<(usize, SampleId), Malformed> {
        // Mappings and names matter whoever wrote them, so an unknown id falls back on the first event's layout.
        let index = self.event_of(record).unwrap_or(0);
        let trailer = self.events.get(index).map(|event| SampleId::parse(record, &event.attr)).transpose()?;
        Ok((index, trailer.unwrap_or_default()))
    }

    /// The time of a kernel record, without decoding the rest of it.
    #[inline]
    pub fn time_of(&self, record: RawRecord<'_>) -> Option<u64> {
        if record.kind() != RecordKind::SAMPLE {
            return record.kind().is_from_kernel().then(|| self.trailer_of(record).ok()?.1.time)?;
        }
        self.sample_prefix(self.event_of(record)?, record).ok()?.1
    }

    /// The process and thread, and the time, of a sample of this event, without decoding the rest of it.
    #[inline(always)]
    pub fn sample_prefix(&self, event: usize, sample: RawRecord<'_>) -> Result<((i32, i32), Option<u64>), Malformed> {
        let fields = self.events.get(event).ok_or(Malformed)?.attr.sample_type;
        let mut input = Cursor::new(sample.body(), sample.byte_order());
        input.words(u64::from(fields.contains(SampleType::IDENTIFIER)) + u64::from(fields.contains(SampleType::IP)))?;
        let task = if fields.contains(SampleType::TID) { (input.i32()?, input.i32()?) } else { (-1, -1) };
        Ok((task, input.u64_if(fields.contains(SampleType::TIME))?))
    }

    pub(crate) fn add_event(&mut self, mut event: Event) {
        event.name = event.name.or_else(|| self.early_names.get(self.events.len()).cloned());
        self.event_by_id.extend(event.ids.iter().map(|id| (*id, self.events.len())));
        self.footprint += size_of::<Event>() + ID_SIZE * event.ids.len();
        self.events.push(event);
    }

    pub(crate) fn add_id(&mut self, event: usize, id: u64) {
        if let Some(owner) = self.events.get_mut(event)
            && self.event_by_id.insert(id, event).is_none()
        {
            owner.ids.push(id);
        }
    }

    /// The size that every attribute is written at.
    pub(crate) fn attr_size(&self) -> usize {
        self.events.iter().map(|event| event.attr.portable_size()).fold(Attr::default().portable_size(), usize::max)
    }
}

/// How many words lie between one end of a record and its id.
#[inline]
fn id_position(fields: SampleType, before_id: SampleType) -> Option<usize> {
    if fields.contains(SampleType::IDENTIFIER) {
        Some(0)
    } else {
        fields.contains(SampleType::ID).then(|| (fields & before_id).bits().count_ones() as usize)
    }
}
