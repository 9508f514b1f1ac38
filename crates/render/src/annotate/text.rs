//! An annotation in the columns of `perf annotate --stdio` and `--stdio2`.

use std::cmp::Reverse;
use std::io::{self, Write};

use tachy_analysis::annotate::{Annotation, Instruction, Weights};
use tachy_analysis::profile::{Cell, EventTotals, Profile};

use super::pieces::place_text;
use super::{Arrows, Figure, Heat, PercentType, Role, Style, address, function_name, pieces};
use crate::printable;

const LEAST_FIGURE_WIDTH: usize = 8;

/// How annotations are printed.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// How lines are spelled. With offsets, it is `--stdio2`: zeros are blank, and only jumps' targets have labels.
    pub style: Style,
    /// The columns of each event.
    pub figures: Vec<Figure>,
    /// What percentages are of.
    pub percent_type: PercentType,
    /// How many arrows may run side by side.
    pub lanes: usize,
    /// Begin with the hot source lines, and name its line beside each hot instruction.
    pub summary: bool,
    /// Use a terminal's colours.
    pub colour: bool,
    /// Leave out the warnings.
    pub quiet: bool,
}

struct Printer<'a> {
    profile: &'a Profile,
    annotation: &'a Annotation,
    events: &'a [EventTotals],
    layout: &'a Layout,
    /// Each column's figure, event and width.
    columns: Vec<(Figure, &'a EventTotals, usize)>,
}

/// Writes one function, with columns for these events.
pub fn write_text(
    out: &mut dyn Write,
    profile: &Profile,
    annotation: &Annotation,
    events: &[EventTotals],
    layout: &Layout,
) -> io::Result<()> {
    let column = |(figure, totals): (Figure, _)| {
        let widest = figure.text(layout.percent_type, &annotation.total, annotation, totals).len();
        (figure, totals, LEAST_FIGURE_WIDTH.max(widest + 1))
    };
    let columns = layout.figures.iter().flat_map(|&figure| events.iter().map(move |totals| (figure, totals)));
    let printer = Printer { profile, annotation, events, layout, columns: columns.map(column).collect() };
    printer.write_head(out)?;
    if layout.summary {
        printer.write_summary(out)?;
    }
    printer.write_lines(out)
}

impl Printer<'_> {
    fn event_name(&self, totals: &EventTotals) -> String {
        let events = self.profile.events();
        let name = events.header().events().get(totals.event).map(|event| events.name(event));
        printable(&name.unwrap_or_default()).into()
    }

    /// What a line without figures starts with.
    fn margin(&self) -> String {
        format!("{:1$}{2}", "", self.columns.iter().map(|(.., width)| width).sum(), self.separator())
    }

    fn separator(&self) -> &'static str {
        if self.layout.style.offsets { " " } else { " :" }
    }

    fn paint(&self, text: &str, code: &str) -> String {
        if self.layout.colour && !code.is_empty() { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() }
    }

    fn heat(&self, weights: &Weights, totals: &EventTotals) -> Heat {
        Heat::of(self.layout.percent_type.of(weights, self.annotation, totals))
    }

    fn is_warm(&self, weights: &Weights) -> bool {
        self.events.iter().any(|totals| self.heat(weights, totals) > Heat::Cold)
    }

    fn figures(&self, weights: &Weights) -> String {
        let figure = |&(figure, totals, width): &(Figure, &EventTotals, usize)| {
            let is_blank = self.layout.style.offsets && weights.get(totals.event).is_empty();
            let text = (!is_blank).then(|| figure.text(self.layout.percent_type, weights, self.annotation, totals));
            let code = match self.heat(weights, totals) {
                Heat::Cold => "",
                Heat::Warm => "32",
                Heat::Hot => "31",
            };
            self.paint(&format!("{:>width$}", text.unwrap_or_default()), code)
        };
        self.columns.iter().map(figure).collect::<String>() + self.separator()
    }

    fn write_head(&self, out: &mut dyn Write) -> io::Result<()> {
        let (annotation, margin) = (self.annotation, self.margin());
        let file = match (&annotation.function, &annotation.path) {
            (_, Some(path)) if self.layout.style.full_paths => printable(path),
            (Cell::Function { dso, .. } | Cell::Address { dso: Some(dso), .. }, _) => printable(dso),
            _ => "[unknown]".into(),
        };
        let names: Vec<String> = self.events.iter().map(|totals| self.event_name(totals)).collect();
        let samples: u64 = self.events.iter().map(|totals| annotation.total.get(totals.event).samples).sum();
        let headings: String =
            self.columns.iter().map(|(figure, _, width)| format!("{:>width$}", figure.heading())).collect();
        let title = format!(
            "{headings} |\tSource code & Disassembly of {file} for {} ({samples} samples, percent: {})",
            names.join(", "),
            self.layout.percent_type.name()
        );
        writeln!(out, "{title}\n{}", "-".repeat(title.chars().count() + 5))?;
        let share = |(totals, name): (&EventTotals, &String)| {
            format!("{:.2}% of {name}", annotation.total.get(totals.event).percent_of(totals.all))
        };
        let shares: Vec<String> = self.events.iter().zip(&names).map(share).collect();
        writeln!(out, "{margin} {}: {}", self.paint(&function_name(&annotation.function), "1"), shares.join(", "))?;
        for warning in annotation.warnings.iter().filter(|_| !self.layout.quiet) {
            writeln!(out, "{margin} {}", self.paint(&printable(&format!("warning: {warning}")), "33"))?;
        }
        writeln!(out, "{}", margin.trim_end())
    }

    fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = self.annotation.source_lines();
        lines.retain(|(_, weights)| self.is_warm(weights));
        lines.sort_by_cached_key(|(_, weights)| {
            Reverse(self.events.iter().map(|totals| weights.get(totals.event)).collect::<Vec<_>>())
        });
        for (place, weights) in &lines {
            writeln!(out, "{} {}", self.figures(weights), printable(&place_text(place, self.layout.style)))?;
        }
        if lines.is_empty() { Ok(()) } else { writeln!(out, "{}", self.margin().trim_end()) }
    }

    fn write_lines(&self, out: &mut dyn Write) -> io::Result<()> {
        let (annotation, style, margin) = (self.annotation, self.layout.style, self.margin());
        let arrows = Arrows::new(annotation, self.layout.lanes);
        let culprits: Vec<usize> = annotation.instructions().filter_map(|(_, it)| it.culprit).collect();
        let width = annotation.instructions().map(|(_, it)| address(it, style).len() + 3).max().unwrap_or(0);
        for (index, line) in annotation.lines.iter().enumerate() {
            let instruction = line.instruction();
            let has_label = |it: &&Instruction| {
                !style.offsets || it.is_jump_target || it.text.is_none() || culprits.contains(&index)
            };
            let label = instruction.filter(has_label).map(|it| address(it, style) + ":").unwrap_or_default();
            let mut text = instruction.map_or_else(|| margin.clone(), |it| self.figures(&it.weights));
            text += &format!("{label:>width$} {} ", arrows.at(index));
            for piece in pieces(annotation, index, style) {
                let code = match piece.role {
                    Role::Place | Role::Source | Role::Inlined => "36",
                    Role::Skid => "33",
                    _ => "",
                };
                text += &self.paint(&piece.text, code);
            }
            let hot = instruction.filter(|it| self.layout.summary && self.is_warm(&it.weights));
            if let Some(place) = hot.and_then(|it| it.own_place.as_ref()) {
                text += &format!("  // {}", printable(&place_text(place, style)));
            }
            writeln!(out, "{}", text.trim_end())?;
        }
        writeln!(out)
    }
}
