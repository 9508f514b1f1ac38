//! Address spaces whose copies are cheap.

use std::ops::Range;
use std::sync::Arc;

use crate::dso::Dso;

/// A run is split when it grows past this. A change copies one run and the list of runs, never every mapping.
const MAX_RUN: usize = 128;

/// Addresses from `start` up to `end` are in `dso`, from `offset` on.
#[derive(Clone, Debug)]
pub struct Mapping {
    /// The first address.
    pub start: u64,
    /// One past the last address.
    pub end: u64,
    /// The file offset of `start`.
    pub offset: u64,
    /// It is not executable.
    pub is_data: bool,
    /// Other processes see what is written there.
    pub is_shared: bool,
    /// What is mapped.
    pub dso: Arc<Dso>,
}

/// Mappings that do not overlap. A clone shares them, and is not affected by later changes.
#[derive(Clone, Debug, Default)]
pub struct AddressSpace {
    /// Sorted runs, none empty.
    runs: Arc<Vec<Arc<Vec<Mapping>>>>,
}

impl AddressSpace {
    /// The mapping that holds `address`.
    #[inline]
    pub fn find(&self, address: u64) -> Option<&Mapping> {
        let run = self.runs.get(self.first_run_ending_after(address))?;
        run.get(run.partition_point(|mapping| mapping.end <= address)).filter(|mapping| mapping.start <= address)
    }

    /// The mappings, by address.
    pub fn iter(&self) -> impl Iterator<Item = &Mapping> + Clone {
        self.runs.iter().flat_map(|run| run.iter())
    }

    /// The mappings that have any of these addresses.
    pub fn overlapping(&self, addresses: Range<u64>) -> impl Iterator<Item = &Mapping> {
        let later = self.runs[self.first_run_ending_after(addresses.start)..].iter().flat_map(|run| run.iter());
        later
            .skip_while(move |mapping| mapping.end <= addresses.start)
            .take_while(move |mapping| mapping.start < addresses.end)
    }

    /// Whether `other` is an unchanged clone of this.
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.runs, &other.runs)
    }

    /// Adds a mapping over whatever was there, as `mmap` does.
    pub(crate) fn insert(&mut self, mapping: Mapping) {
        self.replace(mapping.start, mapping.end, Some(mapping));
    }

    pub(crate) fn remove(&mut self, start: u64, end: u64) {
        self.replace(start, end, None);
    }

    fn first_run_ending_after(&self, address: u64) -> usize {
        self.runs.partition_point(|run| run.last().is_some_and(|last| last.end <= address))
    }

    fn replace(&mut self, start: u64, end: u64, new: Option<Mapping>) {
        if start >= end {
            return;
        }
        let first = self.first_run_ending_after(start).min(self.runs.len().saturating_sub(1));
        let past = self.runs.partition_point(|run| run[0].start < end).max(first + 1).min(self.runs.len());
        let touched = || self.runs[first..past].iter().flat_map(|run| run.iter());
        let before =
            touched().filter(|old| old.start < start).map(|old| Mapping { end: old.end.min(start), ..old.clone() });
        let after = touched().filter(|old| old.end > end).map(|old| {
            let kept = old.start.max(end);
            Mapping { start: kept, offset: old.offset.wrapping_add(kept - old.start), ..old.clone() }
        });
        let mappings: Vec<Mapping> = before.chain(new).chain(after).collect();
        let runs = if mappings.len() > MAX_RUN {
            mappings.chunks(mappings.len().div_ceil(2)).map(|run| Arc::new(run.to_vec())).collect()
        } else {
            Vec::from_iter((!mappings.is_empty()).then(|| Arc::new(mappings)))
        };
        Arc::make_mut(&mut self.runs).splice(first..past, runs);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::dso::{DsoKind, Dsos};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_a_table_of_every_address(
            changes in prop::collection::vec((0..2000u64, prop_oneof![40 => 0..4u64, 1 => 0..900u64], any::<bool>()), 0..900),
        ) {
            let dso = Dsos::default().get(DsoKind::File, b"/a", None);
            let offsets = |space: &AddressSpace| -> Vec<_> {
                (0..3000).map(|address| space.find(address).map(|found| found.offset + address - found.start)).collect()
            };
            let (mut space, mut table) = (AddressSpace::default(), vec![None; 3000]);
            let mut earlier = (space.clone(), table.clone());
            for (step, &(start, length, is_removal)) in changes.iter().enumerate() {
                let (end, offset, is_removal) = (start + length, step as u64 * 10_000, is_removal && step % 4 == 0);
                space.replace(start, end, (!is_removal).then(|| Mapping { start, end, offset, is_data: false, is_shared: false, dso: dso.clone() }));
                (start..end).for_each(|address| table[address as usize] = (!is_removal).then_some(offset + address - start));
                if step == changes.len() / 2 {
                    earlier = (space.clone(), table.clone());
                }
            }
            prop_assert_eq!(offsets(&space), table);
            prop_assert_eq!(offsets(&earlier.0), earlier.1);
        }
    }
}
