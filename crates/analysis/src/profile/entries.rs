//! From the forest to entries: own and total weights for each event and combination of cells.

use std::ops::Range;

use tachy_format::CpuMode;

use super::context::Context;
use super::forest::{Forest, Root};
use super::sites::Sites;
use super::{Measure, Weight};
use crate::growth;
use crate::prefetch::{AHEAD, prefetch};

/// The class of a site or context that the filter leaves out.
pub(super) const LEFT_OUT: u32 = u32::MAX;

/// What one event measured in one row.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub event: u32,
    pub context_class: u32,
    pub site_class: u32,
    /// The fewest frames that were ever above it.
    pub depth: u32,
    pub total: Weight,
    /// Where its part of `Entries::nodes` ends.
    nodes_end: u32,
    /// Its place in `Entries::own`, counting from 1; 0 if it is only a caller, as most are.
    own: u32,
}

/// An entry's own samples.
#[derive(Clone, Default)]
struct Own {
    weight: Weight,
    kernel: u64,
    user: u64,
    leaves: Range<u32>,
}

/// One thread's share of the entries, by table, context class, site class and event.
#[derive(Default)]
pub(super) struct Entries {
    pub all: Vec<Entry>,
    own: Vec<Own>,
    /// The nodes that are each entry's frames, in preorder.
    nodes: Vec<u32>,
    /// The leaves that are each entry's own samples, in preorder.
    leaves: Vec<u32>,
}

/// An entry, with what it refers to.
#[derive(Clone, Copy)]
pub(super) struct EntryRef<'a> {
    pub entries: &'a Entries,
    pub index: usize,
}

/// A node or leaf, with its site's class and its event.
#[derive(Clone, Copy)]
struct Member {
    entry: (u32, u32),
    index: u32,
}

/// Below this many members, a radix sort's tables cost more than it saves.
const WORTH_A_RADIX_SORT: usize = 2000;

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

    /// The nodes below a root that are entries' frames.
    pub fn frames_below(&self, root: u32) -> Range<u32> {
        if self.children { root + 1..self.forest.node(root).end } else { 0..0 }
    }

    /// The nodes or leaves below these roots whose sites are of these classes, by entry and then in preorder.
    /// The roots are by event and then in preorder.
    fn members(
        &self,
        (roots, classes): (&[Root], &Range<u32>),
        below: impl Fn(&Root) -> Range<u32>,
        site: impl Fn(u32) -> u32,
    ) -> Vec<Member> {
        let mut members = Vec::new();
        for root in roots {
            let event = self.event_of(root.0);
            let all =
                below(root).map(|index| Member { entry: (self.site_classes[site(index) as usize], event), index });
            all.filter(|it| classes.contains(&it.entry.0)).for_each(|member| _ = growth::push(&mut members, member));
        }
        if members.len() < WORTH_A_RADIX_SORT {
            members.sort_by_key(|member| member.entry.0);
        } else {
            radsort::sort_by_key(&mut members, |member| member.entry.0);
        }
        members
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
    /// With room for the entries of this many nodes and leaves.
    pub fn with_capacity(members: usize) -> Self {
        Self { all: Vec::with_capacity(members), nodes: Vec::with_capacity(members), ..Self::default() }
    }

    /// Adds the entries of the roots that have one table and one class of context, for some classes of site.
    pub fn add(&mut self, source: &Source<'_>, roots: &[Root], context_class: u32, classes: &Range<u32>) {
        let forest = source.forest;
        // A table of data addresses has a row like this for nearly every sample.
        if let [(root, leaves)] = roots
            && leaves.len() == 1
            && !source.children
        {
            return self.add_only_leaf(source, source.event_of(*root), leaves.start, context_class, classes);
        }
        let nodes =
            source.members((roots, classes), |root| source.frames_below(root.0), |index| forest.node(index).site);
        let leaves = source.members((roots, classes), |root| root.1.clone(), |index| forest.leaf(index).site);
        let (mut nodes, mut leaves) = (&nodes[..], &leaves[..]);
        while let Some(key) = [nodes.first(), leaves.first()].into_iter().flatten().map(|next| next.entry).min() {
            let first_leaf = self.leaves.len() as u32;
            // A frame or sample before `counted_until` is inside a frame of the same entry, and so counted already.
            let (mut total, mut own, mut depth, mut counted_until) = (Weight::default(), Own::default(), u32::MAX, 0);
            loop {
                let leaf = leaves.first().filter(|next| next.entry == key).map(|next| forest.leaf(next.index));
                let next_leaf = leaf.map_or(u32::MAX, |leaf| leaf.node);
                if let Some(member) = nodes.first().filter(|next| next.entry == key && next.index <= next_leaf) {
                    nodes.get(AHEAD).into_iter().for_each(|later| prefetch(forest.node(later.index)));
                    let node = forest.node(member.index);
                    if counted_until <= member.index {
                        (total, counted_until) = (total + node.total, node.end);
                    }
                    depth = depth.min(node.depth);
                    growth::push(&mut self.nodes, member.index);
                    nodes = &nodes[1..];
                } else if let Some(leaf) = leaf {
                    leaves.get(AHEAD).into_iter().for_each(|later| prefetch(forest.leaf(later.index)));
                    own.add(leaf.weight, source.sites.get(leaf.site).mode);
                    total += if counted_until <= leaf.node { leaf.weight } else { Weight::default() };
                    growth::push(&mut self.leaves, leaves[0].index);
                    leaves = &leaves[1..];
                } else {
                    break;
                }
            }
            own.leaves = first_leaf..self.leaves.len() as u32;
            let own = if own.leaves.is_empty() { 0 } else { growth::push(&mut self.own, own) + 1 };
            let nodes_end = self.nodes.len() as u32;
            growth::push(
                &mut self.all,
                Entry { event: key.1, context_class, site_class: key.0, depth, total, nodes_end, own },
            );
        }
    }

    fn add_only_leaf(&mut self, source: &Source<'_>, event: u32, index: u32, context_class: u32, classes: &Range<u32>) {
        let leaf = source.forest.leaf(index);
        let site_class = source.site_classes[leaf.site as usize];
        if classes.contains(&site_class) {
            let place = growth::push(&mut self.leaves, index);
            let mut own = Own { leaves: place..place + 1, ..Own::default() };
            own.add(leaf.weight, source.sites.get(leaf.site).mode);
            let (own, nodes_end) = (growth::push(&mut self.own, own) + 1, self.nodes.len() as u32);
            growth::push(
                &mut self.all,
                Entry { event, context_class, site_class, depth: u32::MAX, total: leaf.weight, nodes_end, own },
            );
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = EntryRef<'_>> {
        (0..self.all.len()).map(|index| EntryRef { entries: self, index })
    }
}

impl<'a> EntryRef<'a> {
    #[inline]
    pub fn get(self) -> &'a Entry {
        &self.entries.all[self.index]
    }

    #[inline]
    fn own(self) -> Option<&'a Own> {
        self.entries.own.get((self.get().own as usize).wrapping_sub(1))
    }

    pub fn prefetch_own(self) {
        self.own().into_iter().for_each(prefetch);
    }

    #[inline]
    pub fn measure(self) -> Measure {
        let (own, kernel, user) = self.own().map(|own| (own.weight, own.kernel, own.user)).unwrap_or_default();
        Measure { own, total: self.get().total, kernel, user }
    }

    pub fn nodes(self) -> &'a [u32] {
        let start = self.index.checked_sub(1).map_or(0, |before| self.entries.all[before].nodes_end);
        &self.entries.nodes[start as usize..self.get().nodes_end as usize]
    }

    pub fn leaves(self) -> &'a [u32] {
        self.own().map_or(&[], |own| &self.entries.leaves[own.leaves.start as usize..own.leaves.end as usize])
    }
}

impl Own {
    fn add(&mut self, weight: Weight, mode: CpuMode) {
        self.weight += weight;
        match mode {
            CpuMode::Kernel => self.kernel = self.kernel.wrapping_add(weight.period),
            CpuMode::User => self.user = self.user.wrapping_add(weight.period),
            _ => {}
        }
    }
}
