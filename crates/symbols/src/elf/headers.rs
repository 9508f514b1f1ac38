//! Reads the file, program and section headers.

use std::path::Path;

use object::read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader};
use object::{Endianness, elf};

use super::{Elf, Section, Segment};
use crate::bytes::Bytes;

/// Where a module's data and start-up code are put, out of the way of its lasting code.
const BEYOND_MODULE_CODE: u64 = 1 << 30;

pub(super) fn parse<H: FileHeader<Endian = Endianness>>(path: &Path, bytes: &Bytes) -> object::Result<Elf> {
    let data = &**bytes;
    let header = H::parse(data)?;
    let endian = header.endian()?;
    let programs = header.program_headers(endian, data)?;
    let headers = header.section_headers(endian, data)?;
    let sections: Vec<_> = headers.iter().map(|header| section(header, endian)).collect();
    let names = if sections.is_empty() { None } else { sections.get(header.shstrndx(endian, data)? as usize) };

    // Sections come first: a debug file's note segment may no longer point at its notes.
    let in_sections = headers.iter().filter_map(|header| header.notes(endian, data).ok()?);
    let in_segments = programs.iter().filter_map(|header| header.notes(endian, data).ok()?);
    let build_id = in_sections.chain(in_segments).find_map(|notes| find_build_id(notes, endian));

    let loadable = programs.iter().filter(|header| header.p_type(endian) == elf::PT_LOAD);
    let mut file = Elf {
        path: path.into(),
        bytes: bytes.clone(),
        endian,
        is_64: header.is_type_64(),
        machine: header.e_machine(endian),
        is_relocatable: header.e_type(endian) == elf::ET_REL,
        build_id,
        section_names: names.and_then(|names| bytes.slice(names.offset, names.size)).unwrap_or_default(),
        sections,
        entry: header.e_entry(endian).into(),
        unwind_header: programs
            .iter()
            .find(|it| it.p_type(endian) == elf::PT_GNU_EH_FRAME)
            .map(|it| segment(it, endian)),
        original: None,
        owner: None,
        segments: loadable.map(|header| segment(header, endian)).collect(),
    };
    if file.is_relocatable {
        place_module_sections(&mut file);
    }
    Ok(file)
}

fn section<S: SectionHeader<Endian = Endianness>>(header: &S, endian: Endianness) -> Section {
    Section {
        name: header.sh_name(endian),
        kind: header.sh_type(endian),
        flags: header.sh_flags(endian),
        address: header.sh_addr(endian).into(),
        offset: header.sh_offset(endian).into(),
        size: header.sh_size(endian).into(),
        link: header.sh_link(endian) as usize,
        info: header.sh_info(endian) as usize,
        align: header.sh_addralign(endian).into(),
        entry_size: header.sh_entsize(endian).into(),
    }
}

fn segment<P: ProgramHeader<Endian = Endianness>>(header: &P, endian: Endianness) -> Segment {
    Segment {
        offset: header.p_offset(endian).into(),
        address: header.p_vaddr(endian).into(),
        file_size: header.p_filesz(endian).into(),
        memory_size: header.p_memsz(endian).into(),
        align: header.p_align(endian).into(),
        is_code: header.p_flags(endian).0 & elf::PF_X.0 != 0,
    }
}

/// The kernel packs a module's code sections in the order of their headers, except those that it frees after start-up.
fn place_module_sections(module: &mut Elf) {
    let (mut code_end, mut other_end) = (0, BEYOND_MODULE_CODE);
    for index in 0..module.sections.len() {
        let section = &module.sections[index];
        let is_lasting_code = section.has(elf::SHF_EXECINSTR) && !module.name_of(section).starts_with(b".init");
        let section = &mut module.sections[index];
        section.address = 0;
        if section.has(elf::SHF_ALLOC) {
            let end = if is_lasting_code { &mut code_end } else { &mut other_end };
            section.address = end.checked_next_multiple_of(section.align).unwrap_or(*end);
            *end = section.end();
        }
    }
}

pub(crate) fn build_id_in_notes<H: FileHeader>(endian: H::Endian, align: H::Word, notes: &[u8]) -> Option<Vec<u8>> {
    find_build_id(NoteIterator::<H>::new(endian, align, notes).ok()?, endian)
}

fn find_build_id<H: FileHeader>(notes: NoteIterator<'_, H>, endian: H::Endian) -> Option<Vec<u8>> {
    notes
        .map_while(Result::ok)
        .find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(endian) == elf::NT_GNU_BUILD_ID)
        .map(|note| note.desc().to_vec())
        .filter(|id| !id.is_empty())
}
