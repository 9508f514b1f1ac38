//! The columns of a table of differences.

use tachy_analysis::diff::{Figure, Method, Row, Table};

use super::Layout;
use crate::report::{cell_text, separated};

/// perf's width for counts and ratios.
const WIDE: usize = 14;

/// What a column shows, of one side or of the key with this index.
#[derive(Clone, Copy)]
pub(super) enum Column {
    Baseline,
    Change(usize),
    Formula(usize),
    Period(usize),
    Key(usize),
    Noise(usize),
}

impl Column {
    pub fn all(sides: usize, layout: &Layout) -> Vec<Self> {
        let mut all = vec![Self::Baseline];
        for side in 0..sides {
            all.extend((side > 0).then_some(Self::Change(side)));
            all.extend((side > 0 && layout.formulas).then_some(Self::Formula(side)));
            all.extend(layout.periods.then_some(Self::Period(side)));
        }
        let has_column = |key: &usize| layout.keys[*key].key().is_some_and(|key| !layout.fixed.contains(&key));
        all.extend((0..layout.keys.len()).filter(has_column).map(Self::Key));
        // Last, so that perf's columns keep their numbers.
        all.extend((1..sides).filter(|_| layout.separator.is_some()).map(Self::Noise));
        all
    }

    pub fn heading(self, sides: usize, layout: &Layout) -> String {
        let (name, side) = match (self, layout.method) {
            (Self::Key(key), _) => return layout.keys[key].heading.into(),
            (Self::Baseline, _) => ("Baseline", 0),
            (Self::Change(side), Method::Delta) => ("Delta", side),
            (Self::Change(side), Method::DeltaAbs) => ("Delta Abs", side),
            (Self::Change(side), Method::Ratio) => ("Ratio", side),
            (Self::Change(side), Method::Weighted(_)) => ("Weighted diff", side),
            (Self::Formula(side), _) => ("Formula", side),
            (Self::Period(0), _) => ("Base period", 0),
            (Self::Period(side), _) => ("Period", side),
            (Self::Noise(side), _) => ("Noise", side),
        };
        if sides > 2 { format!("{name}/{side}") } else { name.into() }
    }

    pub fn least_width(self, layout: &Layout) -> usize {
        match (self, layout.method) {
            (Self::Change(_), Method::Delta | Method::DeltaAbs) => "+00.00%".len(),
            (Self::Change(_) | Self::Period(_), _) => WIDE,
            _ => 0,
        }
    }

    /// Printable, and without padding.
    pub fn text(self, table: &Table, row: &Row, layout: &Layout) -> String {
        let is_padded = layout.separator.is_none();
        match self {
            Self::Baseline if row.weights[0].is_empty() => String::new(),
            Self::Baseline => format!("{:.2}{}", table.share(row, 0), if is_padded { "%" } else { "" }),
            Self::Change(side) => row.changes[side].map(|change| figure_text(change.figure)).unwrap_or_default(),
            Self::Formula(side) => formula(table, row, side, layout.method).unwrap_or_default(),
            Self::Period(side) if table.events[side].is_none() => String::new(),
            Self::Period(side) => row.weights[side].period.to_string(),
            Self::Key(index) => {
                let text = layout.keys[index].key().map(|key| cell_text(&row.cells[index], key)).unwrap_or_default();
                layout.separator.as_ref().map(|separator| separated(text.trim_start(), separator)).unwrap_or(text)
            }
            Self::Noise(side) => row.changes[side].map_or("", |it| if it.is_noise { "yes" } else { "no" }).into(),
        }
    }

    pub fn is_noise(self, row: &Row) -> bool {
        matches!(self, Self::Change(side) if row.changes[side].is_some_and(|change| change.is_noise))
    }
}

fn figure_text(figure: Figure) -> String {
    match figure {
        Figure::Delta(delta) => format!("{delta:+.2}%"),
        Figure::Ratio(Some(ratio)) => format!("{ratio:.6}"),
        Figure::Ratio(None) => "N/A".into(),
        Figure::Weighted(difference) => difference.to_string(),
    }
}

fn formula(table: &Table, row: &Row, side: usize, method: Method) -> Option<String> {
    let whole = |side: usize| Some(table.events[side].as_ref()?.1.period);
    let (old, new) = row.changes[side].map(|_| (row.weights[0].period, row.weights[side].period))?;
    Some(match method {
        Method::Delta | Method::DeltaAbs => format!("({new} * 100 / {}) - ({old} * 100 / {})", whole(side)?, whole(0)?),
        Method::Ratio => format!("{new} / {old}"),
        Method::Weighted([first, second]) => format!("({new} * {second}) - ({old} * {first})"),
    })
}
