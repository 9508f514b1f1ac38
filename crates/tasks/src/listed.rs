//! Names that come with the recording, not from a file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use tachy_format::note::KeptSymbols;

/// A function that a process generated.
#[derive(Clone, Debug, Default)]
pub struct Generated {
    /// From when it holds its addresses, on the samples' clock.
    pub time: u64,
    /// Its first address.
    pub address: u64,
    /// Its length.
    pub size: u64,
    /// Its name.
    pub name: Arc<[u8]>,
    /// Its `.eh_frame`, or nothing.
    pub unwind_table: Arc<[u8]>,
    /// Its first bytes, or nothing.
    pub code: Arc<[u8]>,
}

/// What a recording says of a file whose symbols it keeps.
#[derive(Clone, Copy, Debug)]
pub struct Kept {
    /// The file had only the names that it exports.
    pub is_stripped: bool,
    /// What tells it from other builds, if it has no build id.
    pub fingerprint: u32,
}

#[derive(Debug, Default)]
struct Table {
    kept: Option<Kept>,
    /// By first offset: the end, and where the symbol starts.
    pieces: BTreeMap<u64, (u64, u64)>,
    /// By where they start.
    names: BTreeMap<u64, Arc<[u8]>>,
    functions: BTreeMap<u64, Arc<Generated>>,
}

/// The names of a [`Dso`](crate::Dso)'s offsets. It only grows, and always before the samples that need it.
#[derive(Debug, Default)]
pub struct Listed(RwLock<Table>);

impl Listed {
    fn read(&self) -> RwLockReadGuard<'_, Table> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` unless the recording keeps this file's symbols.
    pub fn kept(&self) -> Option<Kept> {
        self.read().kept
    }

    /// The offsets around this one that are in its symbol, and where that starts.
    pub fn find(&self, offset: u64) -> Option<(Range<u64>, u64)> {
        let (&start, &(end, symbol)) = self.read().pieces.range(..=offset).next_back()?;
        (offset < end).then_some((start..end, symbol))
    }

    /// The name of the symbol that starts here, not demangled.
    pub fn name(&self, symbol: u64) -> Option<Arc<[u8]>> {
        self.read().names.get(&symbol).cloned()
    }

    /// The generated function that has this offset, and the offset of its start.
    pub fn function(&self, offset: u64) -> Option<(u64, Arc<Generated>)> {
        self.read().functions.range(..=offset).next_back().map(|(start, function)| (*start, function.clone()))
    }

    pub(crate) fn keep(&self, symbols: KeptSymbols) {
        let mut table = self.0.write().unwrap_or_else(PoisonError::into_inner);
        table.kept = Some(Kept { is_stripped: symbols.is_stripped, fingerprint: symbols.fingerprint });
        for piece in symbols.pieces {
            let symbol = piece.start.wrapping_sub(piece.inside);
            table.pieces.entry(piece.start).or_insert((piece.start.saturating_add(piece.size), symbol));
            table.names.entry(symbol).or_insert_with(|| piece.name.into());
        }
    }

    /// Lays a function after the others, as if in a file, and returns its offset. So code that takes over an address
    /// never shares an offset with what was there.
    pub(crate) fn append(&self, function: Arc<Generated>) -> u64 {
        let mut table = self.0.write().unwrap_or_else(PoisonError::into_inner);
        // The gap keeps a return address at a function's very end out of the next.
        let start = table.pieces.last_key_value().map_or(0, |(_, (end, _))| end.saturating_add(1));
        table.pieces.insert(start, (start.saturating_add(function.size), start));
        table.names.insert(start, function.name.clone());
        table.functions.insert(start, function);
        start
    }
}
