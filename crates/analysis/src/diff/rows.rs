//! Setting the rows of one event side by side.

use std::collections::{BTreeMap, BTreeSet};

use tachy_compare::sampling::{Part, chance_of_periods, chance_of_shares};

use super::side::{Amount, Event, Side};
use super::{Change, Figure, Method, Note, Row, Table};
use crate::profile::{Cell, Key};

/// The percentage that a file on only one side needs, to be taken for a program under another name.
const LEAST_OF_RENAMED: f64 = 10.0;

/// In the order of their cells, and not yet judged. The first event is the baseline's.
pub(super) fn table(events: &[Option<&Event>], method: Method) -> Table {
    let all: BTreeSet<&Vec<Cell>> = events.iter().flatten().flat_map(|event| event.rows.keys()).collect();
    let row = |cells: &Vec<Cell>| {
        let of = |event: &Event| (event.rows.get(cells).copied().unwrap_or_default(), event.whole);
        let sides: Vec<_> = events.iter().map(|event| event.map(of)).collect();
        let later = sides[1..].iter().map(|side| change(sides[0]?, (*side)?, method));
        Row {
            cells: cells.clone(),
            weights: sides.iter().map(|side| side.unwrap_or_default().0.weight).collect(),
            changes: std::iter::once(None).chain(later).collect(),
        }
    };
    Table {
        events: events.iter().map(|event| event.map(|event| (event.name.clone(), event.whole.weight))).collect(),
        rows: all.into_iter().map(row).collect(),
        tested: 0,
        real: 0,
    }
}

/// Each side is the row's samples and the whole.
fn change(before: (Amount, Amount), after: (Amount, Amount), method: Method) -> Option<Change> {
    let (old, new) = (before.0.weight, after.0.weight);
    if old.is_empty() && new.is_empty() {
        return None;
    }
    let parts = [before, after].map(|(own, whole)| Part { own: own.sums(), whole: whole.sums() });
    let (figure, chance) = match method {
        Method::Delta | Method::DeltaAbs => (
            Figure::Delta(new.percent_of(after.1.weight) - old.percent_of(before.1.weight)),
            chance_of_shares(&parts[0], &parts[1]),
        ),
        Method::Ratio => (
            Figure::Ratio((old.period > 0).then(|| new.period as f64 / old.period as f64)),
            chance_of_periods(&parts[0], &parts[1], [1.0; 2]),
        ),
        Method::Weighted(weights @ [first, second]) => (
            Figure::Weighted(i128::from(new.period) * i128::from(second) - i128::from(old.period) * i128::from(first)),
            chance_of_periods(&parts[0], &parts[1], weights.map(f64::from)),
        ),
    };
    Some(Change { figure, chance, is_noise: true })
}

/// For each later side, the largest files that only it and only the baseline have, if both are large.
pub(super) fn renamed_programs(sides: &[Side], tables: &[Table]) -> Vec<Note> {
    let keys = sides.first().filter(|side| side.keys.contains(&Key::Symbol)).map(|side| &side.keys);
    let Some((key, table)) = keys.and_then(|keys| keys.iter().position(|key| *key == Key::Dso)).zip(tables.first())
    else {
        return Vec::new();
    };
    let only_in = |has: usize, lacks: usize| {
        let mut shares = BTreeMap::<&str, (f64, bool)>::new();
        for row in &table.rows {
            let Cell::Text(file) = &row.cells[key] else { continue };
            let (share, is_shared) = shares.entry(file).or_default();
            (*share, *is_shared) = (*share + table.share(row, has), *is_shared || !row.weights[lacks].is_empty());
        }
        let large = shares.into_iter().filter(|(_, (share, is_shared))| !is_shared && *share >= LEAST_OF_RENAMED);
        large.max_by(|a, b| a.1.0.total_cmp(&b.1.0)).map(|(file, _)| file.to_string())
    };
    let note = |side: usize| {
        let (first, second) = (sides[0].name.clone(), sides[side].name.clone());
        Some(Note::Renamed { old: only_in(0, side)?, first, new: only_in(side, 0)?, second })
    };
    (1..sides.len()).filter_map(note).collect()
}
