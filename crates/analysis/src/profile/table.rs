//! Entries as rows: one table for each event or group, in the order that is asked for.

use std::cmp::Ordering;

use tachy_format::Header;

use super::{Cell, Grouping, Profile, Query, Weight};

/// What one event measured in one row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measure {
    /// The samples that were taken in it.
    pub own: Weight,
    /// With [`Query::children`], those and the samples in what it called, each once; else the same as `own`.
    pub total: Weight,
    /// The part of `own`'s period that was in the kernel.
    pub kernel: u64,
    /// The part of `own`'s period that was in user mode.
    pub user: u64,
}

/// One figure of a [`Measure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeasureKind {
    /// The period of `own`.
    Own,
    /// The period of `total`.
    Total,
    /// The samples of `own`.
    Samples,
    /// `kernel`.
    Kernel,
    /// `user`.
    User,
}

impl Measure {
    /// One of its figures.
    pub fn get(&self, kind: MeasureKind) -> u64 {
        match kind {
            MeasureKind::Own => self.own.period,
            MeasureKind::Total => self.total.period,
            MeasureKind::Samples => self.own.samples,
            MeasureKind::Kernel => self.kernel,
            MeasureKind::User => self.user,
        }
    }
}

/// One step of an order of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortBy {
    /// The largest first.
    Measure(MeasureKind),
    /// By the cells of the query's key with this index.
    Key(usize),
}

pub(super) struct Entry {
    pub event: u32,
    /// Any context and site that have this entry's cells.
    pub context: u32,
    pub site: u32,
    /// Numbers that stand for the context's cells and the site's.
    pub classes: (u32, u32),
    /// The fewest frames that were ever above it.
    pub depth: u32,
    pub measure: Measure,
}

/// A row of a [`Table`]. Its [`Profile`] has its cells and measures.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    first: u32,
    count: u32,
}

/// The samples of one event of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct EventTotals {
    /// The event's index in the recording.
    pub event: usize,
    /// Its samples at the times and on the CPUs that were asked for.
    pub all: Weight,
    /// Those of them that pass the other filters too.
    pub matched: Weight,
}

/// The rows of one event, or of the events of one group side by side.
#[derive(Debug)]
pub struct Table {
    /// The group's name, if it was recorded as one.
    pub group: Option<String>,
    /// Those of its events that have samples.
    pub events: Vec<EventTotals>,
    /// The rows.
    pub rows: Vec<Row>,
}

/// For each event, the first event of its table, and the name of its group.
fn leaders(grouping: Grouping, header: &Header, events: usize) -> Vec<(usize, Option<&str>)> {
    let groups = &header.features.groups;
    let mut leaders: Vec<_> = (0..events).map(|event| (event, None)).collect();
    match grouping {
        Grouping::Apart => {}
        Grouping::Together if groups.is_empty() => leaders.fill((0, None)),
        Grouping::Together | Grouping::Recorded => {
            for group in groups.iter().take(events) {
                let members = leaders.iter_mut().skip(group.leader as usize).take(group.members as usize);
                members
                    .take_while(|member| member.1.is_none())
                    .for_each(|member| *member = (group.leader as usize, Some(group.name.as_str())));
            }
        }
    }
    leaders
}

/// Returns the tables, and the order of entries that their rows point into.
pub(super) fn arrange(
    query: &Query,
    header: &Header,
    entries: &[Entry],
    all: &[Weight],
    matched: &[Weight],
) -> (Vec<Table>, Vec<u32>) {
    let leaders = leaders(query.grouping, header, all.len());
    let (mut tables, mut table_of) = (Vec::<Table>::new(), vec![0; all.len()]);
    let sampled: Vec<usize> = (0..all.len()).filter(|&event| !all[event].is_empty()).collect();
    for members in sampled.chunk_by(|&a, &b| leaders[a].0 == leaders[b].0) {
        members.iter().for_each(|&event| table_of[event] = tables.len() as u32);
        let events =
            members.iter().map(|&event| EventTotals { event, all: all[event], matched: matched[event] }).collect();
        tables.push(Table { group: leaders[members[0]].1.map(String::from), events, rows: Vec::new() });
    }

    let place = |(entry, index): (&Entry, u32)| ((table_of[entry.event as usize], entry.classes), entry.event, index);
    let mut places: Vec<_> = entries.iter().zip(0..).map(place).collect();
    places.sort_unstable();
    let mut first = 0;
    for row in places.chunk_by(|a, b| a.0 == b.0) {
        tables[row[0].0.0 as usize].rows.push(Row { first, count: row.len() as u32 });
        first += row.len() as u32;
    }
    (tables, places.into_iter().map(|(.., index)| index).collect())
}

impl Profile {
    /// A row's cell for the query's key with this index.
    #[inline]
    pub fn cell(&self, row: Row, key: usize) -> &Cell {
        &self.columns.keys[key].values[self.rank(row, key) as usize]
    }

    /// What an event measured in a row.
    #[inline]
    pub fn measure(&self, row: Row, event: usize) -> Measure {
        self.entry_of(row, event).map(|entry| self.entries[entry as usize].measure).unwrap_or_default()
    }

    /// Orders every table's rows. Rows that `order` cannot tell apart go by their cells, so the result is always the same.
    pub fn sort(&mut self, order: &[SortBy]) {
        let by_cells = (0..self.query.keys.len()).map(SortBy::Key).filter(|step| !order.contains(step));
        let steps: Vec<SortBy> = order.iter().copied().chain(by_cells).collect();
        let mut tables = std::mem::take(&mut self.tables);
        for Table { events, rows, .. } in &mut tables {
            // Sorting by each step in turn, the last first, keeps every comparison to two numbers.
            let mut keyed: Vec<(u64, Row)> = rows.iter().map(|&row| (0, row)).collect();
            let mut sort_by = |number: &dyn Fn(Row) -> u64| {
                keyed.iter_mut().for_each(|(key, row)| *key = number(*row));
                keyed.sort_by_key(|(key, _)| *key);
            };
            for step in self.without_settled_end(&steps, rows).iter().rev() {
                match *step {
                    SortBy::Key(key) => sort_by(&|row| self.rank(row, key).into()),
                    SortBy::Measure(kind) => {
                        if kind == MeasureKind::Total && self.query.children && self.query.trees.is_some() {
                            // Of two rows with the same total, the caller goes first.
                            sort_by(&|row| self.first_entry(row).depth.into());
                        }
                        events
                            .iter()
                            .rev()
                            .for_each(|totals| sort_by(&|row| !self.measure(row, totals.event).get(kind)));
                    }
                }
            }
            *rows = keyed.into_iter().map(|(_, row)| row).collect();
        }
        self.tables = tables;
    }

    /// Drops the keys at the end of `steps` if the rows are in their order already, as they usually are.
    fn without_settled_end<'s>(&self, steps: &'s [SortBy], rows: &[Row]) -> &'s [SortBy] {
        let start = steps.iter().rposition(|step| matches!(step, SortBy::Measure(_))).map_or(0, |last| last + 1);
        let keys =
            || steps[start..].iter().filter_map(|step| if let SortBy::Key(key) = step { Some(*key) } else { None });
        let in_order = |a: &Row, b: &Row| {
            keys().map(|key| self.rank(*a, key)).cmp(keys().map(|key| self.rank(*b, key))) != Ordering::Greater
        };
        if rows.is_sorted_by(in_order) { &steps[..start] } else { steps }
    }

    #[inline]
    pub(super) fn entry_of(&self, row: Row, event: usize) -> Option<u32> {
        let entries = &self.entries_by_row[row.first as usize..][..row.count as usize];
        entries
            .binary_search_by_key(&event, |&entry| self.entries[entry as usize].event as usize)
            .ok()
            .map(|index| entries[index])
    }

    #[inline]
    fn first_entry(&self, row: Row) -> &Entry {
        &self.entries[self.entries_by_row[row.first as usize] as usize]
    }

    #[inline]
    fn rank(&self, row: Row, key: usize) -> u32 {
        let entry = self.first_entry(row);
        self.columns.keys[key].ranks
            [if self.query.keys[key].is_of_frame() { entry.site } else { entry.context } as usize]
    }
}
