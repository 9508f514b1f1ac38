//! The contents of debug sections, decompressed and relocated.

use object::elf::{self, CompressionHeader32, CompressionHeader64};

use super::{Elf, Section, relocations};
use crate::Unavailable;
use crate::bytes::{Bytes, Compression, MAX_DECOMPRESSED, TOO_LARGE};

/// `ZLIB` and a 64-bit size.
const ZDEBUG_HEADER: usize = 12;
/// Sections may overlap, so the size of the file is no bound.
const MAX_JOINED: usize = 128 << 20;

impl Elf {
    /// The section called `.debug_*`, ready to parse. Empty if there is none.
    pub fn debug_section(&self, name: &str) -> Result<Bytes, Unavailable> {
        let Some(section) = self.section(name).or_else(|| self.section(&name.replacen('.', ".z", 1))) else {
            return Ok(Bytes::default());
        };
        let data = self.decompressed(section)?;
        match self.sections.iter().position(|other| std::ptr::eq(other, section)) {
            Some(index) if self.is_relocatable => relocations::apply(self, index, data),
            _ => Ok(data),
        }
    }

    /// All the sections of a `.dwo` file that have this name, as one. GCC gives each type unit its own.
    pub fn joined_sections(&self, name: &str) -> Result<Bytes, Unavailable> {
        let parts = Vec::from_iter(self.sections.iter().filter(|section| self.name_of(section) == name.as_bytes()));
        if parts.len() < 2 {
            return self.debug_section(name);
        }
        let (mut joined, mut work) = (Vec::new(), 0);
        for section in parts {
            let part = self.decompressed(section)?;
            work += part.len().max(self.data(section)?.len());
            if work > MAX_JOINED {
                return Err(self.damaged(section, "has parts of more than the limit of 128 MiB in all"));
            }
            joined.extend_from_slice(&part);
        }
        Ok(joined.into())
    }

    fn decompressed(&self, section: &Section) -> Result<Bytes, Unavailable> {
        let data = self.data(section)?;
        let (compression, header_size, size) = if section.has(elf::SHF_COMPRESSED) {
            let compression = match data.get(..4).map(|kind| elf::CompressionType(self.number(kind) as u32)) {
                Some(elf::ELFCOMPRESS_ZLIB) => Compression::Zlib,
                Some(elf::ELFCOMPRESS_ZSTD) => Compression::Zstd,
                _ => return Err(self.damaged(section, "unknown compression")),
            };
            // The stated size is the header's second word.
            let word = self.word_size() as usize;
            let size = data.get(word..2 * word).map_or(0, |size| self.number(size));
            if size > MAX_DECOMPRESSED {
                return Err(self.damaged(section, TOO_LARGE));
            }
            type Endian = object::Endianness;
            let sizes = [size_of::<CompressionHeader32<Endian>>(), size_of::<CompressionHeader64<Endian>>()];
            (compression, sizes[usize::from(self.is_64)], size)
        } else if self.name_of(section).starts_with(b".z") {
            (Compression::Zlib, ZDEBUG_HEADER, 0)
        } else {
            return Ok(data);
        };
        let expanded = compression.decompress(data.get(header_size..).unwrap_or_default(), size);
        data.release();
        expanded.map_err(|error| self.damaged(section, error))
    }
}
