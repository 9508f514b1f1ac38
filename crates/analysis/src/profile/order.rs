//! The order of rows.

use super::ranked::{Ranked, classes, counting_sort};
use super::{EventTotals, MeasureKind, Profile, Row, Table};

/// One step of an order of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortBy {
    /// The largest first.
    Measure(MeasureKind),
    /// By the cells of the query's key with this index.
    Key(usize),
}

/// One number to sort rows by; smaller goes first.
#[derive(Clone, Copy)]
enum Criterion {
    Figure(MeasureKind, usize),
    Depth,
}

/// How many criteria are ranked together. The usual orders have no more.
const AT_ONCE: usize = 3;

impl Profile {
    /// Orders every table's rows. Rows that `order` cannot tell apart go by their cells, so the result is always the same.
    pub fn sort(&mut self, order: &[SortBy]) {
        let by_cells = (0..self.query.keys.len()).map(SortBy::Key).filter(|step| !order.contains(step));
        let steps: Vec<SortBy> = order.iter().copied().chain(by_cells).collect();
        let (steps, mut tables) = (self.without_settled_end(&steps), std::mem::take(&mut self.tables));
        for Table { events, rows, leader, .. } in &mut tables {
            let mut events = events.clone();
            events.sort_by_key(|totals| totals.event - *leader != self.query.ordering_member);
            let are_measures = |a: &SortBy, b: &SortBy| matches!((a, b), (SortBy::Measure(_), SortBy::Measure(_)));
            let ranks: Vec<Vec<u32>> =
                steps.chunk_by(are_measures).flat_map(|run| self.ranks(run, rows, &events)).collect();
            let classes = classes(rows.len(), ranks.iter().map(|ranks| &ranks[..]));
            *rows = counting_sort(&classes, classes.iter().copied().zip(rows.iter().copied()), Row::FILLER);
        }
        (self.tables, self.is_sorted) = (tables, true);
    }

    /// Columns of numbers that order the rows as one key does, or a run of measures. Few rows have figures of their own.
    fn ranks(&self, steps: &[SortBy], rows: &[Row], events: &[EventTotals]) -> Vec<Vec<u32>> {
        let mut criteria = Vec::new();
        for step in steps {
            match *step {
                SortBy::Key(key) => return vec![rows.iter().map(|&row| self.rank(row, key)).collect()],
                SortBy::Measure(kind) => {
                    criteria.extend(events.iter().map(|totals| Criterion::Figure(kind, totals.event)));
                    // Of two rows with the same total, the caller goes first.
                    let shows_calls = kind == MeasureKind::Total && self.query.children && self.query.trees.is_some();
                    criteria.extend(shows_calls.then_some(Criterion::Depth));
                }
            }
        }
        let rank = |some: &[Criterion]| {
            let number = |row, index: usize| some.get(index).map_or(0, |criterion| self.number(row, *criterion));
            Ranked::by_key(rows.iter().map(|&row| (number(row, 0), number(row, 1), number(row, 2))), |it| it).ranks
        };
        criteria.chunks(AT_ONCE).map(rank).collect()
    }

    #[inline(always)]
    fn number(&self, row: Row, criterion: Criterion) -> u64 {
        match criterion {
            Criterion::Figure(kind, event) => !self.figure(row, event, kind),
            Criterion::Depth => self.first_entry(row).get().depth.into(),
        }
    }

    /// Drops the keys at the end of `steps` that the rows are in the order of already.
    fn without_settled_end<'s>(&self, steps: &'s [SortBy]) -> &'s [SortBy] {
        // Rows start out by the keys of contexts, and then by those of frames.
        let place = |step: &SortBy| match *step {
            SortBy::Key(key) if !self.is_sorted => Some((self.query.keys[key].is_of_frame(), key)),
            _ => None,
        };
        let is_settled =
            |end: &[SortBy]| end.iter().all(|step| place(step).is_some()) && end.iter().map(place).is_sorted();
        &steps[..(0..steps.len()).find(|&start| is_settled(&steps[start..])).unwrap_or(steps.len())]
    }
}
