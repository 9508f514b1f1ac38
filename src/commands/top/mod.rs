//! `tachy top`: `record` and `report` at once.

mod options;
mod source;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{Sender, channel};

use anyhow::{Result, bail, ensure};
use options::{FLAGS, Options};
use source::Source;
use tachy_analysis::annotate::{Annotator, Function};
use tachy_analysis::profile::{EventTotals, Key, Live, Profile, Query};
use tachy_analysis::{Session, Shortfall, Summary};
use tachy_format::{Attr, AttrFlags, Event};
use tachy_render::annotate::write_text;
use tachy_render::inspect::{self, FileFacts};
use tachy_render::{printable, report};
use tachy_tui::{AnnotationSettings, Ending, Feed, Snapshot};

use super::report::{Plan, Request};
use super::{annotate, record};
use crate::exit::Exit;
use crate::flags::{self, Usage, UsageError, table};
use crate::input::{SHAPE_FLAGS, SYMBOL_FLAGS, SymbolOptions, output_failure};
use crate::notice::notice;
use crate::terminal;

pub(crate) const USAGE: Usage =
    Usage { name: "top", operands: "", summary: "Show where time is going now, on the machine or in a process" };

const USUAL_ROWS: usize = 20;
/// The lines of a table that are not rows, with some to spare for warnings.
const OTHER_LINES: usize = 10;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// All that an update is made from, besides the samples.
struct View {
    options: Options,
    plan: Plan,
    annotation: AnnotationSettings,
    source: Source,
    /// The recorder's, so far.
    notices: Vec<String>,
}

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let (mut options, mut shape, mut symbols) = <(Options, _, SymbolOptions)>::default();
    let tables = [table(FLAGS, &mut options), table(SHAPE_FLAGS, &mut shape), table(SYMBOL_FLAGS, &mut symbols)];
    flags::parse(&USAGE, args, &mut { tables })?;
    let mut request = Request::parse(&USAGE, options.for_report.clone(), None)?;
    request.options.shape = shape;
    let prints = options.prints();
    if prints && request.options.interactive == Some(true) {
        return Err(UsageError(
            "-E, -f, --sym-annotate and --updates are for text; leave them out, or leave out --tui".into(),
        )
        .into());
    }
    let is_interactive = !prints && request.options.is_interactive();
    ensure!(!is_interactive || io::stdout().is_terminal(), "--tui needs a terminal; use --stdio");

    let recording = record::Options::parse(&USAGE, options.for_record.clone())?;
    let settings =
        recording.into_settings(&|message| notice(message)).map_err(|error| UsageError(error.to_string()))?;
    let symbols = symbols.shortened_for(&request.filter.filter, &request.options.shape).settings()?;
    let (source, recording) = Source::start(settings)?;
    let session = request.input.session_of(recording, symbols);
    let plan = Plan::for_top(&request.options, &request.filter, &session)?;
    let browser = request.options.browser_settings();
    let view = View { options, plan, annotation: browser.annotation.clone(), source, notices: Vec::new() };
    if is_interactive { browse(view, session, browser) } else { print(view, session) }
}

/// Follows the recording on a thread that is not waited for, since the recorder does not end unless its target does.
fn follow(
    session: Session,
    mut view: View,
    query: Query,
    outcome: Sender<Result<()>>,
    watch: impl FnOnce(&mut View, &mut Live<'_>) -> Result<bool> + Send + 'static,
) {
    std::thread::spawn(move || {
        let followed = Profile::follow(session, &query, |live| match watch(&mut view, live) {
            Ok(true) => {}
            other => _ = outcome.send(other.map(drop)),
        });
        _ = outcome.send(view.source.finish().and(followed.map_err(Into::into)));
    });
}

fn print(view: View, session: Session) -> Result<Exit> {
    let query = match view.options.annotated {
        Some(_) => tachy_tui::gathering_once(&view.plan.query, session.header()),
        None => view.plan.query.clone(),
    };
    let (sender, outcome) = channel();
    follow(session, view, query, sender, |view, live| {
        for _ in 0..view.options.updates.map_or(usize::MAX, usize::from) {
            let is_running = live.wait(view.options.delay);
            let (profile, summary) = live.update(view.options.zeroes);
            terminal::print(&view.text(profile, &summary, is_running).map_err(output_failure)?)?;
            if !is_running {
                return Ok(true);
            }
        }
        Ok(false)
    });
    outcome.recv()?.map(|()| Exit::SUCCESS)
}

fn browse(view: View, session: Session, settings: tachy_tui::Settings) -> Result<Exit> {
    let settings = tachy_tui::Settings { title: "top".into(), is_live: true, zeroes: view.options.zeroes, ..settings };
    let (query, (feed, browser)) =
        (tachy_tui::gathering_once(&view.plan.query, session.header()), tachy_tui::browser(settings));
    let (mut header, facts) = (Vec::new(), FileFacts { modified: None, data: session.recording().data_section() });
    inspect::write_header(&mut header, session.events(), &facts, true)?;
    let (sender, outcome) = channel();
    follow(session, view, query, sender, move |view, live| {
        Ok(view.feed(live, &feed, &String::from_utf8_lossy(&header)))
    });
    match browser.run()? {
        Ending::Quit => Ok(Exit::SUCCESS),
        Ending::Signal(signal) => Ok(Exit::Signal(signal)),
        Ending::Closed => {
            let Ok(outcome) = outcome.recv() else { bail!("sampling ended unexpectedly") };
            outcome?;
            notice("what was watched has ended");
            Ok(Exit::SUCCESS)
        }
    }
}

impl View {
    /// Returns whether the recording has ended, rather than the browser.
    fn feed(&mut self, live: &mut Live<'_>, feed: &Feed, header: &str) -> bool {
        // The first update comes soon, so that the screen is not empty for long.
        let (mut delay, mut is_frozen) = (self.options.delay / 4, false);
        while live.wait(std::mem::replace(&mut delay, self.options.delay)) {
            for request in feed.requests.try_iter() {
                match request {
                    tachy_tui::Request::Zero(zeroes) => self.options.zeroes = zeroes,
                    tachy_tui::Request::Freeze(freezes) => is_frozen = freezes,
                    tachy_tui::Request::Quit => return false,
                }
            }
            if is_frozen {
                live.skip();
                continue;
            }
            let (gathered, summary) = live.update(self.options.zeroes);
            let profile = gathered.refine(self.plan.query.clone());
            let (status, warnings) = self.remarks(&profile, &summary);
            let mut snapshot = Snapshot::new(profile, self.plan.order.clone(), self.plan.layout.clone());
            (snapshot.status, snapshot.warnings, snapshot.header) = (status, warnings, header.into());
            snapshot.summary = Some(summary.into());
            feed.show(snapshot);
        }
        true
    }

    fn text(&mut self, mut profile: Profile, summary: &Summary, is_running: bool) -> io::Result<String> {
        let screen = rustix::termios::tcgetwinsize(io::stdout()).ok().filter(|size| size.ws_row > 0);
        let fits = screen.map(|size| usize::from(size.ws_row).saturating_sub(OTHER_LINES).max(1));
        let mut instructions = Vec::new();
        if let Some(name) = &self.options.annotated {
            self.annotate(&mut instructions, name, &profile, summary)?;
            profile = profile.refine(self.plan.query.clone());
        }
        profile.sort(&self.plan.order);
        let (status, warnings) = self.remarks(&profile, summary);
        self.options.count_filter.inspect(|count| profile.keep_sampled_over(*count));
        profile.keep_first(self.options.entries.map(usize::from).or(fits).unwrap_or(USUAL_ROWS));
        let mut text = Vec::from(if terminal::is_interactive() { CLEAR_SCREEN } else { "" });
        let ending = (!is_running).then(|| "what was watched has ended".to_string());
        for line in [status].into_iter().chain(warnings).chain(ending) {
            writeln!(text, "# {}", printable(&line))?;
        }
        report::write_tables(&mut text, &profile, &summary.tally, &self.plan.layout)?;
        Ok(String::from_utf8_lossy(&[text, instructions].concat()).into())
    }

    fn annotate(&self, out: &mut Vec<u8>, name: &str, gathered: &Profile, summary: &Summary) -> io::Result<()> {
        let Query { filter, grouping, .. } = self.plan.query.clone();
        let profile = gathered.refine(Query { keys: vec![Key::Address], filter, grouping, ..Query::default() });
        let Ok(functions) = annotate::named(Function::all(&profile), Some(name), "") else {
            return writeln!(out, "# there are no samples in a function `{}` now", printable(name));
        };
        let mut annotator = Annotator::new(summary, self.annotation.options.clone());
        for function in &functions {
            let annotation = annotator.annotate(&profile, function);
            let has_samples =
                |events: &&[EventTotals]| events.iter().any(|it| !function.total.get(it.event).is_empty());
            let mut tables = profile.tables().iter().map(|table| &table.events[..]).filter(has_samples);
            tables.try_for_each(|events| write_text(out, &profile, &annotation, events, &self.annotation.layout))?;
        }
        Ok(())
    }

    /// The line of figures, and the warnings.
    fn remarks(&mut self, profile: &Profile, summary: &Summary) -> (String, Vec<String>) {
        self.notices.extend(self.source.notices.try_iter());
        let events = profile.events();
        let describe = |event: &Event| format!("{} {}", events.name(event), pace(&event.attr));
        let sampled = events.header().events().iter().filter(|event| !event.attr.is_dummy());
        let mut trust = profile.trust(summary).lines().into_iter();
        let status =
            format!("{}. {}", Vec::from_iter(sampled.map(describe)).join(", "), trust.next().unwrap_or_default());
        let shortfalls = summary.symbol_shortfalls().into_iter().chain(profile.shortfalls(summary));
        // The trust summary has the names that are missing, and a quiet moment is no fault.
        let is_news =
            |it: &Shortfall| matches!(it, Shortfall::Symbols(_) | Shortfall::NotRecorded(..) | Shortfall::NoMatch);
        let findings = trust.map(|line| line.trim_start().to_string());
        let warnings =
            self.notices.iter().cloned().chain(findings).chain(shortfalls.filter(is_news).map(|it| it.to_string()));
        (status, warnings.collect())
    }
}

fn pace(attr: &Attr) -> String {
    let precision = match attr.precise_ip() {
        level @ 1.. if attr.kind != Attr::SOFTWARE => format!(", asked for precise level {level}"),
        _ => String::new(),
    };
    match attr.flags.contains(AttrFlags::FREQ) {
        true => format!("at {} Hz{precision}", attr.sample_period),
        false => format!("once in {}{precision}", attr.sample_period),
    }
}
