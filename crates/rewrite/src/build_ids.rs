//! Adding build ids to the header's list or to mappings.

use std::collections::BTreeSet;
use std::io;

use hashbrown::HashSet;
use tachy_format::features::BuildId;
use tachy_format::note::KeptSymbols;
use tachy_format::record::{FileIdentity, Mmap, MmapDetails};
use tachy_format::{CpuMode, Header, Record};
use tachy_symbols::jit::is_dump_path;
use tachy_tasks::{DsoId, DsoKind, Mapping, Place, Tasks, Thread, is_generated};

use crate::identify::{Identifier, KERNEL, Mapped};
use crate::sink::Sink;
use crate::{BuildIds, Problem, Rewritten};

const READ: u32 = 1;
const EXECUTE: u32 = 4;

pub(crate) struct Stamper {
    style: BuildIds,
    pub identifier: Identifier,
    /// The files whose ids have been listed.
    used: HashSet<DsoId>,
    /// What a reader of the copy knows so far, when mappings are held back until they are used.
    copied: Tasks,
    identified: BTreeSet<(Vec<u8>, Vec<u8>)>,
    problems: Vec<Problem>,
}

/// The file of a mapping on the host. The kernel's is named without its reference symbol.
fn file_of<'a>(mmap: &Mmap<'a>) -> Option<Mapped<'a>> {
    let inode = match mmap.details.map(|details| details.file) {
        Some(FileIdentity::Inode { inode, .. }) => inode,
        _ => 0,
    };
    let (path, is_kernel) =
        (if mmap.path.starts_with(KERNEL) { KERNEL } else { mmap.path }, mmap.mode == CpuMode::Kernel);
    let is_guests = matches!(mmap.mode, CpuMode::GuestKernel | CpuMode::GuestUser);
    (!is_guests && !is_generated(mmap)).then_some(Mapped { path, is_kernel, inode, pid: Some(mmap.pid) })
}

fn own_id<'a>(mmap: &Mmap<'a>) -> Option<&'a [u8]> {
    match mmap.details?.file {
        FileIdentity::BuildId(id) => Some(id).filter(|id| id.iter().any(|byte| *byte != 0)),
        FileIdentity::Inode { .. } => None,
    }
}

fn entry(file: Mapped<'_>, id: Vec<u8>) -> BuildId {
    let mode = if file.is_kernel { CpuMode::Kernel } else { CpuMode::User };
    BuildId { path: file.path.to_vec(), id, mode, machine_pid: -1 }
}

/// The header's entry for a mapping of code that carries its own id.
pub(crate) fn carried_entry(mmap: &Mmap<'_>) -> Option<BuildId> {
    Some(entry(file_of(mmap).filter(|_| !mmap.is_data)?, own_id(mmap)?.to_vec()))
}

impl Stamper {
    pub fn new(style: BuildIds, identifier: Identifier) -> Self {
        let (used, copied, identified, problems) = Default::default();
        Self { style, identifier, used, copied, identified, problems }
    }

    /// Writes a mapping with its id, lists that, or holds the mapping back. Returns false if it is to be copied as it is.
    pub fn take_mapping(&mut self, mmap: &Mmap<'_>, trailer: &[u8], sink: &mut Sink) -> io::Result<bool> {
        let Some(file) = file_of(mmap).filter(|_| !is_dump_path(mmap.path)) else { return Ok(false) };
        match self.style {
            BuildIds::ListAll | BuildIds::ListUsed
                if own_id(mmap).is_some() && self.identifier.is_overruled(file.path) =>
            {
                self.write_mapping(mmap, trailer, sink)?;
                self.list(file, None, mmap.is_data, sink).map(|()| true)
            }
            BuildIds::ListAll => self.list(file, own_id(mmap), mmap.is_data, sink).map(|()| false),
            BuildIds::MapUsed if file.is_kernel => self.write_mapping(mmap, trailer, sink).map(|()| true),
            BuildIds::MapAll => self.write_mapping(mmap, trailer, sink).map(|()| true),
            BuildIds::ListUsed | BuildIds::MapUsed => {
                if own_id(mmap).is_none() {
                    self.identifier.id_of(file);
                }
                Ok(self.style == BuildIds::MapUsed)
            }
        }
    }

    /// Takes in a record that has been copied.
    pub fn follow(&mut self, record: &Record<'_>, header: &Header) {
        if self.style == BuildIds::MapUsed {
            self.copied.apply(record, header);
        }
    }

    /// Makes kept names go with mappings that now have another id, or one for an inode. Returns whether they changed.
    pub fn renumber(&mut self, names: &mut KeptSymbols) -> bool {
        let file = Mapped { path: &names.path, is_kernel: names.is_kernel, inode: names.inode, pid: None };
        let is_concerned = match names.build_id.is_empty() {
            true => matches!(self.style, BuildIds::MapUsed | BuildIds::MapAll),
            false => self.identifier.is_overruled(&names.path),
        };
        let Some(id) = is_concerned.then(|| self.identifier.id_of(file)).flatten() else { return false };
        (names.build_id, names.inode, names.generation) = (id, 0, 0);
        true
    }

    /// Writes what a reader needs for a place that the next sample uses. `trailer` has that sample's time.
    pub fn prepare_for(
        &mut self,
        (thread, place): (&Thread, &Place<'_>),
        (header, trailer): (&Header, &[u8]),
        sink: &mut Sink,
    ) -> io::Result<()> {
        let Some(mapping) = place.mapping else { return Ok(()) };
        let dso = &mapping.dso;
        match (self.style, dso.kind) {
            (BuildIds::ListUsed, DsoKind::File | DsoKind::Vdso | DsoKind::Kernel | DsoKind::Module)
                if self.used.insert(dso.id) =>
            {
                let is_kernel = matches!(dso.kind, DsoKind::Kernel | DsoKind::Module);
                let file = Mapped { path: &dso.path, is_kernel, inode: dso.inode.0, pid: None };
                self.list(file, dso.build_id.as_deref(), mapping.is_data, sink)
            }
            (BuildIds::MapUsed, DsoKind::File | DsoKind::Vdso | DsoKind::Anonymous)
                if !self.is_copied(thread, mapping, place.address) =>
            {
                // perf's unwinder reads tables through a file's other mappings.
                let is_needed =
                    |it: &&Mapping| it.start == mapping.start || it.dso.id == dso.id && dso.kind == DsoKind::File;
                thread.mappings.iter().filter(is_needed).try_for_each(|mapping| {
                    let mmap = Mmap { tid: thread.identity.tid, ..mapping.to_record(thread.pid) };
                    self.copied.apply(&Record::Mmap(mmap), header);
                    self.write_mapping(&mmap, trailer, sink)
                })
            }
            _ => Ok(()),
        }
    }

    pub fn finish(self, outcome: &mut Rewritten) {
        outcome.identified.extend(self.identified);
        outcome.problems.extend(self.problems);
    }

    fn is_copied(&mut self, thread: &Thread, mapping: &Mapping, address: u64) -> bool {
        // An exec is taken to be over, since no reader may be relied on to keep the old program's mappings.
        let known = self.copied.thread(thread.pid, thread.identity.tid, true).mappings.find(address);
        known.is_some_and(|known| {
            let ([a, b], base) = ([&known.dso, &mapping.dso], |it: &Mapping| it.start.wrapping_sub(it.offset));
            base(known) == base(mapping)
                && known.end >= mapping.end
                && known.start <= mapping.start
                && (&a.path, &a.build_id, a.inode) == (&b.path, &b.build_id, b.inode)
        })
    }

    fn identify(&mut self, file: Mapped<'_>, is_data: bool) -> Option<Vec<u8>> {
        let id = self.identifier.id_of(file);
        // Programs map data files that they soon remove, and those have no ids anyway.
        if !is_data {
            self.problems.extend(self.identifier.take_doubt(file.path));
        }
        id.inspect(|id| _ = self.identified.insert((file.path.to_vec(), id.clone())))
    }

    fn list(&mut self, file: Mapped<'_>, own: Option<&[u8]>, is_data: bool, sink: &mut Sink) -> io::Result<()> {
        let own = own.filter(|_| !self.identifier.is_overruled(file.path));
        let id = own.map(<[u8]>::to_vec).or_else(|| self.identify(file, is_data));
        id.map_or(Ok(()), |id| sink.list(entry(file, id)))
    }

    fn write_mapping(&mut self, mmap: &Mmap<'_>, trailer: &[u8], sink: &mut Sink) -> io::Result<()> {
        let file = file_of(mmap).filter(|file| own_id(mmap).is_none() || self.identifier.is_overruled(file.path));
        let id = file.and_then(|file| self.identify(file, mmap.is_data));
        let (protection, flags) = match mmap.details {
            Some(details) => (details.protection, details.flags),
            None => (if mmap.is_data { READ } else { READ | EXECUTE }, 0),
        };
        let details = id.as_deref().map(|id| MmapDetails { file: FileIdentity::BuildId(id), protection, flags });
        let mmap = Mmap { details: details.or(mmap.details), ..*mmap };
        // In a pipe, the mapping says it all.
        carried_entry(&mmap).filter(|_| !sink.is_pipe()).map_or(Ok(()), |entry| sink.list(entry))?;
        sink.add(&Record::Mmap(mmap), trailer)
    }
}
