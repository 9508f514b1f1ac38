//! Counting, run by run.

use std::os::unix::process::ExitStatusExt;

use anyhow::Result;
use tachy_counts::{Round, Settings, Setup, StatWriter};
use tachy_format::Features;
use tachy_kernel::{
    Control, CountPlan, CountRun, Counters, FrozenOnSmi, Host, NoticeLog, Notify, Progress, Signals, Stop, Workload,
};
use tachy_recorder::Ending;

use super::display::Display;
use super::launch::Launcher;
use super::options::Options;
use super::saver::Saver;
use crate::commands::record::{control, exit_of};
use crate::exit::Exit;
use crate::notice::warning;

/// All that the runs need.
pub(super) struct Runs<'a> {
    pub host: &'a Host<'a>,
    pub plan: &'a CountPlan,
    pub options: &'a Options,
    pub settings: &'a Settings,
    pub launcher: Launcher,
    /// It is put back before signals are let through again.
    pub _frozen: Option<FrozenOnSmi>,
    pub signals: Signals,
    pub control: Option<Control>,
    pub log: &'a NoticeLog,
    pub notify: Notify<'a>,
    pub saver: Option<Saver<'a>>,
    pub display: Display<'a>,
    /// That of the latest run that began.
    pub setup: Option<Setup>,
}

impl Runs<'_> {
    /// Does them all. What was counted before a failure is still saved and printed.
    pub fn perform(mut self, quiet: bool) -> Result<Exit> {
        let exit = self.repeat();
        let saved = self.saver.take().map(|saver| saver.finish(quiet)).transpose();
        let printed = self.flush();
        exit.and_then(|exit| saved.and(printed).map(|()| exit))
    }

    fn repeat(&mut self) -> Result<Exit> {
        let (runs, mut exit) = (self.options.repeat.unwrap_or(1), Exit::SUCCESS);
        for number in (1..).take_while(|number| runs == 0 || *number <= runs) {
            let ending = self.run(number > 1 && runs != 0);
            // Ctrl-C also ends a --pre or --post, and is then the reason for their failure.
            match self.signals.take().map_or(ending, |signal| Ok(Ending::Signal(signal)))? {
                ending @ Ending::Signal(_) => return Ok(exit_of(ending)),
                // A later success must not hide a failure.
                ending @ Ending::Command(status) if !status.success() && exit == Exit::SUCCESS => {
                    let which = if runs == 1 { String::new() } else { format!(" in run {number}") };
                    let message = format!("the command ended with {status}{which}");
                    self.log.add_caveat(&message);
                    (runs != 1 || status.signal().is_some()).then(|| warning(message));
                    exit = exit_of(ending);
                }
                _ => {}
            }
            if runs == 0 {
                self.flush()?;
            }
        }
        Ok(exit)
    }

    /// A run that `joins_others` is left out of their means if a signal cuts it short.
    fn run(&mut self, joins_others: bool) -> Result<Ending> {
        let Self { options, launcher, saver, .. } = self;
        launcher.shell("--pre", options.pre.as_deref())?;
        if options.sync {
            // SAFETY: the call takes no arguments.
            unsafe { libc::sync() };
        }
        let workload =
            options.command.split_first().map(|(program, arguments)| launcher.hold(program, arguments)).transpose()?;
        let counters = Counters::open(self.host, self.plan, workload.as_ref().map(Workload::pid), self.notify)?;
        let setup = self.setup.insert(counters.setup().clone());
        saver.as_mut().map(|saver| saver.begin(self.plan, setup, self.settings)).transpose()?;
        let mut run = CountRun::start::<anyhow::Error>(
            &counters,
            workload,
            options.schedule,
            &self.signals,
            self.control.as_mut(),
        )?;
        saver.iter_mut().for_each(Saver::keep);
        let mut keep = |round: &Round| {
            saver.as_mut().map(|saver| saver.write(round)).transpose()?;
            self.display.add(setup, round)
        };
        let mut held = Vec::new();
        while let Some(progress) = run.advance()? {
            match progress {
                Progress::Round(round) if joins_others && options.schedule.interval.is_none() => held.push(round),
                Progress::Round(round) => keep(&round)?,
                Progress::List(listing) => control::list(&StatWriter::pipe_header(setup, Features::default()), listing),
                Progress::Declined(reason) => control::decline(&reason),
            }
        }
        let stop = run.finish()?;
        let is_interrupted = match stop {
            Stop::Signal(_) => true,
            // Ctrl-C may reach the command first.
            Stop::Command(status) => status.signal() == Some(libc::SIGINT),
            Stop::Done => false,
        };
        if is_interrupted && !held.is_empty() {
            warning("the run that was interrupted is left out");
        } else {
            held.iter().try_for_each(keep)?;
        }
        if let Some(saver) = saver.as_mut().filter(|_| !options.command.is_empty()) {
            saver.note_end(stop, options.schedule.timeout.is_some());
        }
        let ending = match stop {
            Stop::Command(status) => Ending::Command(status),
            Stop::Done => Ending::TargetEnded,
            Stop::Signal(signal) => Ending::Signal(signal),
        };
        launcher.shell("--post", options.post.as_deref()).map(|()| ending)
    }

    fn flush(&mut self) -> Result<()> {
        self.setup.as_ref().map_or(Ok(()), |setup| self.display.flush(setup))
    }
}
