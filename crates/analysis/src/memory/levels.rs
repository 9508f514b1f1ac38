//! The cost and spread of latencies at each level.

use std::collections::BTreeMap;

use tachy_format::Operation;

use super::Level;
use crate::profile::{Counted, Weight};

/// The middle and the tail of the weights that are not zero, in cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread {
    /// How many samples have such a weight.
    pub samples: u64,
    /// The median.
    pub median: u32,
    /// The 99th percentile.
    pub tail: u32,
}

/// The accesses of one kind that one level served.
#[derive(Clone, Debug)]
pub struct LevelCost {
    /// What they did.
    pub operation: Operation,
    /// The level.
    pub level: Level,
    /// What they cost.
    pub weight: Weight,
    /// Each of their weights, unless it is always zero, which means that nothing was measured.
    pub spreads: [Option<Spread>; 3],
}

/// The costliest first.
pub(super) fn level_costs<'a>(accesses: impl Iterator<Item = (&'a Counted, Weight)>) -> Vec<LevelCost> {
    let mut levels = BTreeMap::<_, (Weight, [BTreeMap<u32, u64>; 3])>::new();
    for (Counted { access, .. }, weight) in accesses {
        let (total, counts) = levels.entry((access.source.operation().bits(), Level::of(access.source))).or_default();
        *total += weight;
        for (counts, cycles) in counts.iter_mut().zip(access.weights).filter(|(_, cycles)| *cycles > 0) {
            *counts.entry(cycles).or_default() += weight.samples;
        }
    }
    let costs = levels.into_iter().map(|((operation, level), (weight, counts))| LevelCost {
        operation: Operation::from_bits_truncate(operation),
        level,
        weight,
        spreads: counts.each_ref().map(spread),
    });
    let mut costs: Vec<LevelCost> = costs.collect();
    costs.sort_by_key(|cost| std::cmp::Reverse(cost.weight));
    costs
}

/// By nearest rank, so that every figure is one that was measured.
fn spread(counts: &BTreeMap<u32, u64>) -> Option<Spread> {
    let samples: u64 = counts.values().sum();
    let percentile = |percent: u64| {
        let (rank, mut seen) = ((samples * percent).div_ceil(100), 0);
        let reaches = |count: &u64| {
            seen += count;
            seen >= rank
        };
        counts.keys().nth(counts.values().position(reaches)?).copied()
    };
    Some(Spread { samples, median: percentile(50)?, tail: percentile(99)? })
}
