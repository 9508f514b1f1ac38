//! Adding up weights by key.

use std::hash::Hash;

use hashbrown::HashMap;

use crate::profile::Weight;

/// A weight for each key.
pub(crate) struct Sums<K>(HashMap<K, Weight>);

impl<K: Hash + Eq> FromIterator<(K, Weight)> for Sums<K> {
    fn from_iter<I: IntoIterator<Item = (K, Weight)>>(items: I) -> Self {
        let mut sums = HashMap::<K, Weight>::new();
        items.into_iter().for_each(|(key, weight)| *sums.entry(key).or_default() += weight);
        Self(sums)
    }
}

impl<K> Sums<K> {
    /// The sums under other keys, so that a key that is slow to make is made once for each that is quick.
    pub fn regroup<L: Hash + Eq>(self, key: impl Fn(K) -> Option<L>) -> Sums<L> {
        self.0.into_iter().filter_map(|(old, weight)| Some((key(old)?, weight))).collect()
    }

    /// The key that would be ranked first.
    pub fn heaviest(self) -> Option<K>
    where
        K: Ord,
    {
        self.0.into_iter().min_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0))).map(|(key, _)| key)
    }

    /// The heaviest first, and equal ones in the order of their keys.
    pub fn ranked(self) -> Vec<(K, Weight)>
    where
        K: Ord,
    {
        let mut all: Vec<_> = self.0.into_iter().collect();
        all.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        all
    }
}
