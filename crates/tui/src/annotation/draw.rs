//! Drawing an annotation.

use tachy_analysis::annotate::{Flow, Instruction};
use tachy_analysis::profile::EventTotals;
use tachy_render::annotate::{Figure, Role, Style, address, function_name, pieces};
use tachy_render::counted;

use super::sheet::Sheet;
use super::{AnnotationView, Labels};
use crate::canvas::{Canvas, fitting_within, scrolled, wrapped};
use crate::table::listing::file_of;
use crate::theme::{BOLD, DIM, HEADING, PLAIN, REVERSED};

const MOST_WARNING_LINES: usize = 4;
const JUMPS_WIDTH: usize = 3;

/// Where the parts of a line go.
struct Columns<'a> {
    figures: Vec<(Figure, &'a EventTotals, usize)>,
    label_style: Style,
    label_width: usize,
    /// The selected line, and where it jumps to.
    jump: Option<(usize, usize)>,
}

impl AnnotationView {
    pub fn draw(&mut self, canvas: &mut Canvas<'_>) {
        let sheet = match self.opened.last().and_then(|opened| opened.sheet.clone()) {
            Some(Ok(sheet)) => sheet,
            Some(Err(why)) => {
                let lines = wrapped(&why, canvas.width.saturating_sub(2), "");
                return lines.iter().zip(1..).for_each(|(line, y)| _ = canvas.put(1, y, line, PLAIN));
            }
            None => return,
        };
        let mut y = self.draw_head(canvas, &sheet);
        let Some(cursor) = self.opened.last_mut().map(|opened| &mut opened.cursor) else { return };
        let window = cursor.window(sheet.annotation.lines.len(), canvas.height.saturating_sub(y + 1));
        let selected = cursor.line;
        let (columns, mut x) = (self.columns(&sheet, selected), 0);
        for (figure, totals, width) in &columns.figures {
            let heading = heading(*figure, totals, &sheet);
            canvas.put(x + width - heading.len(), y, &heading, HEADING);
            x += width;
        }
        let kind = self.layout.percent_type;
        let (of, by) = (if kind.is_global { "all samples" } else { "this function" }, kind.counts_hits);
        if self.layout.figures.contains(&Figure::Percent) {
            canvas.put(x + 1, y, &format!("of {of}{}", if by { ", each sample counting once" } else { "" }), DIM);
        }
        for line in window {
            y += 1;
            self.draw_line(canvas, y, &sheet, &columns, line);
            if line == selected {
                canvas.highlight(y, REVERSED);
            }
        }
    }

    /// Returns the number of lines that it took.
    fn draw_head(&self, canvas: &mut Canvas<'_>, sheet: &Sheet) -> usize {
        let (annotation, own) = (&sheet.annotation, sheet.annotation.total.get(sheet.totals.event));
        let share = format!("  {:.2}% ({}) ", own.percent_of(sheet.totals.all), counted(own.samples, "sample"));
        let end = canvas.put_right(0, &share, PLAIN);
        let name = function_name(&annotation.function);
        let x = canvas.put_within(1..end, 0, &fitting_within(&name, end.saturating_sub(1)), BOLD);
        canvas.put_within(x + 2..end, 0, file_of(&annotation.function).map_or("", |file| file), DIM);

        let width = canvas.width.saturating_sub(1);
        let mut lines: Vec<_> =
            annotation.warnings.iter().flat_map(|it| wrapped(&it.to_string(), width, "  ")).collect();
        let room = MOST_WARNING_LINES.min(canvas.height / 4).max(1);
        if lines.len() > room {
            lines.truncate(room - 1);
            lines.push(format!("w shows {} on this function in full", counted(annotation.warnings.len(), "warning")));
        }
        lines.iter().zip(1..).for_each(|(line, y)| _ = canvas.put(1, y, line, canvas.theme.warning()));
        1 + lines.len()
    }

    fn columns<'a>(&self, sheet: &'a Sheet, selected: usize) -> Columns<'a> {
        let annotation = &sheet.annotation;
        let column = |(figure, totals): (Figure, &'a EventTotals)| {
            let widest = figure.text(self.layout.percent_type, &annotation.total, annotation, totals).len();
            (figure, totals, 1 + widest.max(heading(figure, totals, sheet).len()))
        };
        let figures = self.layout.figures.iter().flat_map(|&figure| sheet.events.iter().map(move |it| (figure, it)));
        let label_style =
            Style { offsets: self.layout.style.offsets && !self.has_whole_addresses, ..self.layout.style };
        let last = annotation.lines.iter().rev().find_map(|line| line.instruction());
        let jump = annotation.lines.get(selected).and_then(|line| line.instruction()?.jump);
        Columns {
            figures: figures.map(column).collect(),
            label_style,
            label_width: last.map_or(0, |last| address(last, label_style).len()) + 2,
            jump: jump.map(|target| (selected, target)),
        }
    }

    fn has_label(&self, instruction: &Instruction, sheet: &Sheet, line: usize) -> bool {
        // A note of skid names the instruction before it by its label.
        let mut next = sheet.annotation.lines[line + 1..].iter().filter_map(|line| line.instruction());
        let is_named = instruction.is_jump_target || next.next().is_some_and(|next| next.culprit == Some(line));
        match self.labels {
            _ if is_named || !self.layout.style.offsets || instruction.text.is_none() => true,
            Labels::Targets => false,
            Labels::TargetsAndCalls => matches!(instruction.flow, Flow::Call(_)),
            Labels::All => true,
        }
    }

    fn draw_line(&self, canvas: &mut Canvas<'_>, y: usize, sheet: &Sheet, columns: &Columns<'_>, line: usize) {
        let (annotation, kind, theme, mut x) = (&sheet.annotation, self.layout.percent_type, canvas.theme, 0);
        let instruction = annotation.lines[line].instruction();
        for &(figure, totals, width) in &columns.figures {
            if let Some(weights) = instruction.map(|it| &it.weights).filter(|it| !it.get(totals.event).is_empty()) {
                let text = format!("{:>width$}", figure.text(kind, weights, annotation, totals));
                canvas.put(x, y, &text, theme.share(kind.of(weights, annotation, totals)));
            }
            x += width;
        }
        x = canvas.put(x + 1, y, "│", DIM);
        if self.counts_jumps {
            let count = sheet.jumps_to.get(&line).map(usize::to_string).unwrap_or_default();
            x = canvas.put(x, y, &format!("{count:>JUMPS_WIDTH$}"), PLAIN);
        }
        if let Some(instruction) = instruction.filter(|it| self.has_label(it, sheet, line)) {
            let label = address(instruction, columns.label_style) + ":";
            canvas.put(x, y, &format!("{label:>0$}", columns.label_width), DIM);
        }
        x += columns.label_width;
        if self.layout.lanes > 0 && sheet.arrows.width() > 0 {
            canvas.put(x + 1, y, &sheet.arrows.at(line), DIM);
            let arrow = columns.jump.map(|jump| selected_arrow(jump, line, sheet.arrows.width()));
            canvas.put(x, y, &arrow.unwrap_or_default(), theme.warning());
            x += 1 + sheet.arrows.width();
        }
        self.draw_pieces(canvas, (x + 1, y), sheet, line);
    }

    fn draw_pieces(&self, canvas: &mut Canvas<'_>, (mut x, y): (usize, usize), sheet: &Sheet, line: usize) {
        let (mut all, mut hidden) = (pieces(&sheet.annotation, line, self.layout.style), self.scroll);
        if let ([place, source], true) = (&mut all[..], self.hides_line_numbers)
            && source.role == Role::Source
        {
            place.text.truncate(place.text.len() - place.text.trim_start().len());
            source.text = source.text.trim_start().into();
        }
        for piece in all {
            let style = match piece.role {
                Role::Source => canvas.theme.accent(),
                Role::Place | Role::Inlined | Role::Bytes | Role::Comment => DIM,
                Role::Skid => canvas.theme.warning(),
                _ => PLAIN,
            };
            x = canvas.put(x, y, scrolled(&piece.text, hidden), style);
            hidden = hidden.saturating_sub(piece.text.chars().count());
        }
    }
}

/// In a group, a column has its event's number.
fn heading(figure: Figure, totals: &EventTotals, sheet: &Sheet) -> String {
    let member = sheet.events.iter().position(|it| it.event == totals.event).filter(|_| sheet.events.len() > 1);
    format!("{}{}", figure.heading(), member.map(|member| format!(" {member}")).unwrap_or_default())
}

/// A line's part of the arrow that goes round all others.
fn selected_arrow((from, to): (usize, usize), line: usize, width: usize) -> String {
    let corner = if line == from.min(to) { '┌' } else { '└' };
    match line {
        _ if line == to => format!("{corner}{}>", "─".repeat(width - 1)),
        _ if line == from => format!("{corner}{}", "─".repeat(width)),
        _ if (from.min(to)..from.max(to)).contains(&line) => "│".into(),
        _ => String::new(),
    }
}
