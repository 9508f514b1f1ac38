//! `annotate` as text or JSON.

use std::cmp::Reverse;
use std::io::{self, BufWriter, Write};

use anyhow::{Result, bail};
use tachy_analysis::Filter;
use tachy_analysis::annotate::{Annotation, Annotator, Function, Warning};
use tachy_analysis::profile::{Cell, EventTotals, Profile};
use tachy_render::annotate::{JsonWriter, function_name, write_text};
use tachy_render::printable;
use tachy_tui::AnnotationSettings;

use super::Request;
use super::options::Options;
use crate::commands::report::warnings;
use crate::exit::Exit;
use crate::flags::suggestion;
use crate::input::{output_failure, standard_output};
use crate::notice::warning;

/// How many functions are offered for a name that is a part of several.
const MAX_OFFERED: usize = 5;

pub(super) fn show(mut request: Request) -> Result<Exit> {
    let (session, query) = request.open()?;
    let Request { input, filter, options, .. } = &request;
    let (profile, summary) = input.gather(session, query, filter)?;
    let shortfalls = profile.shortfalls(&summary);
    let functions = named(Function::all(&profile), options.symbol.as_deref(), &input.name())
        .inspect_err(|_| _ = input.conclude(&summary, shortfalls.clone()))?;

    let AnnotationSettings { options: model, layout } = options.settings();
    let (mut annotator, mut stale) = (Annotator::new(&summary, model), Vec::<Warning>::new());
    let chosen = in_order(&profile, &functions, options);
    let (mut shown, has_none_large) = (0, chosen.is_empty() && !functions.is_empty());
    let annotations = chosen.into_iter().map(|(function, events)| (annotator.annotate(&profile, function), events));
    let mut annotations = annotations.filter(|(it, _)| !options.skips_missing || it.has_code()).inspect(|(it, _)| {
        shown += 1;
        note_stale(it, &mut stale);
    });
    let mut out = BufWriter::with_capacity(1 << 16, standard_output()?);
    let mut write = || -> io::Result<()> {
        if options.json {
            let warnings = warnings(input, &summary, &shortfalls);
            let mut json = JsonWriter::begin(&mut out, (&profile, &summary), &warnings, layout.percent_type)?;
            annotations.try_for_each(|(annotation, events)| json.add(&annotation, events))?;
            json.finish()?;
        } else {
            let trust = profile.trust(&summary).lines();
            trust.iter().filter(|_| !options.quiet).try_for_each(|line| writeln!(out, "# {}", printable(line)))?;
            annotations.try_for_each(|(it, events)| write_text(&mut out, &profile, &it, events, &layout))?;
        }
        out.flush()
    };
    write().map_err(output_failure)?;
    if !options.quiet {
        stale.iter().for_each(warning);
        if has_none_large {
            warning("no function reaches --percent-limit; lower it");
        } else if shown == 0 && !functions.is_empty() {
            warning("the code of no function can be had; leave out --skip-missing to see why");
        }
    }
    Ok(input.conclude(&summary, shortfalls))
}

fn note_stale(annotation: &Annotation, stale: &mut Vec<Warning>) {
    for warning in annotation.warnings.iter().filter(|warning| warning.is_stale_source()) {
        if !stale.contains(warning) {
            stale.push(warning.clone());
        }
    }
}

/// The functions of a name, which for C++ may lack its parameters, or of a sampled address such as `app+0x17a7`.
/// Without one, all of them.
pub(crate) fn named(all: Vec<Function>, name: Option<&str>, recording: &str) -> Result<Vec<Function>> {
    let Some(name) = name else { return Ok(all) };
    let filter = Filter { symbols: vec![name.into()], ..Filter::default() };
    let is_it = |function: &Function| match &function.cell {
        Cell::Function { name, .. } => filter.allows_code(None, Some(name)),
        unnamed => function.unnamed_cells().chain([unnamed.clone()]).any(|cell| function_name(&cell) == name),
    };
    let (found, mut others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_it);
    if !found.is_empty() {
        return Ok(found);
    }
    others.sort_by_key(|it| Reverse(it.total.events().map(|event| it.total.get(event).samples).sum::<u64>()));
    let names: Vec<String> = others.iter().map(|function| function_name(&function.cell)).collect();
    let longer = names.iter().filter(|other| other.contains(name)).take(MAX_OFFERED);
    let offer = match longer.map(|other| format!("`{other}`")).collect::<Vec<_>>().join(" or ") {
        list if list.is_empty() => suggestion(name, names.iter().map(String::as_str)),
        list => format!(" (did you mean {list}?)"),
    };
    bail!(
        "{recording} has no samples in a function `{name}`{offer}; `tachy report --no-children` lists those that have, and an inlined function's are its caller's"
    )
}

/// For each table, its functions from the hottest down.
fn in_order<'a>(
    profile: &'a Profile,
    functions: &'a [Function],
    options: &Options,
) -> Vec<(&'a Function, &'a [EventTotals])> {
    let mut all = Vec::new();
    for events in profile.tables().iter().map(|table| &table.events[..]) {
        let reaches_limit = |function: &&Function| {
            let mut weights = events.iter().map(|totals| (function.total.get(totals.event), totals.all));
            weights.any(|(own, whole)| !own.is_empty() && own.percent_of(whole) >= options.percent_limit)
        };
        let mut chosen: Vec<&Function> = functions.iter().filter(reaches_limit).collect();
        chosen.sort_by_cached_key(|it| Reverse(events.iter().map(|of| it.total.get(of.event)).collect::<Vec<_>>()));
        all.extend(chosen.into_iter().map(|function| (function, events)));
    }
    all
}
