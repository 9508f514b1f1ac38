//! The text of symbols and files, made once and kept.

use hashbrown::HashMap;
use tachy_analysis::prefetch::{AHEAD, prefetch};
use tachy_analysis::{Resolver, SpanCache, Symbol};
use tachy_format::{CpuMode, Header};
use tachy_tasks::{Dso, DsoKind, Place, Thread};

use super::Options;
use super::fields::Fields;
use super::text::Text;
use crate::printable;

/// When a worker has more bytes than this of names and of where they are, it forgets them all.
const MAX_BYTES: usize = 64 << 20;
const UNKNOWN: &str = "[unknown]";
/// In place of where a name is.
const NO_SYMBOL: u32 = u32::MAX;

pub(super) struct Names<'a> {
    pub resolver: Resolver,
    options: &'a Options,
    /// These two say where in `text` a symbol is.
    spans: SpanCache,
    symbols: HashMap<Symbol, u32>,
    /// For each symbol its start, the length of its name, and its name: all that a frame needs, side by side.
    text: Vec<u8>,
    /// ` (name)`, by the file's id. Empty until it is needed.
    files: Vec<Box<[u8]>>,
    /// The modules that the header lists, which perf calls by their paths.
    listed_modules: Vec<Vec<u8>>,
}

impl<'a> Names<'a> {
    pub fn new(resolver: Resolver, header: &Header, options: &'a Options) -> Self {
        let in_kernel = header.features.build_ids.iter().filter(|entry| entry.mode == CpuMode::Kernel);
        Self {
            resolver,
            options,
            spans: SpanCache::default(),
            symbols: HashMap::new(),
            text: Vec::new(),
            files: Vec::new(),
            listed_modules: in_kernel.map(|entry| entry.path.to_vec()).collect(),
        }
    }

    /// Brings what these places will need into the processor's cache. Here the loads wait for memory side by side,
    /// where one at a time they would be a large part of the cost of printing.
    pub fn prepare<'t>(&self, places: impl Iterator<Item = Place<'t>>) {
        let places: Vec<(u32, u64)> = places.filter_map(|place| Some((place.dso()?.id.0, place.offset()))).collect();
        for (index, &(dso, offset)) in places.iter().enumerate() {
            places.get(index + AHEAD).into_iter().for_each(|&(dso, offset)| self.spans.prefetch(dso, offset));
            let symbol = self.spans.get(dso, offset).and_then(|at| self.text.get(at as usize..)).unwrap_or_default();
            symbol.iter().step_by(64).take(2).for_each(prefetch);
        }
    }

    /// The name of the symbol at a place, and how far into it that is.
    #[inline]
    pub fn symbol(&mut self, thread: &Thread, place: &Place<'_>) -> Option<(&[u8], u64)> {
        let (dso, offset) = (place.dso()?.id.0, place.offset());
        let at = self.spans.get(dso, offset).unwrap_or_else(|| self.look_up(thread, place, dso));
        let (start, rest) = self.text.get(at as usize..)?.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let name = &rest[..u32::from_ne_bytes(*length) as usize];
        (!name.is_empty()).then(|| (name, offset.wrapping_sub(u64::from_ne_bytes(*start))))
    }

    #[inline(never)]
    fn look_up(&mut self, thread: &Thread, place: &Place<'_>, dso: u32) -> u32 {
        if self.text.len() + self.spans.bytes() > MAX_BYTES {
            (self.spans, self.symbols, self.text) = Default::default();
        }
        let at = self.resolver.symbol(thread, place).map_or(NO_SYMBOL, |symbol| {
            *self.symbols.entry(symbol).or_insert_with(|| {
                let (at, name) = (self.text.len() as u32, self.resolver.shared_name(symbol));
                let name = printable(&name);
                self.text.put(symbol.start.to_ne_bytes()).put((name.len() as u32).to_ne_bytes()).put(&*name);
                at
            })
        });
        let offset = place.offset();
        let span =
            self.resolver.span(thread, place, SpanCache::bounds(offset)).unwrap_or(offset..offset.saturating_add(1));
        if span.contains(&offset) {
            self.spans.put(dso, span, at);
        }
        at
    }

    /// Appends `name` or `name+0xoffset`.
    #[inline]
    pub fn put_symbol(&mut self, thread: &Thread, place: &Place<'_>, with_offset: bool, out: &mut Vec<u8>) {
        match self.symbol(thread, place) {
            Some((name, inside)) if with_offset => out.put(name).put("+0x").hex(inside),
            Some((name, _)) => out.put(name),
            None => out.put(UNKNOWN),
        };
    }

    /// Appends those of the fields `sym`, `symoff`, `dso` and `dsoff` that are chosen.
    #[inline]
    pub fn put_place(&mut self, thread: &Thread, place: &Place<'_>, fields: Fields, out: &mut Vec<u8>) {
        if fields.contains(Fields::SYM) {
            self.put_symbol(thread, place, fields.contains(Fields::SYMOFF), out.put(" "));
        }
        self.put_file(place, fields, out);
    }

    /// Appends ` (file)` or ` (file+0xoffset)`, if one of them is chosen.
    #[inline]
    pub fn put_file(&mut self, place: &Place<'_>, fields: Fields, out: &mut Vec<u8>) {
        match place.dso() {
            _ if !fields.contains(Fields::DSO) => {}
            None => _ = out.put(" (").put(UNKNOWN).put(")"),
            Some(dso)
                if fields.contains(Fields::DSOFF)
                    && !dso.keeps_addresses()
                    && matches!(dso.kind, DsoKind::File | DsoKind::Vdso | DsoKind::Module) =>
            {
                out.put(" (").put(&*printable(&dso.name)).put("+0x").hex(place.offset()).put(")");
            }
            Some(dso) => match self.files.get(dso.id.0 as usize) {
                Some(text) if !text.is_empty() => _ = out.put(text),
                _ => _ = out.put(self.add_file(dso)),
            },
        }
    }

    #[cold]
    fn add_file(&mut self, dso: &Dso) -> &[u8] {
        let name = match (dso.kind, self.options.show_kernel_path) {
            (DsoKind::Kernel, true) => self.options.kernel_path.as_ref().unwrap_or(&dso.name),
            (DsoKind::Module, false) if !self.listed_modules.iter().any(|path| **path == *dso.path) => &dso.short_name,
            _ => &dso.name,
        };
        let index = dso.id.0 as usize;
        self.files.resize(self.files.len().max(index + 1), Box::default());
        self.files[index] = format!(" ({})", printable(name)).into_bytes().into();
        &self.files[index]
    }
}
