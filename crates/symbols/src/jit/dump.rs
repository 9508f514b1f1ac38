//! jitdump files: a header, then records of code that was loaded or moved, each with its time.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::sync::Arc;

use super::entry::{DumpHeader, Entry, Next};
use super::{CODE_KEPT, Load};
use crate::bytes::Bytes;

/// A jitdump file that is no longer growing, with all that its records hold.
pub struct Dump {
    /// What holds for every record.
    pub header: DumpHeader,
    bytes: Bytes,
    start: usize,
}

impl Dump {
    /// Reads the header.
    pub fn new(file: &File) -> io::Result<Self> {
        let bytes = Bytes::map(file)?;
        let header = DumpHeader::parse(&bytes).and_then(|header| header.ok_or("it ends within its header"));
        let (header, start) = header.map_err(|problem| io::Error::new(io::ErrorKind::InvalidData, problem))?;
        Ok(Self { header, bytes, start })
    }

    /// The records with their times, and then why the rest cannot be read, if there is any.
    pub fn entries(&self) -> impl Iterator<Item = Result<(u64, Entry<'_>), &'static str>> {
        let mut rest = &self.bytes[self.start..];
        std::iter::from_fn(move || {
            let bytes = Some(std::mem::take(&mut rest)).filter(|bytes| !bytes.is_empty())?;
            let next = self.header.entry(bytes).and_then(|next| next.ok_or("it ends within a record"));
            Some(next.inspect(|(_, size)| rest = &bytes[*size..]).map(|(entry, _)| entry))
        })
    }
}

/// Reads the functions of a file that may be growing.
#[derive(Default)]
pub(super) struct Parser {
    header: Option<DumpHeader>,
    /// The table for the next function that is loaded.
    unwind_table: Arc<[u8]>,
    /// Each function by its index, in case it moves.
    loaded: HashMap<u64, Load>,
}

impl Parser {
    /// Reads the whole records. Returns how many bytes those take, or why no more can be read.
    pub fn parse(&mut self, bytes: &[u8], loads: &mut Vec<Load>) -> Result<usize, &'static str> {
        let mut used = 0;
        while let Some((load, size)) = self.next(&bytes[used..])? {
            loads.extend(load);
            used += size;
        }
        Ok(used)
    }

    fn next(&mut self, bytes: &[u8]) -> Next<Option<Load>> {
        let Some(header) = self.header else {
            let parsed = DumpHeader::parse(bytes)?;
            self.header = parsed.map(|(header, _)| header);
            return Ok(parsed.map(|(_, size)| (None, size)));
        };
        let take = |((time, entry), size)| (self.take(entry, (!header.has_cycle_times).then_some(time)), size);
        Ok(header.entry(bytes)?.map(take))
    }

    fn take(&mut self, entry: Entry<'_>, time: Option<u64>) -> Option<Load> {
        match entry {
            Entry::Load { address, size, index, name, code } => {
                let (name, code) = (name.into(), code[..code.len().min(CODE_KEPT)].into());
                let unwind_table = std::mem::take(&mut self.unwind_table);
                let load = Load { time, address, size, name, unwind_table, code, replaces: false };
                self.loaded.insert(index, load.clone());
                Some(load)
            }
            Entry::Move { address, size, index } => {
                Some(Load { time, address, size, ..self.loaded.get(&index)?.clone() })
            }
            Entry::Unwinding { table, .. } => {
                self.unwind_table = table.into();
                None
            }
            Entry::Lines { .. } | Entry::Other => None,
        }
    }
}
