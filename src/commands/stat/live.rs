//! Counting, run by run.

use std::os::unix::process::ExitStatusExt;

use anyhow::{Context, Result, bail};
use tachy_counts::{Aggregation, Settings, Topology};
use tachy_kernel::{CountRun, Counters, Host, Notice, Progress, Signals, Stop, Subject, Target, Workload, machine};
use tachy_recorder::Ending;

use super::display::Display;
use super::launch::Launcher;
use super::options::Options;
use super::view::View;
use super::{control, events};
use crate::commands::record::exit_of;
use crate::exit::Exit;
use crate::flags::UsageError;
use crate::notice::{notice, warning};

pub(super) fn count(options: &Options, view: &View) -> Result<Exit> {
    let target = options.target(view, false).map_err(|error| UsageError(error.to_string()))?;
    view.layout()?;
    let mut control = options.control.as_deref().map(control::open).transpose().context("--control")?;
    let (host, launcher) = (Host::running()?, Launcher::new(false));
    let mut notices = Vec::new();
    let groups = events::resolve(&host, options, &target, &mut |message| notices.push(message))?;
    let settings = settings(&host, options, view, &target)?;
    let plan = events::plan(&host, groups, options, &target, view.verbose > 1, &mut |message| notices.push(message))?;
    let mut display = Display::new(view, &settings)?;
    display.hides_unsupported = options.events.is_empty();
    display.hides_zeros = target.subject == Subject::Tasks { processes: Vec::new(), threads: Vec::new() };
    let may_remark = display.may_remark();
    let mut notify = |message: Notice| {
        // The events' names say this too.
        let is_marked = matches!(message, Notice::UserModeOnly | Notice::AlwaysZero(_));
        (!view.quiet && (may_remark || !is_marked)).then(|| notice(message));
    };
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
        let mut run =
            CountRun::start::<anyhow::Error>(&counters, workload, options.schedule, &signals, control.as_mut())?;
        while let Some(progress) = run.advance()? {
            match progress {
                Progress::Round(round) => display.add(counters.setup(), &round)?,
                Progress::UnknownCommand(command) => {
                    warning(format_args!("--control: `{command}` did nothing; send enable, disable, ping or stop"));
                }
            }
        }
        let stop = run.finish()?;
        let cleaned = launcher.shell("--post", options.post.as_deref());
        let ending = signals.take().map_or(ending_of(stop), Ending::Signal);
        let is_last = number == runs || matches!(ending, Ending::Signal(_)) || cleaned.is_err();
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

fn settings(host: &Host<'_>, options: &Options, view: &View, target: &Target) -> Result<Settings> {
    let aggregation = view.aggregation.unwrap_or_default();
    let topology = match aggregation {
        Aggregation::Global | Aggregation::Thread => Topology::default(),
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
