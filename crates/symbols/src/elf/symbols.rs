//! Reads `.symtab` and `.dynsym` into a table, without touching the names.

use object::elf::{self, Sym32, Sym64};
use object::read::elf::Sym;
use object::{Endianness, pod};

use super::{Elf, Section};
use crate::Unavailable;
use crate::bytes::{Bytes, string_at};
use crate::table::{Binding, Entry, TableBuilder};

/// A symbol of either ELF class.
pub(crate) struct RawSymbol {
    pub name: u32,
    pub value: u64,
    pub size: u64,
    pub section: elf::SymbolSection,
    pub kind: elf::SymbolType,
    binding: elf::SymbolBind,
    visibility: elf::SymbolVisibility,
}

impl RawSymbol {
    #[inline(always)]
    fn read<S: Sym<Endian = Endianness>>(bytes: &[u8], endian: Endianness) -> Option<Self> {
        let (symbol, _) = pod::from_bytes::<S>(bytes).ok()?;
        Some(Self {
            name: symbol.st_name(endian),
            value: symbol.st_value(endian).into(),
            size: symbol.st_size(endian).into(),
            section: symbol.st_shndx(endian),
            kind: symbol.st_type(),
            binding: symbol.st_bind(),
            visibility: symbol.st_visibility(),
        })
    }
}

/// One symbol table section and its strings.
pub(crate) struct SymbolSection<'a> {
    file: &'a Elf,
    symbols: Bytes,
    pub strings: Bytes,
}

impl<'a> SymbolSection<'a> {
    pub fn new(file: &'a Elf, section: &Section) -> Result<Self, Unavailable> {
        let strings = file.sections.get(section.link).filter(|strings| strings.kind == elf::SHT_STRTAB);
        let strings = strings.ok_or_else(|| file.damaged(section, "it has no string table"))?;
        Ok(Self { file, symbols: file.data(section)?, strings: file.data(strings)? })
    }

    fn entry_size(&self) -> usize {
        if self.file.is_64 { size_of::<Sym64<Endianness>>() } else { size_of::<Sym32<Endianness>>() }
    }

    pub fn get(&self, index: usize) -> Option<RawSymbol> {
        self.decode(self.symbols.chunks_exact(self.entry_size()).nth(index)?)
    }

    pub fn iter(&self) -> impl Iterator<Item = RawSymbol> {
        self.symbols.chunks_exact(self.entry_size()).filter_map(|bytes| self.decode(bytes))
    }

    #[inline(always)]
    fn decode(&self, bytes: &[u8]) -> Option<RawSymbol> {
        let endian = self.file.endian;
        if self.file.is_64 {
            RawSymbol::read::<Sym64<_>>(bytes, endian)
        } else {
            RawSymbol::read::<Sym32<_>>(bytes, endian)
        }
    }

    /// The section that a symbol is defined in.
    #[inline]
    pub fn home_of(&self, symbol: &RawSymbol) -> Option<&'a Section> {
        let sections = &self.file.sections;
        match symbol.section {
            elf::SHN_UNDEF => None,
            // The file has more sections than the field can count.
            elf::SHN_XINDEX if !self.file.is_relocatable => {
                sections.iter().find(|section| (section.address..section.end()).contains(&symbol.value))
            }
            index if index.0 >= elf::SHN_LORESERVE => None,
            index => sections.get(usize::from(index.0)),
        }
    }

    /// Whether a symbol without a type names code or data, rather than marking a place for the tools.
    fn is_useful_label(&self, symbol: &RawSymbol, home: &Section) -> bool {
        let home_name = self.file.name_of(home);
        let holds_code_or_data =
            home.has(elf::SHF_EXECINSTR) || home_name.windows(4).any(|part| part == b"text" || part == b"data");
        let has_mapping_symbols = matches!(self.file.machine, elf::EM_ARM | elf::EM_AARCH64 | elf::EM_RISCV);
        holds_code_or_data
            && !matches!(symbol.visibility, elf::STV_HIDDEN | elf::STV_INTERNAL)
            && !(has_mapping_symbols && matches!(string_at(&self.strings, symbol.name), [b'$', ..] | [b'.', b'L', ..]))
    }

    #[inline(always)]
    fn entry(&self, symbol: &RawSymbol) -> Option<Entry> {
        let home = self.home_of(symbol).filter(|home| symbol.name != 0 && home.has(elf::SHF_ALLOC))?;
        let value = match symbol.kind {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => self.file.code_address(symbol.value),
            elf::STT_OBJECT => symbol.value,
            elf::STT_NOTYPE if self.is_useful_label(symbol, home) => symbol.value,
            _ => return None,
        };
        let start = if self.file.is_relocatable { home.address.checked_add(value)? } else { value };
        let binding = match symbol.binding {
            elf::STB_WEAK => Binding::Weak,
            elf::STB_GLOBAL => Binding::Global,
            _ => Binding::Local,
        };
        if symbol.size > 0 {
            return Some(Entry::sized(start, symbol.size, symbol.name, binding));
        }
        // A marker at or outside the end of its section, such as `_etext`, names nothing.
        (home.address..home.end())
            .contains(&start)
            .then(|| Entry::open(start, home.end() - start, symbol.name, binding))
    }
}

/// Adds the file's symbol table of that kind, if it has one.
pub(crate) fn add_to(table: &mut TableBuilder, file: &Elf, kind: elf::SectionType) -> Result<(), Unavailable> {
    if let Some(section) = file.section_of_kind(kind) {
        let symbols = SymbolSection::new(file, section)?;
        table.reserve(symbols.symbols.len() / symbols.entry_size());
        table.add(symbols.strings.clone(), symbols.iter().filter_map(|symbol| symbols.entry(&symbol)));
        symbols.symbols.release();
    }
    Ok(())
}

/// The value of the symbol of that name in `.symtab`.
pub(crate) fn value_of(file: &Elf, name: &str) -> Option<u64> {
    let symbols = SymbolSection::new(file, file.section_of_kind(elf::SHT_SYMTAB)?).ok()?;
    let is_it = |symbol: &RawSymbol| {
        symbol.section != elf::SHN_UNDEF && string_at(&symbols.strings, symbol.name) == name.as_bytes()
    };
    symbols.iter().find(is_it).map(|symbol| symbol.value)
}
