//! A structure's layout, with its cache lines, padding and costs.

use tachy_analysis::memory::{Cost, CostedLayout, Overview, Part};

use super::text::share_heading;
use super::words;
use crate::grid::{Grid, paragraph};
use crate::printable;

/// The layout, with a rule wherever a line of `line_size` bytes would begin if the structure began one.
pub fn layout_text(overview: &Overview<'_>, layout: &CostedLayout, line_size: u64, width: usize) -> String {
    let share = |weight: tachy_analysis::profile::Weight| format!("{:.1}%", weight.percent_of(overview.whole));
    let padding: u64 = layout.parts.iter().filter(|part| part.member.is_none()).map(|part| part.size).sum();
    let mut out = String::new();
    if overview.cost == Cost::Time {
        paragraph(&mut out, words::ESTIMATE, "", width);
    }
    let title = format!(
        "{}: {}; {} in {}, with {} of padding",
        layout.name,
        share(layout.weight),
        words::counted(layout.size, "byte"),
        words::counted(layout.size.div_ceil(line_size), "cache line"),
        words::counted(padding, "byte"),
    );
    paragraph(&mut out, &title, "", width);
    let mut grid = Grid::new(4, [share_heading(overview.cost), "Samples", "Offset", "Size", "Member", "Type"]);
    let mut line = 0;
    for (index, Part { member, offset, size, depth, bits, weight }) in layout.parts.iter().enumerate() {
        if offset / line_size > line {
            line = offset / line_size;
            let rule = format!("--- cache line {line} ---");
            grid.add([String::new(), String::new(), (line * line_size).to_string(), String::new(), rule]);
        }
        let has_members = layout.parts.get(index + 1).is_some_and(|next| next.depth > *depth);
        let straddles = !has_members && (2..=line_size).contains(size) && offset % line_size + size > line_size;
        let (name, type_name) = member.as_ref().map_or(("(padding)", ""), |(name, type_name)| (name, type_name));
        let bits = bits.as_ref().map(|bits| format!(":{}", bits.len())).unwrap_or_default();
        let note = if straddles && member.is_some() { " (in two lines)" } else { "" };
        let figures = if weight.is_empty() { Default::default() } else { [share(*weight), weight.samples.to_string()] };
        let name = format!("{}{}{bits}{note}", "  ".repeat((*depth).into()), printable(name));
        grid.add(figures.into_iter().chain([offset.to_string(), size.to_string(), name, printable(type_name).into()]));
    }
    grid.write(&mut out, "", width);
    out
}
