//! The table: rows that open into call trees. Only the rows on the screen are ever looked at.

mod branches;
mod draw;
pub(crate) mod listing;
mod nested;
mod save;

use std::collections::HashMap;
use std::sync::Arc;

use branches::{Branch, Folds};
use crossterm::event::KeyCode;
use listing::Listing;
pub(crate) use nested::Nested;
use tachy_analysis::profile::{Cell, Row};
use tachy_render::report::TreeLayout;

use crate::background::{Derived, Same, Waker};
use crate::outline::step_of;

/// Trees of rows that have left the screen are forgotten when there are more than this.
const TREES_KEPT: usize = 256;
/// Trees are grown a few at a time, so that the first appear soon.
const TREES_A_JOB: usize = 4;

/// A line of the table. Line 0 is the row's own, and the others are its branches that are shown.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    row: usize,
    line: usize,
}

/// A row's tree. One that is out of date is shown until the new one has been grown.
struct Grown {
    branches: Arc<Vec<Branch>>,
    is_current: bool,
}

type Trees = (Same<Listing>, Vec<(u64, Arc<Vec<Branch>>)>);

#[derive(Default)]
pub(crate) struct TableView {
    pub listing: Option<Same<Listing>>,
    /// `None` if rows do not open.
    pub tree_layout: Option<TreeLayout>,
    pub hides_headings: bool,
    /// Frames are shown with their files.
    pub shows_files: bool,
    /// The selection stays with its row rather than its place.
    pub follows: bool,
    cursor: Place,
    top: Place,
    /// The lines that there was room for.
    height: usize,
    /// The columns that have gone off to the left, and past the last, steps within that one.
    scroll: usize,
    folds: Folds,
    trees: HashMap<u64, Grown>,
    growing: Derived<(Same<Listing>, Vec<usize>, u64), Trees>,
    /// Counts jobs, so that a tree that was forgotten is grown again.
    jobs: u64,
}

impl TableView {
    pub fn new(hides_headings: bool) -> Self {
        Self { hides_headings, ..Self::default() }
    }

    /// Shows other rows. The selection stays on its row if that is among them.
    pub fn adopt(&mut self, listing: Same<Listing>) {
        let is_reordered = self.listing.as_ref().is_some_and(|old| old.choice.sort != listing.choice.sort);
        let selected = self.id(self.cursor.row).filter(|_| self.follows && !is_reordered);
        let row = selected.and_then(|id| listing.ids.iter().position(|known| *known == id));
        self.cursor = row.map_or(Place::default(), |row| Place { row, ..self.cursor });
        self.top.row = self.top.row.min(self.cursor.row);
        self.trees.values_mut().for_each(|tree| tree.is_current = false);
        self.listing = Some(listing);
    }

    /// Takes in the trees that have been grown.
    pub fn take_trees(&mut self) {
        if let Some(grown) = self.growing.collect() {
            self.keep(&grown);
        }
    }

    /// Grows the trees of the open rows on the screen.
    pub fn grow_trees(&mut self, waker: &Waker) {
        let (Some(listing), Some(how), false) = (self.listing.clone(), self.tree_layout, self.growing.is_busy()) else {
            return;
        };
        let mut rows: Vec<usize> = self.visible().iter().map(|(row, _)| *row).collect();
        rows.dedup();
        if self.trees.len() > TREES_KEPT + rows.len() {
            self.trees.retain(|id, _| rows.iter().any(|&row| listing.ids[row] == *id));
        }
        let lacks_tree = |id| self.folds.is_row_open(id) && self.trees.get(&id).is_none_or(|tree| !tree.is_current);
        rows.retain(|&row| lacks_tree(listing.ids[row]));
        rows.truncate(TREES_A_JOB);
        if !rows.is_empty() {
            self.jobs += 1;
            self.growing.want((listing, rows, self.jobs), waker, move |(listing, rows, _)| {
                let grow = |&row: &usize| (listing.ids[row], Arc::new(branches::grow(listing, row, &how)));
                (listing.clone(), rows.iter().map(grow).collect())
            });
        }
    }

    fn keep(&mut self, (listing, trees): &Trees) {
        let selected = self.branch().map(|branch| branch.id);
        for (id, branches) in trees {
            let is_current = self.listing.as_ref() == Some(listing);
            self.trees.insert(*id, Grown { branches: branches.clone(), is_current });
        }
        let (branches, shown) = (self.branches(self.cursor.row), self.shown(self.cursor.row));
        let line = shown.iter().position(|&index| Some(branches[index].id) == selected);
        self.cursor.line = line.map_or(0, |line| line + 1);
    }

    pub fn is_busy(&self) -> bool {
        self.growing.is_busy()
    }

    pub fn row(&self) -> Option<(&Listing, Row)> {
        self.listing.as_ref().and_then(|listing| Some((&**listing, *listing.rows.get(self.cursor.row)?)))
    }

    /// The selected frame, or else the selected row's function.
    pub fn code(&self) -> Option<&Cell> {
        let (listing, row) = self.row()?;
        self.branch().and_then(|branch| branch.code.as_ref()).or_else(|| listing.code(row))
    }

    pub fn is_on_frame(&self) -> bool {
        self.branch().is_some_and(|branch| branch.code.is_some())
    }

    /// Which row is selected, of how many.
    pub fn position(&self) -> String {
        self.row().map(|(listing, _)| format!("{}/{}", self.cursor.row + 1, listing.rows.len())).unwrap_or_default()
    }

    /// Returns whether the key is one of the table's own.
    pub fn press(&mut self, key: KeyCode) -> bool {
        let Some(id) = self.id(self.cursor.row) else { return false };
        match key {
            KeyCode::Home => self.cursor = Place::default(),
            KeyCode::End => {
                let row = self.listing.as_ref().map_or(0, |listing| listing.rows.len() - 1);
                self.cursor = Place { row, line: self.shown(row).len() };
            }
            KeyCode::Right => self.scroll = (self.scroll + 1).min(self.most_scroll()),
            KeyCode::Left if self.scroll > 0 => self.scroll -= 1,
            KeyCode::Char('H') => self.hides_headings ^= true,
            KeyCode::Char('V') => self.shows_files ^= true,
            KeyCode::Char('+' | 'e' | 'c' | 'E' | 'C') if self.tree_layout.is_some() => self.fold(key, id),
            _ => {
                let Some(step) = step_of(key, self.height) else { return false };
                self.cursor = self.moved(self.cursor, step);
                if step.abs() > 1 {
                    self.top = self.moved(self.top, step);
                }
            }
        }
        self.follows = key != KeyCode::Home;
        true
    }

    fn fold(&mut self, key: KeyCode, row: u64) {
        let branch = self.branch().map(|branch| (branch.id, self.folds.is_open(row, branch)));
        let (id, is_open) = branch.unwrap_or((row, self.folds.is_row_open(row)));
        match key {
            KeyCode::Char('+') => return self.folds.set(id, !is_open),
            KeyCode::Char('E' | 'C') => self.folds = Folds::all(key == KeyCode::Char('E')),
            _ => {
                let opens = key == KeyCode::Char('e') && !self.folds.is_row_open(row);
                self.folds.set_whole(row, self.trees.get(&row).map_or(&[], |tree| &tree.branches), opens);
            }
        }
        self.cursor.line = 0;
    }

    fn id(&self, row: usize) -> Option<u64> {
        self.listing.as_ref()?.ids.get(row).copied()
    }

    fn branches(&self, row: usize) -> &[Branch] {
        self.id(row).and_then(|id| self.trees.get(&id)).map_or(&[], |tree| &tree.branches)
    }

    fn shown(&self, row: usize) -> Vec<usize> {
        self.id(row).map(|id| self.folds.shown(id, self.branches(row))).unwrap_or_default()
    }

    fn branch(&self) -> Option<&Branch> {
        let index = *self.shown(self.cursor.row).get(self.cursor.line.checked_sub(1)?)?;
        self.branches(self.cursor.row).get(index)
    }

    /// The place some lines away, or the nearer end.
    fn moved(&self, Place { mut row, line }: Place, by: isize) -> Place {
        let mut last = self.shown(row).len() as isize;
        let mut line = (line as isize).min(last) + by;
        while line > last && self.id(row + 1).is_some() {
            (row, line) = (row + 1, line - last - 1);
            last = self.shown(row).len() as isize;
        }
        while line < 0 && row > 0 {
            row -= 1;
            last = self.shown(row).len() as isize;
            line += last + 1;
        }
        Place { row, line: line.clamp(0, last) as usize }
    }

    fn scroll_to_cursor(&mut self) {
        let span = self.height.saturating_sub(1) as isize;
        self.cursor = self.moved(self.cursor, 0);
        self.top = self.moved(self.top, 0).clamp(self.moved(self.cursor, -span), self.cursor);
        // No room is left empty below while there are lines above.
        self.top = self.top.min(self.moved(self.moved(self.top, span), -span));
    }

    /// The row of each line on the screen, and its branch unless it is the row's own line.
    fn visible(&self) -> Vec<(usize, Option<usize>)> {
        let rows = (self.top.row..).take_while(|&row| self.id(row).is_some());
        let lines = |row| std::iter::once(None).chain(self.shown(row).into_iter().map(Some)).map(move |it| (row, it));
        rows.flat_map(lines).skip(self.top.line).take(self.height).collect()
    }
}
