//! Call trees as text. Nothing here recurses, since a stack can be thousands of frames deep.

use std::cmp::Reverse;
use std::fmt::{Result, Write};
use std::ops::Range;

use tachy_analysis::profile::{CallTree, Cell, TreeNode, Weight};

use super::cells::frame_label;
use super::{Layout, TreeLayout, TreeStyle, TreeValue};

const MARGIN: &str = "            ";
const LEVEL: &str = "          ";

/// Appends a row's tree. `whole` is what percentages are of; a first frame that is `own_frame` is left out.
pub(super) fn write(
    out: &mut String,
    tree: &CallTree<'_>,
    how: &TreeLayout,
    whole: Weight,
    own_frame: Option<&Cell>,
    layout: &Layout,
) -> Result {
    match how.style {
        _ if tree.nodes.len() == 1 => Ok(()),
        TreeStyle::Graph | TreeStyle::Fractal => {
            Graph { out, nodes: &tree.nodes, how, margin: MARGIN.into() }.write(whole, own_frame)
        }
        TreeStyle::Flat | TreeStyle::Folded => {
            write_stacks(out, tree, how, whole, layout.separator.as_deref().unwrap_or(";"))
        }
    }
}

fn label(node: &TreeNode<'_>) -> String {
    frame_label(node.code, node.line)
}

fn value(weight: Weight, whole: Weight, how: &TreeLayout) -> String {
    match how.value {
        TreeValue::Percent => format!("{:.2}%", weight.percent_of(whole)),
        TreeValue::Period => weight.period.to_string(),
        TreeValue::Count => weight.samples.to_string(),
    }
}

fn write_stacks(out: &mut String, tree: &CallTree<'_>, how: &TreeLayout, whole: Weight, separator: &str) -> Result {
    let nodes = &tree.nodes;
    let mut parents = vec![0; nodes.len()];
    nodes.iter().enumerate().for_each(|(index, node)| parents[node.children.clone()].fill(index));
    let least = (whole.period as f64 * (how.threshold / 100.0)) as u64;
    let mut ends: Vec<usize> = (1..nodes.len())
        .filter(|&index| !nodes[index].ending.is_empty() && nodes[index].ending.period >= least)
        .collect();
    ends.sort_by_key(|&index| Reverse(nodes[index].ending.period));
    for end in ends.into_iter().take(how.limit.map_or(usize::MAX, usize::from)) {
        let path: Vec<usize> =
            std::iter::successors(Some(end), |&index| Some(parents[index]).filter(|&parent| parent != 0)).collect();
        let mut frames = path.into_iter().rev().map(|index| label(&nodes[index]));
        let value = value(nodes[end].ending, whole, how);
        if how.style == TreeStyle::Folded {
            writeln!(
                out,
                "{value} {}",
                frames.map(|frame| frame.replace(separator, ".")).collect::<Vec<_>>().join(separator)
            )?;
        } else {
            writeln!(out, "           {value}")?;
            frames.try_for_each(|frame| writeln!(out, "                {frame}"))?;
            out.push('\n');
        }
    }
    Ok(())
}

struct Graph<'a, 'p> {
    out: &'a mut String,
    nodes: &'a [TreeNode<'p>],
    how: &'a TreeLayout,
    /// What starts each line: the margin, and a bar or a gap for each level above.
    margin: String,
}

/// The branches at one place that are still to be written.
struct Level {
    branches: Range<usize>,
    whole: Weight,
    /// In a fractal, what the branches that are shown leave over.
    rest: Option<Weight>,
    margin: usize,
}

impl Graph<'_, '_> {
    /// The frames from `first` to where its samples part or end, which are written without figures.
    fn run(&self, first: usize) -> impl Iterator<Item = usize> + use<> {
        let next = |&index: &usize| {
            let TreeNode { children, total, .. } = &self.nodes[index];
            (children.len() == 1 && self.nodes[children.start].total == *total).then_some(children.start)
        };
        std::iter::successors(Some(first), next).collect::<Vec<_>>().into_iter()
    }

    fn level(&self, parent: usize, whole: Weight) -> Level {
        let Range { start, end } = self.nodes[parent].children;
        let branches = start..end.min(start.saturating_add(self.how.limit.map_or(usize::MAX, usize::from)));
        let rest = whole - self.nodes[branches.clone()].iter().map(|node| node.total).sum();
        let has_rest = self.how.style == TreeStyle::Fractal && !rest.is_empty() && !branches.is_empty();
        Level { branches, whole, rest: has_rest.then_some(rest), margin: self.margin.len() }
    }

    fn write(mut self, whole: Weight, own_frame: Option<&Cell>) -> Result {
        let (start, row) = (self.out.len(), self.nodes[0].total);
        let mut top = 0;
        for (position, index) in self.run(0).enumerate().skip(1) {
            top = index;
            if position == 1 && own_frame == Some(self.nodes[index].code) {
                continue;
            }
            if self.out.len() == start {
                write!(self.out, "{MARGIN}|\n{MARGIN}---")?;
                self.margin.push_str("   ");
            } else {
                self.out.push_str(&self.margin);
            }
            writeln!(self.out, "{}", label(&self.nodes[index]))?;
        }
        let mut levels = vec![self.level(top, if self.how.style == TreeStyle::Fractal { row } else { whole })];
        while let Some(level) = levels.last_mut() {
            self.margin.truncate(level.margin);
            if let Some(branch) = level.branches.next() {
                let below = self.write_branch(branch, level)?;
                levels.push(below);
                continue;
            }
            if let Some(rest) = level.rest {
                writeln!(self.out, "{} --{}--[...]", self.margin, value(rest, level.whole, self.how))?;
            }
            levels.pop();
        }
        if self.out.len() > start { self.out.write_char('\n') } else { Ok(()) }
    }

    /// Writes a branch's run of frames, and returns the level below it.
    fn write_branch(&mut self, branch: usize, level: &Level) -> std::result::Result<Level, std::fmt::Error> {
        let bar = if level.branches.is_empty() && level.rest.is_none() { ' ' } else { '|' };
        writeln!(self.out, "{}|{LEVEL}", self.margin)?;
        let value = value(self.nodes[branch].total, level.whole, self.how);
        writeln!(self.out, "{}{bar}--{value}--{}", self.margin, label(&self.nodes[branch]))?;
        self.margin.extend([bar].into_iter().chain(LEVEL.chars()));
        let mut last = branch;
        for index in self.run(branch).skip(1) {
            writeln!(self.out, "{}{}", self.margin, label(&self.nodes[index]))?;
            last = index;
        }
        let continuing = self.nodes[last].total - self.nodes[last].ending;
        Ok(self.level(last, if self.how.style == TreeStyle::Fractal { continuing } else { level.whole }))
    }
}
