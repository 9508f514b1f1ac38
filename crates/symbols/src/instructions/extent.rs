//! Where a function without a symbol starts and ends.

use std::ops::Range;

use gimli::{BaseAddresses, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};
use object::{Endianness, elf};

use crate::elf::Elf;
use crate::unwind::Arch;

/// `None` for an architecture whose instructions are not decoded.
pub(crate) fn arch_of(image: &Elf) -> Option<Arch> {
    match (image.machine, image.is_64, image.endian) {
        (elf::EM_X86_64, true, _) => Some(Arch::X86_64),
        (elf::EM_AARCH64, true, Endianness::Little) => Some(Arch::Aarch64),
        _ => None,
    }
}

/// The addresses of the entry of `.eh_frame` that covers this one.
pub(crate) fn by_unwind_table(image: &Elf, address: u64) -> Option<Range<u64>> {
    let header = image.unwind_header.and_then(|at| Some((at.address, image.bytes.slice(at.offset, at.file_size)?)));
    let bases = BaseAddresses::default().set_eh_frame_hdr(header.as_ref().map_or(0, |(start, _)| *start));
    let header = header.as_ref().and_then(|(_, bytes)| EhFrameHdr::new(bytes, LittleEndian).parse(&bases, 8).ok());
    let (start, bytes) = match image.section(".eh_frame") {
        Some(section) => (section.address, image.data(section).ok()?),
        None => header.as_ref()?.eh_frame_ptr().direct().ok().and_then(|at| Some((at, image.loaded_from(at)?)))?,
    };
    let (bases, mut section) = (bases.set_eh_frame(start), EhFrame::new(&bytes, LittleEndian));
    section.set_address_size(8);
    let entry = match header.as_ref().and_then(|header| header.table()) {
        Some(table) => table.fde_for_address(&section, &bases, address, EhFrame::cie_from_offset),
        None => section.fde_for_address(&bases, address, EhFrame::cie_from_offset),
    };
    entry.ok().map(|entry| entry.initial_address()..entry.end_address())
}
