//! Rows, their cells and figures, and their order.

use tachy_format::CpuMode;

use super::forest::Leaf;
use super::{Cell, Profile, Weight};

/// What one event measured in one row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measure {
    /// The samples that were taken in it.
    pub own: Weight,
    /// With [`Query::children`](super::Query::children), those and the samples in what it called, each once; else the same as `own`.
    pub total: Weight,
    /// The part of `own`'s period that was in the kernel.
    pub kernel: u64,
    /// The part of `own`'s period that was in user mode.
    pub user: u64,
}

/// One figure of a row.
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
    /// The part of `own`'s period that was in a guest's kernel.
    GuestKernel,
    /// The same for a guest's processes.
    GuestUser,
    /// The mean of the first, second or third weight of the samples of `own`, in thousandths.
    Average(u8),
}

/// One step of an order of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortBy {
    /// The largest first.
    Measure(MeasureKind),
    /// By the cells of the query's key with this index.
    Key(usize),
}

/// A row of a [`Table`]. Its [`Profile`] has its cells and measures.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// Its entries, one for each event that has samples in it.
    pub(super) first: u32,
    pub(super) count: u32,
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
    /// The index of its first event, which may have no samples.
    pub(super) leader: usize,
    /// Its events, as a rule only those that have samples.
    pub events: Vec<EventTotals>,
    /// The rows.
    pub rows: Vec<Row>,
}

/// One number to sort rows by; smaller goes first.
enum Criterion {
    Figure(MeasureKind, usize),
    Depth,
    /// As many keys as fit in the number, each with the bits that its ranks take.
    Keys(Vec<(usize, u32)>),
}

/// How many criteria one pass over the rows sorts by. The usual orders need one pass.
const CRITERIA_A_PASS: usize = 3;

impl Profile {
    /// A row's cell for the query's key with this index.
    #[inline]
    pub fn cell(&self, row: Row, key: usize) -> &Cell {
        &self.columns.keys[key].cells.values[self.rank(row, key) as usize]
    }

    /// The distinct cells that these rows have for a key, in order.
    pub fn cells(&self, rows: &[Row], key: usize) -> impl Iterator<Item = &Cell> {
        let cells = &self.columns.keys[key].cells.values;
        let mut is_used = vec![false; cells.len()];
        let rows = if cells.len() == 1 { &rows[..rows.len().min(1)] } else { rows };
        rows.iter().for_each(|&row| is_used[self.rank(row, key) as usize] = true);
        cells.iter().zip(is_used).filter_map(|(cell, is_used)| is_used.then_some(cell))
    }

    /// Brings a few hundred rows into the processor's cache all at once, which is much faster than one by one.
    pub fn warm(&self, rows: &[Row]) {
        std::hint::black_box(
            rows.iter().fold(0, |sum, row| sum ^ self.entries.all[row.first as usize].measure.total.period),
        );
        for key in (0..self.columns.keys.len()).filter(|&key| self.columns.keys[key].cells.values.len() > 1) {
            std::hint::black_box(rows.iter().filter(|&&row| matches!(self.cell(row, key), Cell::Unknown)).count());
        }
    }

    /// What an event measured in a row.
    #[inline]
    pub fn measure(&self, row: Row, event: usize) -> Measure {
        self.entry_of(row, event).map(|entry| self.entries.all[entry].measure).unwrap_or_default()
    }

    /// One figure of what an event measured in a row.
    #[inline]
    pub fn figure(&self, row: Row, event: usize, kind: MeasureKind) -> u64 {
        let measure = self.measure(row, event);
        match kind {
            MeasureKind::Own => measure.own.period,
            MeasureKind::Total => measure.total.period,
            MeasureKind::Samples => measure.own.samples,
            MeasureKind::Kernel => measure.kernel,
            MeasureKind::User => measure.user,
            MeasureKind::GuestKernel => self.period_in(row, event, CpuMode::GuestKernel),
            MeasureKind::GuestUser => self.period_in(row, event, CpuMode::GuestUser),
            MeasureKind::Average(index) => self.average(row, event, index.into()),
        }
    }

    fn own_leaves(&self, row: Row, event: usize) -> impl Iterator<Item = &Leaf> {
        let leaves = self.entry_of(row, event).into_iter().flat_map(|entry| self.entries.members(entry).1);
        leaves.map(|&leaf| self.placed.forest.leaf(leaf))
    }

    fn period_in(&self, row: Row, event: usize, mode: CpuMode) -> u64 {
        let leaves = self.own_leaves(row, event).filter(|leaf| self.sites.get(leaf.site).mode == mode);
        leaves.map(|leaf| leaf.weight).sum::<Weight>().period
    }

    fn average(&self, row: Row, event: usize, index: usize) -> u64 {
        let sum_of = |leaf: &Leaf| {
            let context = &self.gathered.contexts[self.placed.forest.context_of(leaf.node) as usize];
            u128::from(context.access.weights[index]) * u128::from(leaf.weight.samples)
        };
        let sum: u128 = self.own_leaves(row, event).map(sum_of).sum();
        (sum * 1000).checked_div(self.measure(row, event).own.samples.into()).unwrap_or(0) as u64
    }

    /// Orders every table's rows. Rows that `order` cannot tell apart go by their cells, so the result is always the same.
    pub fn sort(&mut self, order: &[SortBy]) {
        let by_cells = (0..self.query.keys.len()).map(SortBy::Key).filter(|step| !order.contains(step));
        let steps: Vec<SortBy> = order.iter().copied().chain(by_cells).collect();
        let mut tables = std::mem::take(&mut self.tables);
        for Table { events, rows, leader, .. } in &mut tables {
            let mut events = events.clone();
            events.sort_by_key(|totals| totals.event - *leader != self.query.ordering_member);
            let criteria = self.criteria(self.without_settled_end(&steps, rows), &events);
            // Stable sorts, the least important first, keep every comparison to a few numbers that are at hand.
            for pass in criteria.chunks(CRITERIA_A_PASS).rev() {
                let numbers = |row| {
                    std::array::from_fn(|index| pass.get(index).map_or(0, |criterion| self.number(row, criterion)))
                };
                let mut keyed: Vec<([u64; CRITERIA_A_PASS], Row)> =
                    rows.iter().map(|&row| (numbers(row), row)).collect();
                keyed.sort_by_key(|([first, second, third], _)| (*first, *second, *third));
                *rows = keyed.into_iter().map(|(_, row)| row).collect();
            }
        }
        self.tables = tables;
    }

    /// Drops the rows in which no event has more samples than this.
    pub fn keep_sampled_over(&mut self, count: u64) {
        let mut tables = std::mem::take(&mut self.tables);
        for Table { events, rows, .. } in &mut tables {
            rows.retain(|&row| events.iter().any(|totals| self.measure(row, totals.event).total.samples > count));
        }
        self.tables = tables;
    }

    /// Drops all but the first rows of each table.
    pub fn keep_first(&mut self, rows: usize) {
        self.tables.iter_mut().for_each(|table| table.rows.truncate(rows));
    }

    fn criteria(&self, steps: &[SortBy], events: &[EventTotals]) -> Vec<Criterion> {
        let mut criteria = Vec::new();
        for step in steps {
            match *step {
                SortBy::Key(key) => {
                    let last_rank = self.columns.keys[key].cells.values.len().saturating_sub(1);
                    let bits = usize::BITS - last_rank.leading_zeros();
                    match criteria.last_mut() {
                        _ if bits == 0 => {}
                        Some(Criterion::Keys(keys))
                            if keys.iter().map(|key| key.1).sum::<u32>() + bits <= u64::BITS =>
                        {
                            keys.push((key, bits))
                        }
                        _ => criteria.push(Criterion::Keys(vec![(key, bits)])),
                    }
                }
                SortBy::Measure(kind) => {
                    criteria.extend(events.iter().map(|totals| Criterion::Figure(kind, totals.event)));
                    // Of two rows with the same total, the caller goes first.
                    let shows_calls = kind == MeasureKind::Total && self.query.children && self.query.trees.is_some();
                    criteria.extend(shows_calls.then_some(Criterion::Depth));
                }
            }
        }
        criteria
    }

    #[inline]
    fn number(&self, row: Row, criterion: &Criterion) -> u64 {
        match *criterion {
            Criterion::Figure(kind, event) => !self.figure(row, event, kind),
            Criterion::Depth => self.entries.all[row.first as usize].depth.into(),
            Criterion::Keys(ref keys) => {
                keys.iter().fold(0, |all, &(key, bits)| all << bits | u64::from(self.rank(row, key)))
            }
        }
    }

    /// Drops the keys at the end of `steps` if the rows are in their order already, as they usually are.
    fn without_settled_end<'s>(&self, steps: &'s [SortBy], rows: &[Row]) -> &'s [SortBy] {
        let start = steps.iter().rposition(|step| matches!(step, SortBy::Measure(_))).map_or(0, |last| last + 1);
        let ranks = |row: Row| {
            steps[start..].iter().map(move |step| if let SortBy::Key(key) = step { self.rank(row, *key) } else { 0 })
        };
        if rows.is_sorted_by(|a, b| ranks(*a).le(ranks(*b))) { &steps[..start] } else { steps }
    }

    #[inline]
    pub(super) fn entry_of(&self, row: Row, event: usize) -> Option<usize> {
        let entries = &self.entries.all[row.first as usize..][..row.count as usize];
        entries.binary_search_by_key(&event, |entry| entry.event as usize).ok().map(|index| row.first as usize + index)
    }

    #[inline]
    fn rank(&self, row: Row, key: usize) -> u32 {
        let entry = &self.entries.all[row.first as usize];
        let class = if self.query.keys[key].is_of_frame() { entry.site_class } else { entry.context_class };
        self.columns.keys[key].by_class[class as usize]
    }
}
