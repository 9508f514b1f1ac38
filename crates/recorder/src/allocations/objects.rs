//! The live objects of one process.

use std::collections::BTreeMap;
use std::ops::Range;

/// Objects that do not overlap, each with something known of it.
#[derive(Clone)]
pub(super) struct Objects<T> {
    /// By first address, with their ends.
    live: BTreeMap<u64, (u64, T)>,
}

impl<T> Default for Objects<T> {
    fn default() -> Self {
        Self { live: BTreeMap::new() }
    }
}

impl<T> Objects<T> {
    /// Whatever it overlaps must have been freed unseen.
    pub fn add(&mut self, addresses: Range<u64>, value: T) {
        while let Some((&start, _)) = self.live.range(..addresses.end).next_back().filter(|it| it.1.0 > addresses.start)
        {
            self.live.remove(&start);
        }
        self.live.insert(addresses.start, (addresses.end, value));
    }

    pub fn remove(&mut self, start: u64) -> Option<(Range<u64>, T)> {
        self.live.remove(&start).map(|(end, value)| (start..end, value))
    }

    /// The object that holds an address.
    pub fn find(&self, address: u64) -> Option<(Range<u64>, &T)> {
        let (start, (end, value)) = self.live.range(..=address).next_back()?;
        (address < *end).then_some((*start..*end, value))
    }

    pub fn len(&self) -> usize {
        self.live.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_object_replaces_all_that_it_overlaps_and_no_neighbour() {
        let mut objects = Objects::default();
        (0..5).for_each(|index| objects.add(index * 10..index * 10 + 10, index));
        objects.add(15..40, 9);
        let found = [9, 10, 15, 39, 40, 50].map(|address| objects.find(address).map(|(_, value)| *value));
        assert_eq!(found, [Some(0), None, Some(9), Some(9), Some(4), None]);
    }
}
