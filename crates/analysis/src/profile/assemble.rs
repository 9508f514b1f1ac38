//! Putting the workers' shares together into tables.

use std::sync::Arc;

use tachy_format::Header;
use tachy_trust::Stacks;

use super::collect::Collected;
use super::column::Columns;
use super::context::Context;
use super::entries::{Entries, LEFT_OUT, Source};
use super::forest::Forest;
use super::sites::Sites;
use super::{Counted, EventTotals, Grouping, Key, Profile, Query, Row, Table, Weight, roots, unnamed};
use crate::memory::{DataTable, line_size};
use crate::{Events, Symbols};

pub(super) fn profile(
    query: Query,
    events: Arc<Events>,
    shares: Vec<Collected>,
    symbols: Arc<Symbols>,
    data: DataTable,
) -> Profile {
    let (mut contexts, mut sites, mut totals, mut trees) =
        (Vec::<Context>::new(), Sites::default(), Vec::new(), Vec::new());
    let mut whole = Stacks::default();
    for share in shares {
        whole.add(&share.whole);
        let (first_context, first_site) = (contexts.len() as u32, sites.all.len() as u32);
        let renumbered = |context: Context| Context {
            branch: context.branch.map(|(site, flags)| (first_site + site, flags)),
            ..context
        };
        contexts.extend(share.contexts.into_iter().map(renumbered));
        if sites.all.is_empty() {
            sites.all = share.sites.all;
        } else {
            sites.all.extend(share.sites.all);
        }
        sites.dsos.extend(share.sites.dsos);
        totals.resize(totals.len().max(share.totals.len()), Weight::default());
        totals.iter_mut().zip(share.totals).for_each(|(total, share)| *total += share);
        trees.push((share.stacks, first_context, first_site, share.accesses));
    }
    let (mut forest, mut names, mut accesses) = (Forest::default(), None, Vec::new());
    let mut columns = std::thread::scope(|scope| {
        scope.spawn(|| {
            forest.nodes.reserve_exact(trees.iter().map(|(stacks, ..)| stacks.nodes.len()).sum());
            for (stacks, first_context, first_site, mut own) in trees {
                let places = forest.append(stacks, first_context, first_site);
                for Counted { node, site, context, .. } in &mut own {
                    (*node, *site, *context) = (places[*node as usize], first_site + *site, first_context + *context);
                }
                accesses.push(own);
            }
            let symbols = query.needs_symbols().then_some(&*symbols);
            names = (symbols.is_some() || query.has(Key::Dso)).then(|| unnamed::count(&forest, &sites, symbols));
            if query.needs_symbols() && query.needs_stacks() {
                (whole.broken, whole.broken_in) = roots::rootless(&forest, &sites, &contexts, &events);
            }
        });
        Columns::new(&query, &sites, &contexts, &data, line_size(events.header()))
    });
    let unweighed =
        if query.memory.is_some() { count_unweighed(&mut forest, &contexts, &mut totals) } else { Vec::new() };

    let mut site_classes = std::mem::take(&mut columns.site_classes);
    // Branches were filtered by their sample's address, as perf does.
    if !query.branches && !query.filter.allows_all() {
        let fails = |site| !query.filter.allows_code(sites.dso_of(site), site.function().map(|name| &**name));
        site_classes
            .iter_mut()
            .zip(&sites.all)
            .filter(|(_, site)| fails(site))
            .for_each(|(class, _)| *class = LEFT_OUT);
    }
    let source = Source {
        forest: &forest,
        sites: &sites,
        contexts: &contexts,
        site_classes: &site_classes,
        children: query.children,
    };
    let (mut tables, table_of) = tables(query.grouping, events.header(), &totals, &source.matched(totals.len()));
    let entries = fill(&mut tables, &table_of, &source, &columns.context_classes);
    // Whether a chain of frame pointers is whole is told by the names in it.
    let whole = (query.needs_stacks() && query.needs_symbols()).then_some(whole);
    columns.site_classes = site_classes;
    Profile { query, events, sites, columns, forest, entries, tables, names, whole, accesses, data, symbols, unweighed }
}

/// Gives each sample a weight of one in the events that measured no latency at all, and returns those.
fn count_unweighed(forest: &mut Forest, contexts: &[Context], totals: &mut [Weight]) -> Vec<usize> {
    let events: Vec<usize> =
        (0..totals.len()).filter(|&event| totals[event].period == 0 && !totals[event].is_empty()).collect();
    events.iter().for_each(|&event| totals[event].period = totals[event].samples);
    let is_unweighed = |root: &u32| events.contains(&(contexts[forest.node(*root).site as usize].event as usize));
    let roots: Vec<u32> = forest.roots().filter(is_unweighed).collect();
    roots.into_iter().for_each(|root| forest.weigh_by_count(root));
    events
}

/// For each event, the first event of its table, and the name of its group.
fn leaders(grouping: Grouping, header: &Header, events: usize) -> Vec<(usize, Option<&str>)> {
    let groups = &header.features.groups;
    let mut leaders: Vec<_> = (0..events).map(|event| (event, None)).collect();
    match grouping {
        Grouping::Apart => {}
        Grouping::Together if groups.is_empty() => leaders.fill((0, None)),
        Grouping::Together | Grouping::Recorded => {
            for group in groups.iter().take(events) {
                let members = leaders.iter_mut().skip(group.leader as usize).take(group.members as usize);
                let unclaimed = members.take_while(|member| member.1.is_none());
                unclaimed.for_each(|member| *member = (group.leader as usize, Some(group.name.as_str())));
            }
        }
    }
    leaders
}

/// The tables, still without rows, and the one that each event with samples is in.
fn tables(grouping: Grouping, header: &Header, all: &[Weight], matched: &[Weight]) -> (Vec<Table>, Vec<Option<usize>>) {
    let leaders = leaders(grouping, header, all.len());
    let (mut tables, mut table_of) = (Vec::new(), vec![None; all.len()]);
    let sampled: Vec<usize> = (0..all.len()).filter(|&event| !all[event].is_empty()).collect();
    for members in sampled.chunk_by(|&a, &b| leaders[a].0 == leaders[b].0) {
        members.iter().for_each(|&event| table_of[event] = Some(tables.len()));
        let events =
            members.iter().map(|&event| EventTotals { event, all: all[event], matched: matched[event] }).collect();
        tables.push(Table { group: leaders[members[0]].1.map(String::from), events, rows: Vec::new() });
    }
    (tables, table_of)
}

fn fill(tables: &mut [Table], table_of: &[Option<usize>], source: &Source<'_>, context_classes: &[u32]) -> Entries {
    let place = |root: u32| {
        let context = source.forest.node(root).site as usize;
        let event = source.contexts[context].event;
        Some((table_of[event as usize]?, context_classes[context], event, root))
    };
    let mut places: Vec<_> = source.forest.roots().filter_map(place).collect();
    places.sort_unstable();
    let mut entries = Entries::default();
    for alike in places.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let ((table, context_class, ..), mut first) = (alike[0], entries.all.len());
        entries.add(source, &alike.iter().map(|place| place.3).collect::<Vec<_>>(), context_class);
        for row in entries.all[first..].chunk_by(|a, b| a.site_class == b.site_class) {
            tables[table].rows.push(Row { first: first as u32, count: row.len() as u32 });
            first += row.len();
        }
    }
    entries
}
