//! What the loader fills in: the slots of the global offset table, and the operands of a module's instructions.

use std::collections::HashMap;

use object::elf;
use object::read::elf::Crel;

use super::{Disassembly, Reference};
use crate::bytes::string_at;
use crate::elf::symbols::SymbolSection;
use crate::elf::{Elf, relocations};

/// What a relocation refers to.
#[derive(Clone)]
pub(crate) enum Target {
    Address(u64),
    /// A symbol that another file defines.
    Import(Box<[u8]>),
}

/// The relocated slots of the global offset table, by address.
pub(crate) struct Slots(HashMap<u64, Target>);

impl Slots {
    pub(crate) fn of(image: &Elf) -> Self {
        let tables: Vec<_> = [".got", ".got.plt"].iter().filter_map(|name| image.section(name)).collect();
        let mut slots = HashMap::new();
        for section in image.sections.iter().filter(|it| it.kind == elf::SHT_RELA && it.has(elf::SHF_ALLOC)) {
            let symbols = image.sections.get(section.link).and_then(|it| SymbolSection::new(image, it).ok());
            // A damaged table only leaves slots without names.
            let _ = relocations::for_each(image, section, |entry| {
                if tables.iter().any(|table| (table.address..table.end()).contains(&entry.r_offset)) {
                    slots.extend(target(image, symbols.as_ref(), &entry).map(|target| (entry.r_offset, target)));
                }
            });
        }
        Self(slots)
    }

    pub(crate) fn get(&self, address: u64) -> Option<&Target> {
        self.0.get(&address)
    }
}

fn target(image: &Elf, symbols: Option<&SymbolSection<'_>>, entry: &Crel) -> Option<Target> {
    if entry.r_sym == 0 {
        // The others without a symbol are offsets into a thread's storage.
        let kinds =
            [elf::R_X86_64_RELATIVE, elf::R_X86_64_IRELATIVE, elf::R_AARCH64_RELATIVE, elf::R_AARCH64_IRELATIVE];
        return kinds.contains(&entry.r_type).then_some(Target::Address(entry.r_addend as u64));
    }
    let (symbols, symbol) = (symbols?, symbols?.get(entry.r_sym as usize)?);
    Some(match symbols.home_of(&symbol).filter(|home| !home.has(elf::SHF_TLS)) {
        Some(home) => {
            let base = if image.is_relocatable { home.address } else { 0 };
            Target::Address(base.wrapping_add(symbol.value).wrapping_add_signed(entry.r_addend))
        }
        None => Target::Import(string_at(&symbols.strings, symbol.name).into()),
    })
}

/// Gives the instructions of a module, whose operands are zeros until it is loaded, their real references.
pub(super) fn relocate(module: &Elf, section: usize, listing: &mut Disassembly) {
    let Some(table) = relocations::table_of(module, section) else { return };
    let symbols = module.sections.get(table.link).and_then(|it| SymbolSection::new(module, it).ok());
    let instructions = listing.function.instructions();
    listing.texts.iter_mut().for_each(|text| _ = text.reference.take_if(|reference| !reference.is_target));
    let _ = relocations::for_each(module, table, |entry| {
        let place = module.sections[section].address.wrapping_add(entry.r_offset);
        let index = instructions.partition_point(|instruction| instruction.end() <= place);
        let Some(instruction) = instructions.get(index).filter(|instruction| instruction.address <= place) else {
            return;
        };
        // x86 counts from the end of the instruction, and the addend makes up for that.
        let is_relative =
            module.machine == elf::EM_X86_64 && matches!(entry.r_type, elf::R_X86_64_PC32 | elf::R_X86_64_PLT32);
        let rest = if is_relative { instruction.end() - place } else { 0 };
        let (address, symbol) = match target(module, symbols.as_ref(), &entry) {
            Some(Target::Address(address)) => (Some(address.wrapping_add(rest)), None),
            Some(Target::Import(name)) => (None, Some((String::from_utf8_lossy(&name).into_owned(), 0))),
            None => (None, None),
        };
        let is_target = super::target_of(instruction).is_some();
        listing.texts[index].reference = Some(Reference { address, symbol, is_target, callee: None });
    });
}
