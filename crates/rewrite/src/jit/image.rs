//! The ELF file of one function, laid out as perf's unwinders expect.

use std::io;

use gimli::RunTimeEndian;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endian, Endianness, elf};
use tachy_symbols::jit::{DumpHeader, SourceLine};

use super::{frames, lines};

/// The code's offset in the file, which is also its address.
pub(super) const TEXT_OFFSET: u64 = 0x80;
const TEXT_SECTION: u32 = 1;

pub(super) struct Function<'a> {
    pub name: &'a [u8],
    pub code: &'a [u8],
    /// With offsets for addresses.
    pub rows: Vec<SourceLine<'a>>,
    /// Its `.eh_frame`, or nothing.
    pub table: &'a [u8],
}

pub(super) struct Made {
    pub bytes: Vec<u8>,
    pub build_id: [u8; 16],
    /// The size of the code and the unwind tables together.
    pub loaded_size: u64,
}

struct Section {
    name: &'static str,
    kind: elf::SectionType,
    flags: elf::SectionFlags,
    align: u64,
    bytes: Vec<u8>,
}

pub(super) fn build(function: &Function<'_>, dump: &DumpHeader) -> io::Result<Made> {
    let machine = elf::Machine(dump.machine);
    let is_64 = !matches!(machine, elf::EM_386 | elf::EM_ARM | elf::EM_PPC);
    let (endian, order) = match dump.is_big_endian {
        true => (Endianness::Big, RunTimeEndian::Big),
        false => (Endianness::Little, RunTimeEndian::Little),
    };
    let (size, address_size) = (function.code.len() as u64, if is_64 { 8 } else { 4 });
    let section = |name, flags, align, bytes| Section { name, kind: elf::SHT_PROGBITS, flags, align, bytes };

    let mut sections = vec![section(".text", elf::SHF_ALLOC | elf::SHF_EXECINSTR, 16, function.code.to_vec())];
    let mut loaded_size = size;
    let after_code = (TEXT_OFFSET + size).next_multiple_of(8);
    // perf goes on by the frame pointer past a function whose table is empty, but stops at one that has none.
    let mut tables = [function.table, &[0; 4]].into_iter().filter(|table| !table.is_empty());
    if let Some([table, index]) = tables.find_map(|table| frames::sections(table, after_code, order, address_size)) {
        loaded_size = after_code - TEXT_OFFSET + (table.len() + index.len()) as u64;
        sections.extend([
            section(".eh_frame", elf::SHF_ALLOC, 8, table),
            section(".eh_frame_hdr", elf::SHF_ALLOC, 4, index),
        ]);
    }
    let debug = lines::sections(function, order, address_size).map_err(io::Error::other)?;
    sections.extend(debug.into_iter().map(|(name, bytes)| section(name, elf::SectionFlags(0), 1, bytes)));

    // The id follows from the contents, so injecting twice leaves the first copy valid.
    let mut digest = md5::Context::new();
    [function.name].into_iter().chain(sections.iter().map(|it| &it.bytes[..])).for_each(|bytes| digest.consume(bytes));
    let build_id = digest.finalize().0;
    let sizes = [4, build_id.len() as u32, elf::NT_GNU_BUILD_ID.0].map(|word| endian.write_u32(word));
    let note = [sizes.as_flattened(), b"GNU\0", &build_id].concat();
    sections.push(Section { kind: elf::SHT_NOTE, ..section(".note.gnu.build-id", elf::SectionFlags(0), 4, note) });

    let bytes = assemble(function, &sections, (machine, endian, is_64)).map_err(io::Error::other)?;
    Ok(Made { bytes, build_id, loaded_size })
}

fn assemble(
    function: &Function<'_>,
    sections: &[Section],
    (machine, endian, is_64): (elf::Machine, Endianness, bool),
) -> object::write::Result<Vec<u8>> {
    let (mut bytes, mut headers, size) = (Vec::new(), Vec::new(), function.code.len() as u64);
    let mut writer = Writer::new_single_phase(endian, is_64, &mut bytes);
    writer.write_file_header(&FileHeader { e_type: elf::ET_DYN, e_machine: machine, ..FileHeader::default() })?;
    writer.write_program_headers_placeholder(1);
    writer.pad_until(TEXT_OFFSET);
    let mut offsets = Vec::new();
    for section in sections {
        offsets.push(writer.write_align(section.align));
        writer.write(&section.bytes);
    }
    let name = (!function.name.is_empty()).then(|| writer.add_string(function.name));
    writer.write_null_symbol();
    writer.write_symbol(&Sym {
        section: Some(TEXT_SECTION),
        st_name: writer.string_offset(name),
        st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
        st_value: TEXT_OFFSET,
        st_size: size,
        st_other: Default::default(),
        st_shndx: Default::default(),
    });
    writer.write_strtab()?;
    let names: Vec<_> = sections.iter().map(|section| writer.add_section_name(section.name.as_bytes())).collect();
    writer.write_shstrtab()?;

    writer.write_null_section_header();
    for ((section, name), offset) in sections.iter().zip(names).zip(offsets) {
        writer.write_section_header(&SectionHeader {
            sh_name: writer.section_name_offset(Some(name)),
            sh_type: section.kind,
            sh_flags: section.flags,
            sh_addr: if section.flags.0 == 0 { 0 } else { offset },
            sh_offset: offset,
            sh_size: section.bytes.len() as u64,
            sh_addralign: section.align,
            ..SectionHeader::default()
        });
    }
    writer.write_strtab_section_header();
    writer.write_symtab_section_header(1);
    writer.write_shstrtab_section_header();
    let code = ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R | elf::PF_X,
        p_offset: TEXT_OFFSET,
        p_vaddr: TEXT_OFFSET,
        p_paddr: TEXT_OFFSET,
        p_filesz: size,
        p_memsz: size,
        p_align: 8,
    };
    writer.write_headers_to(&mut headers, &[code])?;
    bytes[..headers.len()].copy_from_slice(&headers);
    Ok(bytes)
}
