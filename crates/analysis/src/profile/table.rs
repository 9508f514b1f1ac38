//! Rows, and their cells and figures.

use std::borrow::Cow;

use tachy_format::CpuMode;

use super::entries::{Entries, EntryRef};
use super::forest::Leaf;
use super::{Cell, Profile, Weight};
use crate::prefetch::prefetch;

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

/// A row of a [`Table`]. Its [`Profile`] has its cells and measures.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// Its entries, one for each event that has samples in it.
    first: u32,
    /// How many they are, and in the lowest byte which thread's share they are in.
    count_and_part: u32,
}

impl Row {
    pub(super) const MAX_PARTS: usize = 1 << u8::BITS;
    pub(super) const FILLER: Self = Self { first: 0, count_and_part: 0 };

    pub(super) fn new(part: u32, first: usize, count: usize) -> Self {
        Self { first: first as u32, count_and_part: (count as u32) << u8::BITS | part }
    }
}

/// Which cells some rows have.
pub struct UsedCells<'a> {
    profile: &'a Profile,
    context_classes: Vec<bool>,
    site_classes: Vec<bool>,
}

impl<'a> UsedCells<'a> {
    /// The distinct cells for the query's key with this index, in order, each with its [rank](Profile::rank).
    pub fn of(&self, key: usize) -> impl Iterator<Item = (u32, Cow<'a, Cell>)> + use<'a> {
        let (column, is_of_frame) = (&self.profile.columns.keys[key], self.profile.query.keys[key].is_of_frame());
        let mut is_used = vec![false; column.cells.values.len()];
        for (&rank, &used) in
            column.by_class.iter().zip(if is_of_frame { &self.site_classes } else { &self.context_classes })
        {
            is_used[rank as usize] |= used;
        }
        (0..)
            .zip(is_used)
            .filter(|(_, is_used)| *is_used)
            .map(|(rank, _)| (rank, column.cells.values.get(rank as usize)))
    }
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

impl Profile {
    /// A row's cell for the query's key with this index.
    #[inline]
    pub fn cell(&self, row: Row, key: usize) -> &Cell {
        &self.columns.keys[key].cells.values[self.rank(row, key) as usize]
    }

    /// The same for a cell that is needed only for a moment, which keeps millions of addresses from being stored.
    #[inline]
    pub fn passing_cell(&self, rank: u32, key: usize) -> Cow<'_, Cell> {
        self.columns.keys[key].cells.values.get(rank as usize)
    }

    /// The place of a row's cell among all the cells of a key.
    #[inline]
    pub fn rank(&self, row: Row, key: usize) -> u32 {
        let entry = self.first_entry(row).get();
        let class = if self.query.keys[key].is_of_frame() { entry.site_class } else { entry.context_class };
        self.columns.keys[key].by_class[class as usize]
    }

    /// The cells that these rows have.
    pub fn cells(&self, rows: &[Row]) -> UsedCells<'_> {
        let none = |classes: &[u32]| vec![false; classes.len()];
        let (mut context_classes, mut site_classes) =
            (none(&self.columns.context_classes), none(&self.columns.site_classes));
        // Sorted rows are all over memory, so their entries are marked first, and then visited as they lie.
        let mut is_used: Vec<Vec<bool>> = self.entries.iter().map(|entries| vec![false; entries.all.len()]).collect();
        rows.iter().for_each(|row| is_used[usize::from(row.count_and_part as u8)][row.first as usize] = true);
        for (entries, is_used) in self.entries.iter().zip(is_used) {
            for (entry, _) in entries.all.iter().zip(is_used).filter(|(_, is_used)| *is_used) {
                (context_classes[entry.context_class as usize], site_classes[entry.site_class as usize]) = (true, true);
            }
        }
        UsedCells { profile: self, context_classes, site_classes }
    }

    /// Brings a few hundred rows into the processor's cache all at once, which is much faster than one by one.
    pub fn warm(&self, rows: &[Row]) {
        let entries = || rows.iter().map(|&row| self.first_entry(row));
        entries().for_each(|entry| (prefetch(&entry.get().total), prefetch(&entry.get().site_class)).0);
        entries().for_each(EntryRef::prefetch_own);
        let of_frames = || self.columns.keys.iter().zip(&self.query.keys).filter(|(_, key)| key.is_of_frame());
        for (column, _) in of_frames() {
            entries().for_each(|entry| prefetch(&column.by_class[entry.get().site_class as usize]));
        }
        for (column, _) in of_frames() {
            entries().for_each(|entry| {
                column.cells.values.prefetch(column.by_class[entry.get().site_class as usize] as usize)
            });
        }
    }

    /// What an event measured in a row.
    #[inline]
    pub fn measure(&self, row: Row, event: usize) -> Measure {
        self.entry_of(row, event).map(EntryRef::measure).unwrap_or_default()
    }

    /// One figure of what an event measured in a row.
    #[inline(always)]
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
        let leaves = self.entry_of(row, event).into_iter().flat_map(EntryRef::leaves);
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

    pub(super) fn all_entries(&self) -> impl Iterator<Item = EntryRef<'_>> {
        self.entries.iter().flat_map(Entries::iter)
    }

    #[inline]
    pub(super) fn first_entry(&self, row: Row) -> EntryRef<'_> {
        EntryRef { entries: &self.entries[usize::from(row.count_and_part as u8)], index: row.first as usize }
    }

    #[inline]
    pub(super) fn entry_of(&self, row: Row, event: usize) -> Option<EntryRef<'_>> {
        let first = self.first_entry(row);
        if first.get().event as usize == event {
            return Some(first);
        }
        let all = &first.entries.all[first.index..][..(row.count_and_part >> u8::BITS) as usize];
        let later = all.binary_search_by_key(&event, |entry| entry.event as usize).ok()?;
        Some(EntryRef { index: first.index + later, ..first })
    }
}
