//! A function's unwind table, placed after its code.

use gimli::write::{EndianVec, Writer};
use gimli::{BaseAddresses, CieOrFde, EhFrame, RunTimeEndian, UnwindSection};

use super::image::TEXT_OFFSET;

/// Its version, then the encodings of the table's address, of the count and of the entries.
const INDEX_START: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
/// Where an entry has its function's address.
const ADDRESS_FIELD: usize = 8;

/// The `.eh_frame` for this address, and the `.eh_frame_hdr` that follows it. `None` if the table is damaged.
pub(super) fn sections(table: &[u8], address: u64, endian: RunTimeEndian, address_size: u8) -> Option<[Vec<u8>; 2]> {
    let (mut section, bases) = (EhFrame::new(table, endian), BaseAddresses::default().set_eh_frame(address));
    section.set_address_size(address_size);
    let (mut entries, mut functions) = (section.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry {
            functions.push(partial.parse(EhFrame::cie_from_offset).ok()?);
        }
    }
    let mut frames = EndianVec::new(endian);
    frames.write(table).ok()?;
    let mut starts: Vec<_> = functions.iter().map(|it| (it.initial_address(), address + it.offset() as u64)).collect();
    // Run times disagree on where the table will be, but a lone entry can only mean the function.
    if let [lone] = &functions[..]
        && lone.cie().fde_address_encoding() == Some(gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4)
    {
        let field = lone.offset() + ADDRESS_FIELD;
        frames.write_u32_at(field, TEXT_OFFSET.wrapping_sub(address + field as u64) as u32).ok()?;
        starts[0].0 = TEXT_OFFSET;
    }
    // The index is aligned.
    frames.write(&[0; 3][..table.len().next_multiple_of(4) - table.len()]).ok()?;
    starts.sort_unstable();

    let (mut index, own) = (EndianVec::new(endian), address + frames.len() as u64);
    let entries = starts.iter().flat_map(|(start, entry)| [start.wrapping_sub(own), entry.wrapping_sub(own)]);
    index.write(&INDEX_START).ok()?;
    for word in [address.wrapping_sub(own + 4), starts.len() as u64].into_iter().chain(entries) {
        index.write_u32(word as u32).ok()?;
    }
    Some([frames.into_vec(), index.into_vec()])
}
