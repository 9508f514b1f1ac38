//! `tachy list`.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::Value as Json;
use tachy_events::{Catalogue, Event};
use tachy_guide::list::{self, Filter, Style};
use tachy_guide::metrics::Listing;
use tachy_guide::pmus;
use tachy_kernel::{Host, Prober, find_or_mount_tracefs, find_tracefs};
use tachy_metrics::Library;
use tachy_render::json::indented_document;

use crate::exit::Exit;
use crate::flags::Action::{Path, Switch, Toggle, Value};
use crate::flags::{self, Flag, Usage, UsageError, flag, table};
use crate::notice::{notice, warning};
use crate::terminal;

pub(crate) const USAGE: Usage = Usage {
    name: "list",
    operands: "[hw|sw|cache|pmu|tracepoint|sdt|metric|metricgroup|GLOB]...",
    summary: "List the events that can be named, and what each counts",
};

struct Options {
    filter: Filter,
    style: Style,
    output: Option<PathBuf>,
    core_kind: Option<String>,
    json: bool,
    names_only: bool,
    pmus: bool,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Options>] = &[
    flag("d desc", Toggle(|o, on| o.style.summary = on), "Show a line of definition (default; --no-desc does not)"),
    flag("v long-desc", Switch(|o| o.style.detail = true), "Show the rest of each definition"),
    flag("details", Switch(|o| o.style.encoding = true), "Show each encoding"),
    flag("deprecated", Switch(|o| o.filter.deprecated = true), "Show deprecated events too"),
    flag("unit", Value("PMU", |o, pmu| { o.filter.pmu = Some(pmu.into()); Ok(()) }), "Only this PMU"),
    flag("cputype", Value("KIND", |o, kind| { o.core_kind = Some(kind.into()); Ok(()) }), "Only the PMU of this kind of core, such as atom"),
    flag("pmus", Switch(|o| o.pmus = true), "Show what each PMU can do, and how that was learned"),
    flag("raw-dump", Switch(|o: &mut Options| o.names_only = true), "Print only the names of the events that open")
        .differs("events that cannot be opened here are left out"),
    flag("j json", Switch(|o| o.json = true), "Print JSON"),
    flag("o output", Path("FILE", |o, path| o.output = Some(path)), "Write here"),
    flag("debug", Switch(|o: &mut Options| o.style.encoding = true), "The same as --details")
        .differs("it shows each encoding, where perf traces its own code"),
];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let style = Style { summary: true, detail: false, encoding: false };
    let mut options = Options {
        filter: Filter::default(),
        style,
        output: None,
        core_kind: None,
        json: false,
        names_only: false,
        pmus: false,
    };
    let words = flags::parse_anywhere(&USAGE, args, &mut [table(FLAGS, &mut options)])?;
    if options.names_only && (options.json || options.pmus) {
        return Err(UsageError("--raw-dump prints only names, so it cannot go with --json or --pmus".into()).into());
    }
    let Options { style, filter, .. } = &options;
    if options.pmus && (!style.summary || style.detail || style.encoding || filter.deprecated) {
        bail!(UsageError("--no-desc, --long-desc, --details and --deprecated are about events, not --pmus".into()));
    }
    for word in &words {
        options.filter.add(&word.to_string_lossy()).map_err(UsageError)?;
    }
    let host = Host::running()?;
    if let (None, Some(kind)) = (&options.filter.pmu, &options.core_kind) {
        options.filter.pmu = Some(pmu_of_kind(host.catalogue(), kind)?);
    }
    let (catalogue, prober) =
        (with_tracepoints(&host, &options)?, Prober::new(&host).map_err(tachy_kernel::Error::cause_and_fix));
    let text = if options.pmus {
        of_pmus(&catalogue, &prober, &words, &options)?
    } else {
        of_events(&catalogue, &prober, &options)?
    };
    options.output.as_deref().map(crate::destination::refuse_recording).transpose()?;
    match options.output {
        Some(path) => tachy_files::overwrite(&path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))?,
        None => terminal::print(&text)?,
    }
    Ok(Exit::SUCCESS)
}

/// `atom` is the PMU `cpu_atom`.
fn pmu_of_kind(catalogue: &Catalogue, kind: &str) -> Result<String> {
    let is_it = |name: &&String| name.eq_ignore_ascii_case(kind) || name.eq_ignore_ascii_case(&format!("cpu_{kind}"));
    let found = catalogue.pmus().listed().map(|pmu| &pmu.name).find(is_it).cloned();
    found
        .with_context(|| format!("--cputype: there is no PMU `{kind}` or `cpu_{kind}`; `tachy list --pmus` shows them"))
}

/// A way to try events, or the cause and the fix of there being none.
type Probing<'a> = Result<Prober<'a>, (String, String)>;

/// tracefs is mounted only for those who ask for tracepoints, and not to complete a word in a shell.
fn with_tracepoints(host: &Host<'_>, options: &Options) -> Result<Catalogue> {
    let mut catalogue = host.catalogue().clone();
    if options.filter.asks_for_tracepoints() && !options.pmus && !options.names_only {
        catalogue.tracefs = Some(find_or_mount_tracefs(&mut notice)?);
        return Ok(catalogue);
    }
    match find_tracefs().and_then(|tracefs| Ok(tracefs.read("events/header_page").map(|_| tracefs)?)) {
        Ok(tracefs) => catalogue.tracefs = Some(tracefs),
        Err(error)
            if options.filter.is_open() && options.filter.pmu.is_none() && !options.pmus && !options.names_only =>
        {
            let (cause, fix) = error.cause_and_fix();
            notice(format_args!("tracepoints are left out: {cause}; {fix}"));
        }
        Err(_) => {}
    }
    Ok(catalogue)
}

fn of_events(catalogue: &Catalogue, prober: &Probing<'_>, options: &Options) -> Result<String> {
    let obstacle = |event: &Event| match prober {
        Ok(prober) => prober.obstacle(event),
        Err(obstacle) => Some(obstacle.clone()),
    };
    let (library, only_metrics) = (Library::new(catalogue)?, options.filter.is_only_for_metrics());
    let metrics = Listing::new(&library, &options.filter);
    let mut entries = if only_metrics { Vec::new() } else { list::entries(catalogue, &options.filter, &obstacle)? };
    if options.filter.asks_for_markers() {
        let cached = tachy_probe::cache::markers(&tachy_probe::Search::from_environment());
        if cached.is_empty() && !options.names_only {
            notice("no file in the build-id cache has markers; add one with `tachy buildid-cache --add FILE`");
        }
        entries.extend(list::markers(&cached, &options.filter));
    }
    if entries.is_empty() && metrics.is_empty() && !options.names_only {
        notice("no event matches; `tachy list` shows them all");
    }
    Ok(match options {
        Options { json: true, .. } => indented_document(Json::from([list::json(&entries), metrics.json()].concat())),
        Options { names_only: true, .. } if only_metrics => metrics.names(),
        Options { names_only: true, .. } => list::names(&entries),
        _ if entries.is_empty() || metrics.is_empty() => {
            list::text(&entries, options.style) + &metrics.text(options.style)
        }
        _ => list::text(&entries, options.style) + "\n" + &metrics.text(options.style),
    })
}

fn of_pmus(catalogue: &Catalogue, prober: &Probing<'_>, words: &[OsString], options: &Options) -> Result<String> {
    if let Err((cause, fix)) = prober {
        warning(format_args!("nothing can be probed: {cause}; {fix}"));
    }
    let is_called = |name: &str, word: &OsString| {
        let mut filter = Filter::default();
        word == name || filter.add(&word.to_string_lossy()).is_ok() && filter.matches(name)
    };
    let is_of_unit = |name: &str| options.filter.pmu.as_ref().is_none_or(|pmu| name.contains(pmu));
    let is_wanted =
        |name: &str| is_of_unit(name) && (words.is_empty() || words.iter().any(|word| is_called(name, word)));
    let all: Vec<_> = catalogue.pmus().listed().map(|pmu| &pmu.name[..]).chain(["kernel"]).collect();
    let unit = options.filter.pmu.as_ref().filter(|_| !all.iter().any(|name| is_of_unit(name)));
    let stray = words.iter().find(|word| !all.iter().any(|name| is_of_unit(name) && is_called(name, word)));
    if let Some(word) = unit.map(Into::into).or(stray.map(|word| word.to_string_lossy())) {
        bail!("--pmus: no PMU matches `{word}`; choose from {}", all.join(", "));
    }
    let descriptions = pmus::describe(catalogue, prober.as_ref().ok(), is_wanted);
    Ok(if options.json {
        indented_document(pmus::json(&descriptions))
    } else {
        pmus::text(&descriptions, terminal::width())
    })
}
