//! One loaded program, library, kernel or module.
#![allow(dead_code, missing_docs)]
use crate::Unavailable;
use crate::elf::{Elf, symbols};
use crate::layout::Layout;
use crate::names::Spelling;
use crate::search::Search;
use crate::table::{Table, TableBuilder};
use object::elf;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(u32);
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub id: SymbolId,
    pub start: u64,
    pub size: u64,
}
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFrame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}
pub struct Binary {
    table: Table,
    layout: Layout,
    search: Search,
    is_stripped: bool,
}
pub(crate) struct Files(Elf);
impl Files {
    pub fn only(file: Elf) -> Self {
        Self(file)
    }
    pub fn gather(search: &mut Search, image: Option<Elf>) -> Option<Self> {
        Self::gather_nearby(search, image)
    }
    pub fn gather_nearby(_: &mut Search, image: Option<Elf>) -> Option<Self> {
        image.map(Self)
    }
    pub fn has_symtab(&self) -> bool {
        self.0.has_symtab()
    }
}
impl Binary {
    pub(crate) fn from_files(search: Search, files: Files, layout: Option<Layout>) -> Result<Self, Unavailable> {
        let mut table = TableBuilder::default();
        symbols::add_to(&mut table, &files.0, elf::SHT_SYMTAB)?;
        symbols::add_to(&mut table, &files.0, elf::SHT_DYNSYM)?;
        Ok(Self {
            table: table.finish(|_| None),
            layout: layout.unwrap_or_else(|| Layout::of(&files.0)),
            search,
            is_stripped: !files.has_symtab(),
        })
    }
    pub(crate) fn from_kallsyms(
        search: Search,
        table: Table,
        layout: Layout,
        _: Option<Elf>,
        _: Option<(String, u64)>,
    ) -> Self {
        Self { table, layout, search, is_stripped: false }
    }
    pub fn symbol_at(&self, location: u64) -> Option<Symbol> {
        let address = self.address_of(location)?;
        let (index, entry) = self.table.find(address)?;
        Some(Symbol { id: SymbolId(index), start: location.saturating_sub(address - entry.start), size: entry.size() })
    }
    pub fn name(&self, id: SymbolId) -> String {
        self.table.name(id.0, Spelling::new(&self.search.places.settings))
    }
    pub fn address_of(&self, location: u64) -> Option<u64> {
        self.layout.address_of(location)
    }
    pub fn source_frames(&self, _location: u64) -> Vec<SourceFrame> {
        Vec::new()
    }
    pub fn is_stripped(&self) -> bool {
        self.is_stripped
    }
    pub fn problems(&self) -> Vec<Unavailable> {
        self.search.problems.list()
    }
}
