//! A tree of stacks below their threads, in which frames that look the same are one.

use std::hash::Hash;

use hashbrown::HashMap;

use crate::Export;
use crate::frames::{Frame, Kind, Table};

#[derive(Clone, Copy, Default)]
pub(crate) struct Node {
    /// It comes before this one. The root is its own.
    pub parent: u32,
    /// An index into [`Labelled::labels`].
    pub label: u32,
    /// The weight of the stacks that end here, and whether any does.
    pub own: Option<u64>,
}

pub(crate) struct Labelled<L> {
    pub labels: Vec<L>,
    /// The first is the root, which has no label.
    pub nodes: Vec<Node>,
}

impl<L: Clone + Ord + Hash> Labelled<L> {
    /// `label` says how a frame looks, and is told whether that stands for a thread. Labels are numbered in order.
    pub fn new<'a>(export: &Export<'a>, label: impl Fn(Frame<'a>, bool) -> L) -> Self {
        let (tree, mut labels) = (&export.tree, Table::default());
        let of_frame: Vec<u32> = export.frames().into_iter().map(|frame| labels.number(label(frame, false))).collect();
        let (mut nodes, mut children) = (vec![Node::default()], HashMap::<(u32, u32), u32>::new());
        let mut child = |nodes: &mut Vec<Node>, parent: u32, label: u32| {
            *children.entry((parent, label)).or_insert_with(|| {
                nodes.push(Node { parent, label, own: None });
                nodes.len() as u32 - 1
            })
        };
        // A context's samples are in preorder, so each shares the start of its path with the last.
        let (mut path, mut missing) = (Vec::<(u32, u32)>::new(), Vec::new());
        for alike in tree.samples.chunk_by(|a, b| a.context == b.context) {
            let owner = export.owner(alike[0].context).label().map(|name| {
                let frame = Frame { name: name.into(), dso: None, source: None, is_inlined: false, kind: Kind::Other };
                child(&mut nodes, 0, labels.number(label(frame, true)))
            });
            path.clear();
            path.push((0, owner.unwrap_or(0)));
            for samples in alike {
                let (mut old, depth) = (samples.node, |node: u32| tree.nodes[node as usize].depth as usize);
                while path.get(depth(old)).is_none_or(|(known, _)| *known != old) {
                    missing.push(old);
                    old = tree.nodes[old as usize].parent;
                }
                path.truncate(depth(old) + 1);
                let mut new = path[depth(old)].1;
                while let Some(old) = missing.pop() {
                    new = child(&mut nodes, new, of_frame[tree.nodes[old as usize].frame as usize]);
                    path.push((old, new));
                }
                let own = nodes[new as usize].own.get_or_insert(0);
                *own = own.wrapping_add(export.weigh(samples.weight));
            }
        }
        let mut sorted: Vec<(L, usize)> = labels.values.into_iter().zip(0..).collect();
        sorted.sort_unstable();
        let mut ranks = vec![0; sorted.len()];
        sorted.iter().zip(0..).for_each(|((_, number), rank)| ranks[*number] = rank);
        nodes[1..].iter_mut().for_each(|node| node.label = ranks[node.label as usize]);
        Self { labels: sorted.into_iter().map(|(label, _)| label).collect(), nodes }
    }
}

impl<L> Labelled<L> {
    /// The nodes below the root that are wanted, in preorder and by label, each with its depth from zero.
    pub fn preorder(&self, is_wanted: impl Fn(u32) -> bool) -> impl Iterator<Item = (u32, usize)> {
        let key = |index: u32| (self.nodes[index as usize].parent, self.nodes[index as usize].label, index);
        let mut order: Vec<_> = (1..self.nodes.len() as u32).filter(|index| is_wanted(*index)).map(key).collect();
        order.sort_unstable();
        let mut first_child = vec![order.len() as u32; self.nodes.len()];
        (0..order.len()).rev().for_each(|place| first_child[order[place].0 as usize] = place as u32);
        let mut open = vec![(0, first_child[0])];
        std::iter::from_fn(move || {
            loop {
                let (parent, next) = open.last_mut()?;
                let Some(&(.., node)) = order.get(*next as usize).filter(|child| child.0 == *parent) else {
                    open.pop();
                    continue;
                };
                *next += 1;
                open.push((node, first_child[node as usize]));
                return Some((node, open.len() - 2));
            }
        })
    }
}
