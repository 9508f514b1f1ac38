//! From the forest to entries: own and total weights for each event and combination of cells.

use std::ops::Range;

use tachy_format::CpuMode;

use super::context::Context;
use super::forest::{Forest, Root};
use super::sites::Sites;
use super::{Measure, Weight};

/// The class of a site or context that the filter leaves out.
pub(super) const LEFT_OUT: u32 = u32::MAX;

/// What one event measured in one row.
pub(super) struct Entry {
    pub event: u32,
    pub context_class: u32,
    pub site_class: u32,
    /// The fewest frames that were ever above it.
    pub depth: u32,
    /// Where its parts of `Entries::nodes` and `Entries::leaves` end.
    ends: (u32, u32),
    pub measure: Measure,
}

/// Entries by table, context class, site class and event.
#[derive(Default)]
pub(super) struct Entries {
    pub all: Vec<Entry>,
    /// The nodes that are each entry's frames, in preorder.
    nodes: Vec<u32>,
    /// The leaves that are each entry's own samples, in preorder.
    leaves: Vec<u32>,
}

/// A node or leaf, with its site's class and its event.
#[derive(Clone, Copy)]
struct Member {
    entry: (u32, u32),
    index: u32,
}

/// Below this many nodes, starting a thread costs more than it saves.
const WORTH_A_THREAD: usize = 20_000;

/// What entries are made from.
pub(super) struct Source<'a> {
    pub forest: &'a Forest,
    pub sites: &'a Sites,
    pub contexts: &'a [Context],
    pub site_classes: &'a [u32],
    pub context_classes: &'a [u32],
    pub children: bool,
}

impl Source<'_> {
    /// The roots that pass the filter.
    pub fn roots(&self) -> impl Iterator<Item = Root> {
        let passes = |(root, _): &Root| self.context_classes[self.forest.node(*root).site as usize] != LEFT_OUT;
        self.forest.roots_with_leaves().filter(passes)
    }

    fn event_of(&self, root: u32) -> u32 {
        self.contexts[self.forest.node(root).site as usize].event
    }

    /// The nodes or leaves below these roots that pass the filter, by entry and then in preorder, each with its `facts`.
    /// The roots are by event and then in preorder.
    fn members<T>(
        &self,
        roots: &[Root],
        below: impl Fn(&Root) -> Range<u32>,
        site: impl Fn(u32) -> u32,
        facts: impl Fn(u32) -> T,
    ) -> Vec<(Member, T)> {
        let mut members = Vec::with_capacity(roots.iter().map(|root| below(root).len()).sum());
        for root in roots {
            let event = self.event_of(root.0);
            members.extend(
                below(root).map(|index| Member { entry: (self.site_classes[site(index) as usize], event), index }),
            );
        }
        members.retain(|member| member.entry.0 != LEFT_OUT);
        if members.len() < WORTH_A_THREAD {
            members.sort_by_key(|member| member.entry.0);
        } else {
            radsort::sort_by_key(&mut members, |member| member.entry.0);
        }
        // In a loop of its own, where the waits for memory overlap.
        members.into_iter().map(|member| (member, facts(member.index))).collect()
    }

    /// Each event's samples that are in any entry.
    pub fn matched(&self, events: usize) -> Vec<Weight> {
        let (forest, mut matched) = (self.forest, vec![Weight::default(); events]);
        let passes = |site: u32| self.site_classes[site as usize] != LEFT_OUT;
        let mut leaves = forest.leaves.iter().peekable();
        for (root, _) in self.roots() {
            while leaves.next_if(|leaf| leaf.node < root).is_some() {}
            let (sum, mut index) = (&mut matched[self.event_of(root) as usize], root);
            while index < forest.node(root).end {
                let node = forest.node(index);
                let is_whole = self.children && index != root && passes(node.site);
                *sum += if is_whole { node.total } else { Weight::default() };
                index = if is_whole { node.end } else { index + 1 };
                while let Some(leaf) = leaves.next_if(|leaf| leaf.node < index) {
                    *sum += if !is_whole && passes(leaf.site) { leaf.weight } else { Weight::default() };
                }
            }
        }
        matched
    }
}

impl Entries {
    /// Adds the entries of the roots that have one table and one class of context.
    pub fn add(&mut self, source: &Source<'_>, roots: &[Root], context_class: u32) {
        let forest = source.forest;
        // A table of data addresses has a row like this for nearly every sample.
        if let [(root, leaves)] = roots
            && leaves.len() == 1
            && !source.children
        {
            return self.add_only_leaf(source, source.event_of(*root), leaves.start, context_class);
        }
        let frames = |(root, _): &Root| if source.children { root + 1..forest.node(*root).end } else { 0..0 };
        let (node, leaf) = (|index| *forest.node(index), |index| *forest.leaf(index));
        let find_nodes = || source.members(roots, frames, |index| node(index).site, node);
        let find_leaves = || source.members(roots, |(_, leaves)| leaves.clone(), |index| leaf(index).site, leaf);
        let (nodes, leaves) = if roots.iter().map(|root| frames(root).len()).sum::<usize>() < WORTH_A_THREAD {
            (find_nodes(), find_leaves())
        } else {
            let mut leaves = Vec::new();
            let nodes = std::thread::scope(|scope| {
                scope.spawn(|| leaves = find_leaves());
                find_nodes()
            });
            (nodes, leaves)
        };

        let (mut nodes, mut leaves) = (nodes.into_iter().peekable(), leaves.into_iter().peekable());
        while let Some(key) =
            [nodes.peek().map(|next| next.0.entry), leaves.peek().map(|next| next.0.entry)].into_iter().flatten().min()
        {
            // A frame or sample before `counted_until` is inside a frame of the same entry, and so counted already.
            let (mut measure, mut depth, mut counted_until) = (Measure::default(), u32::MAX, 0);
            loop {
                let next_leaf = leaves.peek().filter(|next| next.0.entry == key).map_or(u32::MAX, |next| next.1.node);
                if let Some((member, node)) = nodes.next_if(|next| next.0.entry == key && next.0.index <= next_leaf) {
                    if counted_until <= member.index {
                        (measure.total, counted_until) = (measure.total + node.total, node.end);
                    }
                    depth = depth.min(node.depth);
                    self.nodes.push(member.index);
                } else if let Some((member, leaf)) = leaves.next_if(|next| next.0.entry == key) {
                    measure.add_own(leaf.weight, source.sites.get(leaf.site).mode, counted_until <= leaf.node);
                    self.leaves.push(member.index);
                } else {
                    break;
                }
            }
            let ends = (self.nodes.len() as u32, self.leaves.len() as u32);
            self.all.push(Entry { event: key.1, context_class, site_class: key.0, depth, ends, measure });
        }
    }

    fn add_only_leaf(&mut self, source: &Source<'_>, event: u32, index: u32, context_class: u32) {
        let leaf = source.forest.leaf(index);
        let (site_class, mut measure) = (source.site_classes[leaf.site as usize], Measure::default());
        if site_class != LEFT_OUT {
            measure.add_own(leaf.weight, source.sites.get(leaf.site).mode, true);
            self.leaves.push(index);
            let ends = (self.nodes.len() as u32, self.leaves.len() as u32);
            self.all.push(Entry { event, context_class, site_class, depth: u32::MAX, ends, measure });
        }
    }

    /// An entry's nodes and leaves.
    pub fn members(&self, entry: usize) -> (&[u32], &[u32]) {
        let (starts, ends) =
            (entry.checked_sub(1).map_or((0, 0), |before| self.all[before].ends), self.all[entry].ends);
        (&self.nodes[starts.0 as usize..ends.0 as usize], &self.leaves[starts.1 as usize..ends.1 as usize])
    }
}

impl Measure {
    fn add_own(&mut self, weight: Weight, mode: CpuMode, adds_to_total: bool) {
        self.own += weight;
        if adds_to_total {
            self.total += weight;
        }
        match mode {
            CpuMode::Kernel => self.kernel = self.kernel.wrapping_add(weight.period),
            CpuMode::User => self.user = self.user.wrapping_add(weight.period),
            _ => {}
        }
    }
}
