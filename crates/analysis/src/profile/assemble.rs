//! From what was gathered to tables.

use std::sync::Arc;

use tachy_format::Header;

use super::column::Columns;
use super::entries::{Entries, LEFT_OUT, Source};
use super::forest::Root;
use super::gathered::{Gathered, Shares};
use super::sites::Sites;
use super::{EventTotals, Grouping, Profile, Query, Row, Table, Weight, reshape};
use crate::memory::{DataTable, line_size};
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
    let mut gathered = None;
    let columns = std::thread::scope(|scope| {
        scope.spawn(|| gathered = Some(Gathered::new(&query, shares, events, symbols, data.clone())));
        Columns::new(&query, &sites, &contexts, &data, line_size)
    });
    tabulate(query, Arc::new(gathered.expect("the scope has waited for it")), sites, columns)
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
    let entries = fill(&mut tables, &table_of, &source);
    Profile { query, gathered, sites, placed, columns, entries, tables }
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

fn fill(tables: &mut [Table], table_of: &[Option<usize>], source: &Source<'_>) -> Entries {
    let place = |(root, leaves): Root| {
        let context = source.forest.node(root).site as usize;
        let event = source.contexts[context].event;
        Some((table_of[event as usize]? as u32, source.context_classes[context], event, (root, leaves)))
    };
    let mut places: Vec<_> = source.roots().filter_map(place).collect();
    // The roots are in order, and stay so. Each worker's are often by class already.
    places.sort_by_key(|place| (place.0, place.1, place.2));
    let (mut entries, mut roots) = (Entries::default(), Vec::new());
    entries.all.reserve(places.len());
    for alike in places.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let ((table, context_class, ..), mut first) = (alike[0].clone(), entries.all.len());
        roots.clear();
        roots.extend(alike.iter().map(|place| place.3.clone()));
        entries.add(source, &roots, context_class);
        for row in entries.all[first..].chunk_by(|a, b| a.site_class == b.site_class) {
            tables[table as usize].rows.push(Row { first: first as u32, count: row.len() as u32 });
            first += row.len();
        }
    }
    entries
}
