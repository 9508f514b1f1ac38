//! The texts of `mem report` and `c2c report`, as outlines.

use tachy_analysis::memory::{Overview, line_size};
use tachy_analysis::profile::{Detail, FrameKey, Key, Profile, Query};
use tachy_analysis::sharing::{KEYS, Sharing};
use tachy_render::memory::{Limits, layout_text, overview_text};
use tachy_render::sharing::{Layout, is_estimate, sharing_text};

use crate::outline::Line;

/// The rows of a list that are shown before it is opened, and after.
const FIRST_ROWS: usize = 6;
const MOST_ROWS: usize = 100;
/// The structures whose layouts are worked out.
const MOST_LAYOUTS: usize = 20;

/// One query for both views, with the table's filters.
pub(crate) fn query(table: &Profile) -> Query {
    let (base, header) = (table.query(), table.events().header());
    Query {
        keys: KEYS.into_iter().chain([Key::Comm]).collect(),
        filter: base.filter.clone(),
        trees: crate::question::has_stacks(table).then_some(FrameKey::Function),
        accesses: Some(if is_estimate(header) { Detail::Timed } else { Detail::Timeless }),
        own_code: true,
        hide_unresolved: base.hide_unresolved,
        full_dso_paths: base.full_dso_paths,
        full_source_paths: base.full_source_paths,
        ..Query::default()
    }
}

/// A row of a list starts with its share, in a column of its own.
fn is_row(line: &str) -> bool {
    line.trim_start().split_once("%  ").is_some_and(|(share, _)| share.parse::<f64>().is_ok())
}

/// What each event's accesses cost. Long lists open into their rest, and fields into their structures.
pub(crate) fn costs(profile: &Profile, kinds: tachy_format::Operation, width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    for overview in Overview::all(profile, kinds, MOST_ROWS) {
        let text = overview_text(profile, &overview, Limits { rows: MOST_ROWS, percent: 0.0, width });
        let text = text.replace("--layout shows the structures.", "Enter shows a field's structure.");
        let text: Vec<&str> = text.lines().collect();
        lines.extend((!lines.is_empty()).then(Line::default));
        for run in text.chunk_by(|a, b| is_row(a) == is_row(b)) {
            match lines.last_mut().filter(|_| is_row(run[0])) {
                Some(heading) => {
                    heading.is_heading = true;
                    let rows = rows(&heading.text, run, profile, &overview, width);
                    add_list(&mut lines, rows);
                }
                None => lines.extend(run.iter().copied().map(Line::plain)),
            }
        }
    }
    if lines.is_empty() {
        lines.push(Line::plain("No sample is of an access to memory. Record with `tachy mem record`."));
    }
    lines
}

/// Each row of a list with its details. They are in the overview's order.
fn rows(heading: &str, texts: &[&str], profile: &Profile, overview: &Overview<'_>, width: usize) -> Vec<Vec<Line>> {
    let mut rows: Vec<Vec<Line>> = texts.iter().map(|text| vec![Line::plain(*text)]).collect();
    if heading.contains("Costliest code") {
        rows.iter_mut().zip(&overview.all.code).for_each(|(row, code)| row[0].code = Some(code.function.clone()));
    } else if heading.contains("Costliest fields") {
        let (layouts, size) =
            (overview.layouts(profile).take(MOST_LAYOUTS).collect::<Vec<_>>(), line_size(profile.events().header()));
        for (row, (field, _)) in rows.iter_mut().zip(&overview.fields) {
            let layout = layouts.iter().find(|layout| layout.name == *field.type_name);
            let text = layout.map(|layout| layout_text(overview, layout, size, width.saturating_sub(4)));
            row.extend(text.unwrap_or_default().lines().map(|line| Line::plain(format!("  │ {line}"))));
            row[0].details = row.len() - 1;
        }
    }
    rows
}

fn add_list(lines: &mut Vec<Line>, mut rows: Vec<Vec<Line>>) {
    let rest = if rows.len() > FIRST_ROWS + 1 { rows.split_off(FIRST_ROWS) } else { Vec::new() };
    lines.extend(rows.into_iter().flatten());
    let details = rest.iter().map(Vec::len).sum();
    lines.extend((details > 0).then(|| Line { details, ..Line::plain(format!("the next {}", rest.len())) }));
    lines.extend(rest.into_iter().flatten());
}

/// The contended cache lines. Each opens into who touched what, and the fix.
pub(crate) fn contention(profile: &Profile, asked: Option<Layout>, width: usize) -> Vec<Line> {
    let mut layout = asked.map_or_else(|| Layout::usual(profile.events().header(), width), |it| Layout { width, ..it });
    let sharing = Sharing::new(profile, layout.question);
    // What is folded away takes no room, and what is too wide scrolls, so every line is explained in full.
    (layout.question.wants_all, layout.full_names) = (true, true);
    let text = sharing_text(profile, &sharing, &layout);
    let (verdicts, counts) = text.split_at(text.find("\n====").unwrap_or(text.len()));
    let (mut lines, mut contended) = (Vec::new(), sharing.lines.iter());
    for (index, paragraph) in verdicts.trim_end().split("\n\n").enumerate() {
        let mut block: Vec<Line> = paragraph.lines().map(Line::plain).collect();
        match (index > 0).then(|| contended.next()).flatten().filter(|_| !block.is_empty()) {
            Some(line) => {
                let share = 100.0 * line.cost as f64 / sharing.whole.max(1) as f64;
                let costliest = line.uses.iter().max_by_key(|it| it.cost).map(|it| it.function.clone());
                block.iter_mut().for_each(|line| line.code = costliest.clone());
                let text = format!("{share:5.1}%  {}", block[0].text);
                block[0] = Line { details: block.len() - 1, code: costliest, ..Line::heading(text) };
            }
            None => block.push(Line::default()),
        }
        lines.extend(block);
    }
    if !counts.is_empty() {
        lines.push(Line { details: counts.lines().count(), ..Line::heading("Counts and tables, as in perf c2c") });
        lines.extend(counts.lines().map(Line::plain));
    }
    lines
}
