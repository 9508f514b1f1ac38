//! The text of symbols and files, made once and kept.

use hashbrown::HashMap;
use tachy_analysis::{Resolver, Symbol};
use tachy_format::{CpuMode, Header};
use tachy_tasks::{Dso, DsoKind, Place, Thread};

use super::Options;
use super::fields::Fields;
use super::text::Text;
use crate::printable;

/// Code is divided into blocks of this many bytes. A worker remembers the last two functions that it met in each.
const BLOCK: u64 = 256;
/// The blocks that it remembers take 1 MiB, which a core's own cache can hold.
const BLOCK_BITS: u32 = 14;
/// When a worker has more bytes of names than this, it forgets them all.
const MAX_NAME_BYTES: usize = 16 << 20;
const UNKNOWN: &str = "[unknown]";

/// Offsets of one file that are all in the same symbol, or in none.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u64,
    length: u32,
    dso: u32,
    symbol_start: u64,
    /// Where the name is in `Names::text`. Empty if there is no symbol.
    name: (u32, u32),
}

/// One cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Block([Span; 2]);

/// Neighbouring blocks stay neighbours, so hot code takes few pages.
#[inline]
fn block_index(dso: u32, offset: u64) -> usize {
    ((offset / BLOCK).wrapping_add(u64::from(dso) * 0x9e37_79b9) % (1 << BLOCK_BITS)) as usize
}

pub(super) struct Names<'a> {
    pub resolver: Resolver,
    options: &'a Options,
    blocks: Vec<Block>,
    symbols: HashMap<Symbol, (u32, u32)>,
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
            blocks: vec![Block::default(); 1 << BLOCK_BITS],
            symbols: HashMap::new(),
            text: Vec::new(),
            files: Vec::new(),
            listed_modules: in_kernel.map(|entry| entry.path.to_vec()).collect(),
        }
    }

    /// Brings what these places will need into the processor's cache. Here the loads wait for memory side by side,
    /// where one at a time they would be a large part of the cost of printing.
    pub fn prepare<'t>(&self, places: impl Iterator<Item = Place<'t>>) {
        let indices: Vec<_> = places.filter_map(|place| Some(block_index(place.dso()?.id.0, place.offset()))).collect();
        let names: Vec<_> = indices.into_iter().map(|index| self.blocks[index].0[0].name.0 as usize).collect();
        std::hint::black_box(
            names.into_iter().filter_map(|start| self.text.get(start)).fold(0, |all, byte| all | byte),
        );
    }

    /// The name of the symbol at a place, and how far into it that is.
    #[inline]
    pub fn symbol(&mut self, thread: &Thread, place: &Place<'_>) -> Option<(&[u8], u64)> {
        let (dso, offset) = (place.dso()?.id.0, place.offset());
        let index = block_index(dso, offset);
        let holds = |span: &Span| (span.dso == dso) & (offset.wrapping_sub(span.start) < span.length.into());
        let Block(spans) = &self.blocks[index];
        let mut span = spans[usize::from(holds(&spans[1]))];
        if !holds(&span) {
            span = Span { dso, ..self.look_up(thread, place) };
            self.blocks[index] = Block([span, self.blocks[index].0[0]]);
        }
        let (start, end) = span.name;
        (start < end).then(|| (&self.text[start as usize..end as usize], offset.wrapping_sub(span.symbol_start)))
    }

    #[inline(never)]
    fn look_up(&mut self, thread: &Thread, place: &Place<'_>) -> Span {
        let block = place.offset() / BLOCK * BLOCK;
        let span = match self.resolver.span(thread, place, block..block.saturating_add(BLOCK)) {
            Some(span) => Span { start: span.start, length: (span.end - span.start) as u32, ..Span::default() },
            None => Span { start: place.offset(), length: 1, ..Span::default() },
        };
        let Some(symbol) = self.resolver.symbol(thread, place) else { return span };
        if self.text.len() > MAX_NAME_BYTES {
            self.text.clear();
            self.symbols.clear();
            self.blocks.fill(Block::default());
        }
        let name = *self.symbols.entry(symbol).or_insert_with(|| {
            let start = self.text.len() as u32;
            (start, self.text.put(&*printable(&self.resolver.name(&symbol))).len() as u32)
        });
        Span { symbol_start: symbol.start, name, ..span }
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
        // Without frame pointers, most frames are words that point nowhere.
        if place.mapping.is_none() && fields.contains(Fields::SYM | Fields::DSO) {
            out.put(" [unknown] ([unknown])");
            return;
        }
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
