//! One recording, from launch to summary.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use tachy_format::Header;
use tachy_kernel::{Host, NoticeLog, Notify, Plan, Session, Signals, Subject, Workload, machine, proc};

use crate::build_ids::BuildIds;
use crate::preamble::Preamble;
use crate::stream::Stream;
use crate::{COMMAND_ESCAPED, Ending, Error, Output, Settings, Summary, prepare};

/// The longest that records wait in a ring: a pipe's reader sees them soon, and files are read before they change.
const LONGEST_WAIT: Duration = Duration::from_millis(200);

/// Records until the command or the target ends, or one of `signals` arrives.
///
/// A command that is still running then gets SIGTERM, and is waited for until another signal arrives.
pub fn record(
    host: &Host<'_>,
    settings: &Settings,
    output: Output,
    signals: Option<&Signals>,
    notify: Notify<'_>,
) -> Result<Summary, Error> {
    let hold = |(program, arguments): (&std::ffi::OsString, _)| match &settings.streams {
        Some(streams) => Workload::hold_with(program, arguments, streams.each_ref().map(AsFd::as_fd)),
        None => Workload::hold(program, arguments, output.is_stdout()),
    };
    let mut workload = settings.command.split_first().map(hold).transpose()?;
    let notices = NoticeLog::default();
    let notify = &mut notices.keeping(notify);
    let (plan, mut features, configuration) = prepare::plan(host, settings, notify)?;
    let mut session = Session::open(host, &plan, workload.as_ref().map(Workload::pid), settings.ring_size, notify)?;

    let name = output.name().to_owned();
    let not_written = |cause| Error::Write { name: name.clone(), cause };
    let modules = if plan.samples_kernel() { machine::modules() } else { Vec::new() };
    let preamble = preamble(host, settings, &plan, &session, &modules, notify).map_err(not_written)?;
    let build_ids = (!settings.sampling.omit_build_ids).then(|| BuildIds::of_machine(&modules));
    features.build_ids = build_ids.as_ref().map(BuildIds::list).unwrap_or_default();
    configuration.describe(host, &plan.opened(), &notices, &mut features);
    let header = Header::new(session.events(), features);
    let (writer, undo) = output.start(&header, settings.compression)?;
    let mut stream = Stream::new(writer, header, build_ids, &session);
    stream.write_preamble(&preamble).map_err(not_written)?;

    let mut schedule = Schedule::new(settings.delay);
    schedule.start_if_due(&session)?;
    workload.as_mut().map(Workload::release).transpose()?;
    undo.keep();
    let mut watch = Watch { workload, signals };
    let (is_command, mut command_escaped) = (settings.target.subject == Subject::Command, false);
    let ending = loop {
        session.wait(&watch.descriptors(), schedule.longest_wait())?;
        schedule.start_if_due(&session)?;
        command_escaped |= is_command && session.has_ended() && proc::is_alive(session.tasks()[0].pid);
        match watch.ending()? {
            Some(ending) => break ending,
            // A command's events end before it does, and its status is still wanted.
            None if session.has_ended() && !is_command => break Ending::TargetEnded,
            None => stream.write_round(&mut session).map_err(not_written)?,
        }
    };
    session.stop()?;
    let duration = schedule.start.elapsed();
    stream.write_round(&mut session).map_err(not_written)?;
    session.contention().into_iter().for_each(&mut *notify);
    if command_escaped {
        notices.add_caveat(COMMAND_ESCAPED);
    }
    configuration.conclude(host, &notices, stream.tags());
    let summary = stream.finish(&session).map_err(not_written)?;
    watch.end_workload()?;
    Ok(Summary { duration, ending, command_escaped, ..summary })
}

fn preamble(
    host: &Host<'_>,
    settings: &Settings,
    plan: &Plan,
    session: &Session<'_>,
    modules: &[machine::Module],
    notify: Notify<'_>,
) -> io::Result<Vec<u8>> {
    let mut preamble = Preamble::new(plan);
    preamble.add_places(session)?;
    preamble.add_tasks(&settings.target, session)?;
    match machine::kernel_text(modules) {
        Some(text) => preamble.add_kernel(&text, modules)?,
        None if plan.samples_kernel() => notify(host.hidden_kernel_notice()),
        None => {}
    }
    preamble.finish()
}

/// When sampling is switched on.
struct Schedule {
    start: Instant,
    has_started: bool,
}

impl Schedule {
    fn new(delay: Duration) -> Self {
        Self { start: Instant::now() + delay, has_started: false }
    }

    fn longest_wait(&self) -> Duration {
        if self.has_started {
            LONGEST_WAIT
        } else {
            self.start.saturating_duration_since(Instant::now()).min(LONGEST_WAIT)
        }
    }

    fn start_if_due(&mut self, session: &Session<'_>) -> Result<(), Error> {
        if !self.has_started && self.start <= Instant::now() {
            self.has_started = true;
            session.start()?;
        }
        Ok(())
    }
}

/// What ends a recording, besides its target.
struct Watch<'a> {
    workload: Option<Workload>,
    signals: Option<&'a Signals>,
}

impl Watch<'_> {
    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.workload.as_ref().and_then(Workload::end_fd).into_iter().chain(self.signals.map(AsFd::as_fd)).collect()
    }

    fn ending(&mut self) -> Result<Option<Ending>, Error> {
        let status = self.workload.as_mut().map(Workload::status).transpose()?.flatten();
        // Ctrl-C reaches the command too, and is the reason even if the command was quicker to act on it.
        Ok(self.signals.and_then(Signals::take).map(Ending::Signal).or(status.map(Ending::Command)))
    }

    fn end_workload(mut self) -> Result<(), Error> {
        let Some(workload) = &self.workload else { return Ok(()) };
        workload.terminate();
        // Signals that came while the file was being finished repeat the first, as timeout(1) does.
        while self.signals.and_then(Signals::take).is_some() {}
        while self.ending()?.is_none() {
            let descriptors = self.descriptors();
            let mut polled: Vec<_> = descriptors.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
            _ = rustix::event::poll(&mut polled, Timespec::try_from(LONGEST_WAIT).ok().as_ref());
        }
        Ok(())
    }
}
