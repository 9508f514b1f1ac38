//! From what was gathered to tables.

use std::sync::Arc;

use tachy_format::Header;

use super::column::Columns;
use super::entries::{LEFT_OUT, Source};
use super::gathered::{Gathered, Shares};
use super::rows::fill;
use super::sites::Sites;
use super::{EventTotals, Grouping, Profile, Query, Table, Weight, reshape};
use crate::memory::{DataTable, line_size};
use crate::threads::both;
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
