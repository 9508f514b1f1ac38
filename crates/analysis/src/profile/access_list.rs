//! One worker's accesses, as they are gathered.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::Weight;
use crate::growth;
use crate::memory::Access;

/// Equal items of a list are merged once there are this many, and after that whenever the list has doubled.
const FIRST_MERGE: usize = if cfg!(test) { 1 << 13 } else { 1 << 19 };

/// How finely accesses are told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// By all but their times.
    Timeless,
    /// By the millisecond too.
    Timed,
    /// As `Timeless`, and a sample without an address counts as an access if its instruction has a type.
    ByInstruction,
    /// Only as an [`Overview`](crate::memory::Overview) needs, in a fraction of the memory. An access's address says
    /// no more than whether it had one, and whether that was the kernel's.
    ForOverview,
}

/// The samples that have one event, thread, stack and access.
#[derive(Clone, Copy, Debug)]
pub struct Counted {
    /// What they touched.
    pub access: Access,
    /// How many they are, and the sum of their periods.
    pub weight: Weight,
    pub(super) event: u32,
    pub(super) node: u32,
    pub(super) site: u32,
    pub(super) context: u32,
}

impl Counted {
    /// The index of their event.
    pub fn event(&self) -> usize {
        self.event as usize
    }

    /// The node settles the event and the context.
    #[inline]
    fn key(&self) -> (&Access, u32, u32) {
        (&self.access, self.node, self.site)
    }
}

/// The part of a [`Counted`] that fell in one page.
#[derive(Clone, Copy)]
pub(crate) struct Touch {
    pub page: u64,
    period: u64,
    samples: u32,
    /// The index of that in its list.
    pub access: u32,
}

impl Touch {
    /// As many as it takes to hold the weight's samples, which is nearly always one.
    #[inline]
    fn all(page: u64, access: usize, Weight { period, samples }: Weight) -> impl Iterator<Item = Self> {
        (0..samples).step_by(u32::MAX as usize).map(move |before| Self {
            page,
            period: if before == 0 { period } else { 0 },
            samples: (samples - before).try_into().unwrap_or(u32::MAX),
            access: access as u32,
        })
    }

    #[inline]
    pub fn weight(&self) -> Weight {
        Weight { period: self.period, samples: self.samples.into() }
    }

    /// Takes in another, if the two can be one.
    #[inline]
    fn absorb(&mut self, other: &Self) -> bool {
        let is_same = (self.page, self.access) == (other.page, other.access);
        let Some(samples) = self.samples.checked_add(other.samples).filter(|_| is_same) else { return false };
        (self.samples, self.period) = (samples, self.period.wrapping_add(other.period));
        true
    }
}

/// Addresses seldom repeat, so whatever has one is listed rather than hashed.
#[derive(Default)]
pub(super) struct AccessList {
    /// One that has been left out has no weight.
    pub all: Vec<Counted>,
    /// Only with [`Detail::ForOverview`].
    by_page: Option<ByPage>,
    /// The length of the list that has the addresses, when it was last merged.
    merged: usize,
}

#[derive(Default)]
struct ByPage {
    touches: Vec<Touch>,
    /// Indices of the accesses.
    known: HashTable<u32>,
    hasher: DefaultHashBuilder,
    /// The access of the last sample, which the next is often like.
    latest: usize,
}

impl AccessList {
    pub fn new(detail: Option<Detail>) -> Self {
        Self { by_page: (detail == Some(Detail::ForOverview)).then(ByPage::default), ..Self::default() }
    }

    #[inline]
    pub fn add(&mut self, counted: Counted) {
        let limit = FIRST_MERGE.max(2 * self.merged);
        if let Some(by_page) = &mut self.by_page {
            by_page.add(counted, &mut self.all);
            if by_page.touches.len() >= limit {
                merge(&mut by_page.touches);
                self.merged = by_page.touches.len();
            }
            return;
        }
        growth::push(&mut self.all, counted);
        if self.all.len() >= limit {
            self.all.sort_unstable_by(|a, b| a.key().cmp(&b.key()));
            self.all.dedup_by(|next, kept| {
                let is_same = next.key() == kept.key();
                kept.weight += if is_same { next.weight } else { Weight::default() };
                is_same
            });
            self.merged = self.all.len();
        }
    }

    /// Call once nothing more is added.
    pub fn finish(&mut self) {
        self.by_page.iter_mut().for_each(|by_page| merge(&mut by_page.touches));
    }

    /// A copy in which each access has the node and site that `place` gives it, or else is left out.
    pub fn moved(&self, place: impl Fn(&Counted) -> Option<(u32, u32)>) -> Self {
        let moved = |old: &Counted| match place(old) {
            Some((node, site)) => Counted { node, site, ..*old },
            None => Counted { node: 0, weight: Weight::default(), ..*old },
        };
        let by_page = self.by_page.as_ref().map(|old| ByPage { touches: old.touches.clone(), ..ByPage::default() });
        Self { all: self.all.iter().map(moved).collect(), by_page, merged: 0 }
    }

    /// By page.
    pub fn touches(&self) -> Cow<'_, [Touch]> {
        if let Some(by_page) = &self.by_page {
            return Cow::Borrowed(&by_page.touches);
        }
        let addressed = self.all.iter().enumerate().filter(|(_, counted)| counted.access.address != 0);
        let mut touches = addressed.flat_map(|(index, it)| Touch::all(it.access.page(), index, it.weight)).collect();
        merge(&mut touches);
        Cow::Owned(touches)
    }
}

impl ByPage {
    /// Adds one sample.
    #[inline]
    fn add(&mut self, mut counted: Counted, all: &mut Vec<Counted>) {
        let (address, page) = (counted.access.address, counted.access.page());
        (counted.access.address, counted.access.physical) = (address & 1 << 63 | u64::from(address != 0), 0);
        if all.get(self.latest).is_none_or(|latest| latest.key() != counted.key()) {
            let (hash, is_it) =
                (self.hasher.hash_one(counted.key()), |it: &u32| all[*it as usize].key() == counted.key());
            let entry = self.known.entry(hash, is_it, |it| self.hasher.hash_one(all[*it as usize].key()));
            self.latest = *entry.or_insert(all.len() as u32).get() as usize;
            all.extend((self.latest == all.len()).then_some(Counted { weight: Weight::default(), ..counted }));
        }
        all[self.latest].weight += counted.weight;
        let touch = Touch { page, period: counted.weight.period, samples: 1, access: self.latest as u32 };
        if address != 0 && !self.touches.last_mut().is_some_and(|last| last.absorb(&touch)) {
            growth::push(&mut self.touches, touch);
        }
    }
}

/// Sorts by page.
fn merge(touches: &mut Vec<Touch>) {
    // Pages often come in long runs of rising addresses, which only the stable sort makes use of.
    touches.sort_by_key(|touch| (touch.page, touch.access));
    touches.dedup_by(|next, kept| kept.absorb(next));
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn pages_weigh_the_same_at_any_detail() {
        for detail in [Detail::Timeless, Detail::ForOverview] {
            let (mut random, mut expected) = (fastrand::Rng::with_seed(1), BTreeMap::<_, Weight>::new());
            let mut list = AccessList::new(Some(detail));
            for _ in 0..3 * FIRST_MERGE + 100 {
                let (page, site) = (random.u64(..20) << 12, random.u32(..3));
                let access = Access { address: page + random.u64(..8).min(page), ..Access::default() };
                let weight = Weight { period: random.u64(..100), samples: 1 };
                *expected.entry((page, site)).or_default() += weight;
                list.add(Counted { access, weight, event: 0, node: 0, site, context: 0 });
            }
            assert!(list.all.len() <= FIRST_MERGE && list.touches().len() <= FIRST_MERGE);
            list.finish();
            assert_eq!(list.all.iter().map(|it| it.weight).sum::<Weight>(), expected.values().copied().sum());
            let mut found = BTreeMap::<_, Weight>::new();
            for touch in list.touches().iter() {
                *found.entry((touch.page, list.all[touch.access as usize].site)).or_default() += touch.weight();
            }
            // What has no address is in no page.
            assert_eq!(found, expected.split_off(&(1, 0)));
            assert!(list.touches().is_sorted_by_key(|touch| touch.page));
        }
    }

    #[test]
    fn more_samples_than_a_touch_holds_are_all_kept() {
        let weight = Weight { period: 7, samples: 2 * u64::from(u32::MAX) + 5 };
        let mut touches = Touch::all(4096, 0, weight).collect();
        merge(&mut touches);
        assert_eq!(touches.iter().map(Touch::weight).sum::<Weight>(), weight);
    }
}
