//! The columns of a table as text: their widths, their headings, and what each row has in them.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::ops::Range;

use tachy_analysis::profile::{Cell, DataKey, Key, MeasureKind, Profile, Row, Table};

use super::cells::{CellStyle, write_cell};
use super::{Field, FieldKind, Layout, average, heading_text, percent};
use crate::printable;

const PERCENT_WIDTH: usize = 8;
const COUNT_WIDTH: usize = 12;
/// `[.] 0x` and sixteen digits.
const ADDRESS_WIDTH: usize = 22;
/// A longer name pushes the rest of its own row along, rather than widening every row.
const MAX_WIDTH: usize = 1024;

const SPACES: &str = match str::from_utf8(&[b' '; MAX_WIDTH]) {
    Ok(spaces) => spaces,
    Err(_) => unreachable!(),
};

/// The least percentages that are red and green, with the codes of those.
const COLOURS: [(f64, &str); 2] = [(5.0, "\x1b[31m"), (0.5, "\x1b[32m")];

/// Columns with no more cells than this have each written once.
const FEW_CELLS: usize = 64;

pub(super) struct Column {
    pub field: Field,
    pub heading: String,
    /// The key's index in the query, and how its cells are written.
    key: Option<(usize, CellStyle)>,
    pub width: usize,
    /// The width was asked for, so longer names are cut to it.
    is_fixed: bool,
    /// The ranks of its cells, each with its padded text and the bytes before the padding, if they are few and plain.
    written: Vec<(u32, String, usize)>,
}

/// Those of the layout's columns that this table has: not the fields of other tracepoints, nor keys of deeper levels.
pub(super) fn columns(profile: &Profile, table: &Table, rows: &[Row], layout: &Layout) -> Vec<Column> {
    let (query, used) = (profile.query(), profile.cells(rows));
    let column = |(place, field): (usize, &Field)| {
        let key = field.key().and_then(|key| {
            let file_key = if matches!(key, Key::SymbolFrom | Key::AddressFrom) { Key::DsoFrom } else { Key::Dso };
            // The default columns for branches name only the source's file, and perf's layout is kept there.
            let names_file = !query.keys.contains(&file_key) && !query.keys.contains(&Key::DsoFrom);
            Some((
                query.keys.iter().position(|asked| *asked == key)?,
                CellStyle { key, nanoseconds: layout.nanoseconds, names_file },
            ))
        });
        let cells = || key.into_iter().flat_map(|(index, _)| used.of(index));
        let is_absent = matches!(field.key(), Some(Key::TraceField(_))) && cells().all(|(_, it)| *it == Cell::Unknown);
        if is_absent || field.key().is_some() && key.is_none() {
            return None;
        }
        let (widest, few) = key.map(|(index, style)| survey(used.of(index), style)).unwrap_or_default();
        let width = match (field.kind, key) {
            (FieldKind::Percent(_) | FieldKind::Average(_), _) => PERCENT_WIDTH * table.events.len(),
            (FieldKind::Count(_), _) => COUNT_WIDTH * table.events.len(),
            (FieldKind::Key(Key::Cpu | Key::Socket), _) => 0,
            (FieldKind::Key(Key::Data(DataKey::Weight(_))), _) => COUNT_WIDTH,
            (FieldKind::Key(_), _) => widest.min(MAX_WIDTH),
        };
        let heading = printable(&heading_text(profile, table, field)).into_owned();
        let asked = layout.widths.get(place).filter(|width| **width > 0).map(|&asked| match key {
            Some(_) => asked.min(MAX_WIDTH),
            None => asked.min(MAX_WIDTH) * table.events.len(),
        });
        let width = asked.unwrap_or(width.max(heading.len().min(MAX_WIDTH)));
        let is_plain = layout.separator.is_none()
            && asked.is_none()
            && key.is_some_and(|(_, style)| !is_set_right(style.key))
            && cells().take(few.len()).all(|(_, cell)| field.scale(&cell, 1).is_none());
        let padded = |(rank, text): (u32, String)| (rank, format!("{text:width$}"), text.len());
        let written = few.into_iter().filter(|_| is_plain).map(padded).collect();
        Some(Column { field: *field, key, width, is_fixed: asked.is_some(), heading, written })
    };
    layout.fields.iter().enumerate().filter_map(column).collect()
}

/// The width of the widest cell, and all the cells as they are written if they are few.
fn survey<'a>(cells: impl Iterator<Item = (u32, Cow<'a, Cell>)>, style: CellStyle) -> (usize, Vec<(u32, String)>) {
    let (mut widest, mut text, mut written) = (0, String::new(), Vec::new());
    for (rank, cell) in cells {
        let is_address = matches!((&*cell, style.key), (Cell::Address { .. }, Key::Symbol) if !style.names_file)
            || matches!(*cell, Cell::Data { variable: None, .. });
        if is_address && written.len() > FEW_CELLS {
            widest = widest.max(ADDRESS_WIDTH);
            continue;
        }
        text.clear();
        let length = write_cell(&mut text, &cell, style).map_or(0, |()| text.chars().count());
        widest = widest.max(if is_address { ADDRESS_WIDTH } else { length });
        written.extend((written.len() <= FEW_CELLS).then(|| (rank, text.clone())));
    }
    written.truncate(if written.len() > FEW_CELLS { 0 } else { FEW_CELLS });
    (widest, written)
}

impl Column {
    /// Its heading, in its width unless there is a separator.
    pub fn padded_heading(&self, layout: &Layout) -> String {
        match (&layout.separator, self.key) {
            (Some(_), _) => self.heading.trim_start().to_string(),
            (None, Some((_, style))) if !is_set_right(style.key) => format!("{:<1$}", self.heading, self.width),
            (None, _) => format!("{:>1$}", self.heading, self.width),
        }
    }
}

pub(super) fn headings(columns: &[Column], layout: &Layout) -> String {
    let names: Vec<String> = columns.iter().map(|column| column.padded_heading(layout)).collect();
    let names = names.join(layout.separator.as_deref().unwrap_or("  "));
    if layout.separator.is_some() {
        return format!("# {names}\n");
    }
    format!(
        "# {names}\n# {}\n#\n",
        columns.iter().map(|column| ".".repeat(column.width)).collect::<Vec<_>>().join("  ")
    )
}

/// Appends what a row has in these columns, without ending the line.
pub(super) fn write_row(
    text: &mut String,
    profile: &Profile,
    table: &Table,
    columns: &[Column],
    row: Row,
    layout: &Layout,
) -> std::fmt::Result {
    write_columns(text, (profile, table, layout), (columns, 0..columns.len()), row)
}

/// Writes rows one after another into one text. Most rows of a large table differ from the last only at their end.
pub(super) struct RowWriter<'a> {
    of: (&'a Profile, &'a Table, &'a Layout),
    columns: &'a [Column],
    /// Equal measures mean equal figures.
    is_plain: bool,
    /// The last row, and where all but its last column is in the text.
    last: Option<(Row, Range<usize>)>,
}

impl<'a> RowWriter<'a> {
    pub fn new(of: (&'a Profile, &'a Table, &'a Layout), columns: &'a [Column]) -> Self {
        use MeasureKind::{Kernel, Own, Samples, Total, User};
        let is_plain = columns.iter().all(|column| match column.field.kind {
            FieldKind::Percent(kind) | FieldKind::Count(kind) => matches!(kind, Own | Total | Samples | Kernel | User),
            FieldKind::Average(_) => false,
            FieldKind::Key(_) => true,
        });
        Self { of, columns, is_plain, last: None }
    }

    /// As [`write_row`].
    pub fn write(&mut self, text: &mut String, row: Row) -> std::fmt::Result {
        let ((profile, table, _), last_column) = (self.of, self.columns.len().saturating_sub(1));
        let starts_alike = |(last, _): &&(Row, Range<usize>)| {
            let mut keys = self.columns[..last_column].iter().filter_map(|column| column.key);
            keys.all(|(key, _)| profile.rank(row, key) == profile.rank(*last, key))
                && table.events.iter().all(|it| profile.measure(row, it.event) == profile.measure(*last, it.event))
        };
        if let Some((_, start)) = self.last.as_ref().filter(|_| self.is_plain).filter(starts_alike) {
            text.extend_from_within(start.clone());
        } else {
            let start = text.len();
            write_columns(text, self.of, (self.columns, 0..last_column), row)?;
            self.last = Some((row, start..text.len()));
        }
        write_columns(text, self.of, (self.columns, last_column..self.columns.len()), row)
    }
}

fn write_columns(
    text: &mut String,
    (profile, table, layout): (&Profile, &Table, &Layout),
    (columns, which): (&[Column], Range<usize>),
    row: Row,
) -> std::fmt::Result {
    let separator = layout.separator.as_deref();
    for (index, column) in which.clone().zip(&columns[which]) {
        match separator {
            None => text.push_str("  "),
            Some(separator) => text.push_str(if index == 0 { "" } else { separator }),
        }
        let Some((key, style)) = column.key else {
            write_figures(text, profile, table, column, row, layout)?;
            continue;
        };
        let is_padded = index + 1 < columns.len() || pads_at_end(style.key);
        let known = match &column.written[..] {
            [] => None,
            [only] => Some(only),
            few => few.binary_search_by_key(&profile.rank(row, key), |(rank, ..)| *rank).ok().map(|index| &few[index]),
        };
        if let Some((_, padded, length)) = known {
            text.push_str(if is_padded { padded } else { &padded[..*length] });
            continue;
        }
        let (start, cell) = (text.len(), profile.passing_cell(profile.rank(row, key), key));
        let samples = || table.events.iter().map(|it| profile.measure(row, it.event).own.samples);
        let scaled = matches!(*cell, Cell::Number(_)).then(|| column.field.scale(&cell, samples().sum())).flatten();
        write_cell(text, scaled.as_ref().unwrap_or(&cell), style)?;
        if let Some(separator) = separator {
            let cell = text.split_off(start);
            text.push_str(&separated(cell.trim_start(), separator));
            continue;
        }
        if let Some((end, _)) = column.is_fixed.then(|| text[start..].char_indices().nth(column.width)).flatten() {
            text.truncate(start + end);
        } else if is_padded {
            let length = text[start..].chars().count();
            let is_right = is_set_right(style.key) && layout.hierarchy.is_none();
            text.insert_str(if is_right { start } else { text.len() }, &SPACES[..column.width.saturating_sub(length)]);
        }
    }
    Ok(())
}

fn is_set_right(key: Key) -> bool {
    matches!(key, Key::Socket | Key::SymbolSize | Key::DsoSize | Key::TraceField(_))
}

/// perf pads the short columns even when they are last.
fn pads_at_end(key: Key) -> bool {
    !matches!(
        key,
        Key::Symbol
            | Key::SymbolFrom
            | Key::Address
            | Key::AddressFrom
            | Key::SourceLine
            | Key::SourceFile
            | Key::Trace
            | Key::Time
    )
}

/// A cell that cannot split a line, open a quotation, or be run by a spreadsheet as a formula.
pub(crate) fn separated(cell: &str, separator: &str) -> String {
    let is_harmless = cell.len() == 1 || cell == "-001" || !cell.starts_with(['=', '+', '-', '@', '"']);
    format!("{}{}", if is_harmless { "" } else { "'" }, cell.replace(separator, "."))
}

fn write_figures(
    text: &mut String,
    profile: &Profile,
    table: &Table,
    column: &Column,
    row: Row,
    layout: &Layout,
) -> std::fmt::Result {
    let is_padded = layout.separator.is_none();
    // Each figure has a space before it.
    let width = if is_padded { (column.width / table.events.len()).saturating_sub(1) } else { 0 };
    for (member, totals) in table.events.iter().enumerate() {
        text.push_str(if is_padded || member > 0 { " " } else { "" });
        match column.field.kind {
            FieldKind::Percent(MeasureKind::Total) if !profile.query().children => write!(text, "{:>width$}", "N/A")?,
            FieldKind::Percent(kind) => match percent(profile, row, totals.event, kind, layout.whole(totals)) {
                // Most rows of a large profile; formatting a float is the slowest part of one.
                tiny if tiny < 0.004 && width == PERCENT_WIDTH - 1 => text.push_str("  0.00%"),
                percent => {
                    let colour = COLOURS.iter().find(|(least, _)| layout.colour && percent >= *least);
                    let (start, end) = colour.map_or(("", ""), |(_, code)| (code, "\x1b[m"));
                    write!(text, "{start}{percent:0$.2}%{end}", width.saturating_sub(1))?
                }
            },
            FieldKind::Count(kind) => {
                // The formatter would pad it a character at a time.
                let count = profile.figure(row, totals.event, kind);
                text.push_str(&SPACES[..width.saturating_sub(count.checked_ilog10().unwrap_or(0) as usize + 1)]);
                write!(text, "{count}")?
            }
            FieldKind::Average(kind) => write!(text, "{:width$.1}", average(profile, row, totals.event, kind))?,
            FieldKind::Key(_) => {}
        }
    }
    Ok(())
}
