//! A hash table for lookups that miss the processor's caches.
//!
//! A large profile has millions of keys, and one lookup after another spends its time waiting for memory. Here a
//! lookup touches one place, which can be asked for beforehand.

use std::hash::{BuildHasher, Hash};

use hashbrown::DefaultHashBuilder;

use crate::growth;
use crate::prefetch::prefetch;

const FIRST_CAPACITY: usize = 1 << 6;

/// The default of `K` marks a free slot, so it is never a key.
pub(super) struct FlatMap<K, V> {
    /// A power of two of them, at most three quarters in use.
    slots: Vec<(K, V)>,
    used: usize,
    hasher: DefaultHashBuilder,
}

impl<K: Copy + Default, V: Copy + Default> Default for FlatMap<K, V> {
    fn default() -> Self {
        Self { slots: vec![Default::default(); FIRST_CAPACITY], used: 0, hasher: DefaultHashBuilder::default() }
    }
}

impl<K: Copy + Default + Eq + Hash, V: Copy + Default> FlatMap<K, V> {
    /// From the hash's top bits, so that growing keeps the slots in order and so reads and writes them in sequence.
    #[inline]
    fn home(&self, key: K) -> usize {
        (self.hasher.hash_one(key) >> (64 - self.slots.len().trailing_zeros())) as usize
    }

    /// The slot that has the key, or the free one where it would go.
    #[inline]
    fn slot(&self, key: K) -> usize {
        let mut index = self.home(key);
        while (self.slots[index].0 != key) & (self.slots[index].0 != K::default()) {
            index = (index + 1) & (self.slots.len() - 1);
        }
        index
    }

    #[inline]
    pub fn prefetch(&self, key: K) {
        let home = self.home(key);
        prefetch(&self.slots[home]);
        prefetch(&self.slots[(home + 3) & (self.slots.len() - 1)]);
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<V> {
        let (found, value) = self.slots[self.slot(key)];
        (found == key).then_some(value)
    }

    #[inline]
    pub fn get_or_insert_with(&mut self, key: K, value: impl FnOnce() -> V) -> &mut V {
        if self.used >= self.slots.len() / 4 * 3 {
            self.grow();
        }
        let index = self.slot(key);
        let slot = &mut self.slots[index];
        if slot.0 != key {
            (*slot, self.used) = ((key, value()), self.used + 1);
        }
        &mut slot.1
    }

    /// In no particular order.
    pub fn into_entries(self) -> impl Iterator<Item = (K, V)> {
        self.slots.into_iter().filter(|slot| slot.0 != K::default())
    }

    #[cold]
    fn grow(&mut self) {
        let larger = growth::filled(Default::default(), 2 * self.slots.len());
        for entry in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.0 != K::default()) {
            let slot = self.slot(entry.0);
            self.slots[slot] = entry;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_every_key_as_it_grows() {
        let mut map = FlatMap::<u64, u64>::default();
        (1..=20_000).for_each(|number| *map.get_or_insert_with((1 + number % 10_000) << 20, || 5) += 1);
        assert!((1..20_000).all(|number| map.get(number << 20) == (number <= 10_000).then_some(7)));
        assert_eq!(map.into_entries().count(), 10_000);
    }
}
