//! Contended lines, for programs.

use serde_json::{Map, Value, json};
use tachy_analysis::Summary;
use tachy_analysis::profile::{Cell, Profile};
use tachy_analysis::sharing::{Counts, Line, Sharing, Use, Verdict};

use super::verdicts::{fix, notes, percent, variable, verdict_id};
use super::{Layout, totals};
use crate::json::printable_json;
use crate::memory::json::{data_json, field_json};
use crate::memory::words;
use crate::report::frame_label;
use crate::report::json::{add_cell, head, hex};

/// Stacks of one use beyond the costliest of this many are left out.
const MAX_STACKS: usize = 16;

/// One object, whose `lines` has the costliest line first.
pub fn sharing_json(
    profile: &Profile,
    summary: &Summary,
    warnings: &[String],
    sharing: &Sharing<'_>,
    layout: &Layout,
) -> String {
    let measured = |counts| (!sharing.is_estimate).then(|| counts_json(counts));
    let lines = sharing.lines.iter().filter(|_| !layout.only_totals).map(|line| line_json(line, sharing, layout));
    let verdicts = [Verdict::FalseSharing, Verdict::TrueSharing, Verdict::Unclear]
        .map(|verdict| (verdict_id(verdict).into(), super::verdicts::count(sharing, verdict).into()));
    let mut object = head(profile, summary, warnings);
    let own = [
        ("estimate", sharing.is_estimate.into()),
        ("notes", notes(profile, sharing).into()),
        ("line_size", layout.question.line_size.into()),
        ("cost_unit", if sharing.is_estimate { "ns" } else { "samples" }.into()),
        ("cost", sharing.whole.into()),
        ("watched", sharing.watched.into()),
        ("counts", measured(&sharing.counts).into()),
        ("shared_lines", (!sharing.is_estimate).then_some(sharing.shared_lines).into()),
        ("counts_on_shared_lines", measured(&sharing.on_shared_lines).into()),
        ("verdicts", verdicts.into_iter().collect::<serde_json::Map<_, _>>().into()),
        ("lines_left_out", sharing.left_out.into()),
        ("lines", lines.collect()),
    ];
    own.into_iter().for_each(|(name, value): (&str, Value)| object[name] = value);
    printable_json(&object) + "\n"
}

fn counts_json(counts: &Counts) -> Value {
    totals::OF_LOADS.iter().chain(totals::OF_THE_REST).map(|(name, _, parts)| (*name, counts.sum(parts))).collect()
}

fn line_json(line: &Line<'_>, sharing: &Sharing<'_>, layout: &Layout) -> Value {
    json!({
        "address": hex(line.address),
        "pid": line.pid,
        "variable": variable(line),
        "names": line.names,
        "data": data_json(&line.data),
        "verdict": verdict_id(line.verdict),
        "fix": fix(line, sharing.is_estimate, layout.question.line_size),
        "cost": line.cost,
        "percent": percent(line.cost, sharing.whole),
        "counts": (!sharing.is_estimate).then(|| counts_json(&line.counts)),
        "accesses": line.uses.iter().map(|it| use_json(it, sharing, layout)).collect::<Value>(),
    })
}

fn use_json(it: &Use<'_>, sharing: &Sharing<'_>, layout: &Layout) -> Value {
    let stacks = it.stacks.iter().take(MAX_STACKS).map(|(frames, weight)| {
        let frames: Value = frames.iter().map(|frame| frame_label(frame, None)).collect();
        json!({ "frames": frames, "cost": weight.period, "samples": weight.samples })
    });
    let cycles =
        json!({ "remote": it.latencies.remote, "local": it.latencies.local, "other_loads": it.latencies.other });
    let mut object = json!({
        "offset": it.offset,
        "size": it.width,
        "variable": it.name,
        "field": it.field.as_ref().map(field_json),
        "reads": it.reads,
        "writes": it.writes,
        "atomic": it.is_atomic,
        "cost": it.cost,
        "percent": percent(it.cost, sharing.whole),
        "pid": it.pid,
        "threads": it.threads.iter().map(|(tid, name)| json!({ "tid": tid, "comm": &**name })).collect::<Value>(),
        "cpus": it.by_cpu.keys().copied().collect::<Value>(),
        "ip": hex(it.ip),
        "srcline": words::code(it.line, it.function).0.filter(|_| !layout.omits_source),
        "dso": if let Cell::Text(name) = it.file { Some(&**name) } else { None },
        "stacks": stacks.collect::<Value>(),
        "counts": (!sharing.is_estimate).then(|| counts_json(&it.counts)),
        "mean_cycles": (!sharing.is_estimate).then_some(cycles),
    });
    let mut function = Map::new();
    add_cell(&mut function, "symbol", it.function);
    function.into_iter().for_each(|(name, value)| object[name] = value);
    object
}
