//! A private copy of the parts of a file that name and unwind its code, for a file that may change while it is used.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memmap2::MmapOptions;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, ReadCache, elf};

use super::Elf;
use crate::bytes::Bytes;

/// The file and program headers are in this much, and usually the notes.
const FIRST_PART: u64 = 4096;
/// Sections of plain data that are needed.
const NEEDED: [&str; 9] = [
    ".eh_frame",
    ".debug_frame",
    ".zdebug_frame",
    ".gopclntab",
    ".data.rel.ro.gopclntab",
    ".gnu_debug",
    ".plt",
    ".iplt",
    ".got",
];

/// How much of a file to copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Notes,
    Tables,
}

impl Elf {
    /// The rest reads as zeros, and takes no memory. Instructions are read from the file when they are wanted.
    pub fn snapshot(path: &Path, file: &File, extent: Extent) -> io::Result<Self> {
        let (length, cache) = (file.metadata()?.len(), ReadCache::new(file));
        let parts = parts::<elf::FileHeader64<Endianness>>(&cache, length, extent)
            .or_else(|_| parts::<elf::FileHeader32<Endianness>>(&cache, length, extent))
            .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "not an ELF file, or a damaged one"))?;
        let mut copy = MmapOptions::new().len(length as usize).no_reserve_swap().map_anon()?;
        for (offset, size) in parts {
            let (start, end) = (offset.min(length), offset.saturating_add(size).min(length));
            file.read_exact_at(&mut copy[start as usize..end as usize], start)?;
        }
        let elf = Self::parse(path, Bytes::from(copy.make_read_only()?))?;
        Ok(Self { original: (extent == Extent::Tables).then(|| file.try_clone()).transpose()?, ..elf })
    }
}

/// The offset and size of each part to copy.
fn parts<H: FileHeader<Endian = Endianness>>(
    data: &ReadCache<&File>,
    length: u64,
    extent: Extent,
) -> object::Result<Vec<(u64, u64)>> {
    let header = H::parse(data)?;
    let endian = header.endian()?;
    let (sections, programs) = (header.sections(endian, data)?, header.program_headers(endian, data)?);
    if sections.is_empty() {
        return Ok(vec![(0, if extent == Extent::Tables { length } else { FIRST_PART })]);
    }
    let is_needed = |section: &&H::SectionHeader| match section.sh_type(endian) {
        elf::SHT_NOTE => true,
        _ if extent == Extent::Notes => false,
        elf::SHT_PROGBITS => {
            let name = sections.section_name(endian, section).unwrap_or_default();
            NEEDED.iter().any(|start| name.starts_with(start.as_bytes()))
        }
        _ => true,
    };
    let headers = [
        (0, FIRST_PART),
        (header.e_phoff(endian).into(), size_of_val(programs) as u64),
        (header.e_shoff(endian).into(), (sections.len() * size_of::<H::SectionHeader>()) as u64),
    ];
    Ok(sections.iter().filter(is_needed).filter_map(|section| section.file_range(endian)).chain(headers).collect())
}
