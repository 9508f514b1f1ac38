//! The ELF files that together describe one binary, and which of them gives its symbols.

use std::cell::LazyCell;

use object::elf::{SHT_DYNSYM, SHT_SYMTAB};

use crate::Unavailable;
use crate::debuginfod::Artifact;
use crate::elf::{Elf, symbols};
use crate::error::Problems;
use crate::go::GoTable;
use crate::layout::Layout;
use crate::search::Search;
use crate::table::{Table, TableBuilder};

#[derive(Default)]
pub(crate) struct Files {
    /// The file that was mapped.
    pub image: Option<Elf>,
    pub debug: Option<Elf>,
    /// MiniDebugInfo: the functions that `.dynsym` lacks.
    pub mini: Option<Elf>,
}

impl Files {
    pub fn only(file: Elf) -> Self {
        Self { image: Some(file), ..Self::default() }
    }

    /// Adds what this machine has for the image, then what the servers have if symbols are still missing.
    pub fn gather(search: &mut Search, image: Option<Elf>) -> Option<Self> {
        let mut files = Self::gather_nearby(search, image);
        if !files.has_symtab() {
            files.debug = search.download_debug_file();
            files.image = files.image.or_else(|| search.download(search.id()?, Artifact::Executable));
        }
        (files.image.is_some() || files.debug.is_some()).then_some(files)
    }

    pub fn gather_nearby(search: &mut Search, image: Option<Elf>) -> Self {
        if let Some(image) = &image {
            // The file's own id is whole, and is there even if none was recorded.
            search.build_id.clone_from(&image.build_id);
        }
        // An image without DWARF may have lost its local symbols too.
        let is_whole = image.as_ref().is_some_and(|image| image.has_symtab() && image.has_dwarf());
        let debug = if is_whole { None } else { search.debug_file(image.as_ref(), Elf::has_symtab) };
        let mut files = Self { image, debug, mini: None };
        if !files.has_symtab() {
            files.mini = files.image.as_ref().and_then(|image| search.problems.note(mini_debug_info(image))?);
        }
        files
    }

    pub fn has_symtab(&self) -> bool {
        [&self.image, &self.debug, &self.mini].into_iter().flatten().any(Elf::has_symtab)
    }

    pub fn with_dwarf(&self) -> Option<&Elf> {
        self.image.iter().chain(&self.debug).find(|file| file.has_dwarf())
    }

    pub fn layout(&self) -> Layout {
        self.image.as_ref().or(self.debug.as_ref()).map_or(Layout::Segments(Vec::new()), Layout::of)
    }

    /// The best table that can be read, and whether it has more than the exported symbols.
    pub fn symbols(&self, problems: &Problems) -> Result<(Table, bool), Unavailable> {
        let (image, debug) = (self.image.as_ref(), self.debug.as_ref());
        let mut damage = None;
        for (symtab, dynsym) in [(debug, debug), (image, image), (self.mini.as_ref(), image)] {
            let Some(symtab) = symtab.filter(|file| file.has_symtab()) else { continue };
            let mut table = TableBuilder::default();
            match symbols::add_to(&mut table, symtab, SHT_SYMTAB) {
                Ok(()) => {
                    problems.note(dynsym.map_or(Ok(()), |file| symbols::add_to(&mut table, file, SHT_DYNSYM)));
                    return Ok((table.finish(|_| None), true));
                }
                Err(failure) => problems.add(damage.insert(failure).clone()),
            }
        }
        let mut table = TableBuilder::default();
        let go = image.and_then(GoTable::of).inspect(|go| go.add_to(&mut table));
        match (image.filter(|image| image.section_of_kind(SHT_DYNSYM).is_some()), damage) {
            (Some(image), _) => symbols::add_to(&mut table, image, SHT_DYNSYM)?,
            (None, Some(failure)) => return Err(failure),
            (None, None) => {}
        }
        // The next exported symbol may be many stripped functions away, but each of those still has unwind rules.
        let starts = LazyCell::new(|| image.and_then(function_starts).unwrap_or_default());
        let next_function = |address| starts.get(starts.partition_point(|&start| start <= address)).copied();
        Ok((table.finish(next_function), go.is_some()))
    }
}

fn mini_debug_info(image: &Elf) -> Result<Option<Elf>, Unavailable> {
    let parse = |section| Elf::parse(&image.path, image.data(section)?).map_err(|error| image.damaged(section, error));
    image.section(".gnu_debugdata").map(parse).transpose()
}

/// The sorted addresses in `.eh_frame_hdr`.
fn function_starts(image: &Elf) -> Option<Vec<u64>> {
    let section = image.section(".eh_frame_hdr")?;
    let data = image.data(section).ok()?;
    let bases = gimli::BaseAddresses::default().set_eh_frame_hdr(section.address);
    let header = gimli::EhFrameHdr::new(&data, image.dwarf_endian()).parse(&bases, image.word_size() as u8).ok()?;
    let table = header.table()?;
    let mut rows = table.iter(&bases);
    Some(std::iter::from_fn(|| Some(rows.next().ok()??.0.pointer())).collect())
}
