//! Tables as text.

use std::io::{self, Write};

use hashbrown::HashMap;
use tachy_analysis::Tally;
use tachy_analysis::profile::{Cell, EventTotals, Profile, Row, Table, Threshold, Weight};
use tachy_format::SampleType;

use super::columns::{RowWriter, columns, headings};
use super::hierarchy::Levels;
use super::{Layout, first_cells, parallel, trees};
use crate::printable;

/// Writes every table, with its call trees.
pub fn write_text(out: &mut dyn Write, profile: &Profile, tally: &Tally, layout: &Layout) -> io::Result<()> {
    if !layout.quiet {
        write!(out, "#\n# Total Lost Samples: {}\n#\n", tally.lost_samples())?;
    }
    write_tables(out, profile, tally, layout)
}

/// The same without the count of lost samples.
pub fn write_tables(out: &mut dyn Write, profile: &Profile, tally: &Tally, layout: &Layout) -> io::Result<()> {
    let levels = layout.hierarchy.as_ref().map(|hierarchy| Levels::new(profile, hierarchy));
    for (index, table) in profile.tables().iter().enumerate() {
        if !layout.quiet {
            out.write_all(title(profile, table, tally, layout).as_bytes())?;
        }
        match &levels {
            Some(levels) => levels.write(out, index, layout)?,
            None => write_flat(out, profile, table, layout)?,
        }
        out.write_all(b"\n\n")?;
    }
    Ok(())
}

fn write_flat(out: &mut dyn Write, profile: &Profile, table: &Table, layout: &Layout) -> io::Result<()> {
    let rows = layout.shown_rows(profile, table, &table.events);
    let (columns, lender) = (columns(profile, table, &rows, layout), Lender::to(profile, table, layout));
    if !layout.quiet {
        out.write_all(headings(&columns, layout).as_bytes())?;
    }
    let lender = &lender;
    parallel::write_rows(out, profile, &rows, layout.threads, || {
        let mut writer = RowWriter::new((profile, table, layout), &columns);
        move |text: &mut String, _, row| {
            writer.write(text, row)?;
            text.push('\n');
            let Some(Lender { totals, rows }) = lender else { return write_tree(text, profile, table, row, layout) };
            let same = rows.get(&first_cells(profile, row, profile.query().keys.len()));
            same.map_or(Ok(()), |&same| write_tree_of(text, profile, totals, same, layout))
        }
    })
}

/// The event whose trees are shown for one that has no stacks, and its rows by their cells.
struct Lender<'a> {
    totals: &'a EventTotals,
    rows: HashMap<Vec<&'a Cell>, Row>,
}

impl<'a> Lender<'a> {
    fn to(profile: &'a Profile, table: &Table, layout: &Layout) -> Option<Self> {
        let events = profile.events().header().events();
        let has_stacks = |it: &EventTotals| {
            events.get(it.event).is_some_and(|it| it.attr.sample_type.contains(SampleType::CALLCHAIN))
        };
        if !layout.borrows_trees || table.events.first().is_some_and(has_stacks) {
            return None;
        }
        let (table, totals) =
            profile.tables().iter().find_map(|table| Some((table, table.events.iter().find(|it| has_stacks(it))?)))?;
        let by_cells = |&row: &Row| (first_cells(profile, row, profile.query().keys.len()), row);
        Some(Self { totals, rows: table.rows.iter().map(by_cells).collect() })
    }
}

/// Appends a row's call tree, which is that of the table's first event with samples.
pub(super) fn write_tree(
    text: &mut String,
    profile: &Profile,
    table: &Table,
    row: Row,
    layout: &Layout,
) -> std::fmt::Result {
    let first = table.events.iter().find(|totals| !totals.all.is_empty());
    first.map_or(Ok(()), |first| write_tree_of(text, profile, first, row, layout))
}

fn write_tree_of(
    text: &mut String,
    profile: &Profile,
    totals: &EventTotals,
    row: Row,
    layout: &Layout,
) -> std::fmt::Result {
    let Some(how) = &layout.trees else { return Ok(()) };
    let whole = layout.whole(totals);
    if matches!(how.threshold(whole), Threshold::Period(least) if profile.measure(row, totals.event).total.period < least)
    {
        return Ok(());
    }
    let tree = profile.tree(row, totals.event, how.direction, how.threshold(whole));
    trees::write(text, &tree, how, whole, how.skip_own_frame.then(|| profile.cell(row, 0)), layout)
}

fn title(profile: &Profile, table: &Table, tally: &Tally, layout: &Layout) -> String {
    let events = profile.events();
    let name = |event: usize| {
        events.header().events().get(event).map_or_else(|| format!("event {event}"), |event| events.name(event))
    };
    let names = table.events.iter().map(|totals| name(totals.event)).collect::<Vec<_>>().join(", ");
    let (plural, names) = match table.group.as_deref() {
        Some("{anon_group}") => ("s", format!("anon group {{ {names} }}")),
        Some(group) => ("s", format!("{group} {{ {names} }}")),
        None => (if table.events.len() > 1 { "s" } else { "" }, names),
    };
    let whole: Weight = table.events.iter().map(|totals| layout.whole(totals)).sum();
    let units = [(1_000_000_000, 'G'), (1_000_000, 'M'), (1000, 'K')];
    let (size, unit) = units.into_iter().find(|(size, _)| whole.samples > *size).unwrap_or((1, ' '));
    let slices = layout.time_slices.as_ref().map(|time| format!(" (time slices: {time})")).unwrap_or_default();
    let first = format!("# Samples: {}{unit} of event{plural} '{names}'{slices}", whole.samples / size);
    let exact = |event: usize| {
        let percent = tally.events.get(event)?.exact_percent(&events.header().events().get(event)?.attr)?;
        let of_event = if table.events.len() > 1 { format!(" of {}", printable(&name(event))) } else { String::new() };
        Some(format!("# Exact addresses: {percent:.2}% of samples{of_event}\n"))
    };
    let exact: String = table.events.iter().filter_map(|totals| exact(totals.event)).collect();
    let total = super::memory::total(profile, table, layout, whole);
    let total = total.unwrap_or_else(|| format!("# Event count (approx.): {}\n", whole.period));
    format!("{}\n{total}{exact}{}#\n", printable(&first), super::memory::notes(profile, table, tally))
}
