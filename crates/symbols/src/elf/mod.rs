//! An ELF file of any class, byte order and architecture, reduced to its headers.

mod headers;
pub(crate) mod symbols;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use object::Endianness;
use object::elf::{self, FileHeader32, FileHeader64};

pub(crate) use headers::build_id_in_notes;

use crate::Unavailable;
use crate::bytes::{Bytes, Compression, open_error, open_regular, string_at};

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
    section_names: Bytes,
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

    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }
}

impl Elf {
    pub fn open(path: &Path) -> Result<Self, Unavailable> {
        open_regular(path).and_then(|file| Self::read(path, &file)).map_err(|error| open_error(path, error))
    }

    pub fn read(path: &Path, file: &File) -> io::Result<Self> {
        Self::parse(path, Bytes::map(file)?)
    }

    /// Also takes a compressed file, as modules and MiniDebugInfo are.
    pub fn parse(path: &Path, mut bytes: Bytes) -> io::Result<Self> {
        if let Some(compression) = Compression::of_file(&bytes) {
            bytes = compression.decompress(&bytes)?;
        }
        let parsed = match *bytes {
            [0x7f, b'E', b'L', b'F', 1, ..] => headers::parse::<FileHeader32<Endianness>>(path, &bytes),
            [0x7f, b'E', b'L', b'F', ..] => headers::parse::<FileHeader64<Endianness>>(path, &bytes),
            _ => return Err(io::Error::new(io::ErrorKind::InvalidData, "not an ELF file")),
        };
        parsed.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, format!("damaged or cut short ({error})")))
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

    pub fn damaged(&self, section: &Section, cause: impl std::fmt::Display) -> Unavailable {
        let name = self.name_of(section).escape_ascii();
        Unavailable::unreadable(&self.path, format_args!("section {name} is damaged ({cause})"))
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
