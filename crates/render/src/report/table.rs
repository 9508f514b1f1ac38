//! Tables as text.

use std::fmt::Write as _;
use std::io::{self, Write};

use tachy_analysis::Tally;
use tachy_analysis::profile::{Cell, DataKey, Key, MeasureKind, Profile, Row, Table, Threshold, Weight};

use super::cells::{CellStyle, write_cell};
use super::{Field, FieldKind, Layout, parallel, percent, trees};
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

/// Columns with no more cells than this have each written once.
const FEW_CELLS: usize = 64;

struct Column<'a> {
    field: Field,
    heading: String,
    /// The key's index in the query, and how its cells are written.
    key: Option<(usize, CellStyle)>,
    width: usize,
    /// Its cells with their text and the characters in that, if they are few.
    written: Vec<(&'a Cell, String, usize)>,
}

/// Writes every table, with its call trees.
pub fn write_text(out: &mut dyn Write, profile: &Profile, tally: &Tally, layout: &Layout) -> io::Result<()> {
    if !layout.quiet {
        write!(out, "#\n# Total Lost Samples: {}\n#\n", tally.lost_samples())?;
    }
    write_tables(out, profile, tally, layout)
}

/// The same without the count of lost samples.
pub fn write_tables(out: &mut dyn Write, profile: &Profile, tally: &Tally, layout: &Layout) -> io::Result<()> {
    for table in profile.tables() {
        let rows = layout.shown_rows(profile, table, &table.events);
        let columns = columns(profile, table, &rows, layout);
        if !layout.quiet {
            out.write_all(title(profile, table, tally, layout).as_bytes())?;
            out.write_all(headings(profile, &columns, layout).as_bytes())?;
        }
        parallel::write_rows(out, profile, &rows, layout.threads, |text, _, row| {
            write_row(text, profile, table, &columns, row, layout)?;
            let Some((how, first)) = layout.trees.as_ref().zip(table.events.first()) else { return Ok(()) };
            let whole = layout.whole(first);
            if matches!(how.threshold(whole), Threshold::Period(least) if profile.measure(row, first.event).total.period < least)
            {
                return Ok(());
            }
            let tree = profile.tree(row, first.event, how.direction, how.threshold(whole));
            let own_frame = how.skip_own_frame.then(|| profile.cell(row, 0));
            trees::write(text, &tree, how, whole, own_frame, layout)
        })?;
        out.write_all(b"\n\n")?;
    }
    Ok(())
}

fn title(profile: &Profile, table: &Table, tally: &Tally, layout: &Layout) -> String {
    let events = profile.events();
    let name = |event: usize| {
        events.header().events().get(event).map_or_else(|| format!("event {event}"), |event| events.name(event))
    };
    let names = table.events.iter().map(|totals| name(totals.event)).collect::<Vec<_>>().join(", ");
    let (plural, names) = match table.group.as_deref() {
        Some("{anon_group}") => ("s", format!("anon group {{ {names} }}")),
        Some(group) => ("s", format!("{group} {{ {names} }}")),
        None => (if table.events.len() > 1 { "s" } else { "" }, names),
    };
    let whole: Weight = table.events.iter().map(|totals| layout.whole(totals)).sum();
    let units = [(1_000_000_000, 'G'), (1_000_000, 'M'), (1000, 'K')];
    let (size, unit) = units.into_iter().find(|(size, _)| whole.samples > *size).unwrap_or((1, ' '));
    let slices = layout.time_slices.as_ref().map(|time| format!(" (time slices: {time})")).unwrap_or_default();
    let first = format!("# Samples: {}{unit} of event{plural} '{names}'{slices}", whole.samples / size);
    let exact = |event: usize| {
        let percent = tally.events.get(event)?.exact_percent(&events.header().events().get(event)?.attr)?;
        let of_event = if table.events.len() > 1 { format!(" of {}", printable(&name(event))) } else { String::new() };
        Some(format!("# Exact addresses: {percent:.2}% of samples{of_event}\n"))
    };
    let exact: String = table.events.iter().filter_map(|totals| exact(totals.event)).collect();
    let total = super::memory::total(profile, table, layout, whole);
    let total = total.unwrap_or_else(|| format!("# Event count (approx.): {}\n", whole.period));
    format!("{}\n{total}{exact}{}#\n", printable(&first), super::memory::notes(profile, table, tally))
}

fn columns<'a>(profile: &'a Profile, table: &Table, rows: &[Row], layout: &Layout) -> Vec<Column<'a>> {
    let query = profile.query();
    let column = |field: &Field| {
        let key = field.key().and_then(|key| {
            let file_key = if matches!(key, Key::SymbolFrom | Key::AddressFrom) { Key::DsoFrom } else { Key::Dso };
            // The default columns for branches name only the source's file, and perf's layout is kept there.
            let names_file = !query.keys.contains(&file_key) && !query.keys.contains(&Key::DsoFrom);
            Some((
                query.keys.iter().position(|asked| *asked == key)?,
                CellStyle { key, nanoseconds: layout.nanoseconds, names_file },
            ))
        });
        let cells: Vec<&Cell> = key.map(|(index, _)| profile.cells(rows, index).collect()).unwrap_or_default();
        let write = |(cell, (_, style))| {
            let mut text = String::new();
            write_cell(&mut text, cell, style).ok()?;
            let length = text.chars().count();
            Some((cell, text, length))
        };
        let few = cells.iter().take(if cells.len() <= FEW_CELLS { FEW_CELLS } else { 0 });
        let written = few.filter_map(|cell| write((*cell, key?))).collect();
        let width = match (field.kind, key) {
            (FieldKind::Percent(_), _) => PERCENT_WIDTH * table.events.len(),
            (FieldKind::Count(_), _) => COUNT_WIDTH * table.events.len(),
            (FieldKind::Key(Key::Cpu), _) => 0,
            (FieldKind::Key(Key::Data(DataKey::Weight(_))), _) => COUNT_WIDTH,
            (FieldKind::Key(_), key) => key.map_or(0, |(_, style)| widest(&cells, style).min(MAX_WIDTH)),
        };
        let heading = super::memory::heading(profile, table, field).unwrap_or_else(|| field.heading.into());
        Column { field: *field, key, width: width.max(heading.len()), heading, written }
    };
    layout.fields.iter().map(column).collect()
}

fn widest(cells: &[&Cell], style: CellStyle) -> usize {
    let (mut widest, mut text) = (0, String::new());
    for &cell in cells {
        if matches!((cell, style.key), (Cell::Address { .. }, Key::Symbol) if !style.names_file)
            || matches!(cell, Cell::Data { variable: None, .. })
        {
            widest = widest.max(ADDRESS_WIDTH);
        } else {
            text.clear();
            widest = widest.max(write_cell(&mut text, cell, style).map_or(0, |()| text.chars().count()));
        }
    }
    widest
}

fn headings(profile: &Profile, columns: &[Column<'_>], layout: &Layout) -> String {
    let heading = |column: &Column<'_>| {
        let is_own = column.field.kind == FieldKind::Percent(MeasureKind::Own);
        let name = if is_own && profile.query().children { "Self" } else { &column.heading };
        match (&layout.separator, column.key) {
            (Some(_), _) => name.trim_start().to_string(),
            (None, Some(_)) => format!("{name:<0$}", column.width),
            (None, None) => format!("{name:>0$}", column.width),
        }
    };
    let names = columns.iter().map(heading).collect::<Vec<_>>().join(layout.separator.as_deref().unwrap_or("  "));
    if layout.separator.is_some() {
        return format!("# {names}\n");
    }
    format!(
        "# {names}\n# {}\n#\n",
        columns.iter().map(|column| ".".repeat(column.width)).collect::<Vec<_>>().join("  ")
    )
}

fn write_row(
    text: &mut String,
    profile: &Profile,
    table: &Table,
    columns: &[Column<'_>],
    row: Row,
    layout: &Layout,
) -> std::fmt::Result {
    let separator = layout.separator.as_deref();
    for (index, column) in columns.iter().enumerate() {
        text.push_str(separator.map_or("  ", |separator| if index == 0 { "" } else { separator }));
        let Some((key, style)) = column.key else {
            write_figures(text, profile, table, column.field.kind, row, layout)?;
            continue;
        };
        let start = text.len();
        let (cell, samples) =
            (profile.cell(row, key), || table.events.iter().map(|it| profile.measure(row, it.event).own.samples));
        let scaled = matches!(cell, Cell::Number(_)).then(|| column.field.scale(cell, samples().sum())).flatten();
        let cell = scaled.as_ref().unwrap_or(cell);
        let known = column.written.iter().find(|(known, ..)| std::ptr::eq(*known, cell));
        match known {
            Some((_, written, _)) => text.push_str(written),
            None => write_cell(text, cell, style)?,
        }
        if let Some(separator) = separator {
            let cell = text.split_off(start);
            text.push_str(&separated(cell.trim_start(), separator));
        } else if index + 1 < columns.len() || pads_at_end(style.key) {
            let length = known.map_or_else(|| text[start..].chars().count(), |(.., length)| *length);
            text.push_str(&SPACES[..column.width.saturating_sub(length)]);
        }
    }
    text.write_char('\n')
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
    kind: FieldKind,
    row: Row,
    layout: &Layout,
) -> std::fmt::Result {
    for (member, totals) in table.events.iter().enumerate() {
        let is_padded = layout.separator.is_none();
        text.push_str(if is_padded || member > 0 { " " } else { "" });
        let width = |full: usize| if is_padded { full } else { 0 };
        match kind {
            FieldKind::Percent(MeasureKind::Total) if !profile.query().children => {
                write!(text, "{:>1$}", "N/A", width(PERCENT_WIDTH - 1))?
            }
            FieldKind::Percent(kind) => match percent(profile, row, totals.event, kind, layout.whole(totals)) {
                // Most rows of a large profile; formatting a float is the slowest part of one.
                tiny if tiny < 0.004 && is_padded => text.push_str("  0.00%"),
                percent => write!(text, "{percent:0$.2}%", width(PERCENT_WIDTH - 2))?,
            },
            FieldKind::Count(kind) => {
                write!(text, "{:1$}", profile.measure(row, totals.event).get(kind), width(COUNT_WIDTH - 1))?
            }
            FieldKind::Key(_) => {}
        }
    }
    Ok(())
}
