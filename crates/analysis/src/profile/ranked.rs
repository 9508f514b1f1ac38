//! Replacing values by their place in order, so that everything after compares numbers.

use std::hash::Hash;

use hashbrown::HashMap;

use crate::growth::{filled, list_of};
use crate::threads::sort_by;

/// Distinct values in order, and the rank of each item's value among them.
pub(super) struct Ranked<T> {
    pub values: Vec<T>,
    pub ranks: Vec<u32>,
}

impl<T: Ord + Send> Ranked<T> {
    /// For values that repeat a lot: `value` is called once for each distinct key.
    pub fn by_key<K: Hash + Eq + Clone>(keys: impl Iterator<Item = K>, value: impl Fn(K) -> T) -> Self {
        let (mut ids, mut last) = (HashMap::new(), None);
        // Neighbours are often equal.
        let intern = |key: K| match &last {
            Some((same, id)) if *same == key => *id,
            _ => {
                let next = ids.len() as u32;
                last.insert((key.clone(), *ids.entry(key).or_insert(next))).1
            }
        };
        let mut ranks: Vec<u32> = keys.map(intern).collect();
        let distinct = Self::by_sorting(ids.len(), ids.into_iter().map(|(key, id)| (value(key), id)).collect());
        ranks.iter_mut().for_each(|id| *id = distinct.ranks[*id as usize]);
        Self { values: distinct.values, ranks }
    }

    /// For values that seldom repeat, each with the index of its item, of which there are `items`.
    pub fn by_sorting(items: usize, mut all: Vec<(T, u32)>) -> Self {
        let mut ranked = Self { values: Vec::with_capacity(all.len()), ranks: filled(0, items) };
        sort_by(&mut all, |a, b| a.0.cmp(&b.0));
        for (value, index) in all {
            if ranked.values.last() != Some(&value) {
                ranked.values.push(value);
            }
            ranked.ranks[index as usize] = ranked.values.len() as u32 - 1;
        }
        ranked
    }
}

/// Numbers items so that two get the same number if they have the same rank in every column, in the columns' order.
pub(super) fn classes<'a>(items: usize, columns: impl Iterator<Item = &'a [u32]>) -> Vec<u32> {
    let mut columns = columns.filter(|ranks| ranks.iter().any(|&rank| rank != 0));
    let first = columns.next().map_or_else(|| vec![0; items], <[u32]>::to_vec);
    columns.fold(first, |classes, ranks| by_finer(&classes, ranks).unwrap_or_else(|| by_pairs(&classes, ranks)))
}

/// For when items of one rank are all of one class, as a function is in one file. Only the ranks need sorting then.
fn by_finer(classes: &[u32], ranks: &[u32]) -> Option<Vec<u32>> {
    let mut class_of = filled(0, count_of(ranks));
    ranks.iter().zip(classes).for_each(|(&rank, &class)| class_of[rank as usize] = class);
    ranks.iter().zip(classes).all(|(&rank, &class)| class_of[rank as usize] == class).then(|| {
        let mut starts = starts_of(&class_of);
        class_of.iter_mut().for_each(|class| *class = take_next(&mut starts, *class));
        list_of(ranks.iter().map(|&rank| class_of[rank as usize]))
    })
}

/// Two counting passes, by rank and then by class, sort the items in linear time.
fn by_pairs(classes: &[u32], ranks: &[u32]) -> Vec<u32> {
    let by_rank = counting_sort(ranks, ranks.iter().copied().zip(0..), 0u32);
    let order = counting_sort(classes, by_rank.into_iter().map(|item| (classes[item as usize], item)), 0);
    let (mut refined, pair) = (filled(0, classes.len()), |item: &u32| (classes[*item as usize], ranks[*item as usize]));
    for (same, next) in order.chunk_by(|a, b| pair(a) == pair(b)).zip(0..) {
        same.iter().for_each(|&item| refined[item as usize] = next);
    }
    refined
}

/// Items by their keys, and otherwise as they came. `keys` has the same keys, in any order.
pub(super) fn counting_sort<T: Clone>(keys: &[u32], items: impl Iterator<Item = (u32, T)>, filler: T) -> Vec<T> {
    let (mut starts, mut sorted) = (starts_of(keys), filled(filler, keys.len()));
    items.for_each(|(key, item)| sorted[take_next(&mut starts, key) as usize] = item);
    sorted
}

/// One more than the largest key.
pub(super) fn count_of(keys: &[u32]) -> usize {
    keys.iter().copied().max().map_or(0, |largest| largest as usize + 1)
}

/// For each key, how many are smaller.
fn starts_of(keys: &[u32]) -> Vec<u32> {
    let (mut starts, mut before) = (vec![0u32; count_of(keys)], 0);
    keys.iter().for_each(|&key| starts[key as usize] += 1);
    starts.iter_mut().for_each(|count| before += std::mem::replace(count, before));
    starts
}

#[inline]
fn take_next(starts: &mut [u32], key: u32) -> u32 {
    starts[key as usize] += 1;
    starts[key as usize] - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_order_as_the_columns_do_whether_or_not_the_last_decides() {
        let first = [1, 0, 1, 0, 1];
        assert_eq!(classes(5, [&first[..], &[0, 3, 2, 1, 0]].into_iter()), [2, 1, 3, 0, 2]);
        assert_eq!(classes(5, [&first[..], &[1, 1, 0, 0, 1]].into_iter()), [3, 1, 2, 0, 3]);
    }
}
