//! An ELF file of any class, byte order and architecture, reduced to its headers.

mod contents;
mod headers;
pub(crate) mod relocations;
mod snapshot;
pub(crate) mod symbols;

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use object::Endianness;
use object::elf::{self, FileHeader32, FileHeader64};

pub(crate) use headers::build_id_in_notes;
pub(crate) use snapshot::Extent;

use crate::Unavailable;
use crate::bytes::{Bytes, Compression, open_error, string_at};

pub(crate) struct Elf {
    pub path: PathBuf,
    pub bytes: Bytes,
    pub endian: Endianness,
    pub is_64: bool,
    pub machine: elf::Machine,
    /// A kernel module: its symbols' values count from their sections.
    pub is_relocatable: bool,
    pub build_id: Option<Vec<u8>>,
    pub sections: Vec<Section>,
    /// The loadable ones only.
    pub segments: Vec<Segment>,
    pub entry: u64,
    /// Where `.eh_frame_hdr` is.
    pub unwind_header: Option<Segment>,
    section_names: Bytes,
    /// The file of which `bytes` is a partial copy.
    original: Option<File>,
    /// The user whose file it is, if it was mapped from one.
    pub owner: Option<u32>,
}

pub(crate) struct Section {
    name: u32,
    pub kind: elf::SectionType,
    flags: elf::SectionFlags,
    /// In a module, the distance from the start of its code once loaded.
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: usize,
    info: usize,
    pub align: u64,
    pub entry_size: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub offset: u64,
    pub address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub align: u64,
    pub is_code: bool,
}

impl Section {
    pub fn has(&self, flag: elf::SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }

    pub fn holds_relocations(&self) -> bool {
        matches!(self.kind, elf::SHT_REL | elf::SHT_RELA)
    }

    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }
}

impl Elf {
    pub fn open(path: &Path) -> Result<Self, Unavailable> {
        tachy_files::open_regular(path)
            .and_then(|file| Self::read(path, &file))
            .map_err(|error| open_error(path, error))
    }

    pub fn read(path: &Path, file: &File) -> io::Result<Self> {
        Ok(Self { owner: Some(file.metadata()?.uid()), ..Self::parse(path, Bytes::map(file)?)? })
    }

    /// Also takes a compressed file, as modules and MiniDebugInfo are.
    pub fn parse(path: &Path, mut bytes: Bytes) -> io::Result<Self> {
        if let Some(compression) = Compression::of_file(&bytes) {
            bytes = compression.decompress(&bytes, 0)?;
        }
        let parsed = match *bytes {
            [0x7f, b'E', b'L', b'F', 1, ..] => headers::parse::<FileHeader32<Endianness>>(path, &bytes),
            [0x7f, b'E', b'L', b'F', ..] => headers::parse::<FileHeader64<Endianness>>(path, &bytes),
            _ => return Err(io::Error::new(io::ErrorKind::InvalidData, "not an ELF file")),
        };
        parsed.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, format!("damaged or cut short ({error})")))
    }

    pub fn word_size(&self) -> u64 {
        if self.is_64 { 8 } else { 4 }
    }

    pub fn dwarf_endian(&self) -> gimli::RunTimeEndian {
        match self.endian {
            Endianness::Little => gimli::RunTimeEndian::Little,
            Endianness::Big => gimli::RunTimeEndian::Big,
        }
    }

    /// Up to eight bytes, in the file's byte order.
    pub fn number(&self, bytes: &[u8]) -> u64 {
        let append = |sum: u64, &byte: &u8| sum << 8 | u64::from(byte);
        match self.endian {
            Endianness::Little => bytes.iter().rfold(0, append),
            Endianness::Big => bytes.iter().fold(0, append),
        }
    }

    /// Where the code of a function pointer is. On Arm, the lowest bit marks Thumb code.
    pub fn code_address(&self, pointer: u64) -> u64 {
        if self.machine == elf::EM_ARM { pointer & !1 } else { pointer }
    }

    pub fn name_of(&self, section: &Section) -> &[u8] {
        string_at(&self.section_names, section.name)
    }

    /// The section of that name, if its contents are in this file.
    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.kind != elf::SHT_NOBITS && self.name_of(section) == name.as_bytes())
    }

    pub fn section_of_kind(&self, kind: elf::SectionType) -> Option<&Section> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    /// A section's bytes as they are in the file.
    pub fn data(&self, section: &Section) -> Result<Bytes, Unavailable> {
        self.bytes.slice(section.offset, section.size).ok_or_else(|| self.damaged(section, "lies outside the file"))
    }

    /// The bytes from an address to the end of its segment.
    pub fn loaded_from(&self, address: u64) -> Option<Bytes> {
        let (segment, inside) = self.segment_with(address)?;
        self.bytes.slice(segment.offset.checked_add(inside)?, segment.file_size - inside)
    }

    /// The instructions within `reach` of an address, and the address of the first. Empty if it is not in code.
    pub fn code_around(&self, address: u64, reach: u64) -> (u64, Cow<'_, [u8]>) {
        let read = || {
            let (segment, inside) = self.segment_with(address).filter(|(segment, _)| segment.is_code)?;
            let (start, end) = (inside.saturating_sub(reach), inside.saturating_add(reach).min(segment.file_size));
            let (offset, size) = (segment.offset.checked_add(start)?, (end - start) as usize);
            let mut bytes = Cow::from(self.bytes.get(offset as usize..)?.get(..size)?);
            if let Some(file) = &self.original {
                bytes = vec![0; size].into();
                file.read_exact_at(bytes.to_mut(), offset).ok()?;
            }
            Some((address - (inside - start), bytes))
        };
        read().unwrap_or((address, Cow::default()))
    }

    fn segment_with(&self, address: u64) -> Option<(&Segment, u64)> {
        self.segments.iter().find_map(|segment| {
            address.checked_sub(segment.address).filter(|inside| *inside < segment.file_size).map(|at| (segment, at))
        })
    }

    /// A checksum of the layout and the symbols, which tells builds apart that have no build id.
    pub fn fingerprint(&self) -> u32 {
        let mut sum = crc32fast::Hasher::new();
        for section in &self.sections {
            [section.address, section.offset, section.size].iter().for_each(|word| sum.update(&word.to_le_bytes()));
            if matches!(section.kind, elf::SHT_SYMTAB | elf::SHT_DYNSYM | elf::SHT_STRTAB) {
                sum.update(&self.data(section).unwrap_or_default());
            }
        }
        sum.finalize()
    }

    pub fn damaged(&self, section: &Section, cause: impl std::fmt::Display) -> Unavailable {
        let name = self.name_of(section).escape_ascii();
        Unavailable::unreadable(&self.path, format_args!("section {name} is damaged ({cause})"))
    }

    /// Whether it was linked to run at its own addresses, so that its code may have them as constants.
    pub fn has_fixed_addresses(&self) -> bool {
        self.segments.first().is_some_and(|first| first.address != 0)
    }

    pub fn has_symtab(&self) -> bool {
        self.section_of_kind(elf::SHT_SYMTAB).is_some()
    }

    pub fn has_dwarf(&self) -> bool {
        self.section(".debug_info").or_else(|| self.section(".zdebug_info")).is_some()
    }

    /// Whether this is a separate debug file, whose code was left out.
    pub fn lacks_code(&self) -> bool {
        self.sections.iter().any(|section| section.has(elf::SHF_EXECINSTR) && section.kind == elf::SHT_NOBITS)
    }
}
