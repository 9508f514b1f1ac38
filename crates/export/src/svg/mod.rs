//! A flame graph as one SVG file. It is a whole picture without its script, which adds zoom and search.

mod layout;

use std::borrow::Cow;
use std::io::{self, Write};

use layout::{Bar, lay_out};
use tachy_render::printable;

use crate::Export;
use crate::frames::{Frame, Kind};
use crate::labelled::Labelled;

/// These are the script's too.
const ROW: usize = 18;
const HEAD: usize = 72;
const CHARACTER_WIDTH: f64 = 6.7;
/// The width that names are cut for, until the script knows better.
const WIDTH: f64 = 1200.0;
const NOTE_COLUMNS: usize = 170;
const LEGEND: [(Kind, &str); 4] =
    [(Kind::User, "user"), (Kind::Kernel, "kernel"), (Kind::Generated, "generated"), (Kind::Other, "no function")];

/// How a flame graph is drawn.
#[derive(Clone, Copy, Debug)]
pub struct FlameGraph {
    /// Stacks are joined from their innermost frames, and hang from the top.
    pub is_inverted: bool,
    /// Frames with a smaller percentage than this are left out.
    pub percent_limit: f64,
}

/// Text for XML. Control characters have been taken care of, but it forbids two more.
fn escaped(text: &str) -> Cow<'_, str> {
    let replacements = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\u{fffe}', "\u{fffd}"),
        ('\u{ffff}', "\u{fffd}"),
    ];
    replacements
        .into_iter()
        .fold(text.into(), |text, (old, new)| if text.contains(old) { text.replace(old, new).into() } else { text })
}

/// The kind of code gives the hue, and the name varies it, so that a function has one colour everywhere.
fn colour(kind: Kind, name: &str, is_inlined: bool) -> String {
    let hash = name.bytes().fold(7u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)) >> 8;
    let ([red, green, blue], [more_red, more_green, more_blue]) = match kind {
        Kind::User => ([246, 138, 92], [6, 72, 18]),
        Kind::Kernel => ([118, 168, 232], [36, 38, 12]),
        Kind::Generated => ([120, 196, 132], [56, 22, 8]),
        Kind::Other => ([186, 189, 196], [20, 20, 20]),
    };
    let mix = |base: u32, more: u32| {
        let value = base + more * (hash % 256) / 255;
        if is_inlined { (value + 255) / 2 } else { value }
    };
    format!("#{:02x}{:02x}{:02x}", mix(red, more_red), mix(green, more_green), mix(blue, more_blue))
}

fn amount(export: &Export<'_>, weight: u64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    match units.into_iter().find(|(size, _)| weight as f64 >= *size) {
        _ if !export.is_time => format!("{weight} {}", export.unit),
        Some((size, unit)) => format!("{:.2} {unit}", weight as f64 / size),
        None => format!("{weight} ns"),
    }
}

/// As much of a name as fits in a share of the width.
fn fitted(name: &str, share: f64) -> Cow<'_, str> {
    match ((share * WIDTH - 6.0) / CHARACTER_WIDTH) as usize {
        0..3 => "".into(),
        room if name.chars().nth(room).is_none() => name.into(),
        room => name.chars().take(room - 1).chain(['…']).collect(),
    }
}

fn wrapped(note: &str) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in note.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < NOTE_COLUMNS) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines
}

/// Writes the picture.
pub fn write_svg(out: &mut dyn Write, export: &Export<'_>, how: FlameGraph) -> io::Result<()> {
    let (tree, total) = (Labelled::new(export, |frame, _| frame), export.weigh(export.total()));
    let layout = lay_out(&tree, how.is_inverted, (total as f64 * how.percent_limit / 100.0).ceil() as u64);
    let percent = |weight: u64| 100.0 * weight as f64 / total.max(1) as f64;
    let left_out = layout.least.map(|least| format!("Frames under {:.3}% are not drawn.", percent(least).min(100.0)));
    let notes: Vec<String> = export.notes.iter().chain(&left_out).flat_map(|note| wrapped(note)).collect();
    let rows = layout.bars.iter().map(|bar| bar.depth + 2).max().unwrap_or(1);
    let (foot, title) = (HEAD + rows * ROW + 12, escaped(&export.title));
    let height = foot + (notes.len() + 1) * ROW + 10;
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" data-inverted=\"{}\" data-partial=\"{}\">\n\
         <title>{title}</title>\n<style>\n{}</style>\n<rect class=\"page\" width=\"100%\" height=\"100%\"/>\n\
         <svg id=\"frames\" x=\"1%\" width=\"98%\">",
        how.is_inverted,
        layout.least.is_some(),
        include_str!("flame.css"),
    )?;

    let all = Frame { name: "all".into(), dso: None, source: None, is_inlined: false, kind: Kind::Other };
    let root = (&all, 0, Bar { label: 0, depth: 0, start: 0, weight: total });
    let others = layout.bars.iter().map(|bar| (&tree.labels[bar.label as usize], bar.depth + 1, *bar));
    for (frame, row, Bar { start, weight, .. }) in std::iter::once(root).chain(others) {
        let (name, y) = (frame.label(), HEAD + ROW * if how.is_inverted { row } else { rows - 1 - row });
        let file = frame.dso.filter(|_| !name.starts_with('[')).map(|dso| format!(" in {}", printable(dso)));
        writeln!(
            out,
            "<svg x=\"{:.4}%\" y=\"{y}\" width=\"{:.4}%\" height=\"{ROW}\" data-at=\"{row} {start} {weight}\">\
             <title>{}\n{:.2}%, {}{}{}</title><rect width=\"100%\" height=\"100%\" rx=\"3\" fill=\"{}\"/>\
             <text x=\"4\" y=\"13\">{}</text></svg>",
            percent(start),
            percent(weight),
            escaped(&name),
            percent(weight),
            amount(export, weight),
            if frame.is_inlined { ", inlined" } else { "" },
            escaped(&file.unwrap_or_default()),
            colour(frame.kind, &frame.name, frame.is_inlined),
            escaped(&fitted(&name, percent(weight) / 100.0)),
        )?;
    }
    writeln!(out, "</svg>\n<svg x=\"1%\" y=\"{foot}\" width=\"98%\" class=\"quiet\">")?;
    let mut x = 0;
    for (kind, name) in LEGEND.into_iter().filter(|(kind, _)| tree.labels.iter().any(|frame| frame.kind == *kind)) {
        let fill = colour(kind, "", false);
        writeln!(out, "<rect x=\"{x}\" y=\"2\" width=\"11\" height=\"11\" rx=\"3\" fill=\"{fill}\"/>")?;
        writeln!(out, "<text x=\"{}\" y=\"12\">{name}</text>", x + 16)?;
        x += 34 + 7 * name.len();
    }
    for (index, note) in notes.iter().enumerate() {
        writeln!(out, "<text y=\"{}\">{}</text>", (index + 1) * ROW + 14, escaped(note))?;
    }
    let samples = export.total().samples;
    writeln!(
        out,
        "</svg>\n<g id=\"head\"><rect class=\"page\" width=\"100%\" height=\"{}\"/>\n\
         <text id=\"heading\" x=\"1%\" y=\"26\">{title}</text>\n\
         <text id=\"subject\" class=\"quiet\" x=\"1%\" y=\"44\">{}: {}{samples} sample{}{}</text>\n\
         <text id=\"details\" x=\"1%\" y=\"62\"/></g>\n<script><![CDATA[\n{}]]></script>\n</svg>",
        HEAD - 2,
        escaped(&export.event),
        if export.unit == "samples" { String::new() } else { format!("{} in ", amount(export, total)) },
        if samples == 1 { "" } else { "s" },
        if how.is_inverted { "; inverted, with each function's callers below it" } else { "" },
        include_str!("flame.js"),
    )
}
