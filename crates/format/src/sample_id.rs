//! The trailer that says who wrote a record other than a sample, and when.

use crate::attr::{Attr, AttrFlags, SampleType};
use crate::bytes::{ByteOrder, Cursor, Encoder, Malformed};
use crate::record::RawRecord;

/// The trailer of a kernel record. A field is `None` when the event does not record it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SampleId {
    /// Process and thread id.
    pub task: Option<(i32, i32)>,
    /// Nanoseconds on the event's clock. Records made up by the recorder have 0.
    pub time: Option<u64>,
    /// The event's id.
    pub id: Option<u64>,
    /// The id of the inherited event.
    pub stream_id: Option<u64>,
    /// The CPU.
    pub cpu: Option<u32>,
}

/// The fields that the trailers of this event's records have.
pub(crate) fn trailer_fields(attr: &Attr) -> SampleType {
    use SampleType as Field;
    if !attr.flags.contains(AttrFlags::SAMPLE_ID_ALL) {
        return Field::empty();
    }
    attr.sample_type & (Field::TID | Field::TIME | Field::ID | Field::STREAM_ID | Field::CPU | Field::IDENTIFIER)
}

impl SampleId {
    /// Reads the trailer of a kernel record other than a sample.
    pub fn parse(record: RawRecord<'_>, attr: &Attr) -> Result<Self, Malformed> {
        let fields = trailer_fields(attr);
        let body = record.body();
        let start = body.len().checked_sub(8 * fields.bits().count_ones() as usize).ok_or(Malformed)?;
        let mut input = Cursor::new(&body[start..], record.byte_order());
        let task = if fields.contains(SampleType::TID) { Some((input.i32()?, input.i32()?)) } else { None };
        let time = input.u64_if(fields.contains(SampleType::TIME))?;
        let id = input.u64_if(fields.contains(SampleType::ID))?;
        let stream_id = input.u64_if(fields.contains(SampleType::STREAM_ID))?;
        let cpu = if fields.contains(SampleType::CPU) { Some(input.section(8)?.u32()?) } else { None };
        let id = input.u64_if(fields.contains(SampleType::IDENTIFIER))?.or(id);
        Ok(Self { task, time, id, stream_id, cpu })
    }

    /// The trailer as this event's records have it; missing fields are zero.
    pub fn to_bytes(&self, attr: &Attr, order: ByteOrder) -> Vec<u8> {
        let fields = trailer_fields(attr);
        let mut bytes = Vec::new();
        let mut out = Encoder::new(&mut bytes, order);
        if fields.contains(SampleType::TID) {
            let (pid, tid) = self.task.unwrap_or_default();
            out.i32(pid).i32(tid);
        }
        out.u64_if(fields.contains(SampleType::TIME), self.time.unwrap_or(0));
        out.u64_if(fields.contains(SampleType::ID), self.id.unwrap_or(0));
        out.u64_if(fields.contains(SampleType::STREAM_ID), self.stream_id.unwrap_or(0));
        if fields.contains(SampleType::CPU) {
            out.u32(self.cpu.unwrap_or(0)).u32(0);
        }
        out.u64_if(fields.contains(SampleType::IDENTIFIER), self.id.unwrap_or(0));
        bytes
    }
}
