//! The text of symbols and files, made once and kept.

use std::ops::Range;

use hashbrown::HashMap;
use tachy_analysis::{Resolver, Symbol};
use tachy_format::{CpuMode, Header};
use tachy_tasks::{Dso, DsoKind, Place, Thread};

use super::Options;
use super::fields::Fields;
use super::text::Text;
use crate::printable;

/// Each worker remembers the symbols of this many places. A place has one slot, which the latest takes.
const PLACE_BITS: u32 = 16;
/// When a worker has more bytes of names than this, it forgets them all.
const MAX_NAME_BYTES: usize = 16 << 20;
const UNKNOWN: &str = "[unknown]";

#[derive(Clone, Copy)]
struct Slot {
    offset: u64,
    /// How far into the symbol the place is.
    inside: u64,
    dso: u32,
    /// Where the name is in `Names::text`. Empty if there is no symbol.
    start: u32,
    end: u32,
}

const VACANT: Slot = Slot { offset: 0, inside: 0, dso: u32::MAX, start: 0, end: 0 };

pub(super) struct Names<'a> {
    pub resolver: Resolver,
    options: &'a Options,
    places: Vec<Slot>,
    symbols: HashMap<Symbol, Range<u32>>,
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
            places: vec![VACANT; 1 << PLACE_BITS],
            symbols: HashMap::new(),
            text: Vec::new(),
            files: Vec::new(),
            listed_modules: in_kernel.map(|entry| entry.path.to_vec()).collect(),
        }
    }

    /// The name of the symbol at a place, and how far into it that is.
    #[inline]
    pub fn symbol(&mut self, thread: &Thread, place: &Place<'_>) -> Option<(&[u8], u64)> {
        let (dso, offset) = (place.dso()?.id.0, place.offset());
        let mixed = (offset ^ u64::from(dso) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let index = (mixed >> (64 - PLACE_BITS)) as usize;
        if (self.places[index].dso, self.places[index].offset) != (dso, offset) {
            self.places[index] = self.look_up(thread, place, Slot { dso, offset, ..VACANT });
        }
        let Slot { start, end, inside, .. } = self.places[index];
        (start < end).then(|| (&self.text[start as usize..end as usize], inside))
    }

    fn look_up(&mut self, thread: &Thread, place: &Place<'_>, slot: Slot) -> Slot {
        let Some(symbol) = self.resolver.symbol(thread, place) else { return slot };
        if self.text.len() > MAX_NAME_BYTES {
            self.text.clear();
            self.symbols.clear();
            self.places.fill(VACANT);
        }
        let name = self.symbols.entry(symbol).or_insert_with(|| {
            let start = self.text.len() as u32;
            start..self.text.put(&*printable(&self.resolver.name(&symbol))).len() as u32
        });
        Slot { start: name.start, end: name.end, inside: slot.offset.wrapping_sub(symbol.start), ..slot }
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
                if fields.contains(Fields::DSOFF) && !dso.keeps_addresses() && dso.kind != DsoKind::KernelCode =>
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
