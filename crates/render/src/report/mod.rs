//! A [`Profile`] as `perf report --stdio` lays it out, and as JSON.

mod blocks;
mod cells;
mod columns;
mod fields;
mod hierarchy;
pub(crate) mod json;
mod memory;
mod parallel;
mod pieces;
mod table;
mod trees;

use std::borrow::Cow;
use std::num::NonZeroUsize;

pub use blocks::write_blocks;
pub(crate) use cells::page_size;
pub use cells::{cell_text, frame_label};
pub(crate) use columns::separated;
pub use fields::{Field, FieldError, FieldKind};
pub use json::{mode_name, write_json};
pub use pieces::{heading_text, key_text, table_notes};
pub use table::{write_tables, write_text};
use tachy_analysis::profile::{
    Cell, Direction, EventTotals, MeasureKind, Profile, Query, Row, SortBy, Table, Threshold, Weight,
};

/// How a profile is shown.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The columns. Each key among them must be one of the query's.
    pub fields: Vec<Field>,
    /// What goes between columns, in place of padding.
    pub separator: Option<String>,
    /// Rows with a smaller percentage than this are left out.
    pub percent_limit: f64,
    /// Percentages are of the samples that pass the filters, not of all.
    pub relative: bool,
    /// Times have nine decimals, not six.
    pub nanoseconds: bool,
    /// Rows only, without headings.
    pub quiet: bool,
    /// The `--time` that was asked for.
    pub time_slices: Option<String>,
    /// How call trees are shown.
    pub trees: Option<TreeLayout>,
    /// Threads to format with.
    pub threads: NonZeroUsize,
    /// The widths of the first columns, to which names are cut. 0 leaves one as wide as it needs to be.
    pub widths: Vec<usize>,
    /// Large percentages have a terminal's colours.
    pub colour: bool,
    /// Rows are nested by their keys.
    pub hierarchy: Option<Hierarchy>,
    /// The rows of an event without stacks get the trees of the first that has them.
    pub borrows_trees: bool,
}

impl Default for Layout {
    /// Plain text on one thread, with no columns yet.
    fn default() -> Self {
        Self {
            fields: Vec::new(),
            separator: None,
            percent_limit: 0.0,
            relative: false,
            nanoseconds: false,
            quiet: false,
            time_slices: None,
            trees: None,
            threads: NonZeroUsize::MIN,
            widths: Vec::new(),
            colour: false,
            hierarchy: None,
            borrows_trees: false,
        }
    }
}

/// How rows are nested.
#[derive(Clone, Debug)]
pub struct Hierarchy {
    /// How many of the query's keys tell the rows of each level apart. The last level has them all.
    pub levels: Vec<usize>,
    /// The order of the rows, of which each level uses the steps that it can.
    pub order: Vec<SortBy>,
}

/// How call trees are shown.
#[derive(Clone, Copy, Debug)]
pub struct TreeLayout {
    /// Their shape.
    pub style: TreeStyle,
    /// Which way they grow.
    pub direction: Direction,
    /// Branches with a smaller percentage than this are left out.
    pub threshold: f64,
    /// The most branches, or stacks, that are shown at one place.
    pub limit: Option<NonZeroUsize>,
    /// The figure beside a branch.
    pub value: TreeValue,
    /// A first frame that repeats the row's function is left out.
    pub skip_own_frame: bool,
}

/// The shape of call trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeStyle {
    /// A tree, with percentages of all samples.
    Graph,
    /// A tree, with percentages of the branch above.
    Fractal,
    /// Whole stacks, a frame a line.
    Flat,
    /// Whole stacks, one a line.
    Folded,
}

/// The figure beside a branch of a call tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeValue {
    /// A percentage.
    Percent,
    /// The sum of the periods.
    Period,
    /// The number of samples.
    Count,
}

impl Layout {
    /// What an event's percentages are of.
    fn whole(&self, totals: &EventTotals) -> Weight {
        if self.relative { totals.matched } else { totals.all }
    }

    fn shown_rows<'a>(&self, profile: &Profile, table: &'a Table, events: &[EventTotals]) -> Cow<'a, [Row]> {
        if self.percent_limit == 0.0 && events.len() == table.events.len() && !profile.query().hide_unresolved {
            return Cow::Borrowed(&table.rows);
        }
        let reaches_limit = |row, totals: &EventTotals| {
            let total = profile.measure(row, totals.event).total;
            !total.is_empty() && total.percent_of(self.whole(totals)) >= self.percent_limit
        };
        table.rows.iter().copied().filter(|&row| events.iter().any(|totals| reaches_limit(row, totals))).collect()
    }
}

impl Hierarchy {
    /// The rows of the level that has this many of `lowest`'s keys, in their order.
    pub fn level(&self, lowest: &Profile, keys: usize) -> Profile {
        let mut query = Query { trees: None, ..lowest.query().clone() };
        query.keys.truncate(keys);
        let mut profile = lowest.refine(query);
        let is_possible = |step: &SortBy| !matches!(step, SortBy::Key(key) if *key >= keys);
        profile.sort(&self.order.iter().copied().filter(is_possible).collect::<Vec<_>>());
        profile
    }
}

impl Default for TreeLayout {
    /// perf's.
    fn default() -> Self {
        let (style, direction, value) = (TreeStyle::Graph, Direction::Down, TreeValue::Percent);
        Self { style, direction, threshold: 0.5, limit: None, value, skip_own_frame: false }
    }
}

impl TreeLayout {
    fn threshold(&self, whole: Weight) -> Threshold {
        match self.style {
            TreeStyle::Fractal => Threshold::OfSiblings(self.threshold),
            _ => Threshold::Period((whole.period as f64 * (self.threshold / 100.0)) as u64),
        }
    }
}

fn percent(profile: &Profile, row: Row, event: usize, kind: MeasureKind, whole: Weight) -> f64 {
    Weight { period: profile.figure(row, event, kind), samples: 0 }.percent_of(whole)
}

/// The value of a [`FieldKind::Average`].
pub fn average(profile: &Profile, row: Row, event: usize, kind: MeasureKind) -> f64 {
    profile.figure(row, event, kind) as f64 / 1000.0
}

/// A row's cells for the first of the query's keys.
fn first_cells(profile: &Profile, row: Row, keys: usize) -> Vec<&Cell> {
    (0..keys).map(|key| profile.cell(row, key)).collect()
}
