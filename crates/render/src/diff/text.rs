//! Differences as text: first those of the configurations, then a table for each event.

use std::io::{self, Write};

use tachy_analysis::diff::{Diff, Table};
use tachy_format::configuration::{Difference, Relevance};

use super::columns::Column;
use super::{Layout, Recording};
use crate::configuration::write_differences;
use crate::printable;

/// A longer name pushes the rest of its own row along, rather than widening every row.
const MAX_WIDTH: usize = 120;

/// Writes it all. `recordings` has one for each side.
pub fn write_text(out: &mut dyn Write, diff: &Diff, recordings: &[Recording], layout: &Layout) -> io::Result<()> {
    if !layout.quiet {
        write_lead(out, diff, recordings, layout)?;
    }
    for (index, table) in diff.tables.iter().enumerate() {
        out.write_all(if index > 0 { b"\n" } else { b"" })?;
        if !layout.quiet {
            write_title(out, diff, table, layout)?;
        }
        write_table(out, table, layout)?;
    }
    Ok(())
}

fn comment(out: &mut dyn Write, line: &str) -> io::Result<()> {
    writeln!(out, "{}", format!("# {}", printable(line)).trim_end())
}

fn write_lead(out: &mut dyn Write, diff: &Diff, recordings: &[Recording], layout: &Layout) -> io::Result<()> {
    for (name, differences) in diff.names.iter().skip(1).zip(&diff.configurations) {
        let is_told = |difference: &&Difference| layout.all_settings || difference.relevance != Relevance::Incidental;
        let (told, mut text): (Vec<_>, _) = (differences.iter().filter(is_told).cloned().collect(), Vec::new());
        write_differences(&mut text, [&diff.names[0], name], &told, layout.all_settings)?;
        if diff.names.len() > 2 {
            comment(out, &format!("From {} to {name}:", diff.names[0]))?;
        }
        String::from_utf8_lossy(&text).lines().chain([""]).try_for_each(|line| comment(out, line))?;
    }
    diff.notes.iter().try_for_each(|note| comment(out, &note.to_string()))?;
    out.write_all(if diff.notes.is_empty() { b"" } else { b"#\n" })?;
    comment(out, "Data files:")?;
    for (side, (name, recording)) in diff.names.iter().zip(recordings).enumerate() {
        comment(out, &format!(" [{side}] {name} {}", if side == 0 { "(Baseline)" } else { "" }))?;
        recording.trust.iter().try_for_each(|line| comment(out, &format!("     {line}")))?;
    }
    comment(out, "")
}

fn write_title(out: &mut dyn Write, diff: &Diff, table: &Table, layout: &Layout) -> io::Result<()> {
    let Some((name, base)) = &table.events[0] else { return Ok(()) };
    comment(out, &format!("Event '{name}'"))?;
    // Shares say nothing of whether there is more or less of the whole.
    for (side, (_, whole)) in table.events.iter().enumerate().filter_map(|(side, it)| Some((side, it.as_ref()?))) {
        let change = (side > 0 && base.period > 0).then(|| format!(" ({:+.2}%)", whole.percent_of(*base) - 100.0));
        let count = format!("{} samples, event count {}", whole.samples, whole.period);
        comment(out, &format!(" [{side}] {}: {count}{}", diff.names[side], change.unwrap_or_default()))?;
    }
    let marked = if layout.separator.is_some() { "" } else { "; ~ marks the rest" };
    comment(out, &format!("Beyond sampling noise: {} of {} differences{marked}", table.real, table.tested))?;
    comment(out, "")
}

fn write_table(out: &mut dyn Write, table: &Table, layout: &Layout) -> io::Result<()> {
    let columns = Column::all(table.events.len(), layout);
    let headings: Vec<String> = columns.iter().map(|column| column.heading(table.events.len(), layout)).collect();
    let texts = |row| columns.iter().map(|column| column.text(table, row, layout)).collect();
    let rows: Vec<Vec<String>> = table.rows.iter().map(texts).collect();
    if let Some(separator) = &layout.separator {
        if !layout.quiet {
            writeln!(out, "# {}", headings.iter().map(|it| it.trim_start()).collect::<Vec<_>>().join(separator))?;
        }
        return rows.iter().try_for_each(|row| writeln!(out, "{}", row.join(separator)));
    }
    let width = |(index, column): (usize, &Column)| {
        let widths = rows.iter().chain([&headings]).map(|row| row[index].chars().count().min(MAX_WIDTH));
        widths.fold(column.least_width(layout), usize::max)
    };
    let widths: Vec<usize> = columns.iter().enumerate().map(width).collect();
    let mut write = |start: &str, texts: &[String], is_marked: &dyn Fn(Column) -> bool| {
        let mut line = String::from(start);
        for ((text, &column), &width) in texts.iter().zip(&columns).zip(&widths) {
            line += &match column {
                Column::Key(_) => format!("{text:width$}  "),
                _ => format!("{text:>width$}{} ", if is_marked(column) { '~' } else { ' ' }),
            };
        }
        writeln!(out, "{}", line.trim_end())
    };
    if !layout.quiet {
        write("# ", &headings, &|_| false)?;
        write("# ", &widths.iter().map(|width| ".".repeat(*width)).collect::<Vec<_>>(), &|_| false)?;
        write("#", &[], &|_| false)?;
    }
    rows.iter().zip(&table.rows).try_for_each(|(texts, row)| write("  ", texts, &|column| column.is_noise(row)))
}
