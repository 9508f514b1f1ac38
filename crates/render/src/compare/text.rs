//! A comparison for a terminal.

use textwrap::core::display_width;

use super::Report;
use super::outline::{Block, Column, Holds, blocks};
use crate::printable;

/// Names that are longer do not widen their column.
const WIDEST_COLUMN: usize = 44;

/// The report, with its sentences wrapped to `width` if there is one.
pub fn text(report: &Report, width: Option<usize>) -> String {
    let wrapped = |sentence: &str| {
        let options = textwrap::Options::new(width.unwrap_or(usize::MAX)).subsequent_indent("  ").break_words(false);
        textwrap::fill(&printable(sentence), options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
    };
    let block = |block: &Block| match block {
        Block::Paragraph(text) => wrapped(text),
        Block::Conclusion(lines) | Block::Notes(lines) => lines.iter().map(|line| wrapped(line)).collect(),
        Block::Table(columns, rows) => table(columns, rows),
    };
    blocks(report).iter().map(block).collect::<Vec<_>>().join("\n")
}

fn table(columns: &[Column], rows: &[Vec<String>]) -> String {
    let headings: Vec<_> = columns.iter().map(|Column(heading, _)| heading.clone()).collect();
    let headings = Some(&headings).filter(|headings| headings.iter().any(|heading| !heading.is_empty()));
    let rows: Vec<Vec<_>> =
        headings.into_iter().chain(rows).map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| display_width(&row[column]).min(WIDEST_COLUMN)).max();
    let widths: Vec<_> = (0..columns.len()).filter_map(width).collect();
    let mut text = String::new();
    for row in &rows {
        let cells = row.iter().zip(columns).zip(&widths).map(|((cell, Column(_, holds)), width)| {
            let padding = " ".repeat(width.saturating_sub(display_width(cell)));
            if *holds == Holds::Figures { format!("{padding}{cell}") } else { format!("{cell}{padding}") }
        });
        text += cells.collect::<Vec<_>>().join("  ").trim_end();
        text.push('\n');
    }
    text
}
