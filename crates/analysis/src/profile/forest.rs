//! Every worker's prefix tree, side by side in preorder.
//!
//! The trees are not merged: all that is asked of them is a sum over their stacks.

use std::ops::Range;

use super::Weight;
use super::collect::{Collected, NO_NODE};

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    /// [`NO_NODE`] for a root.
    pub parent: u32,
    /// One past the last node below this one.
    pub end: u32,
    /// The frame's site, or a root's context.
    pub site: u32,
    /// The samples whose stacks pass through it.
    pub total: Weight,
}

/// The samples that have one stack and one site of their own.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub node: u32,
    pub site: u32,
    pub weight: Weight,
}

/// Numbers, listed by the entry that they belong to.
#[derive(Default)]
pub(super) struct ByEntry {
    starts: Vec<u32>,
    members: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Forest {
    pub nodes: Vec<Node>,
    /// By node.
    pub leaves: Vec<Leaf>,
    /// The nodes that are each entry's frames, in preorder. Kept only for call trees.
    pub nodes_of: ByEntry,
    /// The leaves that are each entry's own samples, in preorder. Kept only for call trees.
    pub leaves_of: ByEntry,
}

impl Forest {
    /// Adds a worker's tree, whose contexts are numbered from `first_context`.
    pub fn append(&mut self, collected: Collected, first_context: u32) {
        let Collected { nodes, leaves, .. } = collected;
        let mut sizes = vec![1u32; nodes.len()];
        for (index, &(parent, _)) in nodes.iter().enumerate().rev().filter(|(_, node)| node.0 != NO_NODE) {
            sizes[parent as usize] += sizes[index];
        }
        // While a node's children are being placed, its `end` is where the next of them goes.
        let (base, mut places) = (self.nodes.len(), sizes);
        let mut next_root = base as u32;
        self.nodes.resize(base + nodes.len(), Node::default());
        for (index, &(parent, site)) in nodes.iter().enumerate() {
            let (parent, site) =
                if parent == NO_NODE { (NO_NODE, first_context + site) } else { (places[parent as usize], site) };
            let next = self.nodes.get_mut(parent as usize).map_or(&mut next_root, |parent| &mut parent.end);
            let place = *next;
            *next += std::mem::replace(&mut places[index], place);
            self.nodes[place as usize] = Node { parent, end: place + 1, site, total: Weight::default() };
        }

        let first_leaf = self.leaves.len();
        self.leaves.extend(leaves.into_iter().map(|((node, site), weight)| Leaf {
            node: places[node as usize],
            site,
            weight,
        }));
        self.leaves[first_leaf..].sort_unstable_by_key(|leaf| leaf.node);
        for leaf in &self.leaves[first_leaf..] {
            self.nodes[leaf.node as usize].total += leaf.weight;
        }
        for index in (base..self.nodes.len()).rev() {
            let Node { parent, total, .. } = self.nodes[index];
            if let Some(parent) = self.nodes.get_mut(parent as usize) {
                parent.total += total;
            }
        }
    }

    pub fn node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    pub fn is_root(&self, index: u32) -> bool {
        self.node(index).parent == NO_NODE
    }

    pub fn subtree(&self, index: u32) -> Range<u32> {
        index..self.node(index).end
    }

    pub fn children(&self, index: u32) -> impl Iterator<Item = u32> {
        let end = self.node(index).end;
        let within = move |child: u32| (child < end).then_some(child);
        std::iter::successors(within(index + 1), move |&child| within(self.node(child).end))
    }

    /// The sites of the stack that ends at this node, leaf first.
    pub fn stack(&self, index: u32) -> impl Iterator<Item = u32> {
        let nodes = std::iter::successors(Some(self.node(index)), |node| self.nodes.get(node.parent as usize));
        nodes.filter(|node| node.parent != NO_NODE).map(|node| node.site)
    }
}

impl ByEntry {
    /// Lists the indices of `entry_of` by their values. Values of `entries` or more belong to none.
    pub fn new(entry_of: &[u32], entries: usize) -> Self {
        let listed = || {
            entry_of
                .iter()
                .zip(0u32..)
                .map(|(&entry, index)| (entry as usize, index))
                .filter(|(entry, _)| *entry < entries)
        };
        let mut starts = vec![0u32; entries + 2];
        listed().for_each(|(entry, _)| starts[entry + 2] += 1);
        (2..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut members = vec![0; starts[entries + 1] as usize];
        for (entry, index) in listed() {
            members[starts[entry + 1] as usize] = index;
            starts[entry + 1] += 1;
        }
        Self { starts, members }
    }

    pub fn get(&self, entry: u32) -> &[u32] {
        let bounds = self.starts.get(entry as usize..entry as usize + 2);
        bounds.map_or(&[], |bounds| &self.members[bounds[0] as usize..bounds[1] as usize])
    }
}
