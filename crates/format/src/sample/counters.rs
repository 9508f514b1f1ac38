//! Counter values, as samples, READ records and `read(2)` on an event give them.

use crate::attr::ReadFormat;
use crate::bytes::{ByteOrder, Cursor, Malformed, Parsed, Words};

/// The values of one event or of a whole group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters<'a> {
    words: Words<'a>,
    format: ReadFormat,
}

/// One event's count so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CounterValue {
    /// The count.
    pub value: u64,
    /// The event's id.
    pub id: Option<u64>,
    /// The records that did not fit in the ring.
    pub lost: Option<u64>,
}

const TIMES: ReadFormat = ReadFormat::TOTAL_TIME_ENABLED.union(ReadFormat::TOTAL_TIME_RUNNING);
const EXTRAS: ReadFormat = ReadFormat::ID.union(ReadFormat::LOST);

fn count(format: ReadFormat) -> usize {
    format.bits().count_ones() as usize
}

impl<'a> Counters<'a> {
    /// Decodes the values at the start of `bytes`.
    pub fn from_bytes(bytes: &'a [u8], format: ReadFormat, order: ByteOrder) -> Result<Self, Malformed> {
        Self::parse(&mut Cursor::new(bytes, order), format)
    }

    pub(crate) fn parse(input: &mut Cursor<'a>, format: ReadFormat) -> Parsed<Self> {
        let extras = count(format & EXTRAS) as u64;
        let first = { *input }.u64()?;
        let members =
            if format.contains(ReadFormat::GROUP) { first.checked_mul(1 + extras).ok_or(Malformed)? } else { extras };
        let words = input.words(members.saturating_add(1 + count(format & TIMES) as u64))?;
        Ok(Self { words, format })
    }

    pub(super) fn words(&self) -> impl Iterator<Item = u64> {
        self.words.iter()
    }

    /// Nanoseconds for which the event was switched on.
    pub fn time_enabled(&self) -> Option<u64> {
        self.words.get(1).filter(|_| self.format.contains(ReadFormat::TOTAL_TIME_ENABLED))
    }

    /// Nanoseconds for which it was on a counter.
    pub fn time_running(&self) -> Option<u64> {
        self.words.get(count(self.format & TIMES)).filter(|_| self.format.contains(ReadFormat::TOTAL_TIME_RUNNING))
    }

    /// Each event's value, the leader's first.
    pub fn values(&self) -> impl ExactSizeIterator<Item = CounterValue> + use<'a> {
        let Self { words, format } = *self;
        let (times, extras) = (count(format & TIMES), count(format & EXTRAS));
        let grouped = format.contains(ReadFormat::GROUP);
        let members = if grouped { words.get(0).unwrap_or(0) as usize } else { words.len().min(1) };
        (0..members).map(move |member| {
            // A lone value comes before the times, a group's values after them.
            let value = if grouped { 1 + times + member * (1 + extras) } else { 0 };
            let before_extras = if grouped { value } else { times };
            CounterValue {
                value: words.get(value).unwrap_or(0),
                id: words.get(before_extras + 1).filter(|_| format.contains(ReadFormat::ID)),
                lost: words.get(before_extras + extras).filter(|_| format.contains(ReadFormat::LOST)),
            }
        })
    }
}
