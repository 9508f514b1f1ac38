//! `tachy mem report`.

use std::ffi::OsString;

use anyhow::{Result, bail, ensure};
use tachy_analysis::Shortfall;
use tachy_analysis::memory::{CostedLayout, Overview, line_size};
use tachy_analysis::profile::{Detail, Key, Profile, Query};
use tachy_format::{Header, Operation, SampleType};
use tachy_render::memory::{DumpOptions, Limits, layout_text, overview_json, overview_text, write_dump};
use tachy_render::trust::trust_text;

use crate::commands::report::interactive::{Start, show_from};
use crate::commands::report::{Request, separator, warnings};
use crate::exit::Exit;
use crate::flags::Action::{Optional, Switch, Value};
use crate::flags::{Flag, Usage, UsageError, flag, table};
use crate::input::standard_output;
use crate::terminal;

const USAGE: Usage = Usage {
    name: "mem report",
    operands: "[PART-OF-A-FUNCTION-NAME]",
    summary: "Show which data was waited for. With --sort or another flag that shapes a table, show perf's table",
};

const ROWS: usize = 6;
const ROWS_IN_JSON: usize = 100;
/// Smaller percentages are not worth a line of text.
const LEAST_SHOWN: f64 = 0.5;
const LAYOUTS: usize = 3;

#[derive(Default)]
struct Options {
    kinds: Operation,
    /// `Some` if layouts are asked for, with the type if one is named.
    layout: Option<Option<String>>,
    by_type: bool,
    physical: bool,
    page_sizes: bool,
    dumps: bool,
    separator: Option<String>,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Options>] = &[
    flag("t type", Value("load,store", |o, text| kinds(text).map(|kinds| o.kinds = kinds)), "Only these kinds of access"),
    flag("layout", Optional("TYPE", |o, name| { o.layout = Some(name.map(Into::into)); Ok(()) }), "Show a structure's members, padding, cache lines and costs [the costliest three]"),
    flag("T type-profile", Switch(|o| o.by_type = true), "Show a table with the data's type"),
    flag("p phys-data", Switch(|o| o.physical = true), "Show a table with physical addresses"),
    flag("data-page-size", Switch(|o| o.page_sizes = true), "Show a table with page sizes"),
    flag("x field-separator", Value("TEXT", |o, text| separator(text).map(|text| o.separator = Some(text))), "Show a table with this between its columns"),
    flag("D dump-raw-samples", Switch(|o| o.dumps = true), "Show a line for each sample"),
];

fn kinds(text: &str) -> Result<Operation> {
    let kind = |word: &str| match word.trim().to_ascii_lowercase().as_str() {
        "load" => Ok(Operation::LOAD),
        "store" => Ok(Operation::STORE),
        _ => bail!("give `load`, `store` or both, not `{word}`"),
    };
    text.split(',').map(kind).collect()
}

pub(super) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut own = Options::default();
    let mut request = Request::parse(&USAGE, args, Some(table(FLAGS, &mut own)))?;
    let shapes_table = request.options.shapes_table() || own.by_type;
    let adds_columns = own.physical || own.page_sizes || own.separator.is_some();
    let is_shaped = request.options.shape != Default::default();
    let refuse = |message: &str| Err(UsageError(message.into()).into());
    if request.options.percent_limit.is_some() && (own.dumps || own.layout.is_some()) {
        return refuse("-D and --layout leave nothing out; leave out --percent-limit");
    }
    let is_drawn = request.options.html.is_some() || request.options.interactive == Some(true);
    if is_drawn && (own.dumps || own.layout.is_some()) {
        return refuse("-D and --layout are for text; leave them out, or leave out --html and --tui");
    }
    match (own.dumps, own.layout.is_some()) {
        (true, with_layout) if with_layout || shapes_table || request.options.json || is_shaped => {
            refuse("-D lists samples; leave out --json, --layout and the flags that shape a table")
        }
        (true, _) => dump(request, own),
        (_, true) if shapes_table || adds_columns => {
            refuse("--layout is no table; leave out it or the flags that shape one")
        }
        _ if shapes_table || adds_columns => {
            let keys = [(own.by_type, "type"), (own.physical, "phys_daddr"), (own.page_sizes, "data_page_size")];
            let keys: Vec<&str> = keys.into_iter().filter_map(|(is_asked, key)| is_asked.then_some(key)).collect();
            request.options.use_for_memory(own.kinds, &keys, own.separator)?;
            request.show()
        }
        _ if is_drawn => {
            request.options.memory = Some(own.kinds);
            request.options.check(&request.filter)?;
            if request.options.html.is_some() { request.show() } else { show_from(request, Start::Memory) }
        }
        _ => overview(request, &own),
    }
}

/// Fails for a recording whose samples have no addresses.
pub(super) fn check_recorded(header: &Header, name: &str, command: &str) -> Result<()> {
    let fields = SampleType::ADDR | SampleType::DATA_SRC;
    let has_addresses = header.events().iter().any(|event| event.attr.sample_type.intersects(fields));
    ensure!(has_addresses, "{name} has no data addresses; record with `tachy {command} record`");
    Ok(())
}

fn dump(Request { mut input, symbols, filter, options }: Request, own: Options) -> Result<Exit> {
    let session = input.session(&symbols)?;
    check_recorded(session.header(), &input.name(), "mem")?;
    let Options { kinds, physical, page_sizes, separator, .. } = own;
    let (filter, hide_unresolved) = (filter.for_recording(session.header())?, options.hide_unresolved);
    let options = DumpOptions { filter, kinds, hide_unresolved, physical, page_sizes, separator };
    let summary = write_dump(session, &options, standard_output()?).map_err(|error| input.failure(error))?;
    Ok(input.conclude(&summary, []))
}

fn overview(Request { mut input, symbols, filter, options }: Request, own: &Options) -> Result<Exit> {
    let session =
        input.session(&if options.json { symbols } else { symbols.shortened_for(&filter.filter, &options.shape) })?;
    check_recorded(session.header(), &input.name(), "mem")?;
    let query = Query {
        keys: vec![Key::SourceLine, Key::Symbol],
        filter: filter.for_recording(session.header())?,
        accesses: Some(Detail::ForOverview),
        own_code: true,
        shape: options.shape.clone(),
        hide_unresolved: options.hide_unresolved,
        full_source_paths: options.full_source_paths,
        full_dso_paths: options.verbose,
        ..Query::default()
    };
    let (rows, percent) = match options.percent_limit {
        Some(percent) => (usize::MAX, percent),
        None if options.json => (ROWS_IN_JSON, 0.0),
        None => (ROWS, LEAST_SHOWN),
    };
    let least = if own.layout.is_some() { 0.0 } else { percent };
    let (profile, summary) =
        Profile::build_down_to(session, query, own.kinds, least).map_err(|error| input.failure(error))?;
    let limits = Limits { rows, percent, width: terminal::width() };
    let with_layouts = |overview| {
        let layouts = layouts(&profile, &overview, own, options.json);
        (overview, layouts)
    };
    let overviews: Vec<_> = Overview::down_to(&profile, own.kinds, rows, least).into_iter().map(with_layouts).collect();
    let mut shortfalls = profile.shortfalls(&summary);
    if overviews.is_empty() && shortfalls.iter().all(|it| !matches!(it, Shortfall::NoMatch | Shortfall::NoSamples)) {
        shortfalls.push(Shortfall::NotRecorded("memory accesses of that kind", "`tachy mem record`"));
    }
    if let Some(name) = own.layout.as_ref().filter(|_| overviews.iter().all(|(_, layouts)| layouts.is_empty())) {
        let which = name.as_ref().map_or("a structure".into(), |name| format!("a structure named `{name}`"));
        bail!("no access in {} was attributed to {which}; `tachy mem report` lists the fields that were", input.name());
    }

    let text = if options.json {
        overview_json(&profile, &summary, &warnings(&input, &summary, &shortfalls), &overviews, limits)
    } else {
        let size = line_size(profile.events().header());
        let sections = overviews.iter().flat_map(|(overview, layouts)| match own.layout {
            Some(_) => layouts.iter().map(|layout| layout_text(overview, layout, size, limits.width)).collect(),
            None => vec![overview_text(&profile, overview, limits)],
        });
        let trust = (!options.quiet).then(|| trust_text(&profile.trust(&summary), limits.width));
        sections.chain(trust).collect::<Vec<_>>().join("\n")
    };
    terminal::print(&text)?;
    // The process is about to end, and freeing a large profile takes time.
    drop(overviews);
    std::mem::forget(profile);
    Ok(input.conclude(&summary, shortfalls))
}

fn layouts(profile: &Profile, overview: &Overview<'_>, own: &Options, is_json: bool) -> Vec<CostedLayout> {
    match &own.layout {
        Some(Some(name)) => overview.layouts(profile).filter(|layout| layout.is_named(name)).collect(),
        None if !is_json => Vec::new(),
        _ => overview.layouts(profile).take(LAYOUTS).collect(),
    }
}
