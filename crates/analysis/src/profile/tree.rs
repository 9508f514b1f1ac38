//! The call tree of one row, grown from its top and only as far as it is shown.
//!
//! As in perf, a row's own samples bring their whole stack, and the samples of what it called bring the part from the
//! row's frame on: down from its outermost frame, or up from its innermost.

use std::cmp::Reverse;
use std::ops::Range;

use super::forest::{Forest, siblings};
use super::stacks::NO_NODE;
use super::{Cell, Profile, Row, Weight};
use crate::prefetch::{AHEAD, prefetch};

/// Which way a call tree grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From callers to what they called: perf's `caller` order.
    Down,
    /// From functions to their callers: perf's `callee` order.
    Up,
}

/// Which branches of a call tree are too small to keep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    /// Those with a smaller period than this.
    Period(u64),
    /// Those with a smaller percentage than this of the branches beside them, together.
    OfSiblings(f64),
}

/// A frame of a [`CallTree`].
#[derive(Clone, Debug)]
pub struct TreeNode<'a> {
    /// Its function or address.
    pub code: &'a Cell,
    /// Its source line, if frames are told apart by more than their function.
    pub line: Option<&'a Cell>,
    /// The samples that pass through it.
    pub total: Weight,
    /// Those that end at it.
    pub ending: Weight,
    /// Indices of its branches in [`CallTree::nodes`], the largest first.
    pub children: Range<usize>,
}

/// A tree of frames.
#[derive(Clone, Debug)]
pub struct CallTree<'a> {
    /// The first is the root, which stands for the row and has no frame.
    pub nodes: Vec<TreeNode<'a>>,
}

/// Samples that have the same frames from here on.
#[derive(Clone, Copy)]
struct Cursor {
    /// The ranks of the frame's function and line.
    frame: (u32, u32),
    weight: Weight,
    step: Step,
}

#[derive(Clone, Copy)]
enum Step {
    /// At a node of the forest, going to its children. The row's own samples below it are these of `Grower::own_nodes`.
    Down { node: u32, own: (u32, u32) },
    /// At a node of the forest, going to its parent.
    Up(u32),
    /// At one of `Grower::own_frames`, going to its children.
    Own(u32),
}

/// A frame of the row's own stacks.
struct OwnFrame {
    site: u32,
    /// One past the last frame below it.
    end: u32,
    weight: Weight,
}

struct Grower<'a> {
    forest: &'a Forest,
    functions: &'a [u32],
    lines: Option<&'a [u32]>,
    /// The nodes of the row's own samples, in order, and the weight of all before each.
    own_nodes: Vec<u32>,
    own_before: Vec<Weight>,
    /// The part of the forest that leads to those, in preorder. Only a tree that grows down has it.
    own_frames: Vec<OwnFrame>,
}

impl Profile {
    /// The call tree of a row for one event. It has only a root unless the query asked for trees.
    pub fn tree(&self, row: Row, event: usize, direction: Direction, threshold: Threshold) -> CallTree<'_> {
        let total = self.measure(row, event).total;
        let mut nodes = vec![TreeNode { code: &Cell::Unknown, line: None, total, ending: total, children: 0..0 }];
        let is_too_small = matches!(threshold, Threshold::Period(least) if total.period < least);
        let (Some((functions, lines)), Some(entry), false) =
            (&self.columns.frames, self.entry_of(row, event), is_too_small)
        else {
            return CallTree { nodes };
        };
        let (frames, leaves) = (entry.nodes(), entry.leaves());
        let mut grower =
            Grower::new(&self.placed.forest, leaves, &functions.ranks, lines.as_ref().map(|lines| &lines.ranks[..]));
        let mut open = vec![(0, grower.first_cursors(frames, direction))];
        while let Some((parent, mut cursors)) = open.pop() {
            cursors.sort_unstable_by_key(|cursor| cursor.frame);
            let weight_of = |cursors: &[Cursor]| cursors.iter().map(|cursor| cursor.weight).sum::<Weight>();
            let continuing = weight_of(&cursors);
            let least = match threshold {
                Threshold::Period(least) => least,
                Threshold::OfSiblings(percent) => (continuing.period as f64 * (percent / 100.0)).ceil() as u64,
            };
            let branches = cursors.chunk_by(|a, b| a.frame == b.frame).map(|branch| (weight_of(branch), branch));
            let mut branches: Vec<_> = branches.filter(|(total, _)| total.period >= least).collect();
            branches.sort_by_key(|(total, _)| Reverse(total.period));
            nodes[parent].ending = nodes[parent].total - continuing;
            nodes[parent].children = nodes.len()..nodes.len() + branches.len();
            for (total, branch) in branches {
                let (function, line) = branch[0].frame;
                open.push((nodes.len(), grower.advance(branch)));
                let (code, line) =
                    (&functions.values[function as usize], lines.as_ref().map(|lines| &lines.values[line as usize]));
                nodes.push(TreeNode { code, line, total, ending: total, children: 0..0 });
            }
        }
        CallTree { nodes }
    }
}

impl<'a> Grower<'a> {
    fn new(forest: &'a Forest, leaves: &[u32], functions: &'a [u32], lines: Option<&'a [u32]>) -> Self {
        let leaves = || leaves.iter().map(|&leaf| forest.leaf(leaf));
        let mut own_before = vec![Weight::default()];
        leaves().for_each(|leaf| own_before.push(own_before[own_before.len() - 1] + leaf.weight));
        Self {
            forest,
            functions,
            lines,
            own_nodes: leaves().map(|leaf| leaf.node).collect(),
            own_before,
            own_frames: Vec::new(),
        }
    }

    fn cursor(&self, site: u32, weight: Weight, step: Step) -> Option<Cursor> {
        let frame = (self.functions[site as usize], self.lines.map_or(0, |lines| lines[site as usize]));
        (!weight.is_empty()).then_some(Cursor { frame, weight, step })
    }

    /// `among` are own samples that include those below the node.
    fn down(&self, node: u32, among: (u32, u32)) -> Option<Cursor> {
        let (weight, own) = self.others_below(node, among);
        self.cursor(self.forest.node(node).site, weight, Step::Down { node, own })
    }

    fn up(&self, node: u32, weight: Weight) -> Option<Cursor> {
        (!self.forest.is_root(node)).then(|| self.cursor(self.forest.node(node).site, weight, Step::Up(node)))?
    }

    /// A cursor for each of the own frames in a range that is below no other of them.
    fn own_siblings(&self, range: Range<u32>) -> impl Iterator<Item = Cursor> {
        let frame = |at: u32| &self.own_frames[at as usize];
        let tops = siblings(range, move |at| frame(at).end);
        tops.filter_map(move |at| self.cursor(frame(at).site, frame(at).weight, Step::Own(at)))
    }

    /// The samples through a node that are not the row's own, and those of `among` that are below it.
    #[inline]
    fn others_below(&self, node: u32, among: (u32, u32)) -> (Weight, (u32, u32)) {
        let (subtree, among_nodes) = (self.forest.subtree(node), &self.own_nodes[among.0 as usize..among.1 as usize]);
        let before = among_nodes.partition_point(|&own| own < subtree.start);
        let inside = match &among_nodes[before..] {
            rest @ [next, ..] if *next < subtree.end => rest.partition_point(|&own| own < subtree.end),
            _ => 0,
        };
        let (start, end) = (among.0 as usize + before, among.0 as usize + before + inside);
        (self.forest.node(node).total - (self.own_before[end] - self.own_before[start]), (start as u32, end as u32))
    }

    fn list_own_frames(&mut self) {
        let Self { forest, own_nodes, own_before, own_frames, .. } = self;
        // The frames above the last sample: each one's node, its place in the list, and the weight of all before it.
        let (mut open, mut missing) = (Vec::<(u32, usize, Weight)>::new(), Vec::new());
        for (index, &before) in own_before.iter().enumerate() {
            own_nodes.get(index + AHEAD).inspect(|later| prefetch(forest.node(**later)));
            let node = own_nodes.get(index).copied().unwrap_or(NO_NODE);
            while let Some((_, place, earlier)) = open.pop_if(|(outer, ..)| forest.node(*outer).end <= node) {
                (own_frames[place].end, own_frames[place].weight) = (own_frames.len() as u32, before - earlier);
            }
            let outwards = std::iter::successors(own_nodes.get(index).copied(), |&at| Some(forest.node(at).parent));
            let innermost = open.last().map(|(node, ..)| *node);
            missing.extend(outwards.take_while(|&at| Some(at) != innermost && !forest.is_root(at)));
            while let Some(at) = missing.pop() {
                open.push((at, own_frames.len(), before));
                own_frames.push(OwnFrame { site: forest.node(at).site, end: 0, weight: Weight::default() });
            }
        }
    }

    fn first_cursors(&mut self, frames: &[u32], direction: Direction) -> Vec<Cursor> {
        let mut cursors = Vec::new();
        if direction == Direction::Down {
            self.list_own_frames();
            cursors.extend(self.own_siblings(0..self.own_frames.len() as u32));
        } else {
            let weights = self.own_before.windows(2).map(|pair| pair[1] - pair[0]);
            cursors.extend(self.own_nodes.iter().zip(weights).filter_map(|(&node, weight)| self.up(node, weight)));
        }
        // The row's frames that are open at this point of the preorder, with what no inner one has taken.
        let (mut open, all) = (Vec::<(u32, Weight)>::new(), (0, self.own_nodes.len() as u32));
        for (index, &node) in frames.iter().enumerate() {
            frames.get(index + AHEAD).inspect(|later| prefetch(self.forest.node(**later)));
            while let Some((closed, weight)) = open.pop_if(|(outer, _)| self.forest.node(*outer).end <= node) {
                cursors.extend(self.up(closed, weight));
            }
            match (direction, open.last_mut()) {
                (Direction::Down, Some(_)) => {}
                (Direction::Down, None) => {
                    cursors.extend(self.down(node, all));
                    open.push((node, Weight::default()));
                }
                (Direction::Up, outer) => {
                    let (weight, _) = self.others_below(node, all);
                    outer.into_iter().for_each(|outer| outer.1 = outer.1 - weight);
                    open.push((node, weight));
                }
            }
        }
        cursors.extend(open.into_iter().filter_map(|(node, weight)| self.up(node, weight)));
        cursors
    }

    fn advance(&self, cursors: &[Cursor]) -> Vec<Cursor> {
        let mut next = Vec::with_capacity(cursors.len());
        for (index, &Cursor { weight, step, .. }) in cursors.iter().enumerate() {
            if let Some(Step::Down { node, .. } | Step::Up(node)) = cursors.get(index + AHEAD / 2).map(|it| it.step) {
                self.forest.nodes[node as usize..].iter().step_by(2).take(2).for_each(prefetch);
            }
            match step {
                Step::Down { node, own } => next.extend(self.forest.children(node).filter_map(|it| self.down(it, own))),
                Step::Up(node) => next.extend(self.up(self.forest.node(node).parent, weight)),
                Step::Own(at) => next.extend(self.own_siblings(at + 1..self.own_frames[at as usize].end)),
            }
        }
        next
    }
}
