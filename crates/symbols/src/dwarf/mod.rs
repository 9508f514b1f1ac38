//! Source lines and inlined functions.

mod contexts;
mod reader;
mod split;
mod supplement;

use std::path::{Path, PathBuf};

use addr2line::{Location, LookupContinuation, LookupResult};
use gimli::{Reader as _, SectionId};

use self::contexts::Contexts;
pub(crate) use self::reader::Reader;
use self::reader::{TOO_DEEP, with_limited_stack};
pub(crate) use self::split::SplitUnits;
use crate::bytes::Bytes;
use crate::elf::Elf;
use crate::search::Search;
use crate::{SourceFrame, Unavailable};

/// How much to read. The sections about variables and types are large, and may need decompressing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Lines,
    Variables,
}

pub(crate) struct Dwarf {
    path: PathBuf,
    contexts: Contexts,
    split_units: SplitUnits,
    /// One complaint about a file is enough.
    has_complained: bool,
}

impl Dwarf {
    pub fn load(file: &Elf, search: &Search) -> Result<Self, Unavailable> {
        let (sections, has_complained) = with_supplement(file, search, Detail::Lines)?;
        let contexts = Contexts::new(sections, file.bytes.clone());
        let split_units = SplitUnits::new(&file.path, Detail::Lines);
        Ok(Self { path: file.path.clone(), contexts, split_units, has_complained })
    }

    /// Innermost first, with names as they are in the file.
    pub fn frames(&mut self, address: u64, search: &Search) -> Vec<SourceFrame> {
        with_limited_stack(|| self.all_frames(address, search)).unwrap_or_else(|error| {
            if !std::mem::replace(&mut self.has_complained, true) {
                search.problems.add(damaged(&self.path, error));
            }
            // The line table may be whole even so.
            let location = self.contexts.at(address).ok().flatten().and_then(|it| it.find_location(address).ok()?);
            location.map(|location| frame(None, Some(location))).into_iter().collect()
        })
    }

    /// The MD5 sum of a file, as the line table of the unit with this address has it.
    pub fn checksum(&mut self, address: u64, path: &str) -> Option<[u8; 16]> {
        let context = self.contexts.at(address).ok()??;
        let unit = with_limited_stack(|| context.find_dwarf_and_unit(address).skip_all_loads())?;
        let header = unit.line_program.as_ref().map(|program| program.header()).filter(|it| it.file_has_md5())?;
        let text = |reader: Reader| reader.to_string_lossy().ok().map(String::from);
        let is_it = |file: &&gimli::FileEntry<Reader>| {
            let parts = [file.directory(header).filter(|_| file.directory_index() != 0), Some(file.path_name())];
            let parts = parts.into_iter().flatten().filter_map(|part| unit.attr_string(part).ok());
            unit.comp_dir.clone().into_iter().chain(parts).filter_map(text).collect::<PathBuf>() == Path::new(path)
        };
        header.file_names().iter().filter(is_it).map(|file| *file.md5()).find(|sum| *sum != [0; 16])
    }

    fn all_frames(&mut self, address: u64, search: &Search) -> gimli::Result<Vec<SourceFrame>> {
        let Some(context) = self.contexts.at(address)? else { return Ok(Vec::new()) };
        let mut lookup = context.find_frames(address);
        let mut found = loop {
            match lookup {
                LookupResult::Output(found) => break found?,
                LookupResult::Load { load, continuation } => {
                    lookup = continuation.resume(self.split_units.find(&load, search));
                }
            }
        };
        let mut frames = Vec::new();
        while let Some(next) = found.next()? {
            let function =
                next.function.map(|function| function.name.to_string_lossy().map(String::from)).transpose()?;
            frames.push(frame(function, next.location));
        }
        Ok(frames)
    }
}

fn frame(function: Option<String>, location: Option<Location<'_>>) -> SourceFrame {
    let (file, line) = location.map_or((None, None), |location| (location.file, location.line));
    SourceFrame { function, file: file.map(String::from), line }
}

fn damaged(path: &Path, error: gimli::Error) -> Unavailable {
    match error {
        TOO_DEEP => Unavailable::unreadable(path, "its DWARF nests inlined functions deeper than the limit"),
        _ => Unavailable::unreadable(path, format_args!("its DWARF is damaged ({error})")),
    }
}

fn reader(file: &Elf, name: Option<&str>) -> Result<Reader, Unavailable> {
    Ok(Reader::new(name.map_or_else(|| Ok(Bytes::default()), |name| file.debug_section(name))?, file.dwarf_endian()))
}

/// A file's DWARF, and whether it needs a supplement that was reported as missing.
pub(crate) fn with_supplement(
    file: &Elf,
    search: &Search,
    detail: Detail,
) -> Result<(gimli::Dwarf<Reader>, bool), Unavailable> {
    let read = |file: &Elf| read_sections(file, |id| Some(id.name()), detail);
    let mut sections = read(file)?;
    match supplement::find(file, search).and_then(|found| found.as_ref().map(read).transpose()) {
        Ok(Some(supplement)) => sections.set_sup(supplement),
        Ok(None) => {}
        Err(problem) => {
            search.problems.add(problem);
            return Ok((sections, true));
        }
    }
    Ok((sections, false))
}

fn read_sections(
    file: &Elf,
    name: fn(SectionId) -> Option<&'static str>,
    detail: Detail,
) -> Result<gimli::Dwarf<Reader>, Unavailable> {
    gimli::Dwarf::load(|id| {
        let is_needed = match id {
            SectionId::DebugMacinfo | SectionId::DebugMacro | SectionId::DebugNames => false,
            SectionId::DebugLoc | SectionId::DebugLocLists | SectionId::DebugTypes => detail == Detail::Variables,
            _ => true,
        };
        reader(file, name(id).filter(|_| is_needed))
    })
}
