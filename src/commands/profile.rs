//! `tachy profile`.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use tachy_analysis::Shortfall;
use tachy_analysis::profile::{FrameKey, Grouping, Key, MeasureKind, Profile, Query, SortBy};
use tachy_analysis::shape::Shape;
use tachy_render::printable;
use tachy_render::screen::screen;
use tachy_render::trust::trust_text;

use super::record;
use super::report::page::{destination, write_profile};
use crate::destination::Destination;
use crate::exit::Exit;
use crate::flags::Action::Path;
use crate::flags::{Flag, Usage, UsageError, flag, table};
use crate::input::{Input, SHAPE_FLAGS, SymbolOptions};
use crate::terminal;

pub(crate) const USAGE: Usage =
    Usage { name: "profile", operands: "COMMAND...", summary: "Run a program and show where its time goes" };

const FLAGS: &[Flag<Option<PathBuf>>] =
    &[flag("html", Path("FILE", |html, path| *html = Some(path)), "also write a page that works offline")];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut html, mut shape) = Default::default();
    let tables = Box::new([table(FLAGS, &mut html), table(SHAPE_FLAGS, &mut shape)]);
    let own = record::OwnFlags { table: tables, respellings: &[] };
    let mut options = record::Options::parse_beside(&USAGE, args, Some(own))?;
    if options.command.is_empty() && !options.has_target() {
        return Err(
            UsageError("name a program to run, as in `tachy profile ./app`, or a process with -p".into()).into()
        );
    }
    let output = options.output.get_or_insert_with(|| "perf.data".into());
    if output.as_os_str() == "-" || output.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(UsageError("-o: the recording is read back, so it must be an ordinary file".into()).into());
    }
    if html.as_ref().is_some_and(|html| html.as_os_str() == "-") {
        return Err(UsageError("--html: standard output is the program's; name a file".into()).into());
    }
    // Before the run, which may be long.
    let page = html.map(|html| destination(&html, [output.as_path()])).transpose()?;
    if options.is_series() {
        let message = "a profile is of one file; for --switch-output or --timestamp-filename, use `tachy record`";
        return Err(UsageError(message.into()).into());
    }
    if options.omits_samples() {
        return Err(UsageError("-n: a profile needs samples; use `tachy record`".into()).into());
    }
    options.prefer_whole_stacks();
    let (quiet, verbose) = (options.quiet, options.verbose);

    let outcome = match record::record(options)? {
        ControlFlow::Continue(outcome) => outcome,
        ControlFlow::Break(exit) => return Ok(exit),
    };
    let shown = show(outcome.output, page, shape, quiet, verbose).unwrap_or_else(crate::explain);
    Ok(if outcome.exit == Exit::SUCCESS { shown } else { outcome.exit })
}

fn show(path: PathBuf, page: Option<Destination>, shape: Shape, quiet: bool, verbose: bool) -> Result<Exit> {
    let mut input = Input::at(path).forced(true);
    (input.quiet, input.verbose, input.is_fresh) = (quiet, verbose, true);
    let query = Query {
        keys: vec![Key::Symbol],
        children: true,
        trees: Some(FrameKey::Function),
        grouping: Grouping::Apart,
        shape: shape.clone(),
        ..Query::default()
    };
    let (mut profile, summary) = Profile::build(input.session(&SymbolOptions::default().shortened())?, query)
        .map_err(|error| input.failure(error))?;
    profile.sort(&[SortBy::Measure(MeasureKind::Total)]);

    let name = printable(&input.name()).into_owned();
    let flag = if name == "perf.data" { String::new() } else { format!(" -i {}", shlex::try_quote(&name)?) };
    let text = format!(
        "{}Saved in {name}; `tachy report{flag}` shows all of it.\n{}",
        screen(&profile, &summary.tally, terminal::width()),
        trust_text(&profile.trust(&summary), terminal::width()),
    );
    terminal::print(&text)?;
    let is_in_summary = |shortfall: &Shortfall| {
        matches!(shortfall, Shortfall::Stripped { .. } | Shortfall::Generated(..) | Shortfall::Unmapped(_))
    };
    let shortfalls = profile.shortfalls(&summary).into_iter().filter(|shortfall| !is_in_summary(shortfall));
    let exit = input.conclude(&summary, shortfalls);
    page.map(|page| write_profile(&mut input, shape, page)).transpose()?;
    Ok(exit)
}
