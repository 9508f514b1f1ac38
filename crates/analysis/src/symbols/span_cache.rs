//! The stretches of functions that have been seen, so that most addresses are named without being looked up.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::DefaultHashBuilder;

use crate::prefetch::prefetch;

const PAGE: u64 = 4096;
const SPANS: usize = 6;
const FIRST_LINES: usize = 1 << 8;

/// Spans within one page of one file, in one line of the processor's cache. A busy page has several.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line {
    page: u64,
    file: u32,
    /// 0 in a free line.
    used: u32,
    starts: [u16; SPANS],
    lengths: [u16; SPANS],
    values: [u32; SPANS],
}

/// A number for each of some spans of offsets in files, which are told apart by any number of the caller's.
pub struct SpanCache {
    /// A power of two of them, at most five eighths in use.
    lines: Vec<Line>,
    used: usize,
    hasher: DefaultHashBuilder,
}

impl Default for SpanCache {
    fn default() -> Self {
        Self { lines: vec![Line::default(); FIRST_LINES], used: 0, hasher: DefaultHashBuilder::default() }
    }
}

impl SpanCache {
    /// What a span that has this offset must stay within.
    pub fn bounds(offset: u64) -> Range<u64> {
        let start = offset - offset % PAGE;
        start..start.saturating_add(PAGE)
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.lines[..])
    }

    /// Prepares for [`get`](Self::get).
    #[inline]
    pub fn prefetch(&self, file: u32, offset: u64) {
        let home = self.home(file, offset / PAGE);
        prefetch(&self.lines[home]);
        prefetch(&self.lines[self.next(home)]);
    }

    /// The number of the span that has an offset.
    #[inline]
    pub fn get(&self, file: u32, offset: u64) -> Option<u32> {
        let (page, inside) = (offset / PAGE, (offset % PAGE) as u16);
        let mut index = self.home(file, page);
        loop {
            let line = &self.lines[index];
            // Which span has it cannot be predicted, so all are tried without a branch.
            let holds = |span: usize| u32::from(inside.wrapping_sub(line.starts[span]) < line.lengths[span]) << span;
            let spans = (0..SPANS).fold(0, |all, span| all | holds(span));
            if (line.page == page) & (line.file == file) & (spans != 0) {
                return line.values.get(spans.trailing_zeros() as usize).copied();
            }
            if line.used == 0 {
                return None;
            }
            index = self.next(index);
        }
    }

    /// Adds a span that is not there yet, and is within the [`bounds`](Self::bounds) of its start.
    pub fn put(&mut self, file: u32, span: Range<u64>, value: u32) {
        if self.used > self.lines.len() / 8 * 5 {
            let larger = vec![Line::default(); 2 * self.lines.len()];
            for line in std::mem::replace(&mut self.lines, larger).into_iter().filter(|line| line.used > 0) {
                *self.first_line(line.file, line.page, |other| other.used == 0) = line;
            }
        }
        let page = span.start / PAGE;
        let has_room = |it: &Line| it.used == 0 || (it.page, it.file) == (page, file) && (it.used as usize) < SPANS;
        let line = self.first_line(file, page, has_room);
        let next = line.used as usize;
        (line.page, line.file, line.used, line.values[next]) = (page, file, line.used + 1, value);
        (line.starts[next], line.lengths[next]) = ((span.start % PAGE) as u16, (span.end - span.start) as u16);
        self.used += usize::from(next == 0);
    }

    /// From the hash's top bits, so that growing reads and writes the lines in sequence.
    #[inline]
    fn home(&self, file: u32, page: u64) -> usize {
        (self.hasher.hash_one((page, file)) >> (64 - self.lines.len().trailing_zeros())) as usize
    }

    #[inline]
    fn next(&self, index: usize) -> usize {
        (index + 1) & (self.lines.len() - 1)
    }

    fn first_line(&mut self, file: u32, page: u64, is_it: impl Fn(&Line) -> bool) -> &mut Line {
        let mut index = self.home(file, page);
        while !is_it(&self.lines[index]) {
            index = self.next(index);
        }
        &mut self.lines[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_every_span_of_busy_pages_as_it_grows() {
        let mut cache = SpanCache::default();
        (0..20_000).for_each(|span| cache.put(span % 2, u64::from(span) * 64..u64::from(span) * 64 + 40, span));
        cache.put(0, SpanCache::bounds(u64::MAX), 7);
        for offset in (0..1_300_000).step_by(13) {
            let span = Some(offset as u32 / 64).filter(|span| *span < 20_000 && offset % 64 < 40);
            assert_eq!([0, 1].map(|file| cache.get(file, offset)), [0, 1].map(|file| span.filter(|it| it % 2 == file)));
        }
        assert_eq!([cache.get(0, u64::MAX - 1), cache.get(0, u64::MAX)], [Some(7), None]);
    }
}
