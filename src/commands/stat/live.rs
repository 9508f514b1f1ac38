//! Getting ready to count.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use tachy_counts::{Aggregation, Settings, Topology};
use tachy_kernel::{FrozenOnSmi, Host, Notice, NoticeLog, Signals, Subject, Tagging, Target, machine};

use super::display::Display;
use super::launch::Launcher;
use super::options::Options;
use super::runs::Runs;
use super::saver::Saver;
use super::view::View;
use super::{events, metrics};
use crate::commands::record::control;
use crate::exit::Exit;
use crate::flags::UsageError;
use crate::notice::notice;

/// Counts and prints, and saves the counts at the path of `saving`, with its tags.
pub(super) fn count(options: &Options, view: &View, saving: Option<(PathBuf, Tagging)>) -> Result<Exit> {
    let target = options.target(view, saving.is_some()).map_err(|error| UsageError(error.to_string()))?;
    view.layout()?;
    let control = control::open(options.control.as_deref())?;
    let host = Host::running()?;
    let log = NoticeLog::default();
    // Before signals are held back, as a FIFO waits here for its reader.
    let saver = saving.map(|(path, tagging)| Saver::new(&host, &path, &tagging, options, &target, &log)).transpose()?;
    let is_piped = saver.as_ref().is_some_and(Saver::is_stdout);
    ensure!(!(is_piped && view.uses_stdout()), "the recording goes to standard output, so counts cannot; give -o FILE");
    let launcher = Launcher::new(is_piped);
    let mut notices = Vec::new();
    let metrics = options.metrics.plan(&host, &target)?;
    let groups = events::resolve(&host, options, &target, &metrics.groups, &mut |message| notices.push(message))?;
    events::check_by_thread(&groups, view, &target)?;
    let mut settings = settings(&host, options, view, &target, saver.as_ref())?;
    let plan = events::plan(&host, groups, options, &target, view.verbose > 1, &mut |message| notices.push(message))?;
    settings.metrics = metrics::confirm(metrics, plan.counters(), view.verbose > 0)?.to_stored();
    let mut display = Display::new(view, &settings, host.catalogue().cpu().clone())?;
    display.only_metrics = view.metric_only.unwrap_or(options.metrics.topdown_level.is_some() || options.measures_smi);
    // The pipe's reader prints them.
    display.is_silent |= is_piped && view.shares_stderr();
    display.has_defaults = options.events.is_empty() && options.metrics.is_empty();
    display.hides_zeros = target.subject == Subject::Tasks { processes: Vec::new(), threads: Vec::new() };
    let (may_remark, hides_uncountable) = (display.may_remark(), display.hides_uncountable());
    if let Some(lack) = settings.topology.lacks(settings.aggregation).filter(|_| may_remark) {
        notice(format_args!("this machine does not say {lack}, so `L0-ID-1` stands for all of a die's"));
    }
    let mut tell = |message: Notice| {
        let is_wanted = match message {
            // The events' names say these too.
            Notice::AlwaysZero(_) => may_remark && !hides_uncountable,
            Notice::UserModeOnly => may_remark,
            _ => !view.quiet,
        };
        is_wanted.then(|| notice(message));
    };
    let notify = &mut log.keeping(&mut tell);
    notices.into_iter().for_each(&mut *notify);

    let signals = Signals::hold()?;
    // Only now, since a signal must not leave the machine's setting changed.
    let frozen = options.measures_smi.then(|| FrozenOnSmi::new(&host)).transpose()?;
    let (host, plan, settings, log) = (&host, &plan, &settings, &log);
    Runs {
        host,
        plan,
        options,
        settings,
        launcher,
        signals,
        control,
        log,
        notify,
        saver,
        display,
        setup: None,
        _frozen: frozen,
    }
    .perform(view.quiet)
}

fn settings(
    host: &Host<'_>,
    options: &Options,
    view: &View,
    target: &Target,
    saver: Option<&Saver<'_>>,
) -> Result<Settings> {
    let aggregation = view.aggregation.unwrap_or_default();
    let topology = match (saver, aggregation) {
        (Some(saver), _) => Topology::new(saver.features(), machine::clusters(host)),
        (_, Aggregation::Global | Aggregation::Thread) => Topology::default(),
        _ => Topology::new(&machine::describe(host), machine::clusters(host)),
    };
    // As in perf, CPUs whose last cache is unknown are summed under a label that says so.
    if let Some(lack) = topology.lacks(aggregation).filter(|_| aggregation != Aggregation::Cache(None)) {
        bail!("this machine does not say {lack}; use -A or --per-core");
    }
    let (title, interval) = (Some(options.title(target)), options.schedule.interval);
    Ok(Settings { title, aggregation, interval, scale: view.scale.unwrap_or(true), topology, ..Settings::default() })
}
