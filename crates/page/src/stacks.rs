//! An event's stacks and samples as the page holds them, and making them fewer.

use hashbrown::HashMap;
use tachy_analysis::profile::StackTree;

use crate::functions::{Function, Functions, RARE};

/// A frame with all its callers. The first is the root, and each comes after its parent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Node {
    pub parent: u32,
    pub function: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sample {
    pub node: u32,
    /// Its thread or, in a difference, its recording.
    pub track: u32,
    pub time: u64,
    /// One more than its line's index, or zero.
    pub line: u32,
    pub period: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stacks {
    /// In preorder.
    pub nodes: Vec<Node>,
    pub samples: Vec<Sample>,
}

/// Makes one tree of the stacks of others.
pub(crate) struct Merger {
    nodes: Vec<Node>,
    known: HashMap<(u32, u32), u32>,
}

impl Merger {
    pub fn new() -> Self {
        Self { nodes: vec![Node::default()], known: HashMap::new() }
    }

    fn child(&mut self, parent: u32, function: u32) -> u32 {
        *self.known.entry((parent, function)).or_insert_with(|| {
            self.nodes.push(Node { parent, function });
            self.nodes.len() as u32 - 1
        })
    }

    /// Returns where each of the tree's nodes went.
    pub fn add(&mut self, tree: &StackTree<'_>, functions: &mut Functions) -> Vec<u32> {
        let indices: Vec<u32> = tree.frames.iter().map(|frame| functions.index(frame.code)).collect();
        let mut places = vec![0];
        self.known.reserve(tree.nodes.len());
        for node in &tree.nodes[1..] {
            places.push(self.child(places[node.parent as usize], indices[node.frame as usize]));
        }
        places
    }

    pub fn finish(self, mut samples: Vec<Sample>) -> Stacks {
        let mut sizes = vec![1u32; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().skip(1).rev() {
            sizes[node.parent as usize] += sizes[index];
        }
        // Where each node goes, and where its next child does.
        let (mut places, mut nodes) = (vec![(0, 1); sizes.len()], vec![Node::default(); sizes.len()]);
        for (index, node) in self.nodes.iter().enumerate().skip(1) {
            let (parent, place) = places[node.parent as usize];
            places[node.parent as usize].1 += sizes[index];
            (places[index], nodes[place as usize]) = ((place, place + 1), Node { parent, ..*node });
        }
        samples.iter_mut().for_each(|sample| sample.node = places[sample.node as usize].0);
        samples.sort_unstable();
        Stacks { nodes, samples }
    }
}

impl Stacks {
    /// The period and the samples in and below each node, of the samples that are wanted.
    fn totals(&self, is_wanted: impl Fn(&Sample) -> bool) -> Vec<[u64; 2]> {
        let add = |sum: &mut [u64; 2], more: [u64; 2]| *sum = [sum[0].saturating_add(more[0]), sum[1] + more[1]];
        let mut totals = vec![[0; 2]; self.nodes.len()];
        for sample in self.samples.iter().filter(|sample| is_wanted(sample)) {
            add(&mut totals[sample.node as usize], [sample.period, 1]);
        }
        for (index, node) in self.nodes.iter().enumerate().skip(1).rev() {
            let below = totals[index];
            add(&mut totals[node.parent as usize], below);
        }
        totals
    }

    /// The period and the samples of the stacks that have each function, each counted once.
    pub fn function_totals(&self, functions: usize, is_wanted: impl Fn(&Sample) -> bool) -> Vec<[u64; 2]> {
        let (totals, mut sums) = (self.totals(is_wanted), vec![[0u64; 2]; functions]);
        let (mut path, mut times_in_path) = (vec![0], vec![0u32; functions]);
        for (node, index) in self.nodes.iter().zip(0..).skip(1) {
            while let Some(left) = path.pop_if(|last| *last != node.parent) {
                times_in_path[self.nodes[left as usize].function as usize] -= 1;
            }
            let (function, [period, samples]) = (node.function as usize, totals[index as usize]);
            if times_in_path[function] == 0 {
                sums[function] = [sums[function][0].saturating_add(period), sums[function][1] + samples];
            }
            times_in_path[function] += 1;
            path.push(index);
        }
        sums
    }

    /// Puts one frame in place of those that weigh at most as much as `rarest` average samples. Every sample stays,
    /// in its own function. Also returns how many lost a frame.
    pub fn pruned(&self, rarest: u64, functions: &[Function]) -> (Self, usize) {
        let totals = self.totals(|_| true);
        let [period, samples] = totals[0];
        let is_rare = |[own_period, own_samples]: [u64; 2]| match period {
            0 => own_samples <= rarest,
            _ => u128::from(own_period) * u128::from(samples) <= u128::from(period) * u128::from(rarest),
        };
        // For each node: its innermost frame that stays, whether that is itself, and the node of its real function.
        let (mut merger, mut fates) = (Merger::new(), vec![(0, true, 0)]);
        for (index, node) in self.nodes.iter().enumerate().skip(1) {
            let (place, _, owner) = fates[node.parent as usize];
            let owner = if functions[node.function as usize].is_inlined && node.parent != 0 { owner } else { index };
            let is_kept = !is_rare(totals[index]);
            fates.push((if is_kept { merger.child(place, node.function) } else { place }, is_kept, owner));
        }
        let mut shortened = 0;
        let moved = |sample: &Sample| {
            let (place, is_kept, owner) = fates[sample.node as usize];
            let Node { parent, function } = self.nodes[sample.node as usize];
            if is_kept || fates[parent as usize].1 {
                return Sample { node: if is_kept { place } else { merger.child(place, function) }, ..*sample };
            }
            shortened += 1;
            let rare = merger.child(place, RARE);
            Sample {
                node: if fates[owner].1 { rare } else { merger.child(rare, self.nodes[owner].function) },
                ..*sample
            }
        };
        let samples = self.samples.iter().map(moved).collect();
        (merger.finish(samples), shortened)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a function, and a capital one is inlined.
    fn stacks(paths: &[&str]) -> Stacks {
        let mut merger = Merger::new();
        let sample = |path: &&str| {
            let node = path.bytes().fold(0, |parent, letter| merger.child(parent, letter.into()));
            Sample { node, period: 10, ..Sample::default() }
        };
        let samples = paths.iter().map(sample).collect();
        merger.finish(samples)
    }

    fn paths(stacks: &Stacks) -> Vec<String> {
        let path = |sample: &Sample| {
            let nodes = std::iter::successors(Some(sample.node), |node| Some(stacks.nodes[*node as usize].parent));
            let functions = nodes.take_while(|node| *node != 0).map(|node| stacks.nodes[node as usize].function);
            functions
                .fold(String::new(), |inner, it| format!("{}{inner}", if it == RARE { '_' } else { it as u8 as char }))
        };
        let mut paths: Vec<String> = stacks.samples.iter().map(path).collect();
        paths.sort();
        paths
    }

    #[test]
    fn pruning_keeps_every_sample_in_its_own_function() {
        let function = |letter: u8| Function {
            names: Default::default(),
            file: String::new(),
            is_kernel: false,
            is_inlined: letter.is_ascii_uppercase(),
        };
        let functions: Vec<Function> = (0..128).map(function).collect();
        let (pruned, shortened) = stacks(&["mab", "mab", "macde", "mafge", "mh", "maXY", "mijZ"]).pruned(1, &functions);
        assert_eq!(paths(&pruned), ["m_j", "ma_", "ma_e", "ma_e", "mab", "mab", "mh"]);
        assert_eq!(shortened, 4);
    }

    #[test]
    fn recursion_counts_once_in_totals() {
        let totals = stacks(&["maba", "mb", "maa", "m"]).function_totals(128, |_| true);
        assert_eq!(b"mab".map(|letter| totals[usize::from(letter)]), [[40, 4], [20, 2], [20, 2]]);
    }
}
