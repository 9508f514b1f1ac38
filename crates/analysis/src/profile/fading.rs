//! Joining new samples to a part of the old ones.
//!
//! Old samples are dropped rather than made lighter, so there are never more than eight updates' worth, and a stack,
//! thread or site is forgotten with its last sample.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Weight;
use super::context::Context;
use super::gathered::{Gathered, Placed, Share};
use super::sites::{Site, Sites};
use super::stacks::{NO_NODE, Stacks};

/// Of this many old samples, one is dropped at each update.
const FADE: u64 = 8;

#[derive(Default)]
struct Joined<'a> {
    sites: Sites,
    site_numbers: HashMap<&'a Site, u32>,
    contexts: Vec<Context>,
    roots: HashMap<Context, u32>,
    stacks: Stacks,
    totals: Vec<Weight>,
}

/// Drops one sample in [`FADE`]. What is owed is carried on, so that rare stacks fade no faster than common ones.
#[derive(Default)]
struct Thinner {
    owed: u64,
}

impl Thinner {
    fn thin(&mut self, weight: Weight) -> Weight {
        self.owed += weight.samples;
        let samples = weight.samples - (self.owed / FADE).min(weight.samples);
        self.owed %= FADE;
        let period = (u128::from(weight.period) * u128::from(samples)).checked_div(weight.samples.into());
        Weight { period: period.unwrap_or(0) as u64, samples }
    }
}

pub(super) fn join(old: Option<&Gathered>, fresh: Gathered) -> Gathered {
    let mut joined = Joined::default();
    // Starting at any point lets the last few samples go too, and keeps one place in the order from always being hit.
    let mut thinner = Thinner { owed: fastrand::u64(..FADE) };
    old.into_iter().for_each(|old| joined.add(old, |weight| thinner.thin(weight)));
    joined.add(&fresh, |weight| weight);
    let Joined { sites, contexts, stacks, totals, .. } = { joined };
    let placed = Arc::new(Placed::new(vec![Share { stacks: stacks.finish(), ..Share::default() }]));
    Gathered { contexts: Arc::new(contexts), sites: Arc::new(sites), placed, totals, ..fresh }
}

impl<'a> Joined<'a> {
    fn add(&mut self, from: &'a Gathered, mut keep: impl FnMut(Weight) -> Weight) {
        let forest = &from.placed.forest;
        let (mut moved, mut path, mut filtered_out) =
            (vec![NO_NODE; forest.nodes.len()], Vec::new(), from.totals.clone());
        self.totals.resize(self.totals.len().max(from.totals.len()), Weight::default());
        for (root, leaves) in forest.roots_with_leaves() {
            let context = &from.contexts[forest.node(root).site as usize];
            let event = context.event as usize;
            filtered_out[event] = filtered_out[event] - forest.node(root).total;
            for leaf in leaves.map(|leaf| forest.leaf(leaf)) {
                let weight = keep(leaf.weight);
                if weight.is_empty() {
                    continue;
                }
                if moved[root as usize] == NO_NODE {
                    moved[root as usize] = self.root(from, context);
                }
                let outwards = std::iter::successors(Some(leaf.node), |&node| Some(forest.node(node).parent));
                path.extend(outwards.take_while(|&node| moved[node as usize] == NO_NODE));
                while let Some(index) = path.pop() {
                    let (node, site) = (forest.node(index), self.site(from, forest.node(index).site));
                    moved[index as usize] = self.stacks.child(moved[node.parent as usize], site);
                }
                let site = self.site(from, leaf.site);
                self.stacks.count(moved[leaf.node as usize], site, weight);
                self.totals[event] += weight;
            }
        }
        self.totals.iter_mut().zip(filtered_out).for_each(|(total, rest)| *total += keep(rest));
    }

    fn root(&mut self, from: &'a Gathered, context: &Context) -> u32 {
        let branch = context.branch.map(|(site, flags)| (self.site(from, site), flags));
        *self.roots.entry(Context { branch, ..context.clone() }).or_insert_with_key(|context| {
            self.contexts.push(context.clone());
            self.stacks.add_root(self.contexts.len() as u32 - 1)
        })
    }

    fn site(&mut self, from: &'a Gathered, number: u32) -> u32 {
        let site = from.sites.get(number);
        *self.site_numbers.entry(site).or_insert_with(|| {
            self.sites.dsos.extend(site.dso.map(|id| (id, from.sites.dsos[&id].clone())));
            self.sites.all.push(site.clone());
            self.sites.all.len() as u32 - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_samples_fade_as_fast_as_many() {
        let (mut thinner, one) = (Thinner::default(), Weight { period: 10, samples: 1 });
        let singly: Weight = (0..80).map(|_| thinner.thin(one)).sum();
        assert_eq!(
            [singly, thinner.thin(Weight { period: 800, samples: 80 })],
            [Weight { period: 700, samples: 70 }; 2]
        );
    }
}
