//! Writing the table to a file, with the rows open that are open on the screen.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::draw::mark;
use super::listing::Column;
use super::{TableView, branches};
use crate::app::Writing;

fn padded(text: &str, column: &Column) -> String {
    let padding = " ".repeat(column.width.saturating_sub(text.width()));
    if column.totals.is_some() { padding + text } else { text.to_string() + &padding }
}

impl TableView {
    pub fn writing(&self) -> Option<Writing> {
        let (listing, how, folds) = (self.listing.clone()?, self.tree_layout, self.folds.clone());
        Some(Box::new(move |out: &mut dyn Write| -> io::Result<()> {
            let line = |text: &dyn Fn(&Column) -> String| {
                listing.columns.iter().map(|column| padded(&text(column), column)).collect::<Vec<_>>().join("  ")
            };
            writeln!(out, "# {}", line(&|column| column.heading.clone()).trim_end())?;
            for (index, (&row, &id)) in listing.rows.iter().zip(&listing.ids).enumerate() {
                let (is_open, cells) = (folds.is_row_open(id), line(&|column| listing.text(row, column).0));
                writeln!(out, "{} {}", mark(how.is_some(), is_open), cells.trim_end())?;
                let tree = how.filter(|_| is_open).map(|how| branches::grow(&listing, index, &how)).unwrap_or_default();
                for index in folds.shown(id, &tree) {
                    let branch = &tree[index];
                    let mark = mark(branch.end > index + 1, folds.is_open(id, branch));
                    let figure = branch.figure.as_ref().map(|(text, _)| format!("{text:>6} ")).unwrap_or_default();
                    writeln!(out, "{}{mark} {figure}{}", "  ".repeat(2 + branch.indent), branch.label)?;
                }
            }
            Ok(())
        }))
    }
}
