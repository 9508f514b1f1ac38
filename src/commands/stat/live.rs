//! Counting, run by run.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use tachy_counts::{Aggregation, Settings, Topology};
use tachy_kernel::{
    CountRun, Counters, Host, Notice, NoticeLog, Progress, Signals, Stop, Subject, Tagging, Target, Workload, machine,
};
use tachy_recorder::Ending;

use super::display::Display;
use super::launch::Launcher;
use super::options::Options;
use super::saver::Saver;
use super::view::View;
use super::{control, events, metrics};
use crate::commands::record::exit_of;
use crate::exit::Exit;
use crate::flags::UsageError;
use crate::notice::{notice, warning};

/// Counts and prints, and saves the counts at the path of `saving`, with its tags.
pub(super) fn count(options: &Options, view: &View, saving: Option<(PathBuf, Tagging)>) -> Result<Exit> {
    let target = options.target(view, saving.is_some()).map_err(|error| UsageError(error.to_string()))?;
    view.layout()?;
    let mut control = options.control.as_deref().map(control::open).transpose().context("--control")?;
    let host = Host::running()?;
    let log = NoticeLog::default();
    // Before signals are held back, as a FIFO waits here for its reader.
    let mut saver =
        saving.map(|(path, tagging)| Saver::new(&host, &path, &tagging, options, &target, &log)).transpose()?;
    let is_piped = saver.as_ref().is_some_and(Saver::is_stdout);
    ensure!(!(is_piped && view.uses_stdout()), "the recording goes to standard output, so counts cannot; give -o FILE");
    let launcher = Launcher::new(is_piped);
    let mut notices = Vec::new();
    let metrics = options.metrics.plan(&host, &target)?;
    let groups = events::resolve(&host, options, &target, &metrics.groups, &mut |message| notices.push(message))?;
    let mut settings = settings(&host, options, view, &target, saver.as_ref())?;
    let plan = events::plan(&host, groups, options, &target, view.verbose > 1, &mut |message| notices.push(message))?;
    settings.metrics = metrics::confirm(metrics, plan.counters(), view.verbose > 0)?.to_stored();
    let mut display = Display::new(view, &settings, host.catalogue().cpu().clone())?;
    display.only_metrics = view.metric_only.unwrap_or(options.metrics.topdown_level.is_some());
    // The pipe's reader prints them.
    display.is_silent |= is_piped && view.shares_stderr();
    display.hides_unsupported = options.events.is_empty() && options.metrics.is_empty();
    display.hides_zeros = target.subject == Subject::Tasks { processes: Vec::new(), threads: Vec::new() };
    let may_remark = display.may_remark();
    let mut tell = |message: Notice| {
        // The events' names say this too.
        let is_marked = matches!(message, Notice::UserModeOnly | Notice::AlwaysZero(_));
        (!view.quiet && (may_remark || !is_marked)).then(|| notice(message));
    };
    let mut notify = log.keeping(&mut tell);
    notices.into_iter().for_each(&mut notify);

    let signals = Signals::hold()?;
    let (runs, mut exit) = (options.repeat.unwrap_or(1), Exit::SUCCESS);
    for number in 1.. {
        launcher.shell("--pre", options.pre.as_deref())?;
        if options.sync {
            // SAFETY: the call takes no arguments.
            unsafe { libc::sync() };
        }
        let workload =
            options.command.split_first().map(|(program, arguments)| launcher.hold(program, arguments)).transpose()?;
        let counters = Counters::open(&host, &plan, workload.as_ref().map(Workload::pid), &mut notify)?;
        saver.as_mut().map(|saver| saver.begin(&plan, counters.setup(), &settings)).transpose()?;
        let mut run =
            CountRun::start::<anyhow::Error>(&counters, workload, options.schedule, &signals, control.as_mut())?;
        saver.iter_mut().for_each(Saver::keep);
        while let Some(progress) = run.advance()? {
            match progress {
                Progress::Round(round) => {
                    saver.as_mut().map(|saver| saver.write(&round)).transpose()?;
                    display.add(counters.setup(), &round)?;
                }
                Progress::UnknownCommand(command) => {
                    warning(format_args!("--control: `{command}` did nothing; send enable, disable, ping or stop"));
                }
            }
        }
        let stop = run.finish()?;
        let cleaned = launcher.shell("--post", options.post.as_deref());
        let ending = signals.take().map_or(ending_of(stop), Ending::Signal);
        let is_last = number == runs || matches!(ending, Ending::Signal(_)) || cleaned.is_err();
        saver.take_if(|_| is_last).map(|saver| saver.finish(view.quiet)).transpose()?;
        if is_last || runs == 0 {
            display.flush(counters.setup())?;
        }
        cleaned?;
        if let Ending::Command(status) = ending
            && (status.signal().is_some() || !status.success() && runs != 1)
            && exit == Exit::SUCCESS
        {
            let which = if runs == 1 { String::new() } else { format!(" in run {number}") };
            warning(format_args!("the command ended with {status}{which}"));
        }
        // A later success must not hide a failure.
        if exit == Exit::SUCCESS || matches!(ending, Ending::Signal(_)) {
            exit = exit_of(ending);
        }
        if is_last {
            break;
        }
    }
    Ok(exit)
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
    if let Some(lack) = topology.lacks(aggregation) {
        bail!("this machine does not say {lack}; use -A or --per-core");
    }
    let (title, interval) = (Some(options.title(target)), options.schedule.interval);
    Ok(Settings { title, aggregation, interval, scale: view.scale.unwrap_or(true), topology, ..Settings::default() })
}

fn ending_of(stop: Stop) -> Ending {
    match stop {
        Stop::Command(status) => Ending::Command(status),
        Stop::Done => Ending::TargetEnded,
        Stop::Signal(signal) => Ending::Signal(signal),
    }
}
