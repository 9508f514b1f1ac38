//! Cells as text.

use std::fmt::Write;

use tachy_analysis::profile::{Cell, DataKey, Key};
use tachy_format::{CpuMode, DataSource};

use crate::script::text::hex_digits;
use crate::{data_source, printable};

/// What the text of a cell depends on besides the cell.
#[derive(Clone, Copy)]
pub(super) struct CellStyle {
    pub key: Key,
    pub nanoseconds: bool,
    /// No other column names the file, so an unknown address must.
    pub names_file: bool,
}

#[inline]
fn mode_label(mode: CpuMode) -> &'static str {
    match mode {
        CpuMode::User => "[.] ",
        CpuMode::Kernel => "[k] ",
        CpuMode::GuestKernel => "[g] ",
        CpuMode::GuestUser => "[u] ",
        CpuMode::Hypervisor | CpuMode::Unknown => "[H] ",
    }
}

/// Appends a cell's text.
pub(super) fn write_cell(out: &mut String, cell: &Cell, style: CellStyle) -> std::fmt::Result {
    let is_line = matches!(style.key, Key::SourceLine | Key::SourceLineFrom);
    if let (Cell::Function { mode, .. } | Cell::Address { mode, .. }, false) = (cell, is_line) {
        out.push_str(mode_label(*mode));
    }
    match cell {
        Cell::Text(text) => out.write_str(&printable(text)),
        Cell::Task { id, name } => write!(out, "{id:7}:{}", printable(name)),
        Cell::Number(cpu) if matches!(style.key, Key::Cpu | Key::Socket) => write!(out, "{cpu:03}"),
        Cell::Number(size) if matches!(style.key, Key::Data(DataKey::PageSize | DataKey::CodePageSize)) => {
            out.write_str(&page_size(*size))
        }
        Cell::Number(number) => write!(out, "{number}"),
        Cell::Time(time) if style.nanoseconds => write!(out, "{}.{:09}", time / 1_000_000_000, time % 1_000_000_000),
        Cell::Time(time) => write!(out, "{}.{:06}", time / 1_000_000_000, time % 1_000_000_000 / 1000),
        Cell::Flag(flag) => out.write_str(match (style.key, flag) {
            (Key::InTransaction, true) => "T",
            (Key::Aborted, true) => "A",
            (Key::InTransaction | Key::Aborted, false) => ".",
            (_, true) => "Y",
            (_, false) => "N",
        }),
        Cell::Function { name, offset: Some(offset), .. } if is_line => write!(out, "{}+{offset}", printable(name)),
        Cell::Address { offset, dso: Some(dso), .. } if is_line => write!(out, "{}[{offset:x}]", printable(dso)),
        Cell::Address { .. } if is_line => out.write_str("??:0"),
        Cell::Address { offset, dso, .. } if dso.is_none() || !style.names_file || offset >> 63 != 0 => {
            write_address(out, *offset)
        }
        Cell::Function { .. } | Cell::Address { .. } => write_code(out, cell),
        Cell::Source(source) => out.write_str(&data_source::words(source_part(style.key), *source)),
        Cell::Data { address, .. } if style.key == Key::Data(DataKey::CodeAddress) => write!(out, "{address:#x}"),
        Cell::Data { address, variable, mode } => {
            out.push_str(mode_label(*mode));
            match variable {
                Some((name, offset)) => write!(out, "{}+{offset:#x}", printable(name)),
                None => write_address(out, *address),
            }
        }
        _ => out.write_str(match style.key {
            Key::Dso | Key::DsoFrom | Key::SourceFile | Key::Data(DataKey::Mapping | DataKey::Variable) => "[unknown]",
            Key::Data(DataKey::Type | DataKey::TypeLine) => "(unknown)",
            Key::Data(DataKey::TypeOffset) => "(unknown) +0 (no field)",
            Key::Cpu | Key::Socket => "-001",
            Key::Parent => "[other]",
            Key::SymbolSize | Key::DsoSize => "unknown",
            Key::CgroupNamespace => "0/0x0",
            Key::Cycles => "-",
            _ => "N/A",
        }),
    }
}

/// A cell's text, beside a column that names its file.
pub fn cell_text(cell: &Cell, key: Key) -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = write_cell(&mut text, cell, CellStyle { key, nanoseconds: false, names_file: false });
    text
}

fn source_part(key: Key) -> fn(DataSource, &mut Vec<u8>) {
    match key {
        Key::Data(DataKey::Operation) => data_source::put_operation,
        Key::Data(DataKey::Snoop) => data_source::put_snoop,
        Key::Data(DataKey::Tlb) => data_source::put_tlb,
        Key::Data(DataKey::Locked) => data_source::put_lock,
        Key::Data(DataKey::Blocked) => data_source::put_block,
        Key::Data(DataKey::HardwareRegion) => data_source::put_region,
        _ => data_source::put_level,
    }
}

/// `4K`, `2M` or `1G`.
pub(crate) fn page_size(bytes: u64) -> String {
    let unit = [(30, 'G'), (20, 'M'), (10, 'K')].into_iter().find(|(shift, _)| bytes >> shift > 0);
    unit.map_or("N/A".into(), |(shift, unit)| format!("{}{unit}", bytes >> shift))
}

/// Sixteen digits after `0x`. By hand, because a stripped program has a row for every address.
fn write_address(out: &mut String, address: u64) -> std::fmt::Result {
    out.push_str(if address == 0 { "" } else { "0x" });
    out.write_str(str::from_utf8(&hex_digits(address).to_be_bytes()).unwrap_or_default())
}

fn write_code(out: &mut String, cell: &Cell) -> std::fmt::Result {
    match cell {
        Cell::Function { name, start, offset, .. } => {
            out.push_str(&printable(name));
            offset.map_or(Ok(()), |offset| write!(out, "+{offset:#x}"))?;
            out.write_str(if start.is_none() { " (inlined)" } else { "" })
        }
        // Kernel addresses need no file to tell them apart.
        Cell::Address { offset, dso: Some(dso), .. } if offset >> 63 == 0 => {
            write!(out, "{}+{offset:#x}", printable(dso))
        }
        Cell::Address { offset: 0, .. } => out.write_str("0"),
        Cell::Address { offset, .. } => write!(out, "{offset:#x}"),
        _ => out.write_str("[unknown]"),
    }
}

/// A frame as call trees show it: its function, or its file and offset, and its line if it has one.
pub fn frame_label(code: &Cell, line: Option<&Cell>) -> String {
    let mut label = String::new();
    // Writing to a string cannot fail.
    let _ = match (code, line) {
        (Cell::Function { name, start, .. }, Some(Cell::Text(line))) => {
            write!(label, "{} {}{}", printable(name), printable(line), if start.is_none() { " (inlined)" } else { "" })
        }
        (_, Some(with_offset @ Cell::Function { .. })) => write_code(&mut label, with_offset),
        _ => write_code(&mut label, code),
    };
    label
}
