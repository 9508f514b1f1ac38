//! The parts of a table, for views that lay them out themselves.

use tachy_analysis::Tally;
use tachy_analysis::profile::{Key, MeasureKind, Profile, Row, Table};

use super::cells::{CellStyle, write_cell};
use super::{Field, FieldKind, memory};

/// A column's heading.
pub fn heading_text(profile: &Profile, table: &Table, field: &Field) -> String {
    match field.kind {
        FieldKind::Percent(MeasureKind::Own) if profile.query().children => "Self".into(),
        _ => memory::heading(profile, table, field).unwrap_or_else(|| field.heading.into()),
    }
}

/// What a row has in the column of one of the query's keys.
pub fn key_text(profile: &Profile, table: &Table, row: Row, field: &Field, nanoseconds: bool) -> String {
    let (keys, mut text) = (&profile.query().keys, String::new());
    let Some(index) = keys.iter().position(|key| field.key() == Some(*key)) else { return text };
    let (key, cell) = (keys[index], profile.cell(row, index));
    let file_key = if matches!(key, Key::SymbolFrom | Key::AddressFrom) { Key::DsoFrom } else { Key::Dso };
    let samples = table.events.iter().map(|totals| profile.measure(row, totals.event).own.samples);
    let style = CellStyle { key, nanoseconds, names_file: !keys.contains(&file_key) };
    // Writing to a string cannot fail.
    let _ = write_cell(&mut text, field.scale(cell, samples.sum()).as_ref().unwrap_or(cell), style);
    text
}

/// Sentences on what a table's figures are, and what they leave out. An estimate is called one here.
pub fn table_notes(profile: &Profile, table: &Table, tally: &Tally) -> Vec<String> {
    memory::notes(profile, table, tally).lines().map(|line| line.trim_start_matches("# ").into()).collect()
}
