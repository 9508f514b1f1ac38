//! The cycles of the code between branches, as text.

use std::io::{self, Write};

use tachy_analysis::Events;
use tachy_analysis::blocks::{Block, Blocks, End};

use crate::printable;

/// The headings, and the widths of their columns.
const COLUMNS: [(&str, usize); 6] = [
    ("Sampled Cycles%", 15),
    ("Sampled Cycles", 14),
    ("Avg Cycles%", 11),
    ("Avg Cycles", 10),
    ("[Program Block Range]", 70),
    ("Shared Object", 20),
];

/// Writes one event's blocks that have at least `percent_limit` of its cycles.
pub fn write_blocks(
    out: &mut dyn Write,
    events: &Events,
    Blocks { event, all }: &Blocks,
    percent_limit: f64,
    quiet: bool,
) -> io::Result<()> {
    let mean = |block: &Block| block.cycles / block.runs;
    let (cycles, means) = (all.iter().map(|it| it.cycles).sum::<u64>(), all.iter().map(mean).sum::<u64>());
    if !quiet {
        let name = events.header().events().get(*event).map(|event| events.name(event)).unwrap_or_default();
        let runs: u64 = all.iter().map(|block| block.runs).sum();
        writeln!(out, "# Branches: {runs} of event '{}'\n# Sampled cycles: {cycles}\n#", printable(&name))?;
        writeln!(out, "#{}", &line(COLUMNS.map(|(heading, _)| heading.into()))[1..])?;
        writeln!(out, "#{}\n#", &line(COLUMNS.map(|(_, width)| ".".repeat(width)))[1..])?;
    }
    let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole as f64;
    for block in all.iter().take_while(|block| percent(block.cycles, cycles) >= percent_limit) {
        let cells = [
            format!("{:.2}%", percent(block.cycles, cycles)),
            rounded(block.cycles),
            format!("{:.2}%", percent(mean(block), means)),
            rounded(mean(block)),
            format!("[{} -> {}]", block.start.as_ref().map_or("?".into(), place), place(&block.end)),
            block.dso.as_ref().map_or("[unknown]", |dso| &dso.short_name).into(),
        ];
        writeln!(out, "{}", printable(&line(cells)))?;
    }
    out.write_all(b"\n\n")
}

fn line(cells: [String; COLUMNS.len()]) -> String {
    cells.iter().zip(COLUMNS).map(|(cell, (_, width))| format!("  {cell:>width$}")).collect()
}

fn rounded(cycles: u64) -> String {
    let unit = [(1e6, 'M'), (1e3, 'K')].into_iter().find(|(size, _)| cycles as f64 >= *size);
    unit.map_or(cycles.to_string(), |(size, unit)| format!("{:.1}{unit}", cycles as f64 / size))
}

fn place(end: &End) -> String {
    match (&end.line, &end.function) {
        (Some((path, line)), _) => format!("{}:{line}", path.rsplit('/').next().unwrap_or(path)),
        (None, Some((name, inside))) => format!("{name}+{inside}"),
        (None, None) => format!("{:#x}", end.offset),
    }
}
