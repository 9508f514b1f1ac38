//! From the workers' trees to entries: own and total weights for each event and combination of cells.

use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::CpuMode;

use super::collect::{Collected, Context, NO_NODE};
use super::column::{Columns, Ranked};
use super::forest::{ByEntry, Forest, Leaf};
use super::sites::Site;
use super::table::{self, Entry};
use super::{Profile, Query, Weight, unnamed};
use crate::{Events, Symbols};

/// A site or node that the filter leaves out.
const NO_ENTRY: u32 = u32::MAX;

pub(super) fn profile(
    query: Query,
    events: Arc<Events>,
    sites: Vec<Site>,
    collected: Vec<Collected>,
    symbols: &Symbols,
) -> Profile {
    let (mut contexts, mut totals, mut trees) = (Vec::new(), Vec::new(), Vec::new());
    for mut share in collected {
        let first_context = contexts.len() as u32;
        contexts.append(&mut share.contexts);
        totals.resize(totals.len().max(share.totals.len()), Weight::default());
        totals.iter_mut().zip(&share.totals).for_each(|(total, share)| *total += *share);
        trees.push((share, first_context));
    }
    let mut forest = Forest::default();
    let columns = std::thread::scope(|scope| {
        scope.spawn(|| {
            forest.nodes.reserve_exact(trees.iter().map(|(tree, _)| tree.nodes.len()).sum());
            trees.into_iter().for_each(|(tree, first_context)| forest.append(tree, first_context));
        });
        Columns::new(&query, &sites, &contexts)
    });

    let mut walk = Walk::new(&query, &sites, &contexts, &columns, totals.len());
    let (node_entries, leaf_entries) = walk.run(&forest);
    let Walk { entries, matched, .. } = walk;
    if query.trees.is_some() {
        forest.nodes_of = ByEntry::new(&node_entries, entries.len());
        forest.leaves_of = ByEntry::new(&leaf_entries, entries.len());
    }
    let (tables, entries_by_row) = table::arrange(&query, events.header(), &entries, &totals, &matched);
    let unnamed = unnamed::shortfalls(&forest, &sites, symbols);
    Profile { query, events, sites, columns, forest, entries, entries_by_row, tables, unnamed }
}

/// Numbers items so that two get the same number if they have the same cells, in the order of those cells.
fn classes<'a>(count: usize, mut columns: impl Iterator<Item = &'a [u32]>) -> Vec<u32> {
    let first = columns.next().map_or_else(|| vec![0; count], <[u32]>::to_vec);
    columns.fold(first, |classes, ranks| {
        let pairs = classes.iter().zip(ranks).map(|(&class, &rank)| u64::from(class) << 32 | u64::from(rank));
        Ranked::by_sorting(pairs.zip(0..).collect()).ranks
    })
}

struct Walk<'a> {
    query: &'a Query,
    sites: &'a [Site],
    contexts: &'a [Context],
    site_classes: Vec<u32>,
    context_classes: Vec<u32>,
    /// By event, context class and site class.
    index: HashMap<(u32, u32, u32), u32>,
    entries: Vec<Entry>,
    /// For each entry, the end of the last subtree that was counted in its total. A frame before that is recursion.
    counted_until: Vec<u32>,
    /// Each event's samples that are in any entry.
    matched: Vec<Weight>,
}

impl<'a> Walk<'a> {
    fn new(query: &'a Query, sites: &'a [Site], contexts: &'a [Context], columns: &Columns, events: usize) -> Self {
        let ranks = |of_frame| {
            query
                .keys
                .iter()
                .zip(&columns.keys)
                .filter(move |(key, _)| key.is_of_frame() == of_frame)
                .map(|(_, column)| &column.ranks[..])
        };
        let mut site_classes = classes(sites.len(), ranks(true));
        // Branches were filtered by their sample's address, as perf does.
        for (class, site) in site_classes.iter_mut().zip(sites).filter(|_| !query.branches) {
            if !query.filter.allows_code(site.dso.as_deref(), site.function().map(|name| &**name)) {
                *class = NO_ENTRY;
            }
        }
        let context_classes = classes(contexts.len(), ranks(false));
        let (index, entries, counted_until) =
            (HashMap::with_capacity(sites.len()), Vec::with_capacity(sites.len()), Vec::new());
        Self {
            query,
            sites,
            contexts,
            site_classes,
            context_classes,
            index,
            entries,
            counted_until,
            matched: vec![Weight::default(); events],
        }
    }

    /// Returns the entry of each node and of each leaf.
    fn run(&mut self, forest: &Forest) -> (Vec<u32>, Vec<u32>) {
        let mut node_entries = Vec::with_capacity(if self.query.children { forest.nodes.len() } else { 0 });
        let mut leaf_entries = Vec::with_capacity(forest.leaves.len());
        let (mut leaves, mut context, mut matched_until) = (forest.leaves.iter().peekable(), 0, 0);
        let mut open_ends: Vec<u32> = Vec::new();
        for (node, index) in forest.nodes.iter().zip(0..) {
            while open_ends.pop_if(|end| *end <= index).is_some() {}
            open_ends.push(node.end);
            let depth = open_ends.len() as u32;
            if node.parent == NO_NODE {
                context = node.site;
            }
            let event = self.contexts[context as usize].event as usize;
            if self.query.children {
                let entry = if node.parent == NO_NODE { NO_ENTRY } else { self.entry(context, node.site, depth) };
                node_entries.push(entry);
                if entry != NO_ENTRY && self.counted_until[entry as usize] <= index {
                    self.counted_until[entry as usize] = node.end;
                    self.entries[entry as usize].measure.total += node.total;
                }
                if entry != NO_ENTRY && matched_until <= index {
                    matched_until = node.end;
                    self.matched[event] += node.total;
                }
            }
            while let Some(leaf) = leaves.next_if(|leaf| leaf.node == index) {
                let entry = self.entry(context, leaf.site, depth);
                leaf_entries.push(entry);
                if entry != NO_ENTRY {
                    self.add_own(entry as usize, leaf);
                    if matched_until <= index {
                        self.matched[event] += leaf.weight;
                    }
                }
            }
        }
        (node_entries, leaf_entries)
    }

    fn add_own(&mut self, entry: usize, leaf: &Leaf) {
        let measure = &mut self.entries[entry].measure;
        measure.own += leaf.weight;
        if self.counted_until[entry] <= leaf.node {
            measure.total += leaf.weight;
        }
        match self.sites[leaf.site as usize].mode {
            CpuMode::Kernel => measure.kernel = measure.kernel.wrapping_add(leaf.weight.period),
            CpuMode::User => measure.user = measure.user.wrapping_add(leaf.weight.period),
            _ => {}
        }
    }

    #[inline]
    fn entry(&mut self, context: u32, site: u32, depth: u32) -> u32 {
        let classes = (self.context_classes[context as usize], self.site_classes[site as usize]);
        if classes.1 == NO_ENTRY {
            return NO_ENTRY;
        }
        let event = self.contexts[context as usize].event;
        let entry = *self.index.entry((event, classes.0, classes.1)).or_insert_with(|| {
            self.entries.push(Entry { event, context, site, classes, depth, measure: Default::default() });
            self.counted_until.push(0);
            self.entries.len() as u32 - 1
        });
        let known = &mut self.entries[entry as usize].depth;
        *known = depth.min(*known);
        entry
    }
}
