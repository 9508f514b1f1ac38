//! What a row opens into: what it called, and what called it.

use std::collections::HashMap;

use tachy_analysis::profile::{CallTree, Cell, Direction, Key, Row, Threshold, Weight};
use tachy_render::report::{TreeLayout, TreeStyle, TreeValue, frame_label};

use super::listing::{Listing, identity};

/// Branches with a smaller percentage of their row than this are always left out, which bounds a tree's width.
const LEAST_THRESHOLD: f64 = 0.01;

/// One line of an open row.
pub(crate) struct Branch {
    /// It stays the same from one profile to the next.
    pub id: u64,
    /// `None` for a heading, and for the sum of what is too small to list.
    pub code: Option<Cell>,
    pub label: String,
    /// Its figure, and the percentage of all that it is.
    pub figure: Option<(String, f64)>,
    pub indent: usize,
    /// One past the last branch below it.
    pub end: usize,
    pub starts_open: bool,
}

/// A row's branches, in preorder.
pub(crate) fn grow(listing: &Listing, index: usize, how: &TreeLayout) -> Vec<Branch> {
    if let Some(nested) = &listing.nested {
        return nested.branches(listing, index);
    }
    let (row, mut branches) = (listing.rows[index], Vec::new());
    let Some(totals) = listing.totals else { return branches };
    let (whole, total) = (listing.whole(&totals), listing.profile.measure(row, totals.event).total);
    let part = |weight: Weight, percent: f64| (weight.period as f64 * percent / 100.0) as u64;
    let least = part(total, how.threshold.max(LEAST_THRESHOLD)).max(part(whole, listing.choice.percent_limit));
    let directions = match how.direction {
        Direction::Down => [Direction::Down, Direction::Up],
        Direction::Up => [Direction::Up, Direction::Down],
    };
    for direction in directions {
        let own = listing.cell(row, Key::Symbol).or_else(|| listing.cell(row, Key::Address));
        if direction == Direction::Down && own.is_some() && !calls_anything(listing, row, totals.event) {
            continue;
        }
        let tree = listing.profile.tree(row, totals.event, direction, Threshold::Period(least));
        let mut writer = Writer { tree: &tree, how, whole, branches: &mut branches };
        writer.section(identity([listing.ids[index], direction as u64]), own, direction);
    }
    branches
}

fn calls_anything(listing: &Listing, row: Row, event: usize) -> bool {
    let measure = listing.profile.measure(row, event);
    measure.total != measure.own
}

fn is_same_function(a: &Cell, b: &Cell) -> bool {
    match (a, b) {
        (Cell::Function { name, dso, .. }, Cell::Function { name: other, dso: other_dso, .. }) => {
            (name, dso) == (other, other_dso)
        }
        _ => a == b,
    }
}

struct Writer<'a> {
    tree: &'a CallTree<'a>,
    how: &'a TreeLayout,
    whole: Weight,
    branches: &'a mut Vec<Branch>,
}

/// What is left to write. Nothing recurses, since a stack can be thousands of frames deep.
enum Work {
    Node { node: usize, parent: (u64, Weight), indent: usize, is_sole: bool },
    Rest { weight: Weight, parent: (u64, Weight), indent: usize },
    End(usize),
}

impl Writer<'_> {
    fn section(&mut self, id: u64, own: Option<&Cell>, direction: Direction) {
        let nodes = &self.tree.nodes;
        let is_own = |node: &usize| own.is_none_or(|own| is_same_function(own, nodes[*node].code));
        // Going down, the row's own samples bring whole stacks, which say nothing of what it called.
        let mut firsts: Vec<usize> =
            nodes[0].children.clone().filter(|node| direction == Direction::Up || is_own(node)).collect();
        let mut top = (own.is_none() || direction == Direction::Up).then_some(0);
        if let [only] = firsts[..]
            && own.is_some()
            && is_own(&only)
            && nodes[only].line.is_none()
        {
            (firsts, top) = (nodes[only].children.clone().collect(), Some(only));
        }
        let label = match (own.is_some(), direction) {
            (true, Direction::Down) => "calls",
            (true, Direction::Up) => "called by",
            (false, Direction::Down) => "stacks, outermost first",
            (false, Direction::Up) => "stacks, innermost first",
        };
        let mut work = vec![Work::End(self.branches.len())];
        self.queue(&mut work, &firsts, top, (id, nodes[0].total), 1);
        if work.len() == 1 {
            return;
        }
        self.push(id, None, label.into(), None, 0, true);
        while let Some(next) = work.pop() {
            match next {
                Work::End(index) => self.branches[index].end = self.branches.len(),
                Work::Rest { weight, parent, indent } => {
                    let figure = self.figure(weight, parent.1);
                    self.push(identity([parent.0]), None, "(smaller branches)".into(), Some(figure), indent, false);
                }
                Work::Node { node: index, parent, indent, is_sole } => {
                    let node = &nodes[index];
                    let (id, figure) =
                        (identity([(parent.0, node.code, node.line)]), self.figure(node.total, parent.1));
                    work.push(Work::End(self.branches.len()));
                    self.push(id, Some(node.code), frame_label(node.code, node.line), Some(figure), indent, is_sole);
                    // A run of frames that all the same samples pass through is not indented further.
                    let children: Vec<usize> = node.children.clone().collect();
                    if let [node] = children[..]
                        && nodes[node].total == nodes[index].total
                    {
                        let (parent, indent) = ((id, nodes[index].total), indent + usize::from(!is_sole));
                        work.push(Work::Node { node, parent, indent, is_sole: true });
                    } else {
                        self.queue(&mut work, &children, Some(index), (id, node.total), indent + 1);
                    }
                }
            }
        }
    }

    /// Adds some branches to the work, and what they leave of the samples that go on from `top`.
    fn queue(&self, work: &mut Vec<Work>, all: &[usize], top: Option<usize>, parent: (u64, Weight), indent: usize) {
        let (nodes, shown) = (&self.tree.nodes, &all[..all.len().min(self.how.limit.map_or(usize::MAX, usize::from))]);
        let listed: Weight = shown.iter().map(|&node| nodes[node].total).sum();
        let rest = top.map(|top| nodes[top].total - nodes[top].ending - listed).filter(|rest| !rest.is_empty());
        work.extend(rest.map(|weight| Work::Rest { weight, parent, indent }));
        work.extend(shown.iter().rev().map(|&node| Work::Node { node, parent, indent, is_sole: false }));
    }

    fn figure(&self, weight: Weight, above: Weight) -> (String, f64) {
        let of = if self.how.style == TreeStyle::Fractal { above } else { self.whole };
        let text = match self.how.value {
            TreeValue::Percent => format!("{:.2}%", weight.percent_of(of)),
            TreeValue::Period => weight.period.to_string(),
            TreeValue::Count => weight.samples.to_string(),
        };
        (text, weight.percent_of(self.whole))
    }

    fn push(
        &mut self,
        id: u64,
        code: Option<&Cell>,
        label: String,
        figure: Option<(String, f64)>,
        indent: usize,
        starts_open: bool,
    ) {
        let end = self.branches.len() + 1;
        self.branches.push(Branch { id, code: code.cloned(), label, figure, indent, end, starts_open });
    }
}

/// Which rows and branches are open, by their identities.
#[derive(Clone, Default)]
pub(crate) struct Folds {
    /// Everything is open, unless it is listed.
    is_all_open: bool,
    /// The rows that are open all the way down, or not, unlike the rest.
    whole_rows: HashMap<u64, bool>,
    chosen: HashMap<u64, bool>,
}

impl Folds {
    pub fn all(is_all_open: bool) -> Self {
        Self { is_all_open, ..Self::default() }
    }

    pub fn is_row_open(&self, row: u64) -> bool {
        self.chosen.get(&row).copied().unwrap_or(self.is_all_open)
    }

    pub fn is_open(&self, row: u64, branch: &Branch) -> bool {
        let is_whole = || self.whole_rows.get(&row).copied().unwrap_or(self.is_all_open);
        self.chosen.get(&branch.id).copied().unwrap_or_else(|| branch.starts_open || is_whole())
    }

    pub fn set(&mut self, id: u64, is_open: bool) {
        self.chosen.insert(id, is_open);
    }

    /// Opens or closes a row with all its branches.
    pub fn set_whole(&mut self, row: u64, branches: &[Branch], is_open: bool) {
        branches.iter().for_each(|branch| _ = self.chosen.remove(&branch.id));
        self.whole_rows.insert(row, is_open);
        self.set(row, is_open);
    }

    /// The indices of the branches that are in no closed one.
    pub fn shown(&self, row: u64, branches: &[Branch]) -> Vec<usize> {
        let within = |index: usize| (index < branches.len()).then_some(index);
        let after = |&index: &usize| if self.is_open(row, &branches[index]) { index + 1 } else { branches[index].end };
        let first = within(0).filter(|_| self.is_row_open(row));
        std::iter::successors(first, |index| within(after(index))).collect()
    }
}
