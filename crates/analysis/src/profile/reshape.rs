//! Applying a query's shape to the sites and stacks that were gathered, once for each distinct one.

use std::sync::Arc;

use hashbrown::HashMap;

use super::gathered::{Gathered, Placed, Share};
use super::sites::{Known, Site, Sites};
use super::stack_tree::Kept;
use super::stacks::{NO_NODE, Stacks};
use super::{Counted, Query};
use crate::shape::{Marks, Move, Shape};

/// The same sites, with the names that they are shown with.
pub(super) fn renamed(query: &Query, sites: &Arc<Sites>) -> Arc<Sites> {
    let shape = &query.shape;
    if !shape.renames() || !query.needs_symbols() {
        return sites.clone();
    }
    let mut names = HashMap::new();
    let rename = |site: &Site| {
        let old = site.function();
        let name = || shape.name(old.map(|name| &**name), sites.dso_of(site)).map(|name| Arc::<str>::from(&*name));
        let function = names.entry((old.cloned(), site.dso)).or_insert_with(name).clone();
        if function.as_ref() == old {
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
    };
    Arc::new(Sites { all: sites.all.iter().map(rename).collect(), ..sites.without_sites() })
}

/// The stacks without the frames and samples that the shape leaves out.
pub(super) fn restructured(shape: &Shape, gathered: &Gathered, renamed: &Sites) -> Arc<Placed> {
    if !shape.restructures() {
        return gathered.placed.clone();
    }
    let Placed { forest, accesses, moments } = &*gathered.placed;
    let marks = marks(shape, &gathered.sites, renamed);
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

    // A sample's new node and own site. Its time goes to the frame that has taken its function's place.
    let place = |stacks: &Stacks, old: u32, own: u32| {
        let (node, own_marks) = (moved[old as usize], marks[own as usize]);
        let mut innermost = frames(stacks, node);
        let Some(last) = innermost.clone().next() else { return own_marks.starts_stack.then_some((node, own)) };
        if shape.group_by.is_some() && gathered.sites.is_innermost(own, forest.stack(old)) {
            return Some((node, last));
        }
        let real = innermost.clone().position(|site| !renamed.get(site).is_inlined()).unwrap_or(usize::MAX - 1);
        let absorbs = |site: &u32| marks[*site as usize].collapsed_by == own_marks.collapsed_by;
        let absorber = own_marks.collapsed_by.and_then(|_| innermost.by_ref().take(real + 1).find(absorbs));
        Some((node, absorber.unwrap_or(own)))
    };
    for leaf in &forest.leaves {
        if let Some((node, site)) = place(&stacks, leaf.node, leaf.site) {
            stacks.count(node, site, leaf.weight);
        }
    }
    let access = |old: &Counted| place(&stacks, old.node, old.site).map(|(node, site)| Counted { node, site, ..*old });
    let moment = |old: &Kept| place(&stacks, old.node, old.site).map(|(node, site)| Kept { node, site, ..*old });
    let (accesses, moments) =
        (accesses.iter().flatten().filter_map(access).collect(), moments.iter().filter_map(moment).collect());
    Arc::new(Placed::new(vec![Share { stacks: stacks.finish(), accesses, moments, ..Share::default() }]))
}

/// The sites of the stack that ends at a node, leaf first.
fn frames(stacks: &Stacks, node: u32) -> impl Iterator<Item = u32> + Clone {
    let nodes = std::iter::successors(stacks.nodes.get(node as usize), |node| stacks.nodes.get(node.parent as usize));
    nodes.filter(|node| node.parent != NO_NODE).map(|node| node.site)
}

fn marks(shape: &Shape, sites: &Sites, renamed: &Sites) -> Vec<Marks> {
    let (mut numbers, mut known) = (HashMap::new(), HashMap::new());
    let of_site = |(old, new): (&Site, &Site)| {
        let (next, offset) = (numbers.len() as u32, new.offset.filter(|_| new.function().is_none()));
        let number = *numbers.entry((new.function().cloned(), new.dso, offset)).or_insert(next);
        let names = [old, new].map(|site| site.function().map(|name| &**name));
        *known.entry((number, old.function().cloned())).or_insert_with(|| shape.marks(number, names, sites.dso_of(old)))
    };
    sites.all.iter().zip(&renamed.all).map(of_site).collect()
}
