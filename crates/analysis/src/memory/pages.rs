//! Cost by page, and by the NUMA node that has the data.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::{Access, Data, Nodes, Sums};
use crate::profile::{Counted, Profile, Weight};

/// A page of one process, or of the kernel.
#[derive(Clone, Debug)]
pub struct Page {
    /// Its first address.
    pub address: u64,
    /// Its bytes, if that was recorded.
    pub size: Option<u64>,
    /// What it cost.
    pub weight: Weight,
    /// The costliest data in it.
    pub data: Data,
}

/// The data in one NUMA node.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// Its number.
    pub id: u16,
    /// What accesses to it cost.
    pub weight: Weight,
    /// The part of that which came from other nodes' CPUs.
    pub from_elsewhere: Weight,
}

#[inline]
fn page_of(access: &Access) -> (u64, i32, u8) {
    (access.page(), if access.address >> 63 == 0 { access.pid } else { 0 }, access.page_shift)
}

/// At most `limit` pages of `least_percent` or more, the costliest first, and how many there are in all.
pub(super) fn costliest_pages<'a>(
    profile: &Profile,
    accesses: impl Iterator<Item = (&'a Counted, Weight)> + Clone,
    limit: usize,
    least_percent: f64,
) -> (Vec<Page>, usize) {
    let accesses =
        accesses.map(|(counted, weight)| (&counted.access, weight)).filter(|(access, _)| access.address != 0);
    // Pages seldom repeat, and often come in order, so sorting beats hashing.
    let mut pages = Vec::with_capacity(profile.access_count());
    pages.extend(accesses.clone().map(|(access, weight)| (Reverse(weight), page_of(access))));
    pages.sort_by_key(|(_, page)| *page);
    pages.dedup_by(|next, kept| {
        kept.0.0 += if next.1 == kept.1 { next.0.0 } else { Weight::default() };
        next.1 == kept.1
    });
    let (count, whole) = (pages.len(), pages.iter().map(|(weight, _)| weight.0).sum());
    pages.retain(|(weight, _)| weight.0.percent_of(whole) >= least_percent);
    if pages.len() > limit {
        pages.select_nth_unstable(limit);
        pages.truncate(limit);
    }
    pages.sort_unstable();

    let mut contents: HashMap<_, Vec<_>> = pages.iter().map(|(_, page)| (*page, Vec::new())).collect();
    for (access, weight) in accesses.take_while(|_| !pages.is_empty()) {
        contents.get_mut(&page_of(access)).into_iter().for_each(|own| own.push((access, weight)));
    }
    let page = |(Reverse(weight), key @ (address, _, shift)): (Reverse<Weight>, (u64, i32, u8))| {
        let named =
            |(access, weight): &(&Access, Weight)| (Data::new(profile.region(access), profile.field(access)), *weight);
        let data = Sums::from_iter(contents[&key].iter().map(named)).heaviest()?;
        Some(Page { address, size: (shift > 0).then(|| 1 << shift), weight, data })
    };
    (pages.into_iter().filter_map(page).collect(), count)
}

/// The costliest first. Empty without physical addresses.
pub(super) fn nodes<'a>(profile: &Profile, accesses: impl Iterator<Item = (&'a Counted, Weight)>) -> Vec<Node> {
    let topology = Nodes::of(profile.events().header());
    let by_cpu = accesses.filter_map(|(Counted { access, .. }, weight)| Some(((access.node?, access.cpu), weight)));
    let by_cpu = Sums::from_iter(by_cpu).ranked();
    let node = |(id, weight)| {
        let is_elsewhere = |cpu: Option<u16>| cpu.and_then(|cpu| topology.of_cpu(cpu)).is_some_and(|own| own != id);
        let far = by_cpu.iter().filter(|((node, cpu), _)| *node == id && is_elsewhere(*cpu));
        Node { id, weight, from_elsewhere: far.map(|(_, weight)| *weight).sum() }
    };
    Sums::from_iter(by_cpu.iter().map(|((node, _), weight)| (*node, *weight))).ranked().into_iter().map(node).collect()
}
