//! Making the rows of tables, on several threads.

use std::ops::Range;

use super::entries::{Entries, Entry, LEFT_OUT, Source};
use super::forest::Root;
use super::{Row, Table};
use crate::growth;
use crate::threads::{WORTH_A_THREAD, side_by_side};

/// There are fewer than four parts for each thread.
const MAX_THREADS: usize = Row::MAX_PARTS / 4;
/// Of this many nodes and leaves, one is looked at to see how they are spread over the classes of site.
const PROBED: usize = 61;

/// One thread's work.
struct Part<'a> {
    roots: &'a [Sorted],
    site_classes: Range<u32>,
    /// How many nodes and leaves that is, or a little more.
    members: usize,
}

/// A root, with where its rows go.
struct Sorted {
    table: u32,
    context_class: u32,
    event: u32,
    root: Root,
}

/// Gives the tables their rows, and returns the entries that those refer to.
pub(super) fn fill(
    tables: &mut [Table],
    table_of: &[Option<usize>],
    source: &Source<'_>,
    threads: usize,
) -> Vec<Entries> {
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
    let members = parts.iter().map(|part| part.members).sum();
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

fn members_of(roots: &[Sorted], source: &Source<'_>) -> usize {
    roots.iter().map(|Sorted { root: (node, leaves), .. }| source.frames_below(*node).len() + leaves.len()).sum()
}

/// Parts that are about as much work each, in the order of their rows.
fn divide<'a>(roots: &'a [Sorted], source: &Source<'_>, threads: usize) -> Vec<Part<'a>> {
    let share = (members_of(roots, source) / threads.clamp(1, MAX_THREADS)).max(WORTH_A_THREAD) + 1;
    let (mut parts, mut start, mut end, mut members) = (Vec::new(), 0, 0, 0);
    let whole = |roots, members| Part { roots, site_classes: 0..LEFT_OUT, members };
    for alike in roots.chunk_by(are_alike) {
        let size = members_of(alike, source);
        // Most of a profile is often of one program.
        let pieces = (size + share / 2) / share;
        if start < end && (pieces > 1 || members + size / 2 > share) {
            parts.push(whole(&roots[std::mem::replace(&mut start, end)..end], std::mem::take(&mut members)));
        }
        (end, members) = (end + alike.len(), members + size);
        if pieces > 1 {
            let piece = |site_classes| Part { roots: alike, site_classes, members: size / pieces * 5 / 4 };
            parts.extend(even_classes(alike, source, pieces).map(piece));
            (start, members) = (end, 0);
        }
    }
    parts.extend((start < end).then(|| whole(&roots[start..end], members)));
    parts
}

/// So many ranges of site classes, which have about as many of these roots' nodes and leaves each.
fn even_classes(roots: &[Sorted], source: &Source<'_>, count: usize) -> impl Iterator<Item = Range<u32>> + use<> {
    let nodes = roots.iter().flat_map(|it| source.frames_below(it.root.0)).step_by(PROBED);
    let leaves = roots.iter().flat_map(|it| it.root.1.clone()).step_by(PROBED);
    let sites = nodes.map(|node| source.forest.node(node).site).chain(leaves.map(|leaf| source.forest.leaf(leaf).site));
    let mut probed: Vec<u32> = sites.map(|site| source.site_classes[site as usize]).collect();
    probed.sort_unstable();
    let bound = move |piece: usize| probed.get(piece * probed.len() / count).copied().unwrap_or(LEFT_OUT);
    (0..count).map(move |piece| if piece == 0 { 0 } else { bound(piece) }..bound(piece + 1))
}

fn entries_of(Part { roots, site_classes, members }: Part<'_>, source: &Source<'_>) -> Entries {
    let (mut entries, mut together) = (Entries::with_capacity(members), Vec::new());
    for alike in roots.chunk_by(are_alike) {
        together.clear();
        together.extend(alike.iter().map(|it| it.root.clone()));
        entries.add(source, &together, alike[0].context_class, &site_classes);
    }
    entries
}
