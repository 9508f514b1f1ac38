//! Finding where records start again after damage.

use crate::bytes::ByteOrder;
use crate::record::{HEADER_SIZE, RecordKind, peek_header};

/// How many believable records in a row are not chance.
const RUN: usize = 3;
/// The most bytes that such a run takes.
pub(super) const LOOK_AHEAD: usize = RUN << 16;

/// The size of the record that `bytes` starts with, if its header could be a real one.
fn believable(bytes: &[u8], order: ByteOrder) -> Option<usize> {
    let (kind, _, size) = peek_header(bytes, order)?;
    let is_aligned = size % 8 == 0 || kind == RecordKind::COMPRESSED;
    let has_room = size > HEADER_SIZE || matches!(kind, RecordKind::FINISHED_ROUND | RecordKind::FINISHED_INIT);
    (kind.name().is_some() && !kind.is_simpleperf() && is_aligned && has_room && size >= HEADER_SIZE).then_some(size)
}

/// The first offset below `limit` where a run of records starts. A shorter run will do if `bytes` ends with it.
pub(super) fn next_run(bytes: &[u8], limit: usize, order: ByteOrder) -> Option<usize> {
    (0..limit).find(|&start| {
        let step =
            |at: usize, _| if at == bytes.len() { Some(at) } else { Some(at + believable(bytes.get(at..)?, order)?) };
        (0..RUN).try_fold(start, step).is_some()
    })
}
