//! What is said of a comparison and in what order, whatever the markup.

use tachy_compare::{Change, Contrast, FunctionChange, Functions, Gate, Presence, Unit, Verdict};
use tachy_format::configuration::{Difference, Relevance};

use super::figures::{absolute, amount, change_with_interval, percent, relative, typed_percent};
use super::{Origin, Report, Stop, label};

/// The most functions that are listed in each direction.
const MAX_FUNCTIONS: usize = 10;
/// Longer names and values are cut; the JSON has them whole.
const MAX_NAME: usize = 200;

/// A part of the report. All of its text is untrusted.
pub(super) enum Block {
    /// What the reader came for.
    Conclusion(Vec<String>),
    Paragraph(String),
    Table(Vec<Column>, Vec<Vec<String>>),
    Notes(Vec<String>),
}

/// A heading, which may be empty, and what is under it.
pub(super) struct Column(pub String, pub Holds);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    /// Text that is quoted exactly.
    Names,
    Words,
    Figures,
}

pub(super) fn blocks(report: &Report) -> Vec<Block> {
    let contrasts = &report.comparison.contrasts;
    let mut blocks: Vec<_> = contrasts.iter().flat_map(|contrast| differences(report, contrast.side)).collect();
    let side = |(index, side): (usize, &tachy_compare::Side)| {
        vec![label(index).into(), runs(side.runs.count()), shortened(&side.name)]
    };
    let columns = [Holds::Words, Holds::Figures, Holds::Names].map(|holds| Column(String::new(), holds));
    blocks.push(Block::Table(columns.into(), report.sides.iter().enumerate().map(side).collect()));
    for contrast in contrasts {
        blocks.push(measures(report, contrast));
        blocks.extend(contrast.functions.iter().flat_map(|found| functions(report, contrast.side, found)));
    }
    blocks.push(Block::Notes(method(report).into_iter().chain(report.caveats.notes.iter().cloned()).collect()));
    blocks.extend(contrasts.iter().filter_map(|contrast| conclusion(report, contrast)).map(Block::Conclusion));
    blocks
}

fn runs(count: usize) -> String {
    crate::counted(count, "run")
}

fn shortened(name: &str) -> String {
    name.char_indices().nth(MAX_NAME).map_or_else(|| name.into(), |(end, _)| format!("{}…", &name[..end]))
}

fn differences(report: &Report, side: usize) -> Vec<Block> {
    let (later, mut blocks) = (label(side), Vec::new());
    let of = |relevance| report.differences_of(side).iter().filter(move |found| found.relevance == relevance);
    for (relevance, heading) in [
        (Relevance::Measurement, format!("A and {later} were measured differently, which may explain any change:")),
        (Relevance::Label, format!("A and {later} are labelled differently:")),
    ] {
        let row = |Difference { key, first, second, .. }: &Difference| {
            let value = |value: &Option<String>| value.as_deref().map_or_else(|| "(none)".into(), shortened);
            vec![shortened(key), value(first), value(second)]
        };
        let rows: Vec<_> = of(relevance).map(row).collect();
        if !rows.is_empty() {
            let columns = ["key".into(), "A".into(), later.into()].map(|heading| Column(heading, Holds::Names));
            blocks.extend([Block::Paragraph(heading), Block::Table(columns.into(), rows)]);
        }
    }
    if let count @ 1.. = of(Relevance::Unrecorded).count() {
        blocks.push(Block::Paragraph(format!(
            "Only one of A and {later} has {count} of the configuration's keys, so they may differ in those too."
        )));
    }
    blocks
}

/// The columns that measures and functions share.
fn figure_columns(report: &Report, side: usize) -> [Column; 4] {
    let interval = format!("{} interval", typed_percent(report.comparison.question.confidence));
    ["A".into(), label(side).into(), "change".into(), interval].map(|heading| Column(heading, Holds::Figures))
}

fn figures(change: &Change, [value, interval]: [String; 2]) -> [String; 4] {
    [amount(change.before, &change.measure.unit), amount(change.after, &change.measure.unit), value, interval]
}

fn verdict(change: &Change) -> &'static str {
    match (change.verdict(), change.measure.unit == Unit::Nanoseconds) {
        (Verdict::Higher, true) => "slower",
        (Verdict::Lower, true) => "faster",
        (Verdict::Higher, false) => "higher",
        (Verdict::Lower, false) => "lower",
        (Verdict::NoDifferenceFound, _) => "no difference found",
        (Verdict::TooFewRuns, _) => "too few runs",
    }
}

fn measures(report: &Report, contrast: &Contrast) -> Block {
    let row = |change: &Change| {
        let (name, mut result) = (&change.measure.name, verdict(change).to_owned());
        if report.caveats.estimated.contains(name) {
            result += " (estimate)";
        }
        if report.is_defined_differently(contrast.side, name) {
            result += " (defined differently)";
        }
        [&[shortened(name)][..], &figures(change, relative(change)), &[result]].concat()
    };
    let mut columns = vec![Column("measure".into(), Holds::Names)];
    columns.extend(figure_columns(report, contrast.side));
    columns.push(Column("result".into(), Holds::Words));
    Block::Table(columns, contrast.measures.iter().map(row).collect())
}

fn functions(report: &Report, side: usize, Functions { compared, too_rare }: &Functions) -> Vec<Block> {
    let needed =
        compared.iter().map(|function| &function.change).find(|change| change.verdict() == Verdict::TooFewRuns);
    // Without intervals the largest changes are still worth seeing, each marked as not established.
    let moved = |direction, sign: f64| {
        let has_moved = move |FunctionChange { change, .. }: &&FunctionChange| match needed {
            Some(_) => change.absolute.value * sign > 0.0,
            None => change.verdict() == direction,
        };
        compared.iter().filter(has_moved).collect::<Vec<_>>()
    };
    let (rises, falls) = (moved(Verdict::Higher, 1.0), moved(Verdict::Lower, -1.0));
    let shown = rises.iter().take(MAX_FUNCTIONS).chain(&falls[falls.len().saturating_sub(MAX_FUNCTIONS)..]);
    let row = |FunctionChange { change, presence }: &&FunctionChange| {
        let result = match presence {
            Presence::New => format!("{}, only in {}", verdict(change), label(side)),
            Presence::Gone => format!("{}, only in A", verdict(change)),
            Presence::Both if !change.relative.value.is_finite() => verdict(change).into(),
            Presence::Both => format!("{}, {}", verdict(change), percent(change.relative.value)),
        };
        [&figures(change, absolute(change))[..], &[result, shortened(&change.measure.name)]].concat()
    };
    let rows: Vec<_> = shown.map(row).collect();

    let (count, changed) = (compared.len(), rises.len() + falls.len());
    let sampled = [0, side].map(|side| report.sides[side].functions.count());
    let mut heading = match needed {
        _ if count == 0 => "No function has samples enough to compare".into(),
        Some(change) => {
            format!("No change in a function is established, which takes {} a side", runs(change.runs_needed))
        }
        None if changed == 0 => format!("Functions: no difference found among {count}"),
        None => format!("Functions: {changed} of {count} changed in their own cost a run"),
    };
    heading += &format!(" ({} and {} sampled runs", sampled[0], sampled[1]);
    heading += &if *too_rare > 0 { format!("; {too_rare} more were sampled too rarely).") } else { ").".into() };
    if rows.len() < changed {
        heading += " These changed most; --json has them all.";
    }
    let mut columns = Vec::from(figure_columns(report, side));
    columns.extend([Column("result".into(), Holds::Words), Column("function".into(), Holds::Names)]);
    [Block::Paragraph(heading)].into_iter().chain((!rows.is_empty()).then_some(Block::Table(columns, rows))).collect()
}

fn method(report: &Report) -> Vec<String> {
    let mut notes = vec![match report.origin {
        Origin::Files => {
            "Saved runs were not interleaved, so a change in the machine's load looks like a change in the program."
                .into()
        }
        Origin::Commands { elapsed, stop } => {
            let reason = match stop {
                Stop::Clear => "until the answer was clear",
                Stop::TimeLimit => "until the time limit; a longer --time-limit narrows the intervals",
                Stop::Runs => "as often as was asked",
                Stop::Interrupted => "until interrupted",
            };
            format!("Ran in random order for {:.1} s, {reason}.", elapsed.as_secs_f64())
        }
    }];
    let changes = report.comparison.contrasts.iter().flat_map(|contrast| &contrast.measures);
    let lacking = changes.filter(|change| change.verdict() == Verdict::TooFewRuns);
    if let Some(needed) = lacking.map(|change| change.runs_needed).max() {
        let fix = match report.origin {
            Origin::Files => format!("use `tachy stat record -r {needed}`, or a folder of recordings for each side"),
            Origin::Commands { .. } => "raise --time-limit, or --runs if you gave that".into(),
        };
        notes.push(format!("Intervals for all the measures need {} a side; {fix}.", runs(needed)));
    }
    notes
}

/// The measures in which a change is established, and then the number of such functions.
fn changed(contrast: &Contrast) -> Vec<String> {
    let has_changed = |change: &&Change| matches!(change.verdict(), Verdict::Higher | Verdict::Lower);
    let functions = contrast.functions.iter().flat_map(|functions| &functions.compared);
    let functions = match functions.map(|function| &function.change).filter(has_changed).count() {
        0 => None,
        1 => Some("1 function".into()),
        count => Some(format!("{count} functions")),
    };
    contrast
        .measures
        .iter()
        .filter(has_changed)
        .map(|change| shortened(&change.measure.name))
        .chain(functions)
        .collect()
}

fn conclusion(report: &Report, contrast: &Contrast) -> Option<Vec<String>> {
    let (change, later) = (report.comparison.deciding(contrast)?, label(contrast.side));
    let (name, figure) = (shortened(&change.measure.name), change_with_interval(change));
    let mut lines = vec![match change.verdict() {
        Verdict::Higher | Verdict::Lower => format!("{later} is {} than A: {name} {figure}.", verdict(change)),
        Verdict::NoDifferenceFound => match changed(contrast).join(", ") {
            none if none.is_empty() => format!("No difference found between A and {later}: {name} {figure}."),
            others => format!("{later} differs from A in {others}, but no difference was found in {name}: {figure}."),
        },
        Verdict::TooFewRuns => format!("Too few runs to tell {later} from A."),
    }];
    if let Some((gate, limit)) = contrast.gate.zip(report.comparison.question.fail_above.map(typed_percent)) {
        lines.push(match gate {
            Gate::Above => format!("Failed: a rise of at least {limit} is established."),
            Gate::Below => format!("Passed: a rise of {limit} or more is ruled out."),
            Gate::Undecided => format!("Passed, undecided: a rise of {limit} is neither established nor ruled out."),
            Gate::TooFewRuns => format!("Not checked against the limit of {limit}."),
        });
    }
    Some(lines)
}
