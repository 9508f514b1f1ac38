//! A prefix tree of stacks, as it is built.

use hashbrown::HashMap;

use super::Weight;

/// No node; the parent of a root.
pub(super) const NO_NODE: u32 = u32::MAX;

pub(super) struct StackNode {
    pub parent: u32,
    /// The frame's site, or a root's context.
    pub site: u32,
    first_child: u32,
    /// The site of `own`: this frame's or, in a root, that of its first sample.
    pub own_site: u32,
    /// The samples whose stack ends here and that have that site.
    pub own: Weight,
}

/// Most nodes are the only child of their parent or the only use of their site, and need no hashing to be found.
#[derive(Default)]
pub(super) struct Stacks {
    /// Parents come before their children.
    pub nodes: Vec<StackNode>,
    /// Samples with another site than their node's `own_site`, by that node and their site.
    pub elsewhere: HashMap<(u32, u32), Weight>,
    /// For each site, the parent and index of its first node that is not a first child.
    first_use: Vec<(u32, u32)>,
    /// The other nodes, by parent and site.
    others: HashMap<(u32, u32), u32>,
}

impl Stacks {
    pub fn add_root(&mut self, context: u32) -> u32 {
        add(&mut self.nodes, NO_NODE, context)
    }

    #[inline]
    pub fn child(&mut self, parent: u32, site: u32) -> u32 {
        let first_child = self.nodes[parent as usize].first_child;
        if first_child == NO_NODE {
            let child = add(&mut self.nodes, parent, site);
            self.nodes[parent as usize].first_child = child;
            return child;
        }
        if self.nodes[first_child as usize].site == site {
            return first_child;
        }
        if self.first_use.len() <= site as usize {
            self.first_use.resize(site as usize + 1, (NO_NODE, NO_NODE));
        }
        match &mut self.first_use[site as usize] {
            first @ &mut (NO_NODE, _) => {
                *first = (parent, add(&mut self.nodes, parent, site));
                first.1
            }
            &mut (known, node) if known == parent => node,
            _ => *self.others.entry((parent, site)).or_insert_with(|| add(&mut self.nodes, parent, site)),
        }
    }

    #[inline]
    pub fn count(&mut self, node: u32, site: u32, weight: Weight) {
        match &mut self.nodes[node as usize] {
            root if root.parent == NO_NODE && root.own.is_empty() => (root.own_site, root.own) = (site, weight),
            known if known.own_site == site => known.own += weight,
            _ => *self.elsewhere.entry((node, site)).or_default() += weight,
        }
    }

    /// Frees what only building needs.
    pub fn finish(self) -> Self {
        Self { nodes: self.nodes, elsewhere: self.elsewhere, ..Self::default() }
    }
}

#[inline]
fn add(nodes: &mut Vec<StackNode>, parent: u32, site: u32) -> u32 {
    nodes.push(StackNode { parent, site, first_child: NO_NODE, own_site: site, own: Weight::default() });
    nodes.len() as u32 - 1
}
