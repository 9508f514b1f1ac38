//! The mapping of a file's start, for readers that take its address for the file's.
//!
//! hotspot otherwise assumes that code is as far into memory as it is into the file, which is not so with lld or mold.
//! perf gives it that mapping by recording all data mappings whenever it copies stacks.

use std::fs::File;
use std::os::unix::fs::FileExt;

use object::NativeEndian as Native;
use object::elf::{FileHeader64, PF_X, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};
use tachy_format::record::{Mmap, MmapDetails};
use tachy_kernel::page_size;

/// Linkers put the list of segments right after the header.
const HEADERS_SIZE: usize = 4096;

/// The mapping that the loader made before this one of `file`'s code, if its address cannot be guessed.
pub(crate) fn before<'a>(code: &Mmap<'a>, file: &File) -> Option<Mmap<'a>> {
    let (mut bytes, page) = ([0; HEADERS_SIZE], page_size() as u64);
    let size = file.read_at(&mut bytes, 0).ok()?;
    let segments = FileHeader64::<Native>::parse(&bytes[..size]).ok()?.program_headers(Native, &bytes[..size]).ok()?;
    let mut loaded = segments.iter().filter(|segment| segment.p_type(Native) == PT_LOAD);
    let first = loaded.next().filter(|first| first.p_offset(Native) == 0 && !first.p_flags(Native).contains(PF_X))?;
    let own =
        loaded.find(|it| it.p_flags(Native).contains(PF_X) && it.p_offset(Native) & !(page - 1) == code.offset)?;
    let distance = (own.p_vaddr(Native) & !(page - 1)).checked_sub(first.p_vaddr(Native))?;
    let length = first.p_memsz(Native).checked_next_multiple_of(page)?.min(distance);
    let details = code.details.map(|details| MmapDetails { protection: libc::PROT_READ as u32, ..details });
    let start = code.start.checked_sub(distance).filter(|_| distance != code.offset && length > 0)?;
    Some(Mmap { start, length, offset: 0, is_data: true, details, ..*code })
}
