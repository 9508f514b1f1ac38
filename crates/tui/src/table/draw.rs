//! Drawing the table.

use tachy_analysis::profile::{Key, Row};
use unicode_width::UnicodeWidthStr;

use super::TableView;
use super::branches::Branch;
use super::listing::{Column, Listing, file_of};
use crate::canvas::{Canvas, fitting_within, scrolled};
use crate::theme::{DIM, HEADING, PLAIN, REVERSED};

/// What a function's name comes after.
const MODE: &str = "[.] ";
const GAP: usize = 2;
/// The columns that the mark of an open or closed row takes.
const MARK: usize = 2;
/// Names are not cut to less than this to make room for the last column.
const LEAST_WIDTH: usize = 10;
/// Room for a mode and an address.
const LEAST_CODE_WIDTH: usize = 22;
/// How far the last column scrolls at a time.
const SCROLL_STEP: usize = 20;

pub(super) fn mark(has_branches: bool, is_open: bool) -> &'static str {
    match (has_branches, is_open) {
        (false, _) => " ",
        (true, true) => "-",
        (true, false) => "+",
    }
}

/// The widths of the columns but the last, which gets what is left: half of the screen, if it needs that.
fn widths(columns: &[Column], screen: usize) -> Vec<usize> {
    let Some((last, others)) = columns.split_last() else { return Vec::new() };
    let room = screen.saturating_sub(MARK + last.width.min(screen / 2));
    let cut = |most: usize| {
        others.iter().map(move |it| {
            if it.totals.is_some() {
                it.width
            } else {
                it.width.min(most.max(if is_code(it) { LEAST_CODE_WIDTH } else { 0 }))
            }
        })
    };
    let fits = |most: &usize| cut(*most).map(|width| width + GAP).sum::<usize>() <= room;
    // If they cannot all fit, the table scrolls, and there is no point in cutting much.
    let most =
        (LEAST_WIDTH..screen).rev().find(fits).unwrap_or(if others.len() > 5 { screen / 3 } else { LEAST_WIDTH });
    cut(most).chain([if last.totals.is_some() { last.width } else { screen }]).collect()
}

impl TableView {
    pub(super) fn most_scroll(&self) -> usize {
        let Some((listing, row)) = self.row() else { return 0 };
        let own = || listing.columns.last().map_or(0, |last| listing.text(row, last).0.width());
        let length = self.branch().map_or_else(own, |branch| branch.label.width());
        listing.columns.len().saturating_sub(1) + length.saturating_sub(1) / SCROLL_STEP
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>) {
        let Some(listing) = self.listing.clone() else { return };
        let first = usize::from(!self.hides_headings && canvas.height > 1);
        self.height = canvas.height - first;
        self.scroll_to_cursor();
        if listing.rows.is_empty() {
            let text = if listing.totals.is_some() { "No row matches." } else { "There are no samples." };
            canvas.put(MARK, first, text, PLAIN);
            return;
        }
        let skipped = self.scroll.min(listing.columns.len().saturating_sub(1));
        let (columns, offset) = (&listing.columns[skipped..], (self.scroll - skipped) * SCROLL_STEP);
        let grid = Grid { columns, widths: widths(columns, canvas.width), offset, is_scrolled: self.scroll > 0 };
        if first > 0 {
            grid.draw_headings(canvas);
        }
        let selected = (self.cursor.row, self.cursor.line.checked_sub(1).map(|line| self.shown(self.cursor.row)[line]));
        for (y, (row, branch)) in (first..).zip(self.visible()) {
            let id = listing.ids[row];
            match branch {
                Some(index) => self.draw_branch(canvas, y, id, (index, &self.branches(row)[index]), offset),
                None => {
                    canvas.put(0, y, mark(self.tree_layout.is_some(), self.folds.is_row_open(id)), DIM);
                    grid.draw_row(canvas, y, &listing, listing.rows[row]);
                }
            }
            if (row, branch) == selected {
                canvas.highlight(y, REVERSED);
            }
        }
    }

    fn draw_branch(
        &self,
        canvas: &mut Canvas<'_>,
        y: usize,
        row: u64,
        (index, branch): (usize, &Branch),
        offset: usize,
    ) {
        // Deep branches give up their indentation rather than their names.
        let indent = (2 * MARK + GAP * branch.indent).saturating_sub(self.scroll * GAP * 2).min(canvas.width / 2);
        let mut x = canvas.put(indent, y, mark(branch.end > index + 1, self.folds.is_open(row, branch)), DIM) + 1;
        if let Some((figure, percent)) = &branch.figure {
            x = canvas.put(x, y, &format!("{figure:>6}"), canvas.theme.share(*percent)) + 1;
        }
        let style = match branch {
            Branch { code: Some(_), .. } => PLAIN,
            Branch { figure: Some(_), .. } => DIM,
            _ => canvas.theme.accent(),
        };
        let room = if self.scroll == 0 { canvas.width.saturating_sub(x) } else { usize::MAX };
        x = canvas.put(x, y, &fitting_within(scrolled(&branch.label, offset), room), style);
        if let Some(file) = branch.code.as_ref().and_then(file_of).filter(|_| self.shows_files) {
            canvas.put(x + GAP, y, file, DIM);
        }
    }
}

struct Grid<'a> {
    columns: &'a [Column],
    widths: Vec<usize>,
    /// The characters of the last column that have scrolled off.
    offset: usize,
    /// Names are then whole, since the rest of them can be scrolled to.
    is_scrolled: bool,
}

fn is_code(column: &Column) -> bool {
    matches!(column.field.key(), Some(Key::Symbol | Key::SymbolFrom | Key::Address | Key::AddressFrom))
}

impl Grid<'_> {
    /// Each column with its start and width.
    fn places(&self) -> impl Iterator<Item = (&Column, usize, usize)> {
        let place = |x: &mut usize, (column, width)| Some((column, std::mem::replace(x, *x + width + GAP), width));
        self.columns.iter().zip(self.widths.iter().copied()).scan(MARK, place)
    }

    fn draw_headings(&self, canvas: &mut Canvas<'_>) {
        for (column, x, width) in self.places() {
            let heading = column.heading.trim_start();
            let start = if column.totals.is_some() { x + width.saturating_sub(heading.width()) } else { x };
            canvas.put_within(start..x + width, 0, heading, HEADING);
        }
    }

    fn draw_row(&self, canvas: &mut Canvas<'_>, y: usize, listing: &Listing, row: Row) {
        for (column, x, width) in self.places() {
            match listing.text(row, column) {
                (text, percent) if column.totals.is_some() => {
                    let style = percent.map_or(PLAIN, |percent| canvas.theme.share(percent));
                    canvas.put(x, y, &format!("{text:>width$}"), style)
                }
                (text, _) => match text.split_at_checked(MODE.len()).filter(|_| !self.is_scrolled && is_code(column)) {
                    Some((mode, name)) => {
                        let room = width.min(canvas.width.saturating_sub(x)).saturating_sub(MODE.len());
                        canvas.put_within(x..x + width, y, &format!("{mode}{}", fitting_within(name, room)), PLAIN)
                    }
                    None => canvas.put_within(x..x + width, y, scrolled(&text, self.offset), PLAIN),
                },
            };
        }
    }
}
