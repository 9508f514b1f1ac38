//! The hottest call paths.

use hashbrown::HashMap;
use tachy_format::CpuMode;
use tachy_tasks::DsoKind;

use super::forest::Leaf;
use super::{Cell, Profile, Weight};

/// Samples that have the same stack.
#[derive(Clone, Debug)]
pub struct CallPath<'a> {
    /// The functions or addresses, leaf first.
    pub frames: Vec<&'a Cell>,
    /// The samples.
    pub weight: Weight,
}

impl Profile {
    /// The `count` hottest stacks of an event, told apart by their `depth` innermost functions. A stack ends before
    /// its first caller that is in no mapping, recursion is folded, and kernel frames but the first and last are left out.
    pub fn hottest_paths(&self, event: usize, depth: usize, count: usize) -> Vec<CallPath<'_>> {
        let Some((functions, _)) = &self.columns.frames else { return Vec::new() };
        let (mut paths, mut path) = (HashMap::<Vec<u32>, Weight>::new(), Vec::new());
        for leaf in self.leaves_of_event(event) {
            let site = |site: u32| self.sites.get(site);
            let callers = self.placed.forest.stack(leaf.node).take_while(|&caller| site(caller).dso.is_some());
            let mut frames = std::iter::once(leaf.site).chain(callers).peekable();
            let is_wait = self.sites.dso_of(site(leaf.site)).is_some_and(|dso| dso.kind == DsoKind::Label);
            path.clear();
            while path.len() < depth
                && let Some(frame) = frames.next()
            {
                let is_inner_kernel =
                    !path.is_empty() && frames.peek().is_some_and(|&caller| site(caller).mode == CpuMode::Kernel);
                let is_inner_kernel =
                    is_inner_kernel || is_wait && !path.is_empty() && site(frame).mode == CpuMode::Kernel;
                let rank = functions.ranks[frame as usize];
                if !is_inner_kernel && path.last() != Some(&rank) {
                    path.push(rank);
                }
            }
            *paths.entry_ref(&path[..]).or_default() += leaf.weight;
        }
        let mut paths: Vec<_> = paths.into_iter().collect();
        paths.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        let cells = |ranks: Vec<u32>| ranks.into_iter().map(|rank| &functions.values[rank as usize]).collect();
        paths.into_iter().take(count).map(|(ranks, weight)| CallPath { frames: cells(ranks), weight }).collect()
    }

    pub(super) fn leaves_of_event(&self, event: usize) -> impl Iterator<Item = &Leaf> {
        let entries = self.all_entries().filter(move |entry| entry.get().event as usize == event);
        entries.flat_map(|entry| entry.leaves()).map(|&leaf| self.placed.forest.leaf(leaf))
    }
}
