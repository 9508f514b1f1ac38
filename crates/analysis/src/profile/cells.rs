//! A key's distinct cells, in order.

use std::borrow::Cow;
use std::ops::Index;
use std::sync::{Arc, OnceLock};

use tachy_format::CpuMode;

use super::Cell;
use super::ranked::Ranked;
use crate::prefetch::prefetch;

/// How many addresses become cells at a time.
const GROUP: usize = 256;

/// Code in no known function, in the order of its cell.
#[derive(Clone, Copy)]
pub(super) struct Unnamed {
    pub offset: u64,
    /// The rank of its file's name.
    pub file: u32,
    pub mode: CpuMode,
}

/// Stacks without frame pointers bring millions of stray addresses, which become cells only if they are asked for.
#[derive(Default)]
pub(super) struct Cells {
    first: Vec<Cell>,
    unnamed: Vec<Unnamed>,
    files: Vec<Option<Arc<str>>>,
    groups: Vec<OnceLock<Box<[Cell]>>>,
}

/// Cells, and the rank among them of each site's or context's.
pub(super) struct RankedCells {
    pub values: Cells,
    pub ranks: Vec<u32>,
}

impl From<Ranked<Cell>> for RankedCells {
    fn from(Ranked { values, ranks }: Ranked<Cell>) -> Self {
        Self { values: Cells { first: values, ..Cells::default() }, ranks }
    }
}

impl Cells {
    pub fn new(first: Vec<Cell>, unnamed: Vec<Unnamed>, files: Vec<Option<Arc<str>>>) -> Self {
        Self { groups: vec![OnceLock::new(); unnamed.len().div_ceil(GROUP)], first, unnamed, files }
    }

    pub fn len(&self) -> usize {
        self.first.len() + self.unnamed.len()
    }

    /// A cell that is needed only for a moment.
    #[inline]
    pub fn get(&self, rank: usize) -> Cow<'_, Cell> {
        match self.first.get(rank) {
            Some(cell) => Cow::Borrowed(cell),
            None => Cow::Owned(self.cell_of(&self.unnamed[rank - self.first.len()])),
        }
    }

    pub fn rank_of(&self, cell: &Cell) -> Option<u32> {
        (0..self.len()).find(|&rank| *self.get(rank) == *cell).map(|rank| rank as u32)
    }

    #[inline]
    pub fn prefetch(&self, rank: usize) {
        match self.first.get(rank) {
            Some(cell) => prefetch(cell),
            None => prefetch(&self.unnamed[rank - self.first.len()]),
        }
    }

    #[inline]
    fn cell_of(&self, &Unnamed { offset, file, mode }: &Unnamed) -> Cell {
        Cell::Address { offset, dso: self.files[file as usize].clone(), mode }
    }
}

impl Index<usize> for Cells {
    type Output = Cell;

    #[inline]
    fn index(&self, rank: usize) -> &Cell {
        let Some(index) = rank.checked_sub(self.first.len()) else { return &self.first[rank] };
        let group = || self.unnamed[index - index % GROUP..].iter().take(GROUP).map(|it| self.cell_of(it)).collect();
        &self.groups[index / GROUP].get_or_init(group)[index % GROUP]
    }
}
