//! Finds the units that `-gsplit-dwarf` left in `.dwo` files, or that were packed into a `.dwp`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::SplitDwarfLoad;
use gimli::{DebugInfo, DwarfPackage, Reader as _, SectionId, UnitType};

use super::{Detail, Reader, damaged, read_sections, reader};
use crate::Unavailable;
use crate::elf::Elf;
use crate::search::{Search, path_from};

pub(crate) struct SplitUnits {
    /// The file with the skeleton units.
    skeleton: PathBuf,
    detail: Detail,
    packages: Option<Vec<(PathBuf, DwarfPackage<Reader>)>>,
    /// When a build folder is gone, so are all of its thousands of files.
    has_missed_one: bool,
}

impl SplitUnits {
    pub fn new(skeleton: &Path, detail: Detail) -> Self {
        Self { skeleton: skeleton.into(), detail, packages: None, has_missed_one: false }
    }

    pub fn find(&mut self, unit: &SplitDwarfLoad<Reader>, search: &Search) -> Option<Arc<gimli::Dwarf<Reader>>> {
        let packages = self.packages.get_or_insert_with(|| open_packages(&self.skeleton, search));
        let packed = packages.iter().find_map(|(path, package)| {
            search.problems.note(package.find_cu(unit.dwo_id, &unit.parent).map_err(|error| damaged(path, error)))?
        });
        packed.or_else(|| self.find_loose(unit, search)).map(Arc::new)
    }

    fn find_loose(&mut self, unit: &SplitDwarfLoad<Reader>, search: &Search) -> Option<gimli::Dwarf<Reader>> {
        let name = path_from(unit.path.as_ref()?.bytes());
        let as_built = path_from(unit.comp_dir.as_ref().map_or(&[], Reader::bytes)).join(name);
        let mut candidates = search.places.copies_of(&as_built);
        candidates.push(self.skeleton.with_file_name(name));
        candidates.extend(name.file_name().map(|name| self.skeleton.with_file_name(name)));
        let found = candidates.iter().find_map(|path| search.problems.note(open_unit(path, unit, self.detail)));
        if found.is_none()
            && !std::mem::replace(&mut self.has_missed_one, true)
            && !candidates.iter().any(|path| path.exists())
        {
            search.problems.add(Unavailable::DebugFileNotFound { path: as_built });
        }
        found
    }
}

fn open_unit(
    path: &Path,
    wanted: &SplitDwarfLoad<Reader>,
    detail: Detail,
) -> Result<gimli::Dwarf<Reader>, Unavailable> {
    let file = Elf::open(path)?;
    let joined = |name| Ok(Reader::new(file.joined_sections(name)?, file.dwarf_endian()));
    let mut dwarf = read_sections(&file, SectionId::dwo_name, detail)?;
    dwarf.debug_info = types_last(joined(".debug_info.dwo")?).map_err(|error| damaged(path, error))?.into();
    if detail == Detail::Variables {
        dwarf.debug_types = joined(".debug_types.dwo")?.into();
    }
    dwarf.make_dwo(&wanted.parent);
    let unit = dwarf.units().next().and_then(|header| header.map(|header| dwarf.unit(header)).transpose());
    match unit.map_err(|error| damaged(path, error))? {
        Some(unit) if unit.dwo_id == Some(wanted.dwo_id) => Ok(dwarf),
        _ => Err(Unavailable::StaleDebugFile { path: path.into() }),
    }
}

/// Moves the type units at the start to the end, since addr2line takes the first unit for the code's.
fn types_last(units: Reader) -> gimli::Result<Reader> {
    let (mut headers, mut types) = (DebugInfo::from(units.clone()).units(), 0);
    while let Some(header) = headers.next()?.filter(|header| matches!(header.type_(), UnitType::SplitType { .. })) {
        types += header.length_including_self();
    }
    let (before, after) = units.bytes().split_at(types);
    Ok(if types == 0 { units } else { Reader::new([after, before].concat().into(), units.endian()) })
}

/// Units are looked up by their id, so a package of another build only fails to have them.
fn open_packages(skeleton: &Path, search: &Search) -> Vec<(PathBuf, DwarfPackage<Reader>)> {
    let mut owners = search.places.copies_of(&search.path);
    owners.extend([skeleton.into(), skeleton.with_extension("")]);
    owners.sort();
    owners.dedup();
    let open = |owner: &PathBuf| {
        let path = owner.with_added_extension("dwp");
        let package = search.problems.note(open_package(&path))?;
        Some((path, package))
    };
    owners.iter().filter_map(open).collect()
}

fn open_package(path: &Path) -> Result<DwarfPackage<Reader>, Unavailable> {
    let file = Elf::open(path)?;
    let mut failure = None;
    let section = |id: SectionId| {
        reader(&file, id.dwo_name()).map_err(|error| {
            failure = Some(error);
            gimli::Error::Io
        })
    };
    let package = DwarfPackage::load(section, reader(&file, None)?);
    package.map_err(|error| failure.unwrap_or_else(|| damaged(path, error)))
}
