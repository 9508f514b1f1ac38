//! Cost by page, and by the NUMA node that has the data.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Access, Data, Nodes, Sums};
use crate::profile::{Counted, Profile, Touch, Weight};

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

/// A page's address, its process, and its size as a power of two.
type PageKey = (u64, i32, u8);
/// A page, and what one access cost there.
type Visit<'a> = (PageKey, &'a Access, Weight);

/// At most `limit` pages of `least_percent` or more, the costliest first, and how many there are in all. `cost` says
/// what a part of an access's samples costs, if it counts.
pub(super) fn costliest_pages(
    profile: &Profile,
    cost: impl Fn(&Counted, Weight) -> Option<Weight>,
    limit: usize,
    least_percent: f64,
) -> (Vec<Page>, usize) {
    let lists = profile.touches();
    let addressed = lists.iter().flat_map(|(all, _)| *all).filter(|counted| counted.access.address != 0);
    let whole: Weight = addressed.filter_map(|counted| cost(counted, counted.weight)).sum();
    let mut rest: Vec<(&[Counted], &[Touch])> = lists.iter().map(|(all, touches)| (*all, &touches[..])).collect();
    let (mut costliest, mut count, mut visits) = (BinaryHeap::new(), 0, Vec::new());
    while let Some(address) = rest.iter().filter_map(|(_, touches)| Some(touches.first()?.page)).min() {
        visits.clear();
        rest.iter_mut().for_each(|(all, touches)| take_visits(address, all, touches, &cost, &mut visits));
        visits.sort_unstable_by_key(|(page, ..)| *page);
        for own in visits.chunk_by(|a, b| a.0 == b.0) {
            let page = (Reverse(own.iter().map(|(.., weight)| *weight).sum::<Weight>()), own[0].0);
            count += 1;
            let has_place = costliest.len() < limit || costliest.peek().is_some_and(|cheapest| page < *cheapest);
            if has_place && page.0.0.percent_of(whole) >= least_percent {
                costliest.push(page);
                if costliest.len() > limit {
                    costliest.pop();
                }
            }
        }
    }

    let page = |(Reverse(weight), key @ (address, _, shift)): (Reverse<Weight>, PageKey)| {
        visits.clear();
        for (all, touches) in &lists {
            let touches = &mut &touches[touches.partition_point(|touch| touch.page < address)..];
            take_visits(address, all, touches, &cost, &mut visits);
        }
        let named =
            |&(_, access, weight): &Visit<'_>| (Data::new(profile.region(access), profile.field(access)), weight);
        let data = Sums::from_iter(visits.iter().filter(|visit| visit.0 == key).map(named)).heaviest()?;
        Some(Page { address, size: (shift > 0).then(|| 1 << shift), weight, data })
    };
    (costliest.into_sorted_vec().into_iter().filter_map(page).collect(), count)
}

/// Takes the touches of the pages at an address from the start of a list.
#[inline]
fn take_visits<'a>(
    address: u64,
    accesses: &'a [Counted],
    touches: &mut &[Touch],
    cost: impl Fn(&Counted, Weight) -> Option<Weight>,
    visits: &mut Vec<Visit<'a>>,
) {
    while let Some((touch, rest)) = touches.split_first().filter(|(touch, _)| touch.page == address) {
        let counted @ Counted { access, .. } = &accesses[touch.access as usize];
        let page = (address, if address >> 63 == 0 { access.pid } else { 0 }, access.page_shift);
        visits.extend(cost(counted, touch.weight()).map(|weight| (page, access, weight)));
        *touches = rest;
    }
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
