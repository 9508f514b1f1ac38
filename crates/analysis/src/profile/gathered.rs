//! All that a pass kept, with the workers' shares put together. Several profiles can be made from it.

use std::sync::Arc;

use super::access_list::AccessList;
use super::collect::Collected;
use super::context::Context;
use super::files::Layout;
use super::forest::{Forest, Leaf, Node, Root, lay_out};
use super::sites::{Site, Sites};
use super::stack_tree::Kept;
use super::stacks::Finished;
use super::{Counted, Key, Query, Weight, roots, unnamed};
use crate::growth;
use crate::memory::DataTable;
use crate::threads::both;
use crate::{Events, Shortfall, Symbols};

/// One worker's stacks and what refers to their nodes.
#[derive(Default)]
pub(super) struct Share {
    pub stacks: Finished,
    pub accesses: Vec<AccessList>,
    pub moments: Vec<Kept>,
    /// What its contexts and sites are numbered from.
    pub first_context: u32,
    pub first_site: u32,
}

/// The forest, and what refers to its nodes.
#[derive(Default)]
pub(super) struct Placed {
    pub forest: Forest,
    /// Each share's.
    pub accesses: Vec<AccessList>,
    pub moments: Vec<Kept>,
}

impl Share {
    /// Lays it out in its part of a forest's nodes, which starts at `base`.
    fn place(self, base: usize, part: &mut [Node]) -> (Vec<Leaf>, Vec<AccessList>, Vec<Kept>) {
        let Self { stacks, mut accesses, mut moments, first_context, first_site } = self;
        let (leaves, places) = lay_out(stacks, (first_context, first_site), base as u32, part);
        for Counted { node, site, context, .. } in accesses.iter_mut().flat_map(|list| &mut list.all) {
            (*node, *site, *context) = (places[*node as usize], first_site + *site, first_context + *context);
        }
        moments.iter_mut().for_each(|it| (it.node, it.site) = (places[it.node as usize], first_site + it.site));
        (leaves, accesses, moments)
    }
}

impl Placed {
    pub fn new(shares: Vec<Share>) -> Self {
        let jobs = shares.into_iter().map(|share| (share.stacks.nodes.len(), share)).collect();
        let (nodes, parts) = growth::in_parts(jobs, Share::place);
        let (leaves, accesses, moments): (Vec<_>, Vec<_>, Vec<_>) = parts.into_iter().collect();
        let forest = Forest { nodes, leaves: growth::joined(leaves) };
        Self { forest, accesses: accesses.into_iter().flatten().collect(), moments: growth::joined(moments) }
    }

    /// How many workers gathered it, and so how many threads may work on it.
    pub fn shares(&self) -> usize {
        self.accesses.len()
    }
}

/// The workers' shares, with one numbering of contexts and sites.
pub(super) struct Shares {
    pub contexts: Arc<Vec<Context>>,
    pub sites: Arc<Sites>,
    pub totals: Vec<Weight>,
    pub whole: tachy_trust::Stacks,
    pub layout: Layout,
    pub each: Vec<Share>,
}

impl Shares {
    pub fn join(collected: Vec<Collected>) -> Self {
        let (mut contexts, mut sites, mut totals, mut whole, mut each) =
            <(Vec<Context>, Sites, Vec<Weight>, tachy_trust::Stacks, Vec<Share>)>::default();
        let (mut layout, mut all_sites) = (Layout::default(), Vec::<Vec<Site>>::new());
        for share in collected {
            layout.add(share.layout);
            whole.add(&share.whole);
            let (first_context, first_site) = (contexts.len() as u32, all_sites.iter().map(|it| it.len() as u32).sum());
            if each.is_empty() {
                contexts = share.contexts;
            } else {
                contexts.extend(share.contexts.into_iter().map(|context| Context {
                    branch: context.branch.map(|(site, flags)| (first_site + site, flags)),
                    ..context
                }));
            }
            all_sites.push(share.sites.all);
            sites.dsos.extend(share.sites.dsos);
            totals.resize(totals.len().max(share.totals.len()), Weight::default());
            totals.iter_mut().zip(share.totals).for_each(|(total, share)| *total += share);
            let Collected { stacks, accesses, moments, .. } = share;
            each.push(Share { stacks, accesses: vec![accesses], moments, first_context, first_site });
        }
        sites.all = growth::joined(all_sites);
        Self { contexts: Arc::new(contexts), sites: Arc::new(sites), totals, whole, layout, each }
    }
}

/// How many frames have names and how many stacks are whole, where the query lets that be known.
#[derive(Default)]
pub(super) struct Quality {
    pub names: Option<tachy_trust::Names>,
    pub whole: Option<tachy_trust::Stacks>,
    /// The most broken stacks that any one recording has.
    most_broken: u64,
}

impl Quality {
    /// Takes in one recording, whose shares have been placed in `forest`.
    pub fn add(&mut self, query: &Query, forest: &Forest, shares: &Shares, events: &Events, symbols: &Symbols) {
        let symbols = query.needs_symbols().then_some(symbols);
        if symbols.is_none() && !query.has(Key::Dso) {
            return;
        }
        let kinds = unnamed::Kinds::new(&shares.sites);
        // Whether a chain of frame pointers is whole is told by the names in it.
        let knows_roots = symbols.is_some() && query.needs_stacks() && !query.branch_history;
        let (rootless, counts) = both(
            forest.nodes.len(),
            || knows_roots.then(|| roots::rootless(forest, (&shares.sites, &kinds), &shares.contexts, events)),
            || kinds.counts(forest),
        );
        unnamed::add(self.names.get_or_insert_default(), &shares.sites, counts, symbols);
        if let Some((broken, broken_in)) = rootless {
            let whole = self.whole.get_or_insert_default();
            whole.add(&shares.whole);
            whole.broken += broken;
            if broken > self.most_broken {
                (self.most_broken, whole.broken_in) = (broken, broken_in);
            }
        }
    }
}

pub(super) struct Gathered {
    pub events: Arc<Events>,
    pub symbols: Arc<Symbols>,
    pub data: Arc<DataTable>,
    pub contexts: Arc<Vec<Context>>,
    pub sites: Arc<Sites>,
    pub placed: Arc<Placed>,
    /// Each event's samples, before the filters on threads and code.
    pub totals: Vec<Weight>,
    pub quality: Quality,
    pub layout: Layout,
    /// What each recording lacks, if several were merged.
    pub of_each: Option<Vec<Shortfall>>,
    /// The events in which every sample weighs one.
    pub unweighed: Vec<usize>,
}

impl Gathered {
    pub fn new(
        query: &Query,
        mut shares: Shares,
        events: Arc<Events>,
        symbols: Arc<Symbols>,
        data: Arc<DataTable>,
    ) -> Self {
        let (mut placed, mut quality) = (Placed::new(std::mem::take(&mut shares.each)), Quality::default());
        quality.add(query, &placed.forest, &shares, &events, &symbols);
        let Shares { contexts, sites, mut totals, layout, .. } = shares;
        let (unweighed, placed) = (count_unweighed(query, &mut placed, &contexts, &mut totals), Arc::new(placed));
        Self { events, symbols, data, contexts, sites, placed, totals, quality, layout, of_each: None, unweighed }
    }
}

/// Gives each sample a weight of one in the events that measured no latency at all, and returns those.
pub(super) fn count_unweighed(
    query: &Query,
    placed: &mut Placed,
    contexts: &[Context],
    totals: &mut [Weight],
) -> Vec<usize> {
    if query.memory.is_none() {
        return Vec::new();
    }
    let Placed { forest, moments, .. } = placed;
    let events: Vec<usize> =
        (0..totals.len()).filter(|&event| totals[event].period == 0 && !totals[event].is_empty()).collect();
    events.iter().for_each(|&event| totals[event].period = totals[event].samples);
    let is_unweighed = |(root, _): &Root| events.contains(&(contexts[forest.node(*root).site as usize].event as usize));
    let roots: Vec<Root> = forest.roots_with_leaves().filter(is_unweighed).collect();
    roots.iter().for_each(|root| forest.weigh_by_count(root));
    for moment in moments {
        let root = roots[..roots.partition_point(|(root, _)| *root <= moment.node)].last();
        moment.period += u64::from(root.is_some_and(|(root, _)| forest.subtree(*root).contains(&moment.node)));
    }
    events
}
