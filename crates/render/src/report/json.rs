//! A profile as JSON.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use tachy_analysis::Summary;
use tachy_analysis::memory::{Mechanism, MemoryEvent};
use tachy_analysis::profile::{CallTree, Cell, EventTotals, MeasureKind, Profile, Row, Table};
use tachy_format::CpuMode;

use super::{Field, FieldKind, Layout, cell_text, parallel, percent};
use crate::inspect::header_json;
use crate::json::{SCHEMA, printable_json};
use crate::trust::trust_json;

/// Writes one object, with a list of rows for each event. `keys` name the cells of a row.
pub fn write_json(
    out: &mut dyn Write,
    profile: &Profile,
    summary: &Summary,
    warnings: &[String],
    keys: &[Field],
    layout: &Layout,
) -> io::Result<()> {
    open_list(out, &head(profile, summary, warnings), "events")?;
    let events = profile.tables().iter().flat_map(|table| table.events.iter().map(move |totals| (table, totals)));
    for (index, (table, totals)) in events.enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        open_list(out, &event_head(profile, table, totals, &summary.tally), "rows")?;
        let rows = layout.shown_rows(profile, table, std::slice::from_ref(totals));
        parallel::write_rows(out, profile, &rows, layout.threads, || {
            |text: &mut String, index, row| {
                text.push_str(if index == 0 { "\n" } else { ",\n" });
                text.push_str(&printable_json(&row_object(profile, row, totals, keys, layout)));
                Ok(())
            }
        })?;
        out.write_all(b"\n]}")?;
    }
    out.write_all(b"\n]}\n")
}

/// What every view's object begins with.
pub(crate) fn head(profile: &Profile, summary: &Summary, warnings: &[String]) -> Value {
    json!({
        "schema": SCHEMA,
        "recording": header_json(profile.events()),
        "complete": !summary.is_incomplete(),
        "lost_samples": summary.tally.lost_samples(),
        "warnings": warnings,
        "trust": trust_json(&profile.trust(summary)),
    })
}

/// Addresses are text, because many readers hold numbers as floats.
pub(crate) fn hex(number: u64) -> Value {
    format!("{number:#x}").into()
}

/// Writes an object without its end, then the start of one more member: a list that may be too long to hold.
fn open_list(out: &mut dyn Write, object: &Value, name: &str) -> io::Result<()> {
    let text = printable_json(object);
    write!(out, "{},\"{name}\":[", &text[..text.len() - 1])
}

fn event_head(profile: &Profile, table: &Table, totals: &EventTotals, tally: &tachy_analysis::Tally) -> Value {
    let events = profile.events();
    let event = events.header().events().get(totals.event);
    json!({
        "name": event.map(|event| events.name(event)),
        "estimate": event.is_some_and(|event| MemoryEvent::of(events.header(), event).mechanism == Mechanism::Estimate),
        "group": table.group,
        "samples": totals.all.samples,
        "period": totals.all.period,
        "exact_samples": tally.events.get(totals.event).map_or(0, |event| event.exact_samples),
        "matched_samples": totals.matched.samples,
        "matched_period": totals.matched.period,
    })
}

fn row_object(profile: &Profile, row: Row, totals: &EventTotals, keys: &[Field], layout: &Layout) -> Value {
    let (query, measure, whole) = (profile.query(), profile.measure(row, totals.event), layout.whole(totals));
    let mut object = Map::new();
    for field in keys {
        if let Some(index) = query.keys.iter().position(|key| Some(*key) == field.key()) {
            let cell = match profile.cell(row, index) {
                cell @ Cell::Source(_) => Cell::Text(cell_text(cell, query.keys[index]).into()),
                cell => field.scale(cell, measure.own.samples).unwrap_or_else(|| cell.clone()),
            };
            add_cell(&mut object, field.name, &cell);
        }
    }
    let share = |kind| percent(profile, row, totals.event, kind, whole);
    let mut add = |name: &str, value: Value| object.insert(name.into(), value);
    add("samples", measure.own.samples.into());
    add("period", measure.own.period.into());
    add("overhead", share(MeasureKind::Own).into());
    add("overhead_sys", share(MeasureKind::Kernel).into());
    add("overhead_us", share(MeasureKind::User).into());
    for field in &layout.fields {
        match field.kind {
            FieldKind::Average(kind) => add(field.name, super::average(profile, row, totals.event, kind).into()),
            FieldKind::Percent(kind @ (MeasureKind::GuestKernel | MeasureKind::GuestUser)) => {
                add(field.name, share(kind).into())
            }
            _ => None,
        };
    }
    if query.children {
        add("children_samples", measure.total.samples.into());
        add("children_period", measure.total.period.into());
        add("overhead_children", share(MeasureKind::Total).into());
    }
    if let Some(how) = &layout.trees {
        let tree = profile.tree(row, totals.event, how.direction, how.threshold(whole));
        add("tree", tree_list(&tree, how.limit.map_or(usize::MAX, usize::from)));
    }
    object.into()
}

/// The cell under `name`, and what else it knows under names that start so.
pub(crate) fn add_cell(object: &mut Map<String, Value>, name: &str, cell: &Cell) {
    let mut add = |suffix: &str, value: Value| _ = object.insert(format!("{name}{suffix}"), value);
    match cell {
        Cell::Text(text) => add("", (**text).into()),
        Cell::Task { id, name } => {
            add("", (*id).into());
            add("_comm", (**name).into());
        }
        Cell::Number(number) | Cell::Time(number) => add("", (*number).into()),
        Cell::Flag(flag) => add("", (*flag).into()),
        Cell::Function { name, dso, start, offset, mode } => {
            add("", (**name).into());
            add("_dso", (**dso).into());
            add("_mode", mode_name(*mode).into());
            add("_inlined", start.is_none().into());
            offset.iter().for_each(|offset| add("_offset", hex(*offset)));
        }
        Cell::Address { offset, dso, mode } => {
            add("", Value::Null);
            add("_dso", dso.as_deref().into());
            add("_mode", mode_name(*mode).into());
            add("_offset", hex(*offset));
        }
        Cell::Data { address, variable, .. } => {
            add("", hex(*address));
            add("_variable", variable.as_ref().map(|(name, _)| &**name).into());
            add("_offset", variable.as_ref().map(|(_, offset)| hex(*offset)).into());
        }
        _ => add("", Value::Null),
    }
}

/// A privilege mode, as formats for programs have it.
pub fn mode_name(mode: CpuMode) -> &'static str {
    match mode {
        CpuMode::User => "user",
        CpuMode::Kernel => "kernel",
        CpuMode::Hypervisor => "hypervisor",
        CpuMode::GuestKernel => "guest-kernel",
        CpuMode::GuestUser => "guest-user",
        CpuMode::Unknown => "unknown",
    }
}

/// The frames in preorder, each with its depth: JSON readers limit nesting to less than stacks reach.
fn tree_list(tree: &CallTree<'_>, limit: usize) -> Value {
    let (mut list, mut open) = (Vec::new(), vec![tree.nodes[0].children.clone().take(limit)]);
    while let Some(branches) = open.last_mut() {
        let Some(node) = branches.next().map(|index| &tree.nodes[index]) else {
            open.pop();
            continue;
        };
        let mut object = Map::new();
        add_cell(&mut object, "symbol", node.code);
        node.line.iter().for_each(|line| add_cell(&mut object, "srcline", line));
        let figures =
            [("depth", open.len() as u64 - 1), ("samples", node.total.samples), ("period", node.total.period)];
        object.extend(figures.map(|(name, figure)| (name.to_string(), figure.into())));
        list.push(Value::from(object));
        open.push(node.children.clone().take(limit));
    }
    list.into()
}
