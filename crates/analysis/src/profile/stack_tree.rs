//! Every stack of an event in one tree, for flame graphs and exports.

use hashbrown::HashMap;

use super::entries::LEFT_OUT;
use super::forest::{Leaf, siblings};
use super::stacks::{NO_NODE, Stacks};
use super::{Cell, Key, Profile, Weight};
use crate::growth;
use crate::prefetch::{AHEAD, prefetch};
use crate::threads::both;

/// One sample, as it is gathered.
#[derive(Clone, Copy)]
pub(super) struct Kept {
    pub time: u64,
    pub period: u64,
    pub node: u32,
    pub site: u32,
}

/// A distinct frame of a [`StackTree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackFrame<'a> {
    /// Its function or address.
    pub code: &'a Cell,
    /// Its source line, if the query tells frames apart by more than their function.
    pub line: Option<&'a Cell>,
}

/// A frame with all its callers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StackNode {
    /// Its caller's node, which comes before it.
    pub parent: u32,
    /// One past the last node below it.
    pub end: u32,
    /// An index into [`StackTree::frames`].
    pub frame: u32,
    /// How many frames its stack has.
    pub depth: u32,
    /// The samples whose stack ends at it.
    pub own: Weight,
    /// Those, and the samples of every node below it.
    pub total: Weight,
}

/// The samples that have one stack, and the same cells for all keys that are not about code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackSamples {
    /// Stands for those cells, and rises as they do; see [`Profile::context_cell`].
    pub context: u32,
    /// The stack's innermost node.
    pub node: u32,
    /// How many they are.
    pub weight: Weight,
}

/// One sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    /// As in [`StackSamples`].
    pub context: u32,
    /// In nanoseconds; zero if it was not recorded.
    pub time: u64,
    /// Its stack's innermost node.
    pub node: u32,
    /// The events that it stands for.
    pub period: u64,
}

/// The stacks of the samples that pass a query's filters. It is the same for any number of workers.
///
/// A stack ends in its sample's own function, which is added where the recorded stack lacks it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackTree<'a> {
    /// In the order of their cells.
    pub frames: Vec<StackFrame<'a>>,
    /// In preorder, with siblings in the order of their frames. The first is the root: it has no frame or parent.
    pub nodes: Vec<StackNode>,
    /// By context, then node.
    pub samples: Vec<StackSamples>,
    /// By context, then time. Empty unless the query keeps moments.
    pub moments: Vec<Moment>,
}

impl StackTree<'_> {
    /// The nodes that a node called.
    pub fn children(&self, node: u32) -> impl Iterator<Item = u32> {
        siblings(node + 1..self.nodes[node as usize].end, |child| self.nodes[child as usize].end)
    }

    /// The frames of the stack that ends at a node, leaf first, as indices into [`frames`](Self::frames).
    pub fn stack(&self, node: u32) -> impl Iterator<Item = u32> {
        let nodes = std::iter::successors(Some(node), |&node| Some(self.nodes[node as usize].parent));
        nodes.take_while(|&node| node != 0).map(|node| self.nodes[node as usize].frame)
    }
}

impl Profile {
    /// The cell of a [`StackSamples::context`] for a key that is not about code, and which the query must have.
    pub fn context_cell(&self, context: u32, key: Key) -> &Cell {
        self.code_cell(context, key)
    }

    /// An event's stacks. There is only a root unless the query asked for trees.
    pub fn stack_tree(&self, event: usize) -> StackTree<'_> {
        let Some((functions, lines)) = &self.columns.frames else {
            return StackTree { nodes: vec![StackNode { end: 1, ..StackNode::default() }], ..StackTree::default() };
        };
        let ranks = [Some(&functions.ranks[..]), lines.as_ref().map(|lines| &lines.ranks[..])];
        let labels = super::ranked::classes(self.sites.all.len(), ranks.into_iter().flatten());
        let (forest, mut merged) = (&self.placed.forest, Stacks::default());
        let passes = |site: u32| self.columns.site_classes[site as usize] != LEFT_OUT;

        // For each node of the forest: its merged node, its context, and whether a frame lets all below it count.
        let (root, mut moved) = (merged.add_root(0), growth::filled((NO_NODE, 0, false), forest.nodes.len()));
        for top in forest.roots() {
            let context = forest.node(top).site as usize;
            let class = self.columns.context_classes[context];
            if class == LEFT_OUT || self.gathered.contexts[context].event as usize != event {
                continue;
            }
            moved[top as usize] = (root, class, false);
            for index in forest.subtree(top).skip(1) {
                let node = forest.node(index);
                let (parent, _, is_whole) = moved[node.parent as usize];
                let is_whole = is_whole || self.query.children && passes(node.site);
                moved[index as usize] = (merged.child(parent, labels[node.site as usize]), class, is_whole);
            }
        }
        let place = |merged: &mut Stacks, node: u32, site: u32| {
            let (place, context, is_whole) = moved[node as usize];
            (place != NO_NODE && (is_whole || passes(site))).then(|| {
                let is_own_frame = forest.node(node).site == site && !forest.is_root(node);
                let is_there = is_own_frame || self.sites.is_innermost(site, forest.stack(node));
                (context, if is_there { place } else { merged.child(place, labels[site as usize]) })
            })
        };
        let mut samples = Vec::new();
        for &Leaf { node, site, weight } in &forest.leaves {
            samples.extend(place(&mut merged, node, site).map(|(context, node)| StackSamples {
                context,
                node,
                weight,
            }));
        }
        let mut moments = growth::with_room(self.placed.moments.len());
        for (index, &Kept { time, period, node, site }) in self.placed.moments.iter().enumerate() {
            if let Some(later) = self.placed.moments.get(index + AHEAD) {
                prefetch(&moved[later.node as usize]);
                prefetch(forest.node(later.node));
            }
            moments.extend(place(&mut merged, node, site).map(|(context, node)| Moment {
                context,
                time,
                node,
                period,
            }));
        }
        drop(moved);

        let (mut nodes, places) = in_preorder(merged, &samples);
        moments.iter_mut().for_each(|moment: &mut Moment| moment.node = places[moment.node as usize]);
        samples.iter_mut().for_each(|samples| samples.node = places[samples.node as usize]);
        both(moments.len(), || moments.sort_unstable(), || samples.sort_unstable_by_key(|it| (it.context, it.node)));
        samples.dedup_by(|next, kept| {
            let is_same = (next.context, next.node) == (kept.context, kept.node);
            kept.weight += if is_same { next.weight } else { Weight::default() };
            is_same
        });

        let a_site: HashMap<u32, usize> = labels.iter().copied().zip(0..).collect();
        let frame = |label: u32| StackFrame {
            code: &functions.values[functions.ranks[a_site[&label]] as usize],
            line: lines.as_ref().map(|lines| &lines.values[lines.ranks[a_site[&label]] as usize]),
        };
        let frames = number_frames(&mut nodes[1..], labels.len()).map(frame).collect();
        StackTree { frames, nodes, samples, moments }
    }
}

/// The nodes that have samples, with labels for frames, and where each merged node went.
fn in_preorder(merged: Stacks, samples: &[StackSamples]) -> (Vec<StackNode>, Vec<u32>) {
    // Each node's parent and label. The rest is freed before the larger nodes are made.
    let links: Vec<(u32, u32)> = { merged }.nodes.iter().map(|node| (node.parent, node.site)).collect();
    // The size of each subtree that has samples.
    let mut sizes = vec![0u32; links.len()];
    samples.iter().for_each(|samples| sizes[samples.node as usize] = 1);
    sizes[0] = 1;
    let mut order = Vec::with_capacity(links.len());
    for (index, &(parent, label)) in links.iter().enumerate().skip(1).rev() {
        if sizes[index] > 0 {
            sizes[parent as usize] = sizes[parent as usize].max(1) + sizes[index];
            order.push((parent, label, index as u32));
        }
    }
    drop(links);
    // Parents are numbered before their children, so they are placed before them too.
    order.reverse();
    order.sort_unstable_by_key(|&(parent, label, _)| u64::from(parent) << 32 | u64::from(label));
    let mut nodes = vec![StackNode { end: sizes[0], ..StackNode::default() }; sizes[0] as usize];
    let mut places = sizes;
    places[0] = 0;
    for siblings in order.chunk_by(|a, b| a.0 == b.0) {
        let parent = places[siblings[0].0 as usize];
        let (depth, mut next) = (nodes[parent as usize].depth + 1, parent + 1);
        for &(_, frame, index) in siblings {
            let end = next + std::mem::replace(&mut places[index as usize], next);
            nodes[next as usize] = StackNode { parent, end, frame, depth, ..StackNode::default() };
            next = end;
        }
    }
    samples.iter().for_each(|samples| nodes[places[samples.node as usize] as usize].own += samples.weight);
    for index in (0..nodes.len()).rev() {
        let StackNode { parent, own, total, .. } = nodes[index];
        nodes[index].total = total + own;
        if index > 0 {
            nodes[parent as usize].total += total + own;
        }
    }
    (nodes, places)
}

/// Numbers the labels that are used from zero, and returns them in order.
fn number_frames(nodes: &mut [StackNode], labels: usize) -> impl Iterator<Item = u32> + use<> {
    let mut is_used = vec![false; labels];
    nodes.iter().for_each(|node| is_used[node.frame as usize] = true);
    let before = is_used.iter().scan(0, |count, is_used| Some(std::mem::replace(count, *count + u32::from(*is_used))));
    let numbers: Vec<u32> = before.collect();
    nodes.iter_mut().for_each(|node| node.frame = numbers[node.frame as usize]);
    (0..).zip(is_used).filter_map(|(label, is_used)| is_used.then_some(label))
}
