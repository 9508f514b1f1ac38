//! `record`, `stat` and `top`, as other programs and perf's config files drive them.

mod callers;
mod config;
mod hotspot;

use std::collections::BTreeMap;

use crate::support::link::Linked;

/// Builds `./split`, which spends its time 60/30/10, with these flags of the compiler's.
fn with_split(linked: Linked, flags: &str) -> Linked {
    linked.sh(&format!("cc -O1 -g {flags} {}/tests/workloads/split.c -o split", env!("CARGO_MANIFEST_DIR")));
    linked
}

/// Takes stacks such as `_start;main;sixty` with their weights, and checks the shares of those under `main`.
/// Returns the distinct stacks that have a twentieth or more.
#[track_caller]
fn hot_stacks(stacks: impl IntoIterator<Item = (String, u64)>) -> Vec<String> {
    let mut sums = BTreeMap::<String, f64>::new();
    stacks.into_iter().for_each(|(stack, weight)| *sums.entry(stack).or_default() += weight as f64);
    let all: f64 = sums.values().sum();
    for (path, expected) in [("main;sixty", 0.6), ("main;forty;thirty", 0.3), ("main;forty;ten", 0.1)] {
        let share = sums.iter().filter(|(stack, _)| stack.contains(path)).map(|(_, sum)| sum).sum::<f64>() / all;
        assert!((share - expected).abs() < 0.1 && share > 0.0, "{path}: {share} in {sums:#?}");
    }
    sums.into_iter()
        .filter(|(stack, sum)| *sum >= all / 20.0 && !stack.contains(";ten"))
        .map(|(stack, _)| stack)
        .collect()
}
