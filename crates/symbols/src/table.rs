//! Symbols sorted by address. Building and searching the table never reads a name.

use std::cmp::Reverse;
use std::ops::Range;

use crate::bytes::{Bytes, string_at};
use crate::names::Spelling;

const NO_PARENT: u32 = u32::MAX;
/// The entries from one milestone to the next.
const STRIDE: usize = 16;

/// In rising order of preference among symbols at one address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Binding {
    Weak,
    Local,
    Global,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub start: u64,
    /// In a finished table, the first entry at an address holds the size for all of them.
    size: u32,
    pub name: u32,
    /// While building, the place in the file. Afterwards, the index of the symbol that this one starts inside of.
    link: u32,
    /// Which string table holds the name.
    source: u8,
    binding: Binding,
    /// The symbol came without a size, and `size` is only the most that it may cover.
    is_open: bool,
}

impl Entry {
    pub fn sized(start: u64, size: u64, name: u32, binding: Binding) -> Self {
        let size = size.try_into().unwrap_or(u32::MAX);
        Self { start, size, name, link: 0, source: 0, binding, is_open: false }
    }

    /// A symbol that runs up to the next one, but no further than `limit` bytes.
    pub fn open(start: u64, limit: u64, name: u32, binding: Binding) -> Self {
        Self { is_open: true, ..Self::sized(start, limit, name, binding) }
    }

    pub fn size(&self) -> u64 {
        self.size.into()
    }

    fn end(&self) -> u64 {
        self.start.saturating_add(self.size())
    }
}

#[derive(Default)]
pub(crate) struct TableBuilder {
    entries: Vec<Entry>,
    strings: Vec<Bytes>,
}

impl TableBuilder {
    pub fn reserve(&mut self, count: usize) {
        self.entries.reserve(count);
    }

    /// Adds symbols whose names are NUL-terminated strings in `strings`.
    pub fn add(&mut self, strings: Bytes, entries: impl Iterator<Item = Entry>) {
        let source = self.strings.len() as u8;
        self.strings.push(strings);
        entries.for_each(|entry| self.entries.push(Entry { source, link: self.entries.len() as u32, ..entry }));
    }

    /// `next_boundary` gives the next address at which a symbol without a size must stop, if more is known of that.
    pub fn finish(self, next_boundary: impl Fn(u64) -> Option<u64>) -> Table {
        let mut entries = self.entries;
        sort(&mut entries);
        let mut enclosing: Vec<(u32, u64)> = Vec::new();
        let mut first = 0;
        while let Some(&Entry { start, .. }) = entries.get(first) {
            let next = first + entries[first..].iter().take_while(|entry| entry.start == start).count();
            while enclosing.pop_if(|&mut (_, end)| end <= start).is_some() {}
            let declared = entries[first..next].iter().filter(|entry| !entry.is_open).map(|entry| entry.size).max();
            let size = declared.unwrap_or_else(|| {
                let stops = [entries.get(next).map(|e| e.start), enclosing.last().map(|e| e.1), next_boundary(start)];
                let end = stops.into_iter().flatten().fold(entries[next - 1].end(), u64::min);
                end.saturating_sub(start) as u32
            });
            let entry = &mut entries[first];
            entry.size = size;
            entry.link = enclosing.last().map_or(NO_PARENT, |parent| parent.0);
            enclosing.push((first as u32, entry.end()));
            first = next;
        }
        let milestones = entries.iter().step_by(STRIDE).map(|entry| entry.start).collect();
        Table { entries, milestones, strings: self.strings }
    }
}

/// Keeps aliases in the order of the file, which decides between them.
fn sort(entries: &mut [Entry]) {
    let in_order = entries.windows(2).take_while(|pair| pair[0].start <= pair[1].start).count();
    if in_order >= entries.len() / 2 {
        // kallsyms is in order up to its modules, which this sort makes use of.
        return entries.sort_by_key(|entry| entry.start);
    }
    // In place, because faulting in the pages of a second buffer costs as much as the sorting does.
    entries.sort_unstable_by_key(|entry| entry.start);
    for aliases in entries.chunk_by_mut(|a, b| a.start == b.start) {
        aliases.sort_unstable_by_key(|entry| entry.link);
    }
}

/// Whether two names are the same, but perhaps for a digit as in `C1` and `C2`. Neither then ranks above the other.
fn is_spelled_alike(one: &[u8], other: &[u8]) -> bool {
    let same = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    match (&one[..same], &one[same..], &other[same..]) {
        (_, [], []) => true,
        ([b'_', b'Z', .., b'C' | b'D'], [b'1' | b'2', rest @ ..], [b'1' | b'2', other_rest @ ..]) => rest == other_rest,
        _ => false,
    }
}

pub(crate) struct Table {
    entries: Vec<Entry>,
    /// The start of every few entries. They fit in the processor's cache, which a large table does not.
    milestones: Vec<u64>,
    strings: Vec<Bytes>,
}

impl Table {
    /// The innermost symbol that covers the address, with its index.
    pub fn find(&self, address: u64) -> Option<(u32, &Entry)> {
        let mut index = self.count_up_to(address).checked_sub(1)?;
        while index > 0 && self.entries[index - 1].start == self.entries[index].start {
            index -= 1;
        }
        loop {
            let entry = self.entries.get(index)?;
            if address < entry.end() {
                return Some((index as u32, entry));
            }
            index = entry.link as usize;
        }
    }

    /// The addresses around this one for which [`find`](Self::find) gives the same answer.
    pub fn span(&self, address: u64) -> Range<u64> {
        let (before, after) = self.entries.split_at(self.count_up_to(address));
        let mut span =
            before.last().map_or(0, |entry| entry.start)..after.first().map_or(u64::MAX, |entry| entry.start);
        let mut enclosing = before.chunk_by(|a, b| a.start == b.start).next_back().map(|aliases| &aliases[0]);
        while let Some(entry) = enclosing {
            if address < entry.end() {
                return span.start..span.end.min(entry.end());
            }
            span.start = span.start.max(entry.end());
            enclosing = self.entries.get(entry.link as usize);
        }
        span
    }

    /// How many entries start at or before the address.
    fn count_up_to(&self, address: u64) -> usize {
        let skipped = self.milestones.partition_point(|&start| start <= address).saturating_sub(1) * STRIDE;
        // Unlike those of a binary search, these loads do not wait for each other.
        skipped + self.entries[skipped..].iter().take(STRIDE).filter(|entry| entry.start <= address).count()
    }

    /// The name that perf would pick among the symbols at the address of entry `index`, as the file has it.
    pub fn raw_name(&self, index: u32, spelling: Spelling) -> &[u8] {
        let rest = self.entries.get(index as usize..).unwrap_or_default();
        let aliases = rest.chunk_by(|a, b| a.start == b.start).next().unwrap_or_default();
        // Of the symbols without a size, only the last in its table reaches past the address.
        let tables = aliases.chunk_by(|a, b| a.source == b.source);
        let candidates = tables.flat_map(|table| {
            table.iter().enumerate().filter(|(at, entry)| !entry.is_open || at + 1 == table.len()).map(|pair| pair.1)
        });
        let binding = candidates.clone().map(|entry| entry.binding).max();
        let best = candidates.filter(|entry| Some(entry.binding) == binding);
        let mut names = best.map(|entry| string_at(&self.strings[usize::from(entry.source)], entry.name));
        // Demangling is slow, and most aliases are one name in two tables, or one constructor's or destructor's kinds.
        let first = names.next().unwrap_or_default();
        let mut others = names.filter(|name| !is_spelled_alike(first, name)).peekable();
        if others.peek().is_none() {
            return first;
        }
        let names = std::iter::once(first).chain(others);
        let rank = |name: String| (name.bytes().take_while(|&byte| byte == b'_').count(), Reverse(name.len()));
        names.min_by_key(|name| rank(spelling.apply(name))).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_kinds_of_one_constructor_or_destructor_are_alike() {
        let alike = |one: &str, other: &str| is_spelled_alike(one.as_bytes(), other.as_bytes());
        assert!(alike("read", "read") && alike("_ZN1AC1Ev", "_ZN1AC2Ev") && alike("_ZN1AD2Ev", "_ZN1AD1Ev"));
        assert!(!alike("read", "__read") && !alike("read", "read64") && !alike("_ZN1AC1Ev", "_ZN1AC2Ei"));
    }
}
