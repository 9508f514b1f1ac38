//! Sums over whole stacks: the hottest paths, and the samples that lack their root.

use hashbrown::HashMap;
use tachy_format::CpuMode;

use super::forest::Leaf;
use super::sites::Site;
use super::{Cell, Profile, Weight};

/// Functions that only a thread's first frames are in, for the common run times.
const ENTRY_POINTS: [&str; 12] = [
    "main",
    "_start",
    "__libc_start_main",
    "__libc_start_call_main",
    "start_thread",
    "start",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    "_dl_start",
    "runtime.goexit.abi0",
];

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
            let callers = self.forest.stack(leaf.node).take_while(|&caller| site(caller).dso.is_some());
            let mut frames = std::iter::once(leaf.site).chain(callers).peekable();
            path.clear();
            while path.len() < depth
                && let Some(frame) = frames.next()
            {
                let is_inner_kernel =
                    !path.is_empty() && frames.peek().is_some_and(|&caller| site(caller).mode == CpuMode::Kernel);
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

    /// An event's samples whose user stack stops before a thread's entry, as it does in code without frame pointers.
    pub fn samples_without_root(&self, event: usize) -> Weight {
        let is_entry = |site: &Site| match (site.function(), self.sites.dso_of(site)) {
            (Some(name), _) => ENTRY_POINTS.contains(&&**name),
            // A stripped C library does not name the functions that call `main` and start threads.
            (None, dso) => dso.is_some_and(|dso| dso.short_name.starts_with("libc.so")),
        };
        let lacks_root = |leaf: &&Leaf| {
            let stack = self.forest.stack(leaf.node).map(|site| self.sites.get(site));
            let mut user = stack.filter(|site| site.mode == CpuMode::User).peekable();
            user.next_if(|innermost| innermost.function().is_none() || !is_entry(innermost)).is_some()
                && !user.any(is_entry)
        };
        self.leaves_of_event(event).filter(lacks_root).map(|leaf| leaf.weight).sum()
    }

    fn leaves_of_event(&self, event: usize) -> impl Iterator<Item = &Leaf> {
        let entries = (0..self.entries.all.len()).filter(move |&entry| self.entries.all[entry].event as usize == event);
        entries.flat_map(|entry| self.entries.members(entry).1).map(|&leaf| self.forest.leaf(leaf))
    }
}
