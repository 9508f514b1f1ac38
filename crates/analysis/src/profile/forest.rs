//! Every worker's prefix tree, side by side in preorder.
//!
//! The trees are not merged: all that is asked of them is a sum over their stacks.

use std::ops::Range;

use super::Weight;
use super::stacks::{Finished, NO_NODE};
use crate::growth;

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    /// [`NO_NODE`] for a root.
    pub parent: u32,
    /// One past the last node below this one.
    pub end: u32,
    /// The frame's site, or a root's context.
    pub site: u32,
    /// The frames above it.
    pub depth: u32,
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

/// A root, and the indices of the leaves below it.
pub(super) type Root = (u32, Range<u32>);

#[derive(Default)]
pub(super) struct Forest {
    pub nodes: Vec<Node>,
    /// By node.
    pub leaves: Vec<Leaf>,
}

/// Writes a worker's tree into its part of a forest's nodes, which starts at `base`. Its contexts and sites are numbered
/// from `first_context` and `first_site` on. Returns its leaves by node, and where each node went.
pub(super) fn lay_out(
    Finished { nodes, mut leaves }: Finished,
    (first_context, first_site): (u32, u32),
    base: u32,
    part: &mut [Node],
) -> (Vec<Leaf>, Vec<u32>) {
    let mut sizes = growth::filled(1u32, nodes.len());
    for (index, node) in nodes.iter().enumerate().rev().filter(|(_, node)| node.parent != NO_NODE) {
        sizes[node.parent as usize] += sizes[index];
    }
    let (mut places, mut next_root, inside) = (sizes, base, |index: u32| (index - base) as usize);
    for (index, node) in nodes.into_iter().enumerate() {
        let parent = places.get(node.parent as usize).copied().unwrap_or(NO_NODE);
        // While a node's children are being placed, its `end` is where the next of them goes.
        let (next, depth, site) = match part.get_mut(inside(parent)) {
            Some(parent) => (&mut parent.end, parent.depth + 1, first_site + node.site),
            None => (&mut next_root, 0, first_context + node.site),
        };
        let place = *next;
        *next += std::mem::replace(&mut places[index], place);
        part[inside(place)] = Node { parent, end: place + 1, site, depth, total: Weight::default() };
    }

    leaves.iter_mut().for_each(|leaf| (leaf.node, leaf.site) = (places[leaf.node as usize], first_site + leaf.site));
    radsort::sort_by_key(&mut leaves, |leaf| leaf.node);
    leaves.iter().for_each(|leaf| part[inside(leaf.node)].total += leaf.weight);
    for index in (0..part.len()).rev() {
        let Node { parent, total, .. } = part[index];
        if let Some(parent) = part.get_mut(inside(parent)) {
            parent.total += total;
        }
    }
    (leaves, places)
}

/// The nodes in a range of any tree in preorder that are below no other of them. `end` is as [`Node::end`].
pub(super) fn siblings(range: Range<u32>, end: impl Fn(u32) -> u32) -> impl Iterator<Item = u32> {
    let within = move |node: u32| (node < range.end).then_some(node);
    std::iter::successors(within(range.start), move |&node| within(end(node)))
}

impl Forest {
    /// Makes every sample below a root weigh the same.
    pub fn weigh_by_count(&mut self, (root, leaves): &Root) {
        let nodes = self.subtree(*root);
        let nodes = self.nodes[nodes.start as usize..nodes.end as usize].iter_mut().map(|node| &mut node.total);
        let leaves = self.leaves[leaves.start as usize..leaves.end as usize].iter_mut().map(|leaf| &mut leaf.weight);
        nodes.chain(leaves).for_each(|weight| weight.period = weight.samples);
    }

    #[inline]
    pub fn node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    #[inline]
    pub fn leaf(&self, index: u32) -> &Leaf {
        &self.leaves[index as usize]
    }

    pub fn is_root(&self, index: u32) -> bool {
        self.node(index).parent == NO_NODE
    }

    /// The context of the root that a node is below.
    pub fn context_of(&self, index: u32) -> u32 {
        let outwards = std::iter::successors(Some(self.node(index)), |node| self.nodes.get(node.parent as usize));
        outwards.last().map_or(0, |root| root.site)
    }

    pub fn subtree(&self, index: u32) -> Range<u32> {
        index..self.node(index).end
    }

    pub fn roots_with_leaves(&self) -> impl Iterator<Item = Root> {
        self.roots().scan(0, |next: &mut usize, root| {
            let (first, end) = (*next, self.node(root).end);
            *next += self.leaves[first..].iter().take_while(|leaf| leaf.node < end).count();
            Some((root, first as u32..*next as u32))
        })
    }

    pub fn roots(&self) -> impl Iterator<Item = u32> {
        siblings(0..self.nodes.len() as u32, |node| self.node(node).end)
    }

    pub fn children(&self, index: u32) -> impl Iterator<Item = u32> {
        siblings(index + 1..self.node(index).end, |node| self.node(node).end)
    }

    /// The sites of the stack that ends at this node, leaf first.
    pub fn stack(&self, index: u32) -> impl Iterator<Item = u32> {
        let nodes = std::iter::successors(Some(self.node(index)), |node| self.nodes.get(node.parent as usize));
        nodes.filter(|node| node.parent != NO_NODE).map(|node| node.site)
    }
}
