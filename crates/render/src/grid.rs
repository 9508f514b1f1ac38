//! Rows of cells, in columns as wide as their contents.

use std::fmt::Write;

use crate::screen::shorten;

/// No column of text is cut to less than this, however narrow the screen.
const LEAST_WIDTH: usize = 12;
const GAP: usize = 2;

/// A table whose first columns are figures, set to the right, and whose others are text.
pub(crate) struct Grid {
    figures: usize,
    /// The column that is cut last.
    spared: Option<usize>,
    rows: Vec<Vec<String>>,
}

impl Grid {
    pub fn new(figures: usize, headings: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { figures, spared: None, rows: vec![headings.into_iter().map(Into::into).collect()] }
    }

    /// Cuts this column only once no other can be cut.
    pub fn spare(&mut self, heading: &str) {
        self.spared = self.rows[0].iter().position(|own| own == heading);
    }

    /// The cells must be printable already.
    pub fn add(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Appends it, unless it has only headings. Columns without contents are left out, and the widest text is cut
    /// until lines fit in `width`.
    pub fn write(&self, out: &mut String, indent: &str, width: usize) {
        let length = |row: &Vec<String>, column: usize| row.get(column).map_or(0, |cell| cell.chars().count());
        let widest = |column| match self.rows[1..].iter().map(|row| length(row, column)).max() {
            Some(0) | None => 0,
            Some(widest) => widest.max(length(&self.rows[0], column)),
        };
        let mut widths: Vec<usize> = (0..self.rows[0].len()).map(widest).collect();
        let total = |widths: &[usize]| widths.iter().filter(|own| **own > 0).map(|own| own + GAP).sum::<usize>();
        while indent.len() + total(&widths) > width + GAP
            && let Some(widest) = (self.figures..widths.len())
                .filter(|&column| widths[column] > LEAST_WIDTH)
                .max_by_key(|&column| (Some(column) != self.spared, widths[column]))
        {
            widths[widest] -= 1 + widths[widest] / 256;
        }
        for row in self.rows.iter().filter(|_| self.rows.len() > 1) {
            let mut line = String::from(indent);
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate().filter(|(_, (_, width))| **width > 0) {
                // Writing to a string cannot fail.
                let _ = match column < self.figures {
                    true => write!(line, "{cell:>width$}  "),
                    false => write!(line, "{:width$}  ", shorten(cell, width)),
                };
            }
            out.extend([line.trim_end(), "\n"]);
        }
    }
}

/// Appends a paragraph, wrapped at spaces alone, so that flags and names stay whole.
pub(crate) fn paragraph(out: &mut String, text: &str, indent: &str, width: usize) {
    let wrapping = textwrap::Options::new(width).initial_indent(indent).subsequent_indent(indent).break_words(false);
    let wrapping = wrapping
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .word_separator(textwrap::WordSeparator::AsciiSpace);
    out.extend([&textwrap::fill(&crate::printable(text), wrapping), "\n"]);
}
