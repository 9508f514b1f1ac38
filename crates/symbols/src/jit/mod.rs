//! The lists in which JIT compilers name their code: perf map files and jitdump. Either can be read while it grows.

mod dump;
mod entry;
mod find;
mod map;

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::time::SystemTime;

pub use dump::Dump;
pub use entry::{DumpHeader, Entry, SourceLine};
pub(crate) use find::is_image_path;
pub use find::{Folder, is_dump_path, runtime_advice};

/// A longer list is read no further.
const MAX_SIZE: u64 = 4 << 30;
const READ_SIZE: usize = 64 << 10;
/// How many of the last bytes are checked again, to notice a list that was written afresh.
const TAIL_SIZE: usize = 64;
/// How much of a function's code is kept. That has its prologue, and the whole of a stub.
const CODE_KEPT: usize = 256;

/// One generated function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// When it was made, on the monotonic clock, if the list says.
    pub time: Option<u64>,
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
    /// An earlier function of the list had some of its addresses.
    pub replaces: bool,
}

enum Format {
    Map,
    Dump(dump::Parser),
}

/// A list, and how far it has been read.
pub struct Listing {
    file: File,
    format: Format,
    position: u64,
    tail: Vec<u8>,
    /// Bytes that are not yet a whole entry.
    pending: Vec<u8>,
    /// Nothing after `position` can be made sense of.
    is_abandoned: bool,
    /// The addresses that have been listed, by start.
    taken: BTreeMap<u64, Taken>,
    /// Why some of it could not be read.
    pub problem: Option<&'static str>,
}

/// The end of a range of addresses, and its name if one function has them all.
type Taken = (u64, Option<Arc<[u8]>>);

impl Listing {
    /// A file of lines such as `7f3a1c00 40 name`.
    pub fn map(file: File) -> Self {
        let (position, tail, pending, is_abandoned, taken, problem) = Default::default();
        Self { file, format: Format::Map, position, tail, pending, is_abandoned, taken, problem }
    }

    /// A jitdump file.
    pub fn dump(file: File) -> Self {
        Self { format: Format::Dump(dump::Parser::default()), ..Self::map(file) }
    }

    /// The functions that were added since the last call. If `is_complete`, a last line needs no line end.
    pub fn read_new(&mut self, is_complete: bool) -> Vec<Load> {
        let mut loads = Vec::new();
        if self.is_rewritten() {
            (self.position, self.tail, self.pending, self.is_abandoned) = Default::default();
            if let Format::Dump(parser) = &mut self.format {
                *parser = dump::Parser::default();
            }
        }
        let length = self.file.metadata().map_or(0, |metadata| metadata.len());
        if length > MAX_SIZE {
            self.abandon("it is over the limit of 4 GiB");
        }
        while self.position < length && !self.is_abandoned {
            let start = self.pending.len();
            self.pending.resize(start + READ_SIZE, 0);
            let count = self.file.read_at(&mut self.pending[start..], self.position).unwrap_or(0);
            self.pending.truncate(start + count);
            self.tail = self.pending[(start + count).saturating_sub(TAIL_SIZE).max(start)..].to_vec();
            self.position += count as u64;
            self.parse(&mut loads);
            if count == 0 {
                break;
            }
        }
        if is_complete && matches!(self.format, Format::Map) {
            self.pending.push(b'\n');
            self.parse(&mut loads);
        }
        loads.retain_mut(|load| load.size > 0 && self.take_addresses(load));
        loads
    }

    /// When it was last written to.
    pub fn modified(&self) -> Option<SystemTime> {
        self.file.metadata().and_then(|metadata| metadata.modified()).ok()
    }

    /// Whether the file has been removed.
    pub fn is_unlinked(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
    }

    /// Goes on from the start of a map file that has taken this one's place.
    pub fn continue_in(&mut self, file: File) {
        self.file = file;
        (self.position, self.tail, self.pending, self.is_abandoned) = Default::default();
    }

    fn is_rewritten(&self) -> bool {
        let mut now = vec![0; self.tail.len()];
        self.file.read_exact_at(&mut now, self.position - self.tail.len() as u64).is_err() || now != self.tail
    }

    fn parse(&mut self, loads: &mut Vec<Load>) {
        let used = match &mut self.format {
            Format::Map => map::parse(&self.pending, loads, &mut self.problem),
            Format::Dump(parser) => parser.parse(&self.pending, loads),
        };
        match used {
            Ok(used) => _ = self.pending.drain(..used),
            Err(problem) => self.abandon(problem),
        }
    }

    fn abandon(&mut self, problem: &'static str) {
        (self.pending, self.is_abandoned, self.problem) = (Vec::new(), true, Some(problem));
    }

    /// Notes whether a function replaces another. False if it only repeats the one that is there.
    fn take_addresses(&mut self, load: &mut Load) -> bool {
        let (mut start, mut end) = (load.address, load.address.saturating_add(load.size));
        let own = (end, Some(load.name.clone()));
        if self.taken.get(&start) == Some(&own) {
            return false;
        }
        while let Some((&other, &(other_end, _))) =
            self.taken.range(..own.0).next_back().filter(|(_, it)| it.0 > load.address)
        {
            self.taken.remove(&other);
            (start, end, load.replaces) = (start.min(other), end.max(other_end), true);
        }
        let rests = [(start, load.address), (own.0, end)].into_iter().filter(|(start, end)| start < end);
        self.taken.extend(rests.map(|(start, end)| (start, (end, None))));
        self.taken.insert(load.address, own);
        true
    }
}
