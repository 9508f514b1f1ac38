//! Every symbol that a binary's files define, for finding one by its name.

use object::elf;

use crate::Binary;
use crate::bytes::string_at;
use crate::elf::symbols::SymbolSection;
use crate::instructions::extent::arch_of;
use crate::unwind::Arch;

/// A symbol as its file has it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Defined {
    /// As [`Binary::address_of`] gives it.
    pub address: u64,
    /// Not demangled.
    pub name: String,
    /// In bytes, or 0 if that is not known.
    pub size: u64,
    /// What it names.
    pub kind: DefinedKind,
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DefinedKind {
    /// A function.
    Function,
    /// The code that chooses a function when the file is loaded.
    Indirect,
    /// A place in code that has no type.
    Label,
    /// A variable.
    Data,
}

impl Binary {
    /// All its symbols, aliases included, by address. Empty if its names come from kallsyms.
    pub fn defined(&self) -> Vec<Defined> {
        let mut all = Vec::new();
        for file in [&self.files.image, &self.files.debug, &self.files.mini].into_iter().flatten() {
            let tables = [elf::SHT_SYMTAB, elf::SHT_DYNSYM].into_iter().filter_map(|kind| file.section_of_kind(kind));
            for table in tables.filter_map(|section| SymbolSection::new(file, section).ok()) {
                all.extend(table.iter().filter_map(|symbol| {
                    let home = table.home_of(&symbol).filter(|home| home.has(elf::SHF_ALLOC))?;
                    let name = string_at(&table.strings, symbol.name);
                    let kind = match symbol.kind {
                        _ if matches!(name, [] | [b'$', ..] | [b'.', b'L', ..]) => return None,
                        elf::STT_FUNC => DefinedKind::Function,
                        elf::STT_GNU_IFUNC => DefinedKind::Indirect,
                        elf::STT_NOTYPE if home.has(elf::SHF_EXECINSTR) => DefinedKind::Label,
                        elf::STT_OBJECT => DefinedKind::Data,
                        _ => return None,
                    };
                    let address = symbol.value.checked_add(if file.is_relocatable { home.address } else { 0 })?;
                    Some(Defined { address, name: String::from_utf8_lossy(name).into(), size: symbol.size, kind })
                }));
            }
        }
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The opposite of [`address_of`](Self::address_of). `None` for what takes no room in the file.
    pub fn location_of(&self, address: u64) -> Option<u64> {
        self.layout.location_of(address)
    }

    /// Whether the file itself, not only a debug file, has instructions at an address.
    pub fn has_code_at(&self, address: u64) -> bool {
        let image = self.files.image.as_ref().filter(|image| !image.lacks_code());
        image.is_some_and(|image| !image.code_around(address, 1).1.is_empty())
    }

    /// `None` for an architecture whose instructions are not decoded.
    pub fn arch(&self) -> Option<Arch> {
        arch_of(self.files.image.as_ref().or(self.files.debug.as_ref())?)
    }
}
