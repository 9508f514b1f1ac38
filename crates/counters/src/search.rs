//! The two searches over sets of demands: the smallest that does not fit, and the fewest that do.

use crate::Counters;
use crate::assign::{Demand, shortage};

/// Each search is exact if it ends within this many trials of a set of events. Past that, it keeps the best answer that
/// it has, which is at least as good as a greedy one.
const SEARCH_LIMIT: usize = 50_000;

/// Demands on one PMU, which are named by their places in the list.
pub(crate) struct Search<'a> {
    demands: &'a [Demand],
    /// What is on the counters already.
    resident: Option<Demand>,
    trials: usize,
}

/// Sets of demands that share a group.
#[derive(Clone, Default)]
pub(crate) struct Bin {
    pub sets: Vec<usize>,
    members: Vec<usize>,
}

impl Bin {
    fn with(&self, number: usize, set: &[usize]) -> Self {
        let mut bin = self.clone();
        bin.sets.push(number);
        bin.members.extend(set.iter().filter(|member| !self.members.contains(member)));
        bin
    }
}

impl<'a> Search<'a> {
    pub fn new(demands: &'a [Demand], resident: Option<Demand>) -> Self {
        Self { demands, resident, trials: 0 }
    }

    pub fn demands_of(&self, members: &[usize]) -> Vec<Demand> {
        members.iter().map(|member| self.demands[*member]).chain(self.resident).collect()
    }

    pub fn fits(&mut self, members: &[usize]) -> bool {
        self.trials += 1;
        shortage(&self.demands_of(members)).is_none()
    }

    pub fn is_cut_short(&self) -> bool {
        self.trials > SEARCH_LIMIT
    }

    /// A smallest set of the demands that does not fit, unless they all do.
    pub fn smallest_misfit(&mut self) -> Option<Vec<usize>> {
        let mut misfit = Vec::new();
        (0..self.demands.len()).find(|member| {
            misfit.push(*member);
            !self.fits(&misfit)
        })?;
        for member in (0..misfit.len()).rev() {
            misfit.remove(member);
            if self.fits(&misfit) {
                misfit.insert(member, member);
            }
        }
        // Nothing can be left out of this one, but another could be smaller.
        Some((1..misfit.len()).find_map(|size| self.misfit_of_size(&mut Vec::new(), size)).unwrap_or(misfit))
    }

    fn misfit_of_size(&mut self, chosen: &mut Vec<usize>, size: usize) -> Option<Vec<usize>> {
        if chosen.len() == size {
            return (!self.fits(chosen)).then(|| chosen.clone());
        }
        let candidates = chosen.last().map_or(0, |last| last + 1)..=self.demands.len() - (size - chosen.len());
        let mut tried = Vec::new();
        for member in candidates {
            if self.is_cut_short() {
                break;
            }
            if !tried.contains(&self.demands[member]) {
                tried.push(self.demands[member]);
                chosen.push(member);
                if let Some(found) = self.misfit_of_size(chosen, size) {
                    return Some(found);
                }
                chosen.pop();
            }
        }
        None
    }

    /// The fewest bins that hold each set whole. A demand that is in two sets of a bin counts once. A set that does not
    /// fit by itself gets a bin of its own.
    pub fn fewest_bins(&mut self, sets: &[Vec<usize>]) -> Vec<Bin> {
        let (mut order, hopeless): (Vec<_>, Vec<_>) = (0..sets.len()).partition(|set| self.fits(&sets[*set]));
        // The sets that are hardest to place go first.
        let choice = |member: &usize| self.demands[*member].counters.map_or(u32::MAX, Counters::len);
        order.sort_by_key(|set| (std::cmp::Reverse(sets[*set].len()), sets[*set].iter().map(choice).min()));
        let floor = self.least_bins(order.iter().flat_map(|set| sets[*set].iter().copied()).collect());
        let mut best = self.greedy(sets, &order);
        self.improve(sets, &order, &mut Vec::new(), &mut best, floor);
        best.extend(hopeless.into_iter().map(|set| Bin::default().with(set, &sets[set])));
        best
    }

    fn greedy(&mut self, sets: &[Vec<usize>], order: &[usize]) -> Vec<Bin> {
        let mut bins: Vec<Bin> = Vec::new();
        for &set in order {
            match self.homes(&bins, set, &sets[set]).into_iter().next() {
                Some((place, bin)) => bins[place] = bin,
                None => bins.push(Bin::default().with(set, &sets[set])),
            }
        }
        bins
    }

    /// The bins that can take a set, as they would then be; first those that it adds least to.
    fn homes(&mut self, bins: &[Bin], number: usize, set: &[usize]) -> Vec<(usize, Bin)> {
        let grown = bins.iter().map(|bin| bin.with(number, set)).enumerate();
        let mut homes: Vec<_> = grown.filter(|(_, bin)| self.fits(&bin.members)).collect();
        homes.sort_by_key(|(place, bin)| bin.members.len() - bins[*place].members.len());
        homes
    }

    /// Tries every way to add the sets that are `left` to `bins`, for one with fewer bins than `best`.
    fn improve(&mut self, sets: &[Vec<usize>], left: &[usize], bins: &mut Vec<Bin>, best: &mut Vec<Bin>, floor: usize) {
        if bins.len().max(floor) >= best.len() || self.is_cut_short() {
            return;
        }
        let Some((&set, left)) = left.split_first() else { return best.clone_from(bins) };
        for (place, grown) in self.homes(bins, set, &sets[set]) {
            let is_free = grown.members.len() == bins[place].members.len();
            let before = std::mem::replace(&mut bins[place], grown);
            self.improve(sets, left, bins, best, floor);
            bins[place] = before;
            if is_free {
                return;
            }
        }
        bins.push(Bin::default().with(set, &sets[set]));
        self.improve(sets, left, bins, best, floor);
        bins.pop();
    }

    /// No packing has fewer bins than this: the events that are confined to some counters must take turns on them.
    fn least_bins(&self, mut members: Vec<usize>) -> usize {
        members.sort_unstable();
        members.dedup();
        let demands = || members.iter().map(|member| self.demands[*member]);
        let mut pools: Vec<Counters> = demands().filter_map(|demand| demand.counters).collect();
        pools.push(pools.iter().fold(Counters::default(), |all, pool| all | *pool));
        pools.sort_unstable();
        pools.dedup();
        let turns = |pool: Counters| {
            let width = |demand: Demand| match demand.counters {
                Some(counters) if !pool.contains(counters) => 0,
                Some(counters) if demand.is_pair && counters.fixed().is_empty() => 2,
                Some(_) => 1,
                None => 0,
            };
            let room = (pool.len() as usize).saturating_sub(self.resident.map_or(0, width));
            demands().map(width).sum::<usize>().div_ceil(room.max(1))
        };
        pools.into_iter().map(turns).max().unwrap_or(0).max(1)
    }
}
