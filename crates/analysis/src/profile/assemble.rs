//! From what was gathered to tables.

use std::sync::Arc;

use tachy_format::Header;

use super::column::Columns;
use super::entries::{Entries, Entry, LEFT_OUT, Source};
use super::forest::Root;
use super::gathered::{Gathered, Shares};
use super::sites::Sites;
use super::{EventTotals, Grouping, Profile, Query, Row, Table, Weight, reshape};
use crate::growth;
use crate::memory::{DataTable, line_size};
use crate::threads::{WORTH_A_THREAD, both, side_by_side};
use crate::{Events, Symbols};

pub(super) fn profile(
    query: Query,
    events: Arc<Events>,
    shares: Shares,
    symbols: Arc<Symbols>,
    data: DataTable,
) -> Profile {
    let line_size = line_size(events.header());
    let (sites, contexts, data) = (reshape::renamed(&query, &shares.sites), shares.contexts.clone(), Arc::new(data));
    let (gathered, columns) = both(
        sites.all.len() + contexts.len(),
        || Gathered::new(&query, shares, events, symbols, data.clone()),
        || Columns::new(&query, &sites, &contexts, &data, line_size),
    );
    tabulate(query, Arc::new(gathered), sites, columns)
}

pub(super) fn refined(query: Query, gathered: Arc<Gathered>) -> Profile {
    let (sites, line_size) = (reshape::renamed(&query, &gathered.sites), line_size(gathered.events.header()));
    let columns = Columns::new(&query, &sites, &gathered.contexts, &gathered.data, line_size);
    tabulate(query, gathered, sites, columns)
}

fn tabulate(query: Query, gathered: Arc<Gathered>, sites: Arc<Sites>, mut columns: Columns) -> Profile {
    // Branches were filtered by their sample's address, as perf does.
    if !query.branches && !query.filter.allows_all() {
        let classes = columns.site_classes.iter_mut().zip(&sites.all);
        let failing = classes.filter(|(_, site)| !sites.passes(site, &query.filter));
        failing.for_each(|(class, _)| *class = LEFT_OUT);
    }
    let placed = reshape::restructured(&query.shape, &gathered, &sites);
    let source = Source {
        forest: &placed.forest,
        sites: &sites,
        contexts: &gathered.contexts,
        site_classes: &columns.site_classes,
        context_classes: &columns.context_classes,
        children: query.children,
    };
    let (header, mut totals) = (gathered.events.header(), gathered.totals.clone());
    totals.resize(totals.len().max(header.events().len()), Weight::default());
    let (mut tables, table_of) = tables(&query, header, &totals, &source.matched(totals.len()));
    let entries = fill(&mut tables, &table_of, &source, gathered.placed.shares());
    Profile { query, gathered, sites, placed, columns, entries, tables, is_sorted: false }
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
fn tables(query: &Query, header: &Header, all: &[Weight], matched: &[Weight]) -> (Vec<Table>, Vec<Option<usize>>) {
    let leaders = leaders(query.grouping, header, all.len());
    let (mut tables, mut table_of) = (Vec::new(), vec![None; all.len()]);
    let sampled: Vec<usize> = (0..all.len()).filter(|&event| query.keeps_empty || !all[event].is_empty()).collect();
    for members in sampled.chunk_by(|&a, &b| leaders[a].0 == leaders[b].0) {
        members.iter().for_each(|&event| table_of[event] = Some(tables.len()));
        let events =
            members.iter().map(|&event| EventTotals { event, all: all[event], matched: matched[event] }).collect();
        let (leader, group) = leaders[members[0]];
        tables.push(Table { group: group.map(String::from), leader, events, rows: Vec::new() });
    }
    (tables, table_of)
}

/// A root, with where its rows go.
struct Sorted {
    table: u32,
    context_class: u32,
    event: u32,
    root: Root,
}

fn fill(tables: &mut [Table], table_of: &[Option<usize>], source: &Source<'_>, threads: usize) -> Vec<Entries> {
    let place = |(root, leaves): Root| {
        let context = source.forest.node(root).site as usize;
        let event = source.contexts[context].event;
        let (table, context_class) = (table_of[event as usize]? as u32, source.context_classes[context]);
        Some(Sorted { table, context_class, event, root: (root, leaves) })
    };
    let mut roots: Vec<Sorted> = source.roots().filter_map(place).collect();
    // The roots are in order, and stay so. Each worker's are often by class already.
    roots.sort_by_key(|it| (it.table, it.context_class, it.event));
    let parts = divide(&roots, source, threads);
    let members = parts.iter().map(|(_, members)| members).sum();
    let entries = side_by_side(parts, members, |part| entries_of(part, source));
    if let [only] = tables {
        only.rows = growth::with_room(entries.iter().map(|entries| entries.all.len()).sum());
    }
    for (entries, part) in entries.iter().zip(0..) {
        let (mut first, row_of) = (0, |it: &Entry| (table_of[it.event as usize], it.context_class, it.site_class));
        for row in entries.all.chunk_by(|a, b| row_of(a) == row_of(b)) {
            let table = row_of(&row[0]).0.expect("only roots that have a table have entries");
            tables[table].rows.push(Row::new(part, first, row.len()));
            first += row.len();
        }
    }
    entries
}

fn are_alike(a: &Sorted, b: &Sorted) -> bool {
    (a.table, a.context_class) == (b.table, b.context_class)
}

/// Runs of roots that are about as much work each, with the number of their nodes and leaves.
fn divide<'a>(roots: &'a [Sorted], source: &Source<'_>, threads: usize) -> Vec<(&'a [Sorted], usize)> {
    let size = |Sorted { root: (node, leaves), .. }: &Sorted| source.frames_below(*node).len() + leaves.len();
    let groups: Vec<(usize, usize)> =
        roots.chunk_by(are_alike).map(|alike| (alike.len(), alike.iter().map(size).sum())).collect();
    let all: usize = groups.iter().map(|(_, size)| size).sum();
    let share = (all / threads.clamp(1, Row::MAX_PARTS)).max(WORTH_A_THREAD) + 1;
    let (mut parts, mut rest, mut before) = (Vec::new(), roots, 0);
    let placed = groups.into_iter().map(|(roots, size)| {
        before += size;
        ((before - size / 2) / share, roots, size)
    });
    for part in placed.collect::<Vec<_>>().chunk_by(|a, b| a.0 == b.0) {
        let own = rest.split_off(..part.iter().map(|group| group.1).sum::<usize>()).unwrap_or_default();
        parts.push((own, part.iter().map(|group| group.2).sum()));
    }
    parts
}

fn entries_of((roots, members): (&[Sorted], usize), source: &Source<'_>) -> Entries {
    let (mut entries, mut together) = (Entries::with_capacity(members), Vec::new());
    for alike in roots.chunk_by(are_alike) {
        together.clear();
        together.extend(alike.iter().map(|it| it.root.clone()));
        entries.add(source, &together, alike[0].context_class);
    }
    entries
}
