//! Address spaces whose copies are cheap.

use std::ops::Range;
use std::sync::Arc;

use crate::dso::Dso;

/// A node is searched in two steps, each of which has this many outcomes. Few in tests, so that their trees are deep.
const WAYS: usize = if cfg!(test) { 2 } else { 5 };
/// A node is split when it has more than this.
const MAX_ITEMS: usize = WAYS * WAYS - 1;

/// Addresses from `start` up to `end` are in `dso`, from `offset` on.
#[derive(Clone, Debug)]
pub struct Mapping {
    /// The first address.
    pub start: u64,
    /// One past the last address.
    pub end: u64,
    /// The file offset of `start`.
    pub offset: u64,
    /// It is not executable.
    pub is_data: bool,
    /// Other processes see what is written there.
    pub is_shared: bool,
    /// What is mapped.
    pub dso: Arc<Dso>,
}

/// Mappings that do not overlap. A clone shares them, and is not affected by later changes.
///
/// It is a B-tree in which a change copies only the shared nodes on its way down. Nodes that shrink are not joined: the
/// depth still follows the logarithm of all that was ever mapped.
#[derive(Clone, Debug, Default)]
pub struct AddressSpace {
    root: Arc<Node>,
}

/// Items are by address. Only the root can be without any, and is then a leaf.
#[derive(Clone, Debug)]
struct Node {
    /// Where each item ends, and then the highest address.
    ends: [[u64; WAYS]; WAYS],
    items: Items,
}

#[derive(Clone, Debug)]
enum Items {
    Leaf(Vec<Mapping>),
    Branch(Vec<Child>),
}

#[derive(Clone, Debug)]
struct Child {
    /// From the start of its first mapping to the end of its last.
    span: Range<u64>,
    node: Arc<Node>,
}

impl AddressSpace {
    /// The mapping that holds `address`.
    #[inline]
    pub fn find(&self, address: u64) -> Option<&Mapping> {
        self.ending_after(address).first().filter(|mapping| mapping.start <= address)
    }

    /// The same, with addresses around `address` that have the same answer.
    #[inline(always)]
    pub(crate) fn find_stretch(&self, address: u64) -> (Option<&Mapping>, Range<u64>) {
        let (mut node, mut gap_start) = (&*self.root, 0);
        loop {
            match &node.items {
                Items::Leaf(mappings) => {
                    let (before, after) = mappings.split_at(node.ended_by(address));
                    let gap_start = before.last().map_or(gap_start, |last| last.end);
                    return match after.first() {
                        Some(next) if next.start <= address => (Some(next), next.start..next.end),
                        next => (None, gap_start..next.map_or(u64::MAX, |next| next.start)),
                    };
                }
                Items::Branch(children) => {
                    let (before, after) = children.split_at(node.ended_by(address));
                    gap_start = before.last().map_or(gap_start, |last| last.span.end);
                    let Some(child) = after.first() else { return (None, gap_start..u64::MAX) };
                    node = &child.node;
                }
            }
        }
    }

    /// The mappings, by address.
    pub fn iter(&self) -> impl Iterator<Item = &Mapping> + Clone {
        self.overlapping(0..u64::MAX)
    }

    /// The mappings that have any of these addresses.
    pub fn overlapping(&self, addresses: Range<u64>) -> impl Iterator<Item = &Mapping> + Clone {
        let first = self.ending_after(addresses.start);
        let leaves = std::iter::successors(Some(first), |leaf| Some(self.ending_after(leaf.last()?.end)));
        leaves.flatten().take_while(move |mapping| mapping.start < addresses.end)
    }

    /// Whether `other` is an unchanged clone of this.
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.root, &other.root)
    }

    /// Adds a mapping over whatever was there, as `mmap` does.
    pub(crate) fn insert(&mut self, mapping: Mapping) {
        if mapping.start < mapping.end {
            self.remove(mapping.start, mapping.end);
            self.add(mapping);
        }
    }

    pub(crate) fn remove(&mut self, start: u64, end: u64) {
        if start >= end || self.ending_after(start).first().is_none_or(|next| next.start >= end) {
            return;
        }
        let before = self.find(start).filter(|old| old.start < start).map(|old| Mapping { end: start, ..old.clone() });
        let after = self.find(end).filter(|old| old.start < end).map(|old| Mapping {
            start: end,
            offset: old.offset.wrapping_add(end - old.start),
            ..old.clone()
        });
        let root = Arc::make_mut(&mut self.root);
        root.remove_overlapping(start, end);
        if root.span().is_empty() {
            *root = Node::default();
        }
        before.into_iter().chain(after).for_each(|rest| self.add(rest));
    }

    /// Adds a mapping that overlaps no other.
    fn add(&mut self, mapping: Mapping) {
        let root = Arc::make_mut(&mut self.root);
        if let Some(upper) = root.add(mapping) {
            *root = Node::of(Items::Branch(vec![Child::of(std::mem::take(root)), Child::of(upper)]));
        }
    }

    /// The first mapping that ends after an address, and the rest of its leaf.
    #[inline]
    fn ending_after(&self, address: u64) -> &[Mapping] {
        let mut node = &*self.root;
        loop {
            match &node.items {
                Items::Leaf(mappings) => return &mappings[node.ended_by(address)..],
                Items::Branch(children) => match children.get(node.ended_by(address)) {
                    Some(child) => node = &child.node,
                    None => return &[],
                },
            }
        }
    }
}

impl Default for Node {
    fn default() -> Self {
        Self::of(Items::Leaf(Vec::new()))
    }
}

impl Node {
    fn of(items: Items) -> Self {
        let mut node = Self { ends: [[0; WAYS]; WAYS], items };
        node.note_ends();
        node
    }

    fn note_ends(&mut self) {
        let ends = self.ends.as_flattened_mut();
        ends.fill(u64::MAX);
        match &self.items {
            Items::Leaf(all) => ends.iter_mut().zip(all).for_each(|(end, item)| *end = item.end),
            Items::Branch(all) => ends.iter_mut().zip(all).for_each(|(end, item)| *end = item.span.end),
        }
    }

    /// How many items end at or before an address. Every frame of every sample asks this, and unlike those of a binary
    /// search, the loads of a step do not wait for each other.
    #[inline(always)]
    fn ended_by(&self, address: u64) -> usize {
        let has_ended = |end: u64| usize::from(end <= address);
        let rows: usize = self.ends[..WAYS - 1].iter().map(|row| has_ended(row[WAYS - 1])).sum();
        let count = rows * WAYS + self.ends[rows][..WAYS - 1].iter().copied().map(has_ended).sum::<usize>();
        match &self.items {
            Items::Leaf(all) => count.min(all.len()),
            Items::Branch(all) => count.min(all.len()),
        }
    }

    fn span(&self) -> Range<u64> {
        self.items.span()
    }

    /// Returns the upper half of this node, if it had to be split.
    fn add(&mut self, mapping: Mapping) -> Option<Self> {
        let upper = self.items.add(mapping);
        self.note_ends();
        upper.map(Self::of)
    }

    /// Removes the whole of each mapping that has any of these addresses.
    fn remove_overlapping(&mut self, start: u64, end: u64) {
        self.items.remove_overlapping(start, end);
        self.note_ends();
    }
}

impl Items {
    fn span(&self) -> Range<u64> {
        let span = match self {
            Self::Leaf(all) => all.first().zip(all.last()).map(|(first, last)| first.start..last.end),
            Self::Branch(all) => all.first().zip(all.last()).map(|(first, last)| first.span.start..last.span.end),
        };
        span.unwrap_or_default()
    }

    fn add(&mut self, mapping: Mapping) -> Option<Self> {
        match self {
            Self::Leaf(mappings) => {
                mappings.insert(mappings.partition_point(|it| it.end <= mapping.start), mapping);
                upper_half(mappings).map(Self::Leaf)
            }
            Self::Branch(children) => {
                let index = children.partition_point(|it| it.span.end <= mapping.start).min(children.len() - 1);
                let upper = children[index].change(|node| node.add(mapping))?;
                children.insert(index + 1, Child::of(upper));
                upper_half(children).map(Self::Branch)
            }
        }
    }

    fn remove_overlapping(&mut self, start: u64, end: u64) {
        match self {
            Self::Leaf(mappings) => mappings.retain(|it| it.end <= start || end <= it.start),
            Self::Branch(children) => children.retain_mut(|child| {
                if start <= child.span.start && child.span.end <= end {
                    return false;
                }
                if start < child.span.end && child.span.start < end {
                    child.change(|node| node.remove_overlapping(start, end));
                }
                !child.span.is_empty()
            }),
        }
    }
}

impl Child {
    fn of(node: Node) -> Self {
        Self { span: node.span(), node: Arc::new(node) }
    }

    fn change<T>(&mut self, change: impl FnOnce(&mut Node) -> T) -> T {
        let result = change(Arc::make_mut(&mut self.node));
        self.span = self.node.span();
        result
    }
}

fn upper_half<T>(items: &mut Vec<T>) -> Option<Vec<T>> {
    (items.len() > MAX_ITEMS).then(|| items.split_off(items.len() / 2))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::dso::{DsoKind, Dsos};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_a_table_of_every_address(
            changes in prop::collection::vec((0..2000u64, prop_oneof![40 => 0..4u64, 1 => 0..900u64], any::<bool>()), 0..900),
        ) {
            let dso = Dsos::default().get(DsoKind::File, b"/a", None);
            let offsets = |space: &AddressSpace| -> Vec<_> {
                (0..3000).map(|address| space.find(address).map(|found| found.offset + address - found.start)).collect()
            };
            let (mut space, mut table) = (AddressSpace::default(), vec![None; 3000]);
            let mut earlier = (space.clone(), table.clone());
            for (step, &(start, length, is_removal)) in changes.iter().enumerate() {
                let (end, offset, is_removal) = (start + length, step as u64 * 10_000, is_removal && step % 4 == 0);
                match is_removal {
                    true => space.remove(start, end),
                    false => space.insert(Mapping { start, end, offset, is_data: false, is_shared: false, dso: dso.clone() }),
                }
                (start..end).for_each(|address| table[address as usize] = (!is_removal).then_some(offset + address - start));
                if step == changes.len() / 2 {
                    earlier = (space.clone(), table.clone());
                }
            }
            let listed = space.iter().flat_map(|it| (it.start..it.end).map(|address| (address, it.offset + address - it.start)));
            prop_assert!(listed.eq((0..).zip(&table).filter_map(|(address, offset)| Some((address, (*offset)?)))));
            let starts = |it: &Mapping| it.start;
            let inside = space.iter().filter(|it| it.start < 1500 && it.end > 500);
            prop_assert!(space.overlapping(500..1500).map(starts).eq(inside.map(starts)));
            for address in 0..3000 {
                let (start_of, (found, stretch)) = (|found: Option<&Mapping>| found.map(|it| it.start), space.find_stretch(address));
                prop_assert!(stretch.contains(&address));
                for end in [stretch.start, address, stretch.end - 1] {
                    prop_assert_eq!(start_of(space.find(end)), start_of(found));
                }
            }
            prop_assert_eq!(offsets(&space), table);
            prop_assert_eq!(offsets(&earlier.0), earlier.1);
        }
    }

    /// The nodes of `new` that it does not share with `old`.
    fn copied(new: &Arc<Node>, old: &[*const Node]) -> Vec<*const Node> {
        let below = match &new.items {
            _ if old.contains(&Arc::as_ptr(new)) => return Vec::new(),
            Items::Leaf(_) => &[][..],
            Items::Branch(children) => children,
        };
        below.iter().flat_map(|child| copied(&child.node, old)).chain([Arc::as_ptr(new)]).collect()
    }

    #[test]
    fn a_change_to_a_clone_copies_only_its_way_down() {
        let dso = Dsos::default().get(DsoKind::File, b"/a", None);
        let mapping =
            |start, end| Mapping { start, end, offset: 0, is_data: false, is_shared: false, dso: dso.clone() };
        let mut parent = AddressSpace::default();
        (0..4096).for_each(|index| parent.insert(mapping(index * 10, index * 10 + 5)));
        let before = copied(&parent.root, &[]);
        for (start, end, left) in [(20_006, 20_008, 4097), (3, 40_951, 3), (0, u64::MAX, 1)] {
            let mut child = parent.clone();
            child.insert(mapping(start, end));
            assert_eq!((child.iter().count(), parent.iter().count()), (left, 4096));
            assert!(before.len() > 2000 && copied(&child.root, &before).len() <= 2 * 12);
        }
    }
}
