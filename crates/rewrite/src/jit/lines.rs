//! A function's source lines, as DWARF.

use gimli::write::{Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Sections};
use gimli::{Encoding, Format, LineEncoding, RunTimeEndian};
use tachy_symbols::jit::{Dump, Entry, SourceLine};

use super::image::{Function, TEXT_OFFSET};

/// V8 and LLVM add this to the address of every line, for the ELF header that old versions of perf put before the code.
const OLD_HEADER_SIZE: u64 = 0x40;

/// What a dump has added to its lines' addresses. Nothing in it says so, but then no line starts any earlier, and
/// some start exactly there or seem to lie beyond their function.
pub(super) fn bias(dump: &Dump) -> u64 {
    let (mut latest, mut is_suspect) = (None, false);
    for (_, entry) in dump.entries().flatten() {
        match entry {
            Entry::Lines { address, lines } => {
                let offsets = || lines.iter().filter_map(|line| line.address.checked_sub(address));
                match offsets().min() {
                    Some(..OLD_HEADER_SIZE) => return 0,
                    first => is_suspect |= first == Some(OLD_HEADER_SIZE),
                }
                latest = offsets().max().map(|last| (address, last));
            }
            Entry::Load { address, size, .. } => {
                is_suspect |= latest.take().is_some_and(|it| it.0 == address && it.1 > size)
            }
            _ => {}
        }
    }
    if is_suspect { OLD_HEADER_SIZE } else { 0 }
}

/// The lines that are within a function, in order, with offsets for addresses.
pub(super) fn rows<'a>(
    mut lines: Vec<SourceLine<'a>>,
    function: &'a [u8],
    start: u64,
    size: u64,
) -> Vec<SourceLine<'a>> {
    for line in &mut lines {
        line.address = line.address.wrapping_sub(start);
        if line.file.iter().any(u8::is_ascii_control) || str::from_utf8(line.file).is_err() {
            line.file = script_of(function, line.file.len()).unwrap_or_default();
        }
    }
    lines.retain(|line| line.address < size && !line.file.is_empty());
    lines.sort_by_key(|line| line.address);
    lines
}

/// The script in one of V8's names, such as `JS:*inner /app/work.js:2:15`, if it has this length.
fn script_of(function: &[u8], length: usize) -> Option<&[u8]> {
    let placed = function.rsplitn(3, |byte| *byte == b':').nth(2)?;
    placed.get(placed.len().checked_sub(length + 1)?..)?.strip_prefix(b" ")
}

/// The name and contents of each section.
pub(super) fn sections(
    Function { name, code, rows, .. }: &Function<'_>,
    endian: RunTimeEndian,
    address_size: u8,
) -> gimli::write::Result<Vec<(&'static str, Vec<u8>)>> {
    let Some(first) = rows.first() else { return Ok(Vec::new()) };
    let (encoding, text) =
        (Encoding { format: Format::Dwarf32, version: 4, address_size }, |text: &[u8]| LineString::String(text.into()));
    let mut program = LineProgram::new(encoding, LineEncoding::default(), text(b"."), None, text(first.file), None);
    program.begin_sequence(Some(Address::Constant(TEXT_OFFSET)));
    for row in rows {
        let file = program.add_file(text(row.file), program.default_directory(), None);
        let state = program.row();
        (state.address_offset, state.file, state.line) = (row.address, file, row.line.into());
        program.generate_row();
    }
    program.end_sequence(code.len() as u64);

    let mut dwarf = DwarfUnit::new(encoding);
    dwarf.unit.line_program = program;
    let root = dwarf.unit.root();
    let function = dwarf.unit.add(root, gimli::DW_TAG_subprogram);
    for (entry, name) in [(root, first.file), (function, *name)] {
        let entry = dwarf.unit.get_mut(entry);
        entry.set(gimli::DW_AT_name, AttributeValue::String(name.into()));
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(TEXT_OFFSET)));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(code.len() as u64));
    }
    let (mut sections, mut all) = (Sections::new(EndianVec::new(endian)), Vec::new());
    dwarf.write(&mut sections)?;
    sections.for_each(|id, bytes| {
        all.extend((!bytes.slice().is_empty()).then(|| (id.name(), bytes.slice().to_vec())));
        Ok::<_, gimli::write::Error>(())
    })?;
    Ok(all)
}
