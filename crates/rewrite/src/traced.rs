//! Writing the samples that are decoded from a trace as ordinary ones.

use std::io;

use tachy_analysis::Item;
use tachy_format::{ByteOrder, Event, Header, RecordKind, Sample, SampleType};

/// The `misc` bits that a sample may have in a file: its mode, and that its address is exact.
const FILE_BITS: u16 = 7 | tachy_format::record::misc::EXACT_IP;

/// Events with different fields can be told apart only if every record has its id at its very start or end.
pub(crate) fn identified(mut event: Event) -> Event {
    event.attr.sample_type |= SampleType::IDENTIFIER;
    event
}

/// A kernel record as the [`identified`] events have it. `None` if it needs no change.
pub(crate) fn rewritten(item: &Item<'_>, header: &Header) -> io::Result<Option<Vec<u8>>> {
    let (record, event, order) = (item.record, &header.events()[item.event], header.byte_order);
    let (attr, id, mut bytes) = (identified(event.clone()).attr, event.ids.first().copied().unwrap_or(0), Vec::new());
    if record.kind() == RecordKind::SAMPLE && (header.is_traced(item.event) || attr != event.attr) {
        let Some(sample) = item.sample() else { return Ok(None) };
        let id = if sample.id == 0 { id } else { sample.id };
        Sample { misc: sample.misc & FILE_BITS, id, ..sample }.encode(&attr, order, &mut bytes)?;
    } else if let Ok((_, trailer)) = header.trailer_of(record)
        && trailer.to_bytes(&attr, order).len() > trailer.to_bytes(&event.attr, order).len()
        && let Ok(size) = u16::try_from(record.bytes().len() + 8)
    {
        let (id, is_big) = (trailer.id.unwrap_or(id), order == ByteOrder::Big);
        bytes.extend(record.bytes().iter().chain(&if is_big { id.to_be_bytes() } else { id.to_le_bytes() }));
        bytes[6..8].copy_from_slice(&if is_big { size.to_be_bytes() } else { size.to_le_bytes() });
    }
    Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
}
