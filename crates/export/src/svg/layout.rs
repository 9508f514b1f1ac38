//! Which boxes a flame graph has, and where.

use crate::labelled::Labelled;

/// More than this make a browser slow.
const MAX_BOXES: usize = 30_000;

/// A frame with all that is between it and the root.
#[derive(Clone, Copy)]
pub(super) struct Bar {
    pub label: u32,
    /// Zero next to the root.
    pub depth: usize,
    /// The weight of all that is to its left.
    pub start: u64,
    pub weight: u64,
}

pub(super) struct Layout {
    /// In preorder.
    pub bars: Vec<Bar>,
    /// The weight under which frames were left out, if any were.
    pub least: Option<u64>,
}

/// Lays out the frames that weigh `least` or more, or as many of the heaviest as can be drawn.
pub(super) fn lay_out<L>(tree: &Labelled<L>, is_inverted: bool, mut least: u64) -> Layout {
    loop {
        least = least.max(1);
        let found = if is_inverted { from_leaves(tree, least) } else { from_roots(tree, least) };
        match found {
            Some((bars, is_partial)) => return Layout { bars, least: is_partial.then_some(least) },
            None if least == u64::MAX => return Layout { bars: Vec::new(), least: Some(least) },
            None => least = least.saturating_mul(2),
        }
    }
}

/// The bars and whether any was left out, unless they are too many.
type Found = Option<(Vec<Bar>, bool)>;

fn from_roots<L>(tree: &Labelled<L>, least: u64) -> Found {
    let mut totals: Vec<u64> = tree.nodes.iter().map(|node| node.own.unwrap_or(0)).collect();
    for (index, node) in tree.nodes.iter().enumerate().skip(1).rev() {
        totals[node.parent as usize] = totals[node.parent as usize].saturating_add(totals[index]);
    }
    let (mut bars, mut starts) = (Vec::new(), vec![0u64]);
    for (node, depth) in tree.preorder(|node| totals[node as usize] >= least).take(MAX_BOXES + 1) {
        let (weight, start) = (totals[node as usize], starts[depth]);
        starts.truncate(depth);
        starts.extend([start.saturating_add(weight), start]);
        bars.push(Bar { label: tree.nodes[node as usize].label, depth, start, weight });
    }
    (bars.len() <= MAX_BOXES).then(|| (bars, totals[1..].iter().any(|total| (1..least).contains(total))))
}

/// Each stack has a cursor that moves from its leaf to its root, and a bar is the cursors that have met the same labels.
fn from_leaves<L>(tree: &Labelled<L>, least: u64) -> Found {
    let ends =
        tree.nodes.iter().zip(0u32..).filter_map(|(node, index)| Some((index, node.own.filter(|own| *own > 0)?)));
    let mut cursors: Vec<(u32, u64)> = ends.collect();
    let (mut bars, mut is_partial) = (Vec::new(), false);
    // Bars that are still to be listed, the next one last, each with its cursors. The first stands for the root.
    let mut open = vec![(None, 0..cursors.len())];
    while let Some((bar, range)) = open.pop() {
        let (depth, mut start) = bar.map_or((0, 0), |bar: Bar| (bar.depth + 1, bar.start));
        let (mut first, before, own) = (range.start, open.len(), &mut cursors[range]);
        if let Some(bar) = bar {
            bars.push(bar);
            own.iter_mut().for_each(|(node, _)| *node = tree.nodes[*node as usize].parent);
        }
        if bars.len() > MAX_BOXES {
            return None;
        }
        let label = |&(node, _): &(u32, u64)| (node != 0).then(|| tree.nodes[node as usize].label);
        own.sort_by_cached_key(label);
        for alike in own.chunk_by(|a, b| label(a) == label(b)) {
            let weight = alike.iter().fold(0, |sum: u64, (_, weight)| sum.saturating_add(*weight));
            match label(&alike[0]) {
                Some(label) if weight >= least => {
                    open.push((Some(Bar { label, depth, start, weight }), first..first + alike.len()));
                    start = start.saturating_add(weight);
                }
                label => is_partial |= label.is_some(),
            }
            first += alike.len();
        }
        open[before..].reverse();
    }
    Some((bars, is_partial))
}
