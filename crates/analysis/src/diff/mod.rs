//! What differs between recordings: their configurations, their events, and the rows of their profiles.
//!
//! Each recording's answer to [`query`] becomes a [`Side`], and the sides a [`Diff`]. The first is the baseline.

mod events;
mod rows;
mod side;

use std::cmp::Ordering;

pub use events::Note;
pub use side::{Side, query};
use tachy_compare::sampling::threshold;
use tachy_format::configuration::{Difference, differences};

use crate::profile::{Cell, Weight};

/// The chance that any difference of a [`Diff`] is taken for real although it is only sampling noise.
pub const RISK: f64 = 0.05;

/// How a later recording's figure is set against the baseline's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// The difference of the shares, the largest rise first.
    Delta,
    /// The same, the largest rise or fall first.
    #[default]
    DeltaAbs,
    /// The ratio of the periods.
    Ratio,
    /// The difference of the periods, with weights for the baseline and for the other.
    Weighted([u32; 2]),
}

/// How rows are compared, chosen and ordered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// How figures are compared.
    pub method: Method,
    /// The side whose figures give the order; 0 is the baseline's shares.
    pub order: usize,
    /// Only rows that the baseline and another side both have.
    pub only_matched: bool,
    /// Only rows with a difference beyond sampling noise.
    pub only_real: bool,
}

/// Later recordings, set against the first.
#[derive(Clone, Debug)]
pub struct Diff {
    /// The recordings' names.
    pub names: Vec<String>,
    /// For each later side, how its configuration differs from the baseline's.
    pub configurations: Vec<Vec<Difference>>,
    /// What else a reader must know before the figures.
    pub notes: Vec<Note>,
    /// One for each event that the baseline and another side both have samples of.
    pub tables: Vec<Table>,
}

/// The rows of one event.
#[derive(Clone, Debug)]
pub struct Table {
    /// For each side that has the event, its name there and what shares are of.
    pub events: Vec<Option<(String, Weight)>>,
    /// In order.
    pub rows: Vec<Row>,
    /// How many differences were tested, those of rows that are left out included.
    pub tested: usize,
    /// How many of those are beyond sampling noise.
    pub real: usize,
}

/// One combination of cells, on every side.
#[derive(Clone, Debug)]
pub struct Row {
    /// One for each key. A function has the name that it has in the source, and neither file nor address.
    pub cells: Vec<Cell>,
    /// Its own samples on each side.
    pub weights: Vec<Weight>,
    /// For each side. There is none for the baseline, nor where the row is on neither that side nor the baseline.
    pub changes: Vec<Option<Change>>,
}

/// How a row differs from the baseline's.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    /// By the [`Method`].
    pub figure: Figure,
    /// The chance of so large a difference by sampling alone, for this row by itself.
    pub chance: f64,
    /// Whether sampling can explain it, given how many rows there are.
    pub is_noise: bool,
}

/// The result of a [`Method`].
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Figure {
    /// Percentage points.
    Delta(f64),
    /// `None` if the baseline has nothing.
    Ratio(Option<f64>),
    /// Weighted periods.
    Weighted(i128),
}

impl Diff {
    /// Compares two or more sides.
    pub fn new(sides: &[Side], settings: Settings) -> Self {
        let (matches, mut notes) = events::matched(sides);
        let mut tables: Vec<Table> = matches.iter().map(|events| rows::table(events, settings.method)).collect();
        notes.extend(rows::renamed_programs(sides, &tables));
        let changes = tables.iter().flat_map(|table| &table.rows).flat_map(|row| row.changes.iter().flatten());
        let limit = threshold(changes.map(|change| change.chance).collect(), RISK);
        for table in &mut tables {
            for change in table.rows.iter_mut().flat_map(|row| row.changes.iter_mut().flatten()) {
                change.is_noise = limit.is_none_or(|limit| change.chance > limit);
                (table.tested, table.real) = (table.tested + 1, table.real + usize::from(!change.is_noise));
            }
            table.rows.retain(|row| row.is_wanted(&settings));
            table.rows.sort_by(|a, b| b.rank(a, &settings));
        }
        let configuration = |(index, side): (usize, &Side)| {
            let pairs = matches.iter().filter_map(|events| events[0].zip(events[index]));
            differences(&sides[0].configuration, &events::under_baselines_names(&side.configuration, pairs))
        };
        Self {
            names: sides.iter().map(|side| side.name.clone()).collect(),
            configurations: sides.iter().enumerate().skip(1).map(configuration).collect(),
            notes,
            tables,
        }
    }
}

impl Table {
    /// A row's percentage on one side.
    pub fn share(&self, row: &Row, side: usize) -> f64 {
        self.events[side].as_ref().map_or(0.0, |(_, whole)| row.weights[side].percent_of(*whole))
    }
}

impl Row {
    fn is_wanted(&self, settings: &Settings) -> bool {
        let is_matched = !self.weights[0].is_empty() && self.weights[1..].iter().any(|weight| !weight.is_empty());
        let is_real = self.changes.iter().flatten().any(|change| !change.is_noise);
        (is_matched || !settings.only_matched) && (is_real || !settings.only_real)
    }

    /// The greater goes first.
    fn rank(&self, other: &Self, settings: &Settings) -> Ordering {
        let figure = |row: &Self| match (row.changes.get(settings.order).copied().flatten()?.figure, settings.method) {
            (Figure::Delta(delta), Method::DeltaAbs) => Some(Figure::Delta(delta.abs())),
            (figure, _) => Some(figure),
        };
        let by_figure = figure(self).partial_cmp(&figure(other)).unwrap_or(Ordering::Equal);
        by_figure.then_with(|| self.weights.cmp(&other.weights))
    }
}
