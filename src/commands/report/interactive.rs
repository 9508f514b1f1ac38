//! `report` in a terminal.

use std::io::{self, IsTerminal};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, mpsc};

use anyhow::{Result, bail, ensure};
use tachy_analysis::profile::{Cell, Key, Profile, Query};
use tachy_analysis::{Progress, Shortfall, Summary};
use tachy_render::inspect;
use tachy_render::report::Field;
pub(crate) use tachy_tui::Start;
use tachy_tui::{Ending, Feed, Settings, Snapshot};

use super::Request;
use super::plan::Plan;
use crate::exit::Exit;
use crate::input::{Input, file_facts};

/// Chooses the function that is annotated first, from a profile of instructions.
pub(crate) type Choose = Box<dyn FnOnce(&Profile) -> Result<Option<Cell>> + Send>;

/// What is said once the terminal has been given back.
struct Conclusion {
    request: Arc<Request>,
    summary: Arc<Summary>,
    shortfalls: Vec<Shortfall>,
}

/// Browses a recording, from one of its views.
pub(in crate::commands) fn show_from(request: Request, start: Start) -> Result<Exit> {
    let settings = Settings { start, ..request.options.browser_settings() };
    browse(request, settings, None)
}

/// The same with settings for that view. The title is filled in.
pub(in crate::commands) fn browse(request: Request, settings: Settings, choose: Option<Choose>) -> Result<Exit> {
    ensure!(io::stdout().is_terminal(), "--tui needs a terminal, and standard output is not one; use --stdio");
    let path = request.input.path();
    ensure!(path != "-" || !io::stdin().is_terminal(), "standard input is the terminal; pipe a recording into `-i -`");
    let is_piped = request.input.paths().any(|path| path == "-" || path.exists() && version(path).is_none());
    let title = request.input.title();
    let needs_accesses = matches!(settings.start, Start::Memory | Start::Sharing);
    let (feed, browser) = tachy_tui::browser(Settings { title, is_piped, ..settings });
    let (sender, outcome) = mpsc::channel();
    // Not waited for, so that quitting does not wait for a large file or a silent pipe.
    std::thread::spawn(move || match load(request, &feed, needs_accesses, choose) {
        Ok((snapshot, conclusion)) => {
            let _ = sender.send(Ok(conclusion));
            feed.show(snapshot);
        }
        Err(error) => _ = sender.send(Err(error)),
    });
    match (browser.run()?, outcome.try_recv().ok().transpose()?) {
        (Ending::Signal(signal), _) => Ok(Exit::Signal(signal)),
        (_, Some(Conclusion { request, summary, shortfalls })) => Ok(request.input.conclude(&summary, shortfalls)),
        (Ending::Quit, None) => Ok(Exit::SUCCESS),
        (Ending::Closed, None) => bail!("reading the recording ended unexpectedly"),
    }
}

/// What tells a file from another of its name.
type Version = (u64, u64, i64, i64);

fn versions(input: &Input) -> Option<Vec<Version>> {
    input.paths().map(version).collect()
}

/// `None` for what cannot be read twice.
fn version(path: &Path) -> Option<Version> {
    let file = if path.is_dir() { path.join("data") } else { path.into() };
    let metadata = file.metadata().ok().filter(|metadata| path != "-" && metadata.is_file())?;
    Some((metadata.ino(), metadata.size(), metadata.mtime(), metadata.mtime_nsec()))
}

fn load(
    mut request: Request,
    feed: &Feed,
    needs_accesses: bool,
    choose: Option<Choose>,
) -> Result<(Snapshot, Conclusion)> {
    if choose.is_none() && !needs_accesses {
        request.input.allow_several(&request.symbols, request.options.itrace, request.options.is_about_memory())?;
    }
    let session = request.options.prepare(request.input.session(&request.symbols)?)?;
    let (Request { input, filter, options, .. }, opened) = (&request, versions(&request.input));
    input.require_samples(session.header())?;
    ensure!(
        !needs_accesses || tachy_tui::has_accesses(session.header()),
        "{} has no data addresses; record with `tachy mem record`",
        input.name()
    );
    // Of several, only the first could be watched.
    if !input.are_several() {
        feed.watch(session.progress());
    }
    let mut header = Vec::new();
    inspect::write_header(&mut header, session.events(), &file_facts(input, session.recording()), true)?;

    let Plan { query, order, mut layout, keys, .. } = Plan::new(options, filter, &session)?;
    restore_columns(&mut layout.fields, keys);

    let mut wider = match opened {
        Some(_) => tachy_tui::gathering(&query),
        None => tachy_tui::gathering_once(&query, session.header()),
    };
    wider.keys.extend(choose.is_some().then_some(Key::Address));
    wider.accesses.take_if(|_| input.are_several());
    let has_accesses = wider.accesses.is_some();
    let has_addresses = wider.keys.contains(&Key::Address) && !query.branches;
    let (gathered, summary) = input.gather(session, wider, filter)?;
    let profile = gathered.refine(query);
    let (shortfalls, mut trust) = (profile.shortfalls(&summary), profile.trust(&summary).lines().into_iter());

    let annotated = choose.map(|choose| choose(&profile)).transpose()?.flatten();
    let mut snapshot = Snapshot::new(profile, order, layout);
    snapshot.annotated = annotated;
    snapshot.status = trust.next().unwrap_or_default();
    let caveats = summary.caveats.iter().map(|caveat| format!("when this was recorded: {caveat}"));
    let findings = trust.map(|line| line.trim_start().to_string());
    snapshot.warnings = findings.chain(super::warnings(input, &summary, &shortfalls)).chain(caveats).collect();
    let summary = Arc::new(summary);
    (snapshot.header, snapshot.summary) = (String::from_utf8_lossy(&header).into(), Some(summary.clone()));
    let request = Arc::new(request);
    let (again, gathered) = (request.clone(), has_addresses.then_some(gathered));
    snapshot.reread = Some(Arc::new(move |query, watch| match (&gathered, &opened) {
        (Some(gathered), _) if has_accesses || query.accesses.is_none() => Ok(gathered.refine(query)),
        (_, None) => Err("This view must read the samples again, which a pipe cannot be; save it to a file.".into()),
        _ if versions(&again.input) == opened => reread(&again, query, watch).map_err(|error| format!("{error:#}")),
        _ => Err(format!("{} has changed since it was opened; open it again.", again.input.title())),
    }));
    Ok((snapshot, Conclusion { request, summary, shortfalls }))
}

fn reread(request: &Request, query: Query, watch: &dyn Fn(Progress)) -> Result<Profile> {
    let Request { input, symbols, filter, options } = request;
    let session = input.session_of(Input::at(input.path().into()).forced(input.is_forced).open()?, symbols.settings()?);
    // The memory views count each access of a hardware trace once, whatever events the table was given.
    let session = if query.accesses.is_some() { session } else { options.prepare(session)? };
    watch(session.progress());
    Ok(input.gather(session, query, filter)?.0)
}

/// Text moves a column that has one value above the table. Here it stays, since zooming goes by columns.
fn restore_columns(fields: &mut Vec<Field>, keys: Vec<Field>) {
    let moved = keys.into_iter().filter(|key| !fields.contains(key));
    let (last, first): (Vec<_>, Vec<_>) = moved.partition(|field| field.key() == Some(Key::Symbol));
    let first_key = fields.iter().position(|field| field.key().is_some()).unwrap_or(fields.len());
    fields.splice(first_key..first_key, first);
    fields.extend(last);
}
