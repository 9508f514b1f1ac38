//! The tables of lines and of their offsets, with the columns of `perf c2c report`.

use std::collections::{BTreeMap, BTreeSet};

use tachy_analysis::memory::Nodes;
use tachy_analysis::profile::{Cell, Key, Profile};
use tachy_analysis::sharing::Count::{self, *};
use tachy_analysis::sharing::{Counts, Line, Sharing, Use};

use super::Layout;
use super::totals::{entry, title};
use super::verdicts::percent;
use crate::printable;
use crate::report::cell_text;
use crate::screen::shorten;

const LOADS: &[Count] = &[FillBuffer, L1, L2, LastLevel, LocalModified, LocalRam, RemoteRam, RemoteHit, RemoteModified];
const STORES: &[Count] = &[StoresL1Hit, StoresL1Miss, StoresUnknown];
const LONGEST_NAME: usize = 30;
/// Two columns of this width have room for any heading that they share.
const LEAST_WIDTH: usize = 7;

/// Neighbours with the same `group` share that heading.
struct Column<'c, T> {
    group: &'static str,
    name: &'static str,
    cell: Box<dyn Fn(&T) -> String + 'c>,
}

fn column<'c, T>(group: &'static str, name: &'static str, cell: impl Fn(&T) -> String + 'c) -> Column<'c, T> {
    Column { group, name, cell: Box::new(cell) }
}

/// The headings and then each row, as lines.
fn lay_out<T>(columns: &[Column<'_, T>], rows: &[T]) -> (String, Vec<String>) {
    let cells: Vec<Vec<String>> =
        rows.iter().map(|row| columns.iter().map(|column| (column.cell)(row)).collect()).collect();
    let widest = |(index, column): (usize, &Column<'_, T>)| {
        cells
            .iter()
            .map(|row| row[index].chars().count())
            .fold(column.name.len().max(column.group.len().min(LEAST_WIDTH)), usize::max)
    };
    let widths: Vec<usize> = columns.iter().enumerate().map(widest).collect();
    let join = |cells: &mut dyn Iterator<Item = &str>| {
        cells.zip(&widths).map(|(cell, width)| format!("{cell:>width$}")).collect::<Vec<_>>().join("  ")
    };
    let spans: Vec<(&str, usize)> = columns.iter().map(|column| column.group).zip(widths.iter().copied()).collect();
    let groups = spans.chunk_by(|a, b| a.0 == b.0).map(|run| {
        let (group, width) = (run[0].0, run.iter().map(|(_, width)| width + 2).sum::<usize>() - 2);
        if group.is_empty() || run.len() == 1 {
            format!("{group:>width$}")
        } else {
            format!("{:-^width$}", format!(" {group} "))
        }
    });
    let dots: Vec<String> = widths.iter().map(|width| ".".repeat(*width)).collect();
    let headings = format!(
        "#\n# {}\n# {}\n# {}\n#\n",
        groups.collect::<Vec<_>>().join("  ").trim_end(),
        join(&mut columns.iter().map(|column| column.name)),
        dots.join("  ")
    );
    (headings, cells.iter().map(|row| format!("  {}\n", join(&mut row.iter().map(String::as_str)))).collect())
}

/// The counts that lines are ranked by: local, then remote, each with its column's name.
fn ranked(layout: &Layout) -> [(&'static str, &'static [Count]); 2] {
    match layout.by_peers {
        true => [("Local", &[LocalPeer]), ("Remote", &[RemotePeer])],
        false => [("LclHitm", &[LocalModified]), ("RmtHitm", &[RemoteModified])],
    }
}

fn data_nodes<'a>(physical: impl Iterator<Item = &'a (u64, Option<u16>)>) -> String {
    let nodes: BTreeSet<u16> = physical.filter_map(|(_, node)| *node).collect();
    if nodes.is_empty() { "N/A".into() } else { listed(nodes.into_iter()) }
}

fn listed(numbers: impl Iterator<Item = u16>) -> String {
    numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(",")
}

pub(super) fn write(out: &mut String, profile: &Profile, sharing: &Sharing<'_>, layout: &Layout) {
    let (events, apart) = (profile.events(), layout.question.apart);
    let names: Vec<String> =
        events.header().events().iter().map(|event| printable(&events.name(event)).into()).collect();
    let grouping = [
        (true, "offset"),
        (apart.process, "pid"),
        (apart.thread, "tid"),
        (apart.instruction, "iaddr"),
        (apart.file, "dso"),
    ];
    let grouping: Vec<&str> = grouping.into_iter().filter_map(|(is_used, name)| is_used.then_some(name)).collect();
    out.push('\n');
    title(out, "c2c details");
    entry(out, "Events", format!("{:10}", names.join(", ")));
    entry(out, "Cachelines sort on", layout.rank_name);
    entry(out, "Cacheline data grouping", format!("{:10}", grouping.join(",")));

    out.push('\n');
    title(out, "Shared Data Cache Line Table");
    let lines: Vec<(usize, &Line<'_>)> = sharing.lines.iter().enumerate().collect();
    let (headings, rows) = lay_out(&line_columns(sharing.whole, layout), &lines);
    out.extend([headings].into_iter().chain(rows));

    out.push('\n');
    title(out, "Shared Cache Line Distribution Pareto");
    let (nodes, [local, remote]) = (Nodes::of(events.header()), ranked(layout));
    let is_shown = |it: &&Use<'_>| it.cost > 0 || it.counts[Stores] > 0;
    let uses: Vec<_> =
        sharing.lines.iter().flat_map(|line| line.uses.iter().filter(is_shown).map(move |it| (line, it))).collect();
    let (headings, rows) = lay_out(&use_columns(&nodes, layout), &uses);
    let (mut rows, rule) = (rows.into_iter(), format!("  {}\n", "-".repeat(70)));
    out.push_str(&headings);
    for (index, line) in lines {
        let counts = [remote.1, local.1, &[StoresL1Hit], &[StoresL1Miss], &[StoresUnknown]];
        let counts: String = counts.iter().map(|parts| format!("{:9}", line.counts.sum(parts))).collect();
        *out += &format!("{rule}  {index:5}{counts}  {:>#18x}\n{rule}", line.address);
        out.extend(rows.by_ref().take(line.uses.iter().filter(is_shown).count()));
        out.push('\n');
    }
}

fn line_columns<'c, 'a: 'c>(whole: u64, layout: &Layout) -> Vec<Column<'c, (usize, &'a Line<'a>)>> {
    type Row<'a> = (usize, &'a Line<'a>);
    let sum = |group, name, parts: Vec<Count>| {
        column(group, name, move |(_, line): &Row<'_>| line.counts.sum(&parts).to_string())
    };
    let physical = |line: &'a Line<'a>| line.uses.iter().flat_map(|it| &it.physical);
    let ([local, remote], size) = (ranked(layout), layout.question.line_size);
    let (kind, group) = if layout.by_peers { ("Snoop", "Load Peer") } else { ("Hitm", "Load Hitm") };
    vec![
        column("", "Index", |(index, _): &Row<'_>| index.to_string()),
        column("Cacheline", "Address", |(_, line): &Row<'_>| format!("{:#x}", line.address)),
        column("Cacheline", "Node", move |(_, line): &Row<'a>| data_nodes(physical(line))),
        column("Cacheline", "PA cnt", move |(_, line): &Row<'a>| {
            physical(line).map(|(address, _)| address / size).collect::<BTreeSet<_>>().len().to_string()
        }),
        column("Tot", kind, move |(_, line): &Row<'_>| format!("{:.2}%", percent(line.cost, whole))),
        sum(group, "Total", [local.1, remote.1].concat()),
        sum(group, local.0, local.1.into()),
        sum(group, remote.0, remote.1.into()),
        sum("Total", "records", [LOADS, STORES].concat()),
        sum("Total", "Loads", LOADS.into()),
        sum("Total", "Stores", vec![Stores]),
        sum("Stores", "L1Hit", vec![StoresL1Hit]),
        sum("Stores", "L1Miss", vec![StoresL1Miss]),
        sum("Stores", "N/A", vec![StoresUnknown]),
        sum("Core Load Hit", "FB", vec![FillBuffer]),
        sum("Core Load Hit", "L1", vec![L1]),
        sum("Core Load Hit", "L2", vec![L2]),
        sum("LLC Load Hit", "LclHit", vec![LastLevel]),
        sum("LLC Load Hit", "LclHitm", vec![LocalModified]),
        sum("RMT Load Hit", "RmtHit", vec![RemoteHit]),
        sum("RMT Load Hit", "RmtHitm", vec![RemoteModified]),
        sum("Load Dram", "Lcl", vec![LocalRam]),
        sum("Load Dram", "Rmt", vec![RemoteRam]),
    ]
}

fn use_columns<'c, 'a: 'c>(nodes: &'c Nodes, layout: &'c Layout) -> Vec<Column<'c, (&'a Line<'a>, &'a Use<'a>)>> {
    type Row<'a> = (&'a Line<'a>, &'a Use<'a>);
    let share = |group, (name, parts): (&'static str, &'static [Count])| {
        column(group, name, move |(line, it): &Row<'_>| {
            format!("{:.2}%", percent(it.counts.sum(parts), line.counts.sum(parts)))
        })
    };
    let own = |group, name, cell: fn(&Use<'_>) -> String| column(group, name, move |(_, it): &Row<'_>| cell(it));
    let named = |name, key: Key, cell: fn(&Use<'a>) -> &'a Cell| {
        let most = if layout.full_names { usize::MAX } else { LONGEST_NAME };
        column("", name, move |(_, it): &Row<'a>| shorten(&cell_text(cell(it), key), most))
    };
    let ([local, remote], apart) = (ranked(layout), layout.question.apart);
    let (group, far, near) =
        if layout.by_peers { ("Peer Snoop", "rmt peer", "lcl peer") } else { ("HITM", "rmt hitm", "lcl hitm") };
    let columns = [
        Some(own("", "  Num", |_| String::new())),
        Some(share(group, remote)),
        Some(share(group, local)),
        Some(share("Store Refs", ("L1 Hit", &[StoresL1Hit]))),
        Some(share("Store Refs", ("L1 Miss", &[StoresL1Miss]))),
        Some(share("Store Refs", ("N/A", &[StoresUnknown]))),
        Some(own("Data address", "            Offset", |it| format!("{:#x}", it.offset))),
        Some(own("Data address", "Node", |it| data_nodes(it.physical.iter()))),
        Some(own("Data address", "PA cnt", |it| it.physical.len().to_string())),
        apart.process.then(|| own("", "Pid", |it| it.pid.to_string())),
        apart.thread.then(|| {
            own("", "Tid", |it| it.threads.iter().map(|(id, name)| format!("{id}:{}", printable(name))).collect())
        }),
        apart.instruction.then(|| own("", "Code address", |it| format!("{:#x}", it.ip))),
        Some(own("cycles", far, |it| format!("{:.0}", it.latencies.remote))),
        Some(own("cycles", near, |it| format!("{:.0}", it.latencies.local))),
        Some(own("cycles", "load", |it| format!("{:.0}", it.latencies.other))),
        Some(own("Total", "records", |it| (it.counts.sum(LOADS) + it.counts.sum(STORES)).to_string())),
        Some(own("cpu", "cnt", |it| it.by_cpu.len().to_string())),
        apart.instruction.then(|| named("Symbol", Key::Symbol, |it| it.function)),
        (apart.instruction || apart.file).then(|| named("Object", Key::Dso, |it| it.file)),
        (apart.instruction && !layout.omits_source).then(|| named("Source:Line", Key::SourceLine, |it| it.line)),
        Some(column("", "Node", move |(_, it): &Row<'_>| cpu_nodes(it, nodes, layout))),
    ];
    columns.into_iter().flatten().collect()
}

/// The nodes whose CPUs made a use: `0`, `0{CPUS HITM% STORES%}` or `0{CPU,CPU}`.
fn cpu_nodes(it: &Use<'_>, nodes: &Nodes, layout: &Layout) -> String {
    let mut by_node = BTreeMap::<u16, (Vec<u16>, Counts)>::new();
    for (cpu, counts) in &it.by_cpu {
        let (cpus, all) = by_node.entry(nodes.of_cpu(*cpu).unwrap_or(0)).or_default();
        cpus.push(*cpu);
        *all += counts;
    }
    let describe = |(node, (cpus, counts)): (u16, (Vec<u16>, Counts))| {
        let share = |parts: &[Count]| match it.counts.sum(parts) {
            0 => "n/a".into(),
            whole => format!("{:.1}%", percent(counts.sum(parts), whole)),
        };
        match layout.node_detail {
            0 => node.to_string(),
            1 => format!("{node}{{{} {} {}}}", cpus.len(), share(layout.question.rank), share(&[Stores])),
            _ => format!("{node}{{{}}}", listed(cpus.into_iter())),
        }
    };
    by_node.into_iter().map(describe).collect::<Vec<_>>().join(" ")
}
