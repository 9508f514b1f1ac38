//! A structure's members with their samples, as `perf annotate --data-type` lays them out.

use std::io::{self, Write};

use tachy_analysis::memory::CostedLayout;
use tachy_analysis::profile::Weight;

use super::Figure;
use crate::printable;

const INDENT: usize = 4;
/// The width of the offset and size, with the spaces around them.
const PLACE_WIDTH: usize = 24;

/// Writes one type for an event of this name. Percentages are of the type's own samples.
pub fn write_data_type(out: &mut dyn Write, layout: &CostedLayout, event: &str, figure: Figure) -> io::Result<()> {
    let (heading, width) = match figure {
        Figure::Percent => ("Percent", 8),
        Figure::Samples => ("Samples", 8),
        Figure::Period => ("Period", 12),
    };
    let start = |weight: Weight, offset: u64, size: u64, depth: usize| {
        let figure = match figure {
            Figure::Percent => format!("{:.2}", weight.percent_of(layout.weight)),
            Figure::Samples => weight.samples.to_string(),
            Figure::Period => weight.period.to_string(),
        };
        let [offset, size] = [offset, size].map(|it| if it == 0 { "0".into() } else { format!("{it:#x}") });
        format!("{figure:>width$} {offset:>10} {size:>10}  {}", " ".repeat(depth * INDENT))
    };
    let name = printable(&layout.name);
    writeln!(out, "Annotate type: '{name}' for {} ({} samples):", printable(event), layout.weight.samples)?;
    writeln!(out, "{}\n{heading:>width$} {:>10} {:>10}  field", "=".repeat(76), "offset", "size")?;
    writeln!(out, "{}{name}\t {{", start(layout.weight, 0, layout.size, 0))?;
    let mut members = layout.parts.iter().filter_map(|part| Some((part, part.member.as_ref()?))).peekable();
    while let Some((part, (name, type_name))) = members.next() {
        let depth = usize::from(part.depth) + 1;
        let next_depth = members.peek().map_or(0, |(next, _)| usize::from(next.depth) + 1);
        let (start, end) =
            (start(part.weight, part.offset, part.size, depth), if next_depth > depth { " {" } else { ";" });
        writeln!(out, "{start}{}\t{}{end}", printable(type_name), printable(name))?;
        for closed in (next_depth..depth).rev() {
            writeln!(out, "{:1$}}};", "", width + PLACE_WIDTH + closed * INDENT)?;
        }
    }
    writeln!(out)
}
