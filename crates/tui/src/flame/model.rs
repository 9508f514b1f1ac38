//! The boxes of a flame graph. Each one's callees are side by side, the widest first, so drawing can stop at the first
//! that is too narrow to see.

use std::cmp::Reverse;
use std::ops::Range;

use tachy_analysis::profile::{Cell, EventTotals, FrameKey, Key, Profile, Query, StackTree, Weight};
use tachy_render::report::frame_label;

use crate::canvas::has_text;
use crate::table::listing::place_of;

/// The inverted graph has a box for every ending of every stack, so those under this part of the whole are left out.
const LEAST_INVERTED: u64 = 50_000;
/// How many of the widest boxes that a search finds can be gone through.
const MOST_HITS: usize = 1000;

pub(crate) const ROOT: u32 = 0;

#[derive(Clone, Default)]
pub(crate) struct Node {
    pub parent: u32,
    pub frame: u32,
    pub depth: u32,
    pub children: Range<u32>,
    pub total: Weight,
    /// The samples whose stacks end at it.
    pub own: Weight,
}

pub(crate) struct Flame {
    /// Each distinct function, with its label.
    pub frames: Vec<(Cell, String)>,
    /// From callers to what they called. A parent comes before its children.
    forward: Vec<Node>,
    inverted: Option<Vec<Node>>,
    pub totals: Option<EventTotals>,
}

/// What a search found.
#[derive(Default)]
pub(crate) struct Found {
    /// For each frame.
    pub frames: Vec<bool>,
    /// The samples that have one of them in their stacks.
    pub weight: Weight,
    /// The widest boxes that are inside no other that was found.
    pub hits: Vec<u32>,
}

impl Flame {
    pub fn new(profile: &Profile, mut query: Query, event: Option<usize>, is_inverted: bool) -> Self {
        // A zoom into an address would not survive its being named for its file.
        query.shape.unnamed_by_file = !query.only.iter().any(|(_, cell)| matches!(cell, Cell::Address { .. }));
        // Only a choice of code is affected by `children`, which costs a pass over every frame.
        query.children &= !query.filter.allows_all() || query.only.iter().any(|(key, _)| *key != Key::Thread);
        let profile = profile.refine(Query { keys: Vec::new(), trees: Some(FrameKey::Function), ..query });
        let (table, member) = place_of(&profile, event);
        let totals = profile.tables().get(table).map(|table| table.events[member]);
        let tree = profile.stack_tree(totals.map_or(0, |totals| totals.event));
        let frames = tree.frames.iter().map(|frame| (frame.code.clone(), frame_label(frame.code, None))).collect();
        let forward = widest_first(&tree);
        Self { frames, inverted: is_inverted.then(|| inverted(&forward)), forward, totals }
    }

    pub fn is_inverted(&self) -> bool {
        self.inverted.is_some()
    }

    fn nodes(&self) -> &[Node] {
        self.inverted.as_ref().unwrap_or(&self.forward)
    }

    pub fn node(&self, node: u32) -> &Node {
        &self.nodes()[node as usize]
    }

    pub fn code(&self, node: u32) -> Option<&Cell> {
        (node != ROOT).then(|| &self.frames[self.node(node).frame as usize].0)
    }

    pub fn label(&self, node: u32) -> &str {
        if node == ROOT { "all" } else { &self.frames[self.node(node).frame as usize].1 }
    }

    /// The boxes from the root to this one.
    pub fn path(&self, node: u32) -> Vec<u32> {
        let above = |&node: &u32| (node != ROOT).then(|| self.node(node).parent);
        let mut path: Vec<u32> = std::iter::successors(Some(node), above).collect();
        path.reverse();
        path
    }

    /// The box that has the most of another graph's box's stack.
    pub fn counterpart(&self, other: &Self, node: u32) -> u32 {
        let mut found = ROOT;
        for step in other.path(node).into_iter().skip(1) {
            match self.node(found).children.clone().find(|&child| self.code(child) == other.code(step)) {
                Some(child) => found = child,
                None => break,
            }
        }
        found
    }

    pub fn search(&self, text: &str) -> Found {
        let frames: Vec<bool> = self.frames.iter().map(|(_, label)| has_text(label, text)).collect();
        let weight = outermost(&self.forward, &frames).iter().map(|&node| self.forward[node as usize].total).sum();
        let mut hits = outermost(self.nodes(), &frames);
        hits.sort_by_key(|&node| Reverse(self.node(node).total));
        hits.truncate(MOST_HITS);
        Found { frames, weight, hits }
    }
}

/// The nodes of these frames that are below no other.
fn outermost(nodes: &[Node], frames: &[bool]) -> Vec<u32> {
    let (mut is_inside, mut found) = (vec![false; nodes.len()], Vec::new());
    for (index, node) in nodes.iter().enumerate().skip(1) {
        let (is_below, matches) = (is_inside[node.parent as usize], frames[node.frame as usize]);
        is_inside[index] = is_below || matches;
        found.extend((matches && !is_below).then_some(index as u32));
    }
    found
}

fn widest_first(tree: &StackTree<'_>) -> Vec<Node> {
    let copy = |source: u32, parent| {
        let node = &tree.nodes[source as usize];
        Node { parent, frame: node.frame, depth: node.depth, children: 0..0, total: node.total, own: node.own }
    };
    let (mut nodes, mut open, mut children) = (Vec::with_capacity(tree.nodes.len()), vec![(ROOT, ROOT)], Vec::new());
    nodes.push(copy(ROOT, ROOT));
    while let Some((source, place)) = open.pop() {
        children.extend(tree.children(source));
        children.sort_by_key(|&child| Reverse(tree.nodes[child as usize].total));
        let places = nodes.len() as u32..(nodes.len() + children.len()) as u32;
        nodes.extend(children.iter().map(|&child| copy(child, place)));
        open.extend(children.drain(..).zip(places.clone()));
        nodes[place as usize].children = places;
    }
    nodes
}

/// From functions to their callers.
fn inverted(forward: &[Node]) -> Vec<Node> {
    /// Samples on their way up a stack: the frame that they are at, its node, and how many they are.
    type Cursor = (u32, u32, Weight);
    let at = |node: u32, weight| (node != ROOT).then(|| (forward[node as usize].frame, node, weight));
    let leaves = forward.iter().zip(0..).filter(|(node, _)| !node.own.is_empty());
    let leaves: Vec<Cursor> = leaves.filter_map(|(node, index)| at(index, node.own)).collect();
    let (mut nodes, least) = (vec![forward[0].clone()], forward[0].total.period / LEAST_INVERTED);
    let mut open = vec![(ROOT, leaves)];
    while let Some((parent, mut cursors)) = open.pop() {
        cursors.sort_unstable_by_key(|cursor| cursor.0);
        let weigh = |cursors: &[Cursor]| cursors.iter().map(|cursor| cursor.2).sum::<Weight>();
        let branches = cursors.chunk_by(|a, b| a.0 == b.0).map(|branch| (weigh(branch), branch));
        let mut branches: Vec<_> = branches.filter(|(total, _)| total.period >= least).collect();
        branches.sort_by_key(|(total, _)| Reverse(*total));
        let (first, depth) = (nodes.len() as u32, nodes[parent as usize].depth + 1);
        nodes[parent as usize].children = first..first + branches.len() as u32;
        for (total, branch) in branches {
            let callers = branch.iter().filter_map(|&(_, node, weight)| at(forward[node as usize].parent, weight));
            open.push((nodes.len() as u32, callers.collect()));
            nodes.push(Node { parent, frame: branch[0].0, depth, total, ..Node::default() });
        }
    }
    nodes
}
