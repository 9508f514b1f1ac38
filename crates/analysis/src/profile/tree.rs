//! The call tree of one row, grown from its top and only as far as it is shown.
//!
//! As in perf, a row's own samples bring their whole stack, and the samples of what it called bring the part from the
//! row's frame on: down from its outermost frame, or up from its innermost.

use std::cmp::Reverse;
use std::ops::Range;

use super::forest::Forest;
use super::{Cell, Profile, Row, Weight};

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
    /// At a node of the forest, going to its children.
    Down(u32),
    /// At a node of the forest, going to its parent.
    Up(u32),
    /// At `Grower::paths[at]`, going to the one before, as far as `first`.
    Along { at: u32, first: u32 },
}

struct Grower<'a> {
    forest: &'a Forest,
    functions: &'a [u32],
    lines: Option<&'a [u32]>,
    /// The nodes of the row's own samples, in order, and the weight of all before each.
    own_nodes: Vec<u32>,
    own_before: Vec<Weight>,
    /// The sites of the row's own stacks, each leaf first.
    paths: Vec<u32>,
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
            paths: Vec::new(),
        }
    }

    fn cursor(&self, site: u32, weight: Weight, step: Step) -> Option<Cursor> {
        let frame = (self.functions[site as usize], self.lines.map_or(0, |lines| lines[site as usize]));
        (!weight.is_empty()).then_some(Cursor { frame, weight, step })
    }

    fn down(&self, node: u32) -> Option<Cursor> {
        self.cursor(self.forest.node(node).site, self.others_below(node), Step::Down(node))
    }

    fn up(&self, node: u32, weight: Weight) -> Option<Cursor> {
        (!self.forest.is_root(node)).then(|| self.cursor(self.forest.node(node).site, weight, Step::Up(node)))?
    }

    fn along(&self, at: u32, first: u32, weight: Weight) -> Option<Cursor> {
        self.cursor(self.paths[at as usize], weight, Step::Along { at, first })
    }

    /// The samples through a node that are not the row's own.
    fn others_below(&self, node: u32) -> Weight {
        let subtree = self.forest.subtree(node);
        let before = |bound| self.own_before[self.own_nodes.partition_point(|&own| own < bound)];
        self.forest.node(node).total - (before(subtree.end) - before(subtree.start))
    }

    fn first_cursors(&mut self, frames: &[u32], direction: Direction) -> Vec<Cursor> {
        let mut cursors = Vec::new();
        for index in 0..self.own_nodes.len() {
            let (node, weight) = (self.own_nodes[index], self.own_before[index + 1] - self.own_before[index]);
            if direction == Direction::Up {
                cursors.extend(self.up(node, weight));
            } else if !self.forest.is_root(node) {
                let first = self.paths.len() as u32;
                self.paths.extend(self.forest.stack(node));
                cursors.extend(self.along(self.paths.len() as u32 - 1, first, weight));
            }
        }
        // The row's frames that are open at this point of the preorder, with what no inner one has taken.
        let mut open: Vec<(u32, Weight)> = Vec::new();
        for &node in frames {
            while let Some((closed, weight)) = open.pop_if(|(outer, _)| self.forest.node(*outer).end <= node) {
                cursors.extend(self.up(closed, weight));
            }
            match (direction, open.last_mut()) {
                (Direction::Down, Some(_)) => {}
                (Direction::Down, None) => {
                    cursors.extend(self.down(node));
                    open.push((node, Weight::default()));
                }
                (Direction::Up, outer) => {
                    let weight = self.others_below(node);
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
        for &Cursor { weight, step, .. } in cursors {
            match step {
                Step::Down(node) => next.extend(self.forest.children(node).filter_map(|child| self.down(child))),
                Step::Up(node) => next.extend(self.up(self.forest.node(node).parent, weight)),
                Step::Along { at, first } if at > first => next.extend(self.along(at - 1, first, weight)),
                Step::Along { .. } => {}
            }
        }
        next
    }
}
