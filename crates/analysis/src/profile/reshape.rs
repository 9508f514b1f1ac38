//! Applying a query's shape to the sites and stacks that were gathered, once for each distinct one.

use std::sync::Arc;

use hashbrown::HashMap;
use tachy_tasks::DsoId;

use super::Query;
use super::access_list::AccessList;
use super::gathered::{Gathered, Placed, Share};
use super::sites::{Known, Site, Sites};
use super::stack_tree::Kept;
use super::stacks::{NO_NODE, Stacks};
use crate::shape::{Marks, Move, Shape};

/// The same sites, with the names that they are shown with.
pub(super) fn renamed(query: &Query, sites: &Arc<Sites>) -> Arc<Sites> {
    let shape = &query.shape;
    if !shape.renames() || !query.needs_symbols() {
        return sites.clone();
    }
    let mut names = Renamer::default();
    let all = sites.all.iter().map(|site| names.rename(shape, sites, site)).collect();
    Arc::new(Sites { all, ..sites.without_sites() })
}

/// A function's own name, and its file.
type Function = (Option<Arc<str>>, Option<DsoId>);

/// Works out each function's new name once.
#[derive(Default)]
pub(super) struct Renamer(HashMap<Function, Option<Arc<str>>>);

impl Renamer {
    pub fn rename(&mut self, shape: &Shape, sites: &Sites, site: &Site) -> Site {
        let old = site.function();
        let name = || shape.name(old.map(|name| &**name), sites.dso_of(site)).map(|name| Arc::<str>::from(&*name));
        let function = self.0.entry((old.cloned(), site.dso)).or_insert_with(name).clone();
        // Rust's older mangling gives a function's instances one name already.
        let may_be_instance = shape.short_names && old.is_some_and(|name| name.contains("::"));
        if function.as_ref() == old && !may_be_instance {
            return site.clone();
        }
        // Functions that now have one name are one, wherever they start, so an offset into them means nothing.
        let known = Known {
            symbol: None,
            function,
            is_inlined: site.is_inlined() && shape.group_by.is_none(),
            line: site.known.as_ref().and_then(|known| known.line.clone()),
        };
        Site { offset: None, known: Some(Box::new(known)), ..*site }
    }
}

/// The stacks without the frames and samples that the shape leaves out.
pub(super) fn restructured(shape: &Shape, gathered: &Gathered, renamed: &Sites) -> Arc<Placed> {
    if !shape.restructures() {
        return gathered.placed.clone();
    }
    let Placed { forest, accesses, moments } = &*gathered.placed;
    let (mut marker, pairs) = (Marker::default(), gathered.sites.all.iter().zip(&renamed.all));
    let marks: Vec<Marks> = pairs.map(|(old, new)| marker.marks(shape, &gathered.sites, old, new)).collect();
    let (mut stacks, mut moved) = (Stacks::default(), Vec::<u32>::with_capacity(forest.nodes.len()));
    for node in &forest.nodes {
        let Some(&parent) = moved.get(node.parent as usize) else {
            moved.push(stacks.add_root(node.site));
            continue;
        };
        let outer = frames(&stacks, parent).map(|site| marks[site as usize]);
        moved.push(match shape.step(marks[node.site as usize], outer) {
            Move::Push => stacks.child(parent, node.site),
            Move::Pop(count) => (0..count).fold(parent, |inner, _| stacks.nodes[inner as usize].parent),
        });
    }

    // A sample's new node and own site.
    let place = |stacks: &Stacks, old: u32, own: u32| {
        let (node, was_innermost) = (moved[old as usize], || gathered.sites.is_innermost(own, forest.stack(old)));
        Some((node, own_site(shape, own, was_innermost, frames(stacks, node), &marks, renamed)?))
    };
    for leaf in &forest.leaves {
        if let Some((node, site)) = place(&stacks, leaf.node, leaf.site) {
            stacks.count(node, site, leaf.weight);
        }
    }
    let access = |list: &AccessList| list.moved(|old| place(&stacks, old.node, old.site));
    let moment = |old: &Kept| place(&stacks, old.node, old.site).map(|(node, site)| Kept { node, site, ..*old });
    let (accesses, moments) = (accesses.iter().map(access).collect(), moments.iter().filter_map(moment).collect());
    Arc::new(Placed::new(vec![Share { stacks: stacks.finish(), accesses, moments, ..Share::default() }]))
}

/// The sites of the stack that ends at a node, leaf first.
fn frames(stacks: &Stacks, node: u32) -> impl Iterator<Item = u32> + Clone {
    let nodes = std::iter::successors(stacks.nodes.get(node as usize), |node| stacks.nodes.get(node.parent as usize));
    nodes.filter(|node| node.parent != NO_NODE).map(|node| node.site)
}

/// The site that has a sample's time: that of the frame which has taken its function's place. `kept` is what is left
/// of its stack, leaf first. `None` if the sample is outside the focus.
pub(super) fn own_site(
    shape: &Shape,
    own: u32,
    was_innermost: impl FnOnce() -> bool,
    kept: impl Iterator<Item = u32> + Clone,
    marks: &[Marks],
    renamed: &Sites,
) -> Option<u32> {
    let own_marks = marks[own as usize];
    let Some(last) = kept.clone().next() else { return own_marks.starts_stack.then_some(own) };
    if shape.group_by.is_some() && was_innermost() {
        return Some(last);
    }
    let real = kept.clone().position(|site| !renamed.get(site).is_inlined()).unwrap_or(usize::MAX - 1);
    let absorbs = |site: &u32| marks[*site as usize].collapsed_by == own_marks.collapsed_by;
    Some(own_marks.collapsed_by.and_then(|_| kept.take(real + 1).find(absorbs)).unwrap_or(own))
}

/// Works out each function's marks once.
#[derive(Default)]
pub(super) struct Marker {
    /// By the new name, and the offset of code that has none.
    numbers: HashMap<(Function, Option<u64>), u32>,
    /// By that number and the old name.
    known: HashMap<(u32, Option<Arc<str>>), Marks>,
}

impl Marker {
    /// The marks of one of `sites`, which has been renamed to `new`.
    pub fn marks(&mut self, shape: &Shape, sites: &Sites, old: &Site, new: &Site) -> Marks {
        let (next, offset) = (self.numbers.len() as u32, new.offset.filter(|_| new.function().is_none()));
        let number = *self.numbers.entry(((new.function().cloned(), new.dso), offset)).or_insert(next);
        let names = [old, new].map(|site| site.function().map(|name| &**name));
        *self.known.entry((number, old.function().cloned())).or_insert_with(|| {
            let by_name = sites.names_of(old).map(|dso| shape.marks(number, names, dso));
            by_name.min_by_key(|marks| marks.collapsed_by.unwrap_or(u32::MAX)).expect("a site has one name at least")
        })
    }
}
