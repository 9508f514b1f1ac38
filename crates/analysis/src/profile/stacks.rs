//! A prefix tree of stacks, as it is built.

use super::Weight;
use super::flat_map::FlatMap;
use super::forest::Leaf;
use crate::growth;
use crate::prefetch::prefetch;

/// No node; the parent of a root.
pub(super) const NO_NODE: u32 = u32::MAX;

pub(super) struct StackNode {
    pub parent: u32,
    /// The frame's site, or a root's context.
    pub site: u32,
    first_child: u32,
    /// An index into [`Stacks::leaves`]. Both are [`NO_NODE`] while there is none.
    first_leaf: u32,
}

/// Most nodes are the only child of their parent or the only use of their site, and need no hashing to be found.
#[derive(Default)]
pub(super) struct Stacks {
    /// Parents come before their children.
    pub nodes: Vec<StackNode>,
    /// Each node's first. Few nodes but roots have samples in more than one site.
    leaves: Vec<Leaf>,
    /// The other samples, by the [`pair`] of node and site.
    elsewhere: FlatMap<u64, Weight>,
    /// For each site, the parent and index of its first node that is not a first child.
    first_use: Vec<(u32, u32)>,
    /// The other nodes, by the [`pair`] of parent and site.
    others: FlatMap<u64, u32>,
}

/// Never zero.
#[inline]
fn pair(node: u32, site: u32) -> u64 {
    u64::from(!node) << 32 | u64::from(site)
}

impl Stacks {
    pub fn add_root(&mut self, context: u32) -> u32 {
        add(&mut self.nodes, NO_NODE, context)
    }

    #[inline]
    pub fn child(&mut self, parent: u32, site: u32) -> u32 {
        match self.nodes[parent as usize].first_child {
            NO_NODE => {
                let child = add(&mut self.nodes, parent, site);
                self.nodes[parent as usize].first_child = child;
                child
            }
            child if self.nodes[child as usize].site == site => child,
            _ => self.later_child(parent, site),
        }
    }

    fn later_child(&mut self, parent: u32, site: u32) -> u32 {
        while self.first_use.len() <= site as usize {
            growth::push(&mut self.first_use, (NO_NODE, NO_NODE));
        }
        match &mut self.first_use[site as usize] {
            first @ &mut (NO_NODE, _) => {
                *first = (parent, add(&mut self.nodes, parent, site));
                first.1
            }
            &mut (known, node) if known == parent => node,
            _ => *self.others.get_or_insert_with(pair(parent, site), || add(&mut self.nodes, parent, site)),
        }
    }

    /// Prepares for the two below.
    #[inline]
    pub fn prefetch_node(&self, node: u32) {
        prefetch(&self.nodes[node as usize]);
    }

    /// Prepares for [`child`](Self::child) of a root.
    #[inline]
    pub fn prefetch_child(&self, parent: u32, site: u32) {
        // A stack's new nodes lie one after another.
        let first = self.nodes.get(self.nodes[parent as usize].first_child as usize..).unwrap_or_default();
        first.iter().step_by(4).take(3).for_each(prefetch);
        self.first_use.get(site as usize).into_iter().for_each(prefetch);
        self.others.prefetch(pair(parent, site));
    }

    /// Prepares for [`count`](Self::count) of a sample without a stack.
    #[inline]
    pub fn prefetch_count(&self, root: u32, site: u32) {
        self.leaves.get(self.nodes[root as usize].first_leaf as usize).into_iter().for_each(prefetch);
        self.elsewhere.prefetch(pair(root, site));
    }

    #[inline]
    pub fn count(&mut self, node: u32, site: u32, weight: Weight) {
        let first = &mut self.nodes[node as usize].first_leaf;
        match self.leaves.get_mut(*first as usize) {
            None => *first = growth::push(&mut self.leaves, Leaf { node, site, weight }),
            Some(leaf) if leaf.site == site => leaf.weight += weight,
            _ => *self.elsewhere.get_or_insert_with(pair(node, site), Weight::default) += weight,
        }
    }

    /// Frees what only building needs.
    pub fn finish(self) -> Finished {
        let Self { nodes, mut leaves, elsewhere, .. } = self;
        for (pair, weight) in elsewhere.into_entries() {
            growth::push(&mut leaves, Leaf { node: !(pair >> 32) as u32, site: pair as u32, weight });
        }
        Finished { nodes, leaves }
    }
}

/// A prefix tree to which nothing more is added.
#[derive(Default)]
pub(super) struct Finished {
    /// Parents come before their children.
    pub nodes: Vec<StackNode>,
    /// In no order.
    pub leaves: Vec<Leaf>,
}

#[inline]
fn add(nodes: &mut Vec<StackNode>, parent: u32, site: u32) -> u32 {
    growth::push(nodes, StackNode { parent, site, first_child: NO_NODE, first_leaf: NO_NODE })
}
