//! Keeping the symbols that are hit, so that a recording needs no other file.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::CpuMode;
use tachy_format::note::{KeptSymbols, NamedPiece, Note};
use tachy_symbols::unwind::is_thread_entry;
use tachy_tasks::{DsoId, DsoKind, Place, Thread};
use tachy_trust::{Names, Unnamed};
use tachy_unwind::Files as _;

use super::files::Files;
use super::generated::GeneratedNames;

const RECENT: usize = 1 << 15;

/// What is known of an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Named,
    ThreadEntry,
    /// By the index of its cause.
    Unnamed(u32),
}

#[derive(Default)]
struct Kept {
    /// By first offset: the end, and what is there.
    pieces: BTreeMap<u64, (u64, Verdict)>,
    has_note: bool,
}

/// For each address, how many frames and how many samples are at it.
type Hits = HashMap<u64, (u64, u64)>;

pub(super) struct Keeper {
    recent: Vec<(Option<DsoId>, u64, Verdict)>,
    files: HashMap<DsoId, Kept>,
    unwritten: BTreeMap<DsoId, KeptSymbols>,
    /// Each cause of missing names, with its frames and sampled addresses.
    causes: indexmap::IndexMap<Unnamed, (u64, u64)>,
    names: Names,
    /// Addresses in the kernel that came while its symbols were being read.
    postponed: Option<(Arc<Thread>, Hits)>,
    pub generated: GeneratedNames,
}

impl Keeper {
    pub fn new() -> Self {
        let (files, unwritten, causes, names, generated) = Default::default();
        Self { recent: Vec::new(), files, unwritten, causes, names, postponed: None, generated }
    }

    /// Counts a frame, and keeps its name.
    #[inline]
    pub fn frame(
        &mut self,
        thread: &Arc<Thread>,
        mode: CpuMode,
        address: u64,
        is_leaf: bool,
        time: u64,
        files: &mut Files,
    ) -> Verdict {
        (self.names.frames, self.names.leaves) = (self.names.frames + 1, self.names.leaves + u64::from(is_leaf));
        self.count(thread, thread.locate(mode, address), (1, is_leaf.into()), time, files)
    }

    /// Keeps the name of an address that is not a frame, such as a branch's end or a variable.
    pub fn other(&mut self, thread: &Arc<Thread>, address: u64, time: u64, files: &mut Files) {
        let place = thread.locate_any(address);
        if place.mapping.is_some() {
            self.count(thread, place, (0, 0), time, files);
        }
    }

    #[inline]
    fn count<'t>(
        &mut self,
        thread: &'t Arc<Thread>,
        mut place: Place<'t>,
        counts: (u64, u64),
        time: u64,
        files: &mut Files,
    ) -> Verdict {
        let add = |sum: &mut (u64, u64)| *sum = (sum.0 + counts.0, sum.1 + counts.1);
        if place.mode == CpuMode::Kernel {
            place.mapping = place.mapping.or(thread.kernel_image());
            // Waiting for them now would hold up what must be read from running threads.
            if place.dso().is_some_and(|dso| matches!(dso.kind, DsoKind::Kernel | DsoKind::Module))
                && files.is_reading_kernel()
            {
                let (_, addresses) = self.postponed.get_or_insert_with(|| (thread.clone(), HashMap::new()));
                add(addresses.entry(place.address).or_default());
                return Verdict::Named;
            }
        } else if place.dso().is_some_and(|dso| matches!(dso.kind, DsoKind::Jit | DsoKind::Generated)) {
            self.generated.hit(thread, &place, counts, time);
        }
        let verdict = self.keep(thread, &place, files);
        if let Verdict::Unnamed(cause) = verdict {
            add(&mut self.causes[cause as usize]);
        }
        verdict
    }

    #[inline]
    fn keep(&mut self, thread: &Thread, place: &Place<'_>, files: &mut Files) -> Verdict {
        let (dso, offset) = (place.dso().map(|dso| dso.id), if place.mapping.is_some() { place.offset() } else { 1 });
        let slot = (offset as usize).wrapping_add(dso.map_or(0, |dso| dso.0 as usize * 0x9e37)) % RECENT;
        match self.recent.get(slot) {
            Some(&(known, at, verdict)) if (known, at) == (dso, offset) => verdict,
            _ => {
                let verdict = self.look_up(thread, place, files);
                self.recent.resize(RECENT, (None, 0, Verdict::Named));
                self.recent[slot] = (dso, offset, verdict);
                verdict
            }
        }
    }

    fn look_up(&mut self, thread: &Thread, place: &Place<'_>, files: &mut Files) -> Verdict {
        let Some(dso) = place.dso().filter(|dso| dso.kind != DsoKind::Anonymous) else {
            return self.unnamed(Unnamed::Unmapped);
        };
        // A list may still name what is generated; that is counted apart.
        if matches!(dso.kind, DsoKind::KernelCode | DsoKind::Label | DsoKind::Generated | DsoKind::Jit) {
            return Verdict::Named;
        }
        let (offset, is_kernel) = (place.offset(), matches!(dso.kind, DsoKind::Kernel | DsoKind::Module));
        let kept = self.files.entry(dso.id).or_default();
        if let Some((_, (_, verdict))) = kept.pieces.range(..=offset).next_back().filter(|(_, (end, _))| offset < *end)
        {
            return *verdict;
        }
        let Some(binary) = files.binary(thread, place) else {
            return match is_kernel {
                // A reader on this machine names them.
                true if files.skips_kernel() => Verdict::Named,
                true => self.unnamed(Unnamed::Kernel),
                false => self.unnamed(Unnamed::Missing(dso.name.clone())),
            };
        };
        let symbol = binary.symbol_at(offset);
        if symbol.is_some() || !std::mem::replace(&mut kept.has_note, true) {
            self.unwritten.entry(dso.id).or_insert_with(|| {
                let fingerprint =
                    if dso.kind == DsoKind::File && dso.build_id.is_none() { binary.fingerprint() } else { 0 };
                KeptSymbols { fingerprint, is_stripped: binary.is_stripped(), ..dso.note() }
            });
        }
        let Some(symbol) = symbol else {
            return self.unnamed(if is_kernel { Unnamed::Kernel } else { Unnamed::Stripped(dso.name.clone()) });
        };
        let (whole, name) =
            (symbol.start..symbol.start.saturating_add(symbol.size), binary.raw_name(symbol.id).into_owned());
        // One symbol may lie inside another.
        let piece = binary.span_at(offset, whole.clone()).unwrap_or(if name.ends_with(b"@plt") {
            whole
        } else {
            offset..offset + 1
        });
        let verdict = if is_thread_entry(&name) { Verdict::ThreadEntry } else { Verdict::Named };
        self.names.has_bare_python |= name == Names::PYTHON_LOOP.as_bytes();
        kept.pieces.insert(piece.start, (piece.end, verdict));
        let piece =
            NamedPiece { start: piece.start, size: piece.end - piece.start, inside: piece.start - symbol.start, name };
        self.unwritten.entry(dso.id).and_modify(|note| note.pieces.push(piece));
        verdict
    }

    fn unnamed(&mut self, cause: Unnamed) -> Verdict {
        let entry = self.causes.entry(cause);
        let index = entry.index() as u32;
        entry.or_default();
        Verdict::Unnamed(index)
    }

    /// The notes that must come before the samples so far.
    pub fn take_notes(&mut self, files: &mut Files) -> impl Iterator<Item = Note> + use<> {
        if let Some((thread, addresses)) = self.postponed.take() {
            files.wait_for_kernel();
            for (address, counts) in addresses {
                self.count(&thread, thread.locate(CpuMode::Kernel, address), counts, 0, files);
            }
        }
        std::mem::take(&mut self.unwritten).into_values().map(Note::Symbols).chain(self.generated.take_notes())
    }

    /// Forgets what has been kept, for a new file.
    pub fn start_afresh(&mut self) {
        (self.recent, self.files) = Default::default();
        self.generated.start_afresh();
    }

    /// Frees what is known of files that are gone.
    pub fn sweep(&mut self, files: &Files) {
        self.files.retain(|dso, _| files.has(*dso));
    }

    /// How many frames had names.
    pub fn into_names(self) -> Names {
        let mut names = self.names;
        self.causes.into_iter().for_each(|(cause, (frames, leaves))| names.add_unnamed(cause, frames, leaves));
        self.generated.add_to(&mut names);
        names
    }
}
