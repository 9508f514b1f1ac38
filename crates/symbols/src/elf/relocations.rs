//! Reads relocations, and applies those that a module's DWARF needs.

use object::elf::{self, Rel32, Rel64, Rela32, Rela64};
use object::read::elf::{Crel, Rel, Rela};
use object::{Endianness, pod};

use super::symbols::SymbolSection;
use super::{Elf, Section};
use crate::Unavailable;
use crate::bytes::Bytes;

/// Calls `visit` with each entry of a `SHT_REL` or `SHT_RELA` section. The former have their addend in the place
/// that they relocate.
pub(crate) fn for_each(file: &Elf, section: &Section, visit: impl FnMut(Crel)) -> Result<(), Unavailable> {
    fn implicit<R: Rel<Endian = Endianness>>(data: &[u8], endian: Endianness, visit: impl FnMut(Crel)) {
        entries::<R>(data).map(|entry| Crel::from_rel(entry, endian)).for_each(visit);
    }
    fn explicit<R: Rela<Endian = Endianness>>(data: &[u8], endian: Endianness, visit: impl FnMut(Crel)) {
        entries::<R>(data).map(|entry| Crel::from_rela(entry, endian, false)).for_each(visit);
    }
    let data = file.data(section)?;
    match (section.kind == elf::SHT_RELA, file.is_64) {
        (true, true) => explicit::<Rela64<_>>(&data, file.endian, visit),
        (true, false) => explicit::<Rela32<_>>(&data, file.endian, visit),
        (false, true) => implicit::<Rel64<_>>(&data, file.endian, visit),
        (false, false) => implicit::<Rel32<_>>(&data, file.endian, visit),
    }
    Ok(())
}

fn entries<T: pod::Pod>(data: &[u8]) -> impl Iterator<Item = &T> {
    pod::slice_from_bytes::<T>(data, data.len() / size_of::<T>()).into_iter().flat_map(|(entries, _)| entries)
}

/// The relocations of the section numbered `index`.
pub(crate) fn table_of(module: &Elf, index: usize) -> Option<&Section> {
    module.sections.iter().find(|section| section.holds_relocations() && section.info == index)
}

/// Fills in the addresses and offsets that linking a module left open in the section numbered `index`.
pub(super) fn apply(module: &Elf, index: usize, data: Bytes) -> Result<Bytes, Unavailable> {
    let Some(table) = table_of(module, index) else { return Ok(data) };
    let symbols = module.sections.get(table.link).ok_or_else(|| module.damaged(table, "it has no symbol table"))?;
    let symbols = SymbolSection::new(module, symbols)?;
    let mut data = data.to_vec();
    let mut apply_one = |entry: Crel| {
        let size = absolute_size(module.machine, entry.r_type)?;
        let place = data.get_mut(usize::try_from(entry.r_offset).ok()?..)?.get_mut(..size)?;
        let addend = if table.kind == elf::SHT_RELA { entry.r_addend as u64 } else { module.number(place) };
        let symbol = symbols.get(entry.r_sym as usize)?;
        let value = symbols.home_of(&symbol)?.address.wrapping_add(symbol.value).wrapping_add(addend);
        match module.endian {
            Endianness::Little => place.copy_from_slice(&value.to_le_bytes()[..size]),
            Endianness::Big => place.copy_from_slice(&value.to_be_bytes()[8 - size..]),
        }
        Some(())
    };
    let mut applied = false;
    for_each(module, table, |entry| applied |= apply_one(entry).is_some())?;
    if !applied && table.size > 0 {
        return Err(Unavailable::unreadable(&module.path, "its DWARF needs relocations of an unsupported kind"));
    }
    Ok(data.into())
}

/// The size of a relocation that stores symbol plus addend.
fn absolute_size(machine: elf::Machine, kind: elf::RelocationType) -> Option<usize> {
    match (machine, kind) {
        (elf::EM_X86_64, elf::R_X86_64_64)
        | (elf::EM_AARCH64, elf::R_AARCH64_ABS64)
        | (elf::EM_PPC64, elf::R_PPC64_ADDR64)
        | (elf::EM_S390, elf::R_390_64) => Some(8),
        (elf::EM_X86_64, elf::R_X86_64_32)
        | (elf::EM_AARCH64, elf::R_AARCH64_ABS32)
        | (elf::EM_PPC64, elf::R_PPC64_ADDR32)
        | (elf::EM_S390, elf::R_390_32)
        | (elf::EM_386, elf::R_386_32)
        | (elf::EM_ARM, elf::R_ARM_ABS32) => Some(4),
        _ => None,
    }
}
