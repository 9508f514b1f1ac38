//! Units' line tables.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gimli::{AttributeValue, ColumnType, DwAt};

use super::{DebugInfo, Instance, SourceLine};
use crate::dwarf::Reader;
use crate::types::entries::Entry;

/// The most rows that are read of one unit, and the most files.
const MAX_ROWS: usize = 1 << 24;
const MAX_FILES: usize = 1 << 16;
/// The most bytes that are kept of each part of a path.
const MAX_PATH: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub address: u64,
    pub file: usize,
    pub line: u32,
    pub column: u32,
    pub is_statement: bool,
    ends_prologue: bool,
}

impl DebugInfo<'_> {
    /// The paths that a unit's file numbers stand for.
    pub(super) fn files(&mut self, number: usize) -> Arc<[Arc<str>]> {
        if let Some(known) = self.files.get(&number) {
            return known.clone();
        }
        let read = |(dwarf, unit): (Arc<gimli::Dwarf<Reader>>, gimli::Unit<Reader>)| {
            let header = unit.line_program.as_ref()?.header();
            let text = |reader: Reader| {
                String::from_utf8_lossy(&reader.bytes()[..reader.bytes().len().min(MAX_PATH)]).into_owned()
            };
            let path = |file: &gimli::FileEntry<Reader>| {
                let parts = [file.directory(header).filter(|_| file.directory_index() != 0), Some(file.path_name())];
                let parts = parts.into_iter().flatten().filter_map(|part| dwarf.attr_string(&unit, part).ok());
                let path: PathBuf = unit.comp_dir.clone().into_iter().chain(parts).map(text).collect();
                Path::components(&path).as_path().to_string_lossy().into()
            };
            // Files count from 1 before DWARF 5.
            let numbers = 0..=header.file_names().len().min(MAX_FILES) as u64;
            Some(numbers.map(|number| header.file(number).map_or_else(Arc::default, path)).collect())
        };
        let files = self.graph().units.with_lines(number).and_then(read).unwrap_or_default();
        self.files.entry(number).or_insert(files).clone()
    }

    /// By address, without the code that the linker discarded.
    pub(super) fn rows(&mut self, number: usize) -> Arc<[Row]> {
        if let Some(known) = self.rows.get(&number) {
            return known.clone();
        }
        let program = self.graph().units.with_lines(number).and_then(|(_, unit)| unit.line_program);
        let mut all = program.map(|program| read_rows(program, self.lowest)).unwrap_or_default();
        all.sort_by_key(|row| row.address);
        self.rows.entry(number).or_insert(all.into()).clone()
    }

    /// The line that the first entries with these attributes give.
    pub(super) fn line_in(&mut self, lineage: &[Entry], file: DwAt, line: DwAt) -> Option<SourceLine> {
        let line = lineage.iter().find_map(|entry| entry.number(line))?.try_into().ok().filter(|line| *line > 0)?;
        let (unit, index) = lineage.iter().find_map(|entry| match entry.raw.attr_value(file)? {
            AttributeValue::FileIndex(index) => Some((entry.unit.number, index)),
            other => Some((entry.unit.number, other.udata_value()?)),
        })?;
        Some(SourceLine { file: self.files(unit).get(usize::try_from(index).ok()?)?.clone(), line })
    }

    /// The line that the instruction at an address belongs to.
    pub fn line_at(&mut self, address: u64) -> Option<SourceLine> {
        let unit = self.unit_at(address)?;
        let rows = self.rows(unit);
        let before = &rows[..rows.partition_point(|row| row.address <= address)];
        let here = before.iter().rev().take_while(|row| row.address == address).find(|row| row.is_statement);
        let row = here.or(before.last()).filter(|row| row.line > 0)?;
        Some(SourceLine { file: self.files(unit).get(row.file)?.clone(), line: row.line })
    }

    /// Where a function has set up its frame and stored its parameters.
    pub fn after_prologue(&mut self, function: &Instance) -> Option<u64> {
        let (rows, code) =
            (self.rows(function.body.unit), function.ranges.iter().find(|it| it.contains(&function.entry))?);
        let within = &rows[rows.partition_point(|row| row.address < function.entry)..];
        let mut within = within.iter().take_while(|row| row.address < code.end);
        // GCC does not mark it, but gives the prologue a row of its own.
        let marked = within.clone().find(|row| row.ends_prologue);
        marked.or_else(|| within.find(|row| row.address > function.entry && row.is_statement)).map(|row| row.address)
    }
}

fn read_rows(program: gimli::IncompleteLineProgram<Reader>, lowest: u64) -> Vec<Row> {
    let (mut rows, mut all, mut sequence) = (program.rows(), Vec::new(), Vec::<Row>::new());
    for _ in 0..MAX_ROWS {
        let Ok(Some((_, row))) = rows.next_row() else { break };
        if row.end_sequence() {
            let is_kept = sequence.first().is_some_and(|first| first.address >= lowest);
            all.extend(sequence.drain(..).filter(|kept| is_kept && kept.address < row.address()));
            continue;
        }
        sequence.push(Row {
            address: row.address(),
            file: row.file_index() as usize,
            line: row.line().map_or(0, |line| line.get() as u32),
            column: if let ColumnType::Column(column) = row.column() { column.get() as u32 } else { 0 },
            is_statement: row.is_stmt(),
            ends_prologue: row.prologue_end(),
        });
    }
    all
}
