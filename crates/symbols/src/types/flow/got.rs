//! The global offset table, through which position-independent code reaches variables and functions.

use std::collections::HashMap;
use std::sync::OnceLock;

use object::elf;

use crate::bytes::string_at;
use crate::elf::symbols::SymbolSection;
use crate::elf::{Elf, relocations};

#[derive(Clone)]
pub(super) enum Slot {
    Address(u64),
    /// A symbol that another file defines.
    Import(Vec<u8>),
}

#[derive(Default)]
pub(in crate::types) struct Got {
    relocated: OnceLock<HashMap<u64, Slot>>,
}

impl Got {
    /// `None` if the address is not in the table.
    pub(super) fn slot(&self, image: &Elf, address: u64) -> Option<Slot> {
        let table = image.section(".got").map(|table| table.address..table.end()).filter(|it| it.contains(&address))?;
        let relocated = self.relocated.get_or_init(|| {
            let mut slots = HashMap::new();
            for section in image.sections.iter().filter(|it| it.kind == elf::SHT_RELA && it.has(elf::SHF_ALLOC)) {
                let symbols = image.sections.get(section.link).and_then(|it| SymbolSection::new(image, it).ok());
                let _ = relocations::for_each(image, section, |entry| {
                    if table.contains(&entry.r_offset) {
                        slots.extend(
                            target(symbols.as_ref(), entry.r_sym, entry.r_addend).map(|it| (entry.r_offset, it)),
                        );
                    }
                });
            }
            slots
        });
        let as_linked = || Some(Slot::Address(image.number(image.loaded_from(address)?.get(..8)?)));
        relocated.get(&address).cloned().or_else(as_linked)
    }
}

fn target(symbols: Option<&SymbolSection<'_>>, index: u32, addend: i64) -> Option<Slot> {
    if index == 0 {
        return Some(Slot::Address(addend as u64));
    }
    let (symbols, symbol) = (symbols?, symbols?.get(index as usize)?);
    Some(match symbols.home_of(&symbol) {
        Some(_) => Slot::Address(symbol.value.wrapping_add_signed(addend)),
        None => Slot::Import(string_at(&symbols.strings, symbol.name).into()),
    })
}
