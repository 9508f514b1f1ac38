//! Finds the file into which dwz moved the DWARF that several programs share.

use std::path::{Path, PathBuf};

use gimli::Reader as _;

use crate::Unavailable;
use crate::bytes::string_at;
use crate::debuginfod::Artifact;
use crate::elf::Elf;
use crate::search::{Search, path_from};

struct Link {
    path: PathBuf,
    /// A build id, or DWARF 5's checksum.
    id: Vec<u8>,
}

/// `None` if the file needs no supplement.
pub(super) fn find(file: &Elf, search: &Search) -> Result<Option<Elf>, Unavailable> {
    let Some(link) = gnu_link(file).or_else(|| standard_link(file).filter(|link| link.path != Path::new(""))) else {
        return Ok(None);
    };
    let mut candidates = if link.path.is_absolute() {
        search.places.copies_of(&link.path)
    } else {
        // The link counts from where the file really is, and `.build-id` holds symbolic links.
        let homes = file.path.canonicalize().into_iter().chain([file.path.clone()]);
        homes.map(|home| home.with_file_name(&link.path)).collect()
    };
    candidates.extend(search.places.debug_files_by_id(Some(&link.id)));
    let open = |path: &PathBuf| {
        let candidate = Elf::open(path)?;
        let own = standard_link(&candidate).filter(|own| own.path == Path::new(""));
        let id = own.map(|own| own.id).or_else(|| candidate.build_id.clone());
        if id.as_ref() == Some(&link.id) {
            Ok(candidate)
        } else {
            Err(Unavailable::StaleDebugFile { path: path.clone() })
        }
    };
    let nearby = candidates.iter().find_map(|path| search.problems.note(open(path)));
    let found = nearby.or_else(|| search.download(&link.id, Artifact::DebugInfo));
    found.map(Some).ok_or(Unavailable::DebugFileNotFound { path: link.path })
}

fn gnu_link(file: &Elf) -> Option<Link> {
    let data = file.data(file.section(".gnu_debugaltlink")?).ok()?;
    let path = string_at(&data, 0);
    Some(Link { path: path_from(path).into(), id: data.get(path.len() + 1..)?.to_vec() })
}

/// `.debug_sup` is in both files. The supplement's has no path.
fn standard_link(file: &Elf) -> Option<Link> {
    let data = file.debug_section(".debug_sup").ok()?;
    // After the version and the flag that marks the supplement.
    let mut rest = gimli::EndianSlice::new(data.get(3..)?, file.dwarf_endian());
    let path = path_from(rest.read_null_terminated_slice().ok()?.slice()).into();
    let size = rest.read_uleb128().ok()?.try_into().ok()?;
    Some(Link { path, id: rest.slice().get(..size)?.to_vec() })
}
