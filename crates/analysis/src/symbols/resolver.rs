//! One worker's way to the shared symbols.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hashbrown::HashMap;
use tachy_format::{CpuMode, Header};
use tachy_symbols::disassembly::{Syntax, Text};
use tachy_symbols::instructions::Flow;
use tachy_symbols::{Binary, Settings, SourceFrame, SymbolId};
use tachy_tasks::{DsoId, DsoKind, Mapping, Place, Thread};
use tachy_unwind::Files;

use super::{Loaded, Source, Symbols};
use crate::pipeline::lock;

/// The most bytes that an instruction has.
const LONGEST_INSTRUCTION: u64 = 15;
/// When the shared names take more than this, they are all forgotten.
const MAX_SHARED_BYTES: usize = 64 << 20;

/// A function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    /// Where it starts, in the terms of [`Place::offset`].
    pub start: u64,
    /// Its bytes; 0 if that is not known.
    pub size: u32,
    dso: DsoId,
    key: Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Key {
    InBinary(SymbolId),
    Listed,
    Embedded(u32),
    Whole,
}

/// The names that any worker has demangled.
#[derive(Default)]
pub(super) struct SharedNames {
    by_symbol: HashMap<Symbol, Arc<str>>,
    bytes: usize,
}

/// Looks up names and lines, opening files as needed. It keeps no results but [shared names](Self::shared_name):
/// cache what you make of them.
pub struct Resolver {
    symbols: Arc<Symbols>,
    header: Arc<Header>,
    /// By [`DsoId`], so that a file that is known needs no lock.
    known: Vec<Option<Arc<Loaded>>>,
}

impl Resolver {
    /// A resolver for one thread's use.
    pub fn new(symbols: Arc<Symbols>) -> Self {
        Self { header: symbols.header.clone(), symbols, known: Vec::new() }
    }

    /// Call with each batch's header: a pipe can send a build id just before the first sample that needs it.
    pub fn follow(&mut self, header: &Arc<Header>) {
        if !Arc::ptr_eq(&self.header, header) {
            self.header = header.clone();
        }
    }

    /// Where an address is. Beyond [`Thread::locate`], this finds kernel code outside the range that was recorded.
    #[inline]
    pub fn locate<'t>(&mut self, thread: &'t Thread, mode: CpuMode, address: u64) -> Place<'t> {
        self.complete(thread, thread.locate(mode, address))
    }

    /// The same for a place that the thread or its [`Finder`](tachy_tasks::Finder) gave.
    #[inline(always)]
    pub fn complete<'t>(&mut self, thread: &'t Thread, place: Place<'t>) -> Place<'t> {
        // A place that is passed to a call stays in memory, and copying it there stalls the processor.
        let Place { mode, address, mapping } = place;
        let is_stray = mode == CpuMode::Kernel && mapping.is_none();
        Place { mode, address, mapping: if is_stray { self.in_kernel(thread, address) } else { mapping } }
    }

    #[cold]
    fn in_kernel<'t>(&mut self, thread: &'t Thread, address: u64) -> Option<&'t Mapping> {
        let in_image = Place { mode: CpuMode::Kernel, address, mapping: thread.kernel_image() };
        self.symbol(thread, &in_image).and(in_image.mapping)
    }

    /// Whether asking about a place would mean waiting for another worker, which is opening its file.
    pub(crate) fn would_wait(&self, place: &Place<'_>) -> bool {
        let unknown = place.dso().filter(|dso| self.known.get(dso.id.0 as usize).is_none_or(Option::is_none));
        unknown.is_some_and(|dso| lock(&self.symbols.loaded).get(&dso.id).is_some_and(|it| it.source.get().is_none()))
    }

    /// The function at a place.
    pub fn symbol(&mut self, thread: &Thread, place: &Place<'_>) -> Option<Symbol> {
        let (dso, offset) = (place.dso()?.id, place.offset());
        let loaded = self.loaded(thread, place)?;
        let (start, size, key) = match loaded.source.get()? {
            Source::Binary => loaded.binary()?.symbol_at(offset).map(|it| (it.start, it.size, Key::InBinary(it.id)))?,
            Source::Listed => {
                let (piece, start) = loaded.dso.listed.find(offset)?;
                (start, piece.end.saturating_sub(start), Key::Listed)
            }
            Source::Embedded(table) => {
                let (index, inside) = table.find(place)?;
                (offset.wrapping_sub(inside), table.symbols[index].size.into(), Key::Embedded(index as u32))
            }
            Source::OwnName => (0, 0, Key::Whole),
            Source::Unlisted(_) | Source::Nameless => return None,
        };
        Some(Symbol { start, size: size.try_into().unwrap_or(0), dso, key })
    }

    /// Offsets around a place's, within `bounds`, that have the same [`symbol`](Self::symbol) or lack of one.
    pub fn span(&mut self, thread: &Thread, place: &Place<'_>, bounds: Range<u64>) -> Option<Range<u64>> {
        let loaded = self.loaded(thread, place)?;
        match loaded.source.get()? {
            Source::Binary => loaded.binary()?.span_at(place.offset(), bounds),
            Source::Listed => {
                let (piece, _) = loaded.dso.listed.find(place.offset())?;
                Some(piece.start.max(bounds.start)..piece.end.min(bounds.end))
            }
            Source::Embedded(_) => None,
            Source::OwnName | Source::Unlisted(_) | Source::Nameless => Some(bounds),
        }
    }

    /// A function's name, demangled if that was asked for.
    pub fn name(&self, symbol: &Symbol) -> String {
        let known = self.known.get(symbol.dso.0 as usize).and_then(Option::clone);
        let Some(loaded) = known.or_else(|| lock(&self.symbols.loaded).get(&symbol.dso).cloned()) else {
            return String::new();
        };
        let (settings, is_kernel) =
            (&self.symbols.settings, matches!(loaded.dso.kind, DsoKind::Kernel | DsoKind::Module));
        let spell = |raw: &[u8]| match settings.demangle_kernel.filter(|_| is_kernel) {
            Some(demangle) => Settings { demangle, ..settings.clone() }.spell(raw),
            None => settings.spell(raw),
        };
        match (loaded.source.get(), symbol.key) {
            (_, Key::InBinary(id)) if is_kernel => {
                loaded.binary().map(|it| spell(&it.raw_name(id))).unwrap_or_default()
            }
            (_, Key::InBinary(id)) => loaded.binary().map(|binary| binary.name(id)).unwrap_or_default(),
            (_, Key::Listed) => spell(&loaded.dso.listed.name(symbol.start).unwrap_or_default()),
            (Some(Source::Embedded(table)), Key::Embedded(index)) => spell(&table.symbols[index as usize].name),
            _ => loaded.dso.name.clone(),
        }
    }

    /// The same, made once for all workers.
    pub fn shared_name(&self, symbol: Symbol) -> Arc<str> {
        let known = lock(&self.symbols.names).by_symbol.get(&symbol).cloned();
        known.unwrap_or_else(|| {
            // Demangling is slow, so it is done outside the lock.
            let name: Arc<str> = self.name(&symbol).into();
            let SharedNames { by_symbol, bytes } = &mut *lock(&self.symbols.names);
            *bytes += name.len() + size_of::<(Symbol, Arc<str>)>();
            if *bytes > MAX_SHARED_BYTES {
                (*by_symbol, *bytes) = Default::default();
            }
            by_symbol.entry(symbol).or_insert(name).clone()
        })
    }

    /// The instruction at a place, and where the processor goes after it.
    pub fn instruction(&mut self, thread: &Thread, place: &Place<'_>) -> Option<(Text, Flow)> {
        let locations = place.offset()..place.offset().checked_add(LONGEST_INSTRUCTION)?;
        let code = self.binary(thread, place)?.disassemble(locations, Syntax::Att).ok()?;
        let flow = code.function.instructions().first()?.flow;
        Some((code.texts.into_iter().next()?, flow))
    }

    /// The source line of a place: inlined functions innermost first, then the real one. Empty without DWARF.
    /// For a return address, it is the line of the call.
    pub fn source_frames(&mut self, thread: &Thread, place: &Place<'_>, is_return: bool) -> Vec<SourceFrame> {
        let offset = place.offset();
        let Some(binary) = self.binary(thread, place) else { return Vec::new() };
        // An interrupted function or a signal's return can be at its very first byte, with no call before it.
        let follows_call = is_return && binary.symbol_at(offset).is_none_or(|symbol| symbol.start != offset);
        binary.source_frames(offset.saturating_sub(follows_call.into()))
    }

    /// The place's address as the file's own symbols and a disassembler have it.
    pub fn link_address(&mut self, thread: &Thread, place: &Place<'_>) -> Option<u64> {
        self.binary(thread, place)?.address_of(place.offset())
    }

    /// The name of the kernel function at `address`, and how far into it that is.
    pub fn kernel_function(&mut self, thread: &Thread, address: u64) -> Option<(String, u64)> {
        let place = self.locate(thread, CpuMode::Kernel, address);
        let symbol = self.symbol(thread, &place)?;
        Some((self.name(&symbol), place.offset().wrapping_sub(symbol.start)))
    }

    fn loaded(&mut self, thread: &Thread, place: &Place<'_>) -> Option<&Loaded> {
        let dso = place.dso()?;
        let index = dso.id.0 as usize;
        if index >= self.known.len() {
            self.known.resize(index + 1, None);
        }
        Some(self.known[index].get_or_insert_with(|| self.symbols.load(dso, thread, &self.header)))
    }
}

impl Files for Resolver {
    fn binary(&mut self, thread: &Thread, place: &Place<'_>) -> Option<&Binary> {
        // The recording's own symbols stand in for a file that is not known to be the same.
        if matches!(self.loaded(thread, place)?.source.get()?, Source::Embedded(_)) {
            return None;
        }
        let loaded = self.known[place.dso()?.id.0 as usize].as_ref()?;
        loaded.is_file_needed.store(true, Ordering::Relaxed);
        self.symbols.binary(loaded)
    }
}
