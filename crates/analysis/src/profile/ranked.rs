//! Replacing values by their place in order, so that everything after compares numbers.

use std::hash::Hash;

use hashbrown::HashMap;

/// Distinct values in order, and the rank of each item's value among them.
pub(super) struct Ranked<T> {
    pub values: Vec<T>,
    pub ranks: Vec<u32>,
}

impl<T: Ord> Ranked<T> {
    /// For values that repeat a lot: `value` is called once for each distinct key.
    pub fn by_key<K: Clone + Hash + Eq>(keys: impl Iterator<Item = K>, value: impl Fn(K) -> T) -> Self {
        let (mut ids, mut last) = (HashMap::<K, u32>::new(), None::<(K, u32)>);
        let intern = |key: K| match &last {
            Some((known, id)) if *known == key => *id,
            _ => {
                let next = ids.len() as u32;
                let id = *ids.entry(key.clone()).or_insert(next);
                last = Some((key, id));
                id
            }
        };
        let mut ranks: Vec<u32> = keys.map(intern).collect();
        let distinct = Self::by_sorting(ids.len(), ids.into_iter().map(|(key, id)| (value(key), id)).collect());
        ranks.iter_mut().for_each(|id| *id = distinct.ranks[*id as usize]);
        Self { values: distinct.values, ranks }
    }

    /// For values that seldom repeat, each with the index of its item, of which there are `items`.
    pub fn by_sorting(items: usize, all: Vec<(T, u32)>) -> Self {
        let mut ranked = Self { values: Vec::with_capacity(all.len()), ranks: vec![0; items] };
        ranked.append(all, |value| value);
        ranked
    }

    /// Ranks more items, after all that are there. They are sorted by a `key` that orders as their `value` does.
    pub fn append<K: Ord>(&mut self, mut all: Vec<(K, u32)>, value: impl Fn(K) -> T) {
        all.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut all = all.into_iter().peekable();
        while let Some((key, index)) = all.next() {
            self.ranks[index as usize] = self.values.len() as u32;
            if all.peek().is_none_or(|next| next.0 != key) {
                self.values.push(value(key));
            }
        }
    }
}

/// Numbers items so that two get the same number if they have the same rank in every column, in the columns' order.
pub(super) fn classes<'a>(items: usize, columns: impl Iterator<Item = &'a [u32]>) -> Vec<u32> {
    let mut columns = columns.filter(|ranks| ranks.iter().any(|&rank| rank != 0));
    let first = columns.next().map_or_else(|| vec![0; items], <[u32]>::to_vec);
    columns.fold(first, |classes, ranks| {
        if classes.iter().max().is_some_and(|&last| last as usize + 1 == items) {
            return classes;
        }
        // Two counting passes, by rank and then by class, sort the items in linear time.
        let order = counting_order(&classes, counting_order(ranks, 0..items as u32).into_iter());
        let (mut refined, mut next) = (vec![0; items], 0);
        let pair = |item: &u32| (classes[*item as usize], ranks[*item as usize]);
        for same in order.chunk_by(|a, b| pair(a) == pair(b)) {
            same.iter().for_each(|&item| refined[item as usize] = next);
            next += 1;
        }
        refined
    })
}

/// The items, which are all the indices of `keys`, by their keys and otherwise as they came.
fn counting_order(keys: &[u32], items: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut starts = vec![0u32; keys.iter().max().map_or(0, |&largest| largest as usize + 2)];
    keys.iter().for_each(|&key| starts[key as usize + 1] += 1);
    (1..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
    let mut order = vec![0; keys.len()];
    for item in items {
        let next = &mut starts[keys[item as usize] as usize];
        order[*next as usize] = item;
        *next += 1;
    }
    order
}
