//! One recording, from launch to summary.
//!
//! This thread empties the rings. Another unwinds, names and writes, so that neither a large file to read nor a slow
//! disk makes the kernel lose samples.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use tachy_format::configuration::COMMAND_ENDED;
use tachy_format::note::KEEPS_SYMBOLS;
use tachy_format::{Header, SampleType, Tags};
use tachy_kernel::{
    Configuration, Host, Hotplug, Interference, Losses, NoticeLog, Notify, Plan, Reader, Session, Signals, Subject,
    Workload, machine, proc,
};
use tachy_unwind::has_copies;

use crate::allocations::{self, Calls, Probes};
use crate::batch::Batch;
use crate::estimate::events::WATCH;
use crate::intake::Intake;
use crate::refine::files::Files;
use crate::refine::{Refiner, layout};
use crate::schedule::Schedule;
use crate::store::{Store, machine_build_ids};
use crate::taps::Taps;
use crate::trigger::{self, Trigger};
use crate::watch::Watch;
use crate::watching::Watcher;
use crate::{
    COMMAND_ESCAPED, Ending, Error, Output, Settings, Summary, WRITER_NAME, estimate, kcore, preamble, prepare,
};

/// With this many bytes waiting for the writer, the rings are left to overflow, so that memory is bounded.
const MAX_BACKLOG: usize = 256 << 20;
const REFRESH_EVERY: Duration = Duration::from_secs(1);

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
    let workload = settings.command.split_first().map(hold).transpose()?;
    let notices = &NoticeLog::default();
    let notify = &mut notices.keeping(notify);
    let (plan, mut features, configuration) = prepare::plan(host, settings, notify)?;
    let (command, clock) = (workload.as_ref().map(Workload::pid), plan.events()[0].attr.clockid);
    // Declared in this order, the probes outlast their events.
    let probes = settings.names_allocations.then(|| Probes::add(settings, notify)).transpose()?;
    let probing = probes.as_ref().map(|probes| allocations::plan(host, settings, probes, clock, notify)).transpose()?;
    let triggering = trigger::plan(host, settings, notify)?;
    let mut session = Session::open(host, &plan, command, settings.ring_size, notify)?;
    session.read_from(&settings.affinity, &features);
    let trigger = triggering.as_ref().map(|plan| Trigger::open(host, plan, command, notify)).transpose()?;
    let calls = probing.as_ref().map(|plan| Calls::open(host, plan, command, notify)).transpose()?;

    let hotplug = session.watch_cpus(host);

    let (name, is_stream) = (output.name().to_owned(), output.is_stream());
    let not_written = |cause| Error::Write { name: name.clone(), cause };
    let modules = if plan.samples_kernel() { machine::modules() } else { Vec::new() };
    let kernel = machine::kernel_text(&modules);
    if kernel.is_none() && plan.samples_kernel() {
        notify(host.hidden_kernel_notice());
    }
    let has_cgroups = settings.sampling.fields.contains(SampleType::CGROUP) && settings.synthesis.cgroups;
    let cgroups = if has_cgroups { tachy_kernel::cgroups()? } else { Vec::new() };
    let [of_machine, of_tasks] =
        preamble::records(settings, &plan, &session, kernel.as_ref(), &modules, &cgroups).map_err(not_written)?;
    features.build_ids = if settings.sampling.omit_build_ids { Vec::new() } else { machine_build_ids(&modules) };
    configuration.describe(host, &plan.opened(), notices, &mut features);
    features.tags.set(KEEPS_SYMBOLS, if settings.omit_symbols { "no" } else { "kept" });
    let waits =
        plan.waits_event().map(|event| if has_copies(&plan.events()[event].attr) { "exact" } else { "sampled" });
    features.tags.extend(waits.map(|how| (tachy_trust::WAITS, how)));
    let in_file = layout::file_events(session.events(), plan.waits_event(), settings);
    estimate::events::retag(&in_file, &mut features);
    let source = Header::new(session.events(), features.clone());
    let header = Header::new(in_file, features);
    let core = output
        .path()
        .filter(|_| settings.copies_kernel)
        .map(|path| Ok::<_, Error>((kcore::open()?, path.to_owned())))
        .transpose()?;
    let output = if core.is_some() { output.into_folder() } else { output };
    let (rings, ring_size) = session.sample_rings();
    let (store, undo) = Store::start(output, header.clone(), settings, rings * ring_size)?;
    core.map(|(core, folder)| kcore::copy(&core, &folder)).transpose().map_err(Error::Kcore)?;

    let (running, has_ended) = mpsc::channel();
    let mut intake = Intake::new(source.clone(), settings, &plan, &session);
    let kernel_start = kernel
        .filter(|_| plan.samples_kernel() && !settings.omit_symbols)
        .map(|text| (text.symbol.to_string(), text.addresses.start));
    let (files, tags) = (Files::new(&source, kernel_start, has_ended), source.features.tags.clone());
    let (seen, sightings) = mpsc::channel();
    let watcher =
        settings.estimate.filter(|it| it.watches).map(|_| Watcher::new(host, &source.events()[WATCH], sightings));
    let mut refiner = Refiner::new(source, store, files, settings, plan.waits_event(), seen);
    calls.iter().for_each(|calls| refiner.name_allocations(calls.header().clone()));
    intake.take_preamble(&of_tasks).and_then(|tasks| refiner.begin(&of_machine, tasks)).map_err(not_written)?;

    let mut reader = Reader::new(settings.priority, &settings.affinity)?;
    // A crowd of threads switches most while it keeps the reader from the CPU, and every switch copies a stack.
    if waits == Some("exact") {
        reader.hurry();
    }
    let (backlog, (sender, batches)) = (Arc::new(AtomicUsize::new(0)), mpsc::channel());
    let mut run = Run {
        host,
        settings,
        plan: &plan,
        configuration,
        notices,
        tags,
        session,
        taps: Taps { watcher, calls, trigger },
        intake,
        interference: Interference::start(host, &settings.target),
        hotplug,
        losses: Losses::default(),
        schedule: Schedule::new(settings, header),
        watch: Watch { workload, signals, wants_switch: false },
        command_escaped: false,
        wakeups: 0,
        name: &name,
        is_stream,
    };
    run.schedule.keep_time(&mut run.session, &mut run.intake)?;
    run.watch.workload.as_mut().map(Workload::release).transpose()?;
    undo.keep();
    run.schedule.announce();
    // Not in a scope, since a stream can keep it waiting for ever.
    let writer = std::thread::spawn({
        let backlog = backlog.clone();
        move || write_all(refiner, batches, &backlog)
    });
    let ending = run.sample(sender, &backlog, &|| writer.is_finished());
    drop(running);
    let join = || writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let refiner = run.watch.unless_interrupted(is_stream, join);
    let (refiner, (ending, duration, end)) = (refiner.map_err(not_written)?, ending?);
    run.session.contention().into_iter().chain(run.hotplug.notices()).for_each(&mut *notify);
    run.finish(refiner, ending, duration, end)
}

/// Names the calling thread, so that filters can leave it out.
pub(crate) fn name_thread() {
    _ = std::ffi::CString::new(WRITER_NAME).map(|name| rustix::thread::set_name(&name));
}

/// Writes until there are no more batches, or no more room.
fn write_all(mut refiner: Refiner, batches: Receiver<(Batch, usize)>, backlog: &AtomicUsize) -> io::Result<Refiner> {
    name_thread();
    for (batch, size) in batches {
        let has_room = refiner.take(batch)?;
        backlog.fetch_sub(size, Ordering::Relaxed);
        if !has_room {
            break;
        }
    }
    Ok(refiner)
}

/// This thread's part of a recording.
struct Run<'a> {
    host: &'a Host<'a>,
    settings: &'a Settings,
    plan: &'a Plan,
    configuration: Configuration,
    notices: &'a NoticeLog,
    /// Those that the recording began with.
    tags: Tags,
    session: Session<'a>,
    taps: Taps<'a>,
    intake: Intake,
    interference: Interference,
    hotplug: Hotplug,
    losses: Losses,
    schedule: Schedule<'a>,
    watch: Watch<'a>,
    command_escaped: bool,
    wakeups: u64,
    name: &'a str,
    is_stream: bool,
}

impl Run<'_> {
    fn is_command(&self) -> bool {
        self.settings.target.subject == Subject::Command
    }

    fn not_written(&self, cause: io::Error) -> Error {
        Error::Write { name: self.name.into(), cause }
    }

    fn wants_new_file(&mut self) -> bool {
        let is_requested =
            std::mem::take(&mut self.watch.wants_switch) | std::mem::take(&mut self.schedule.wants_snapshot);
        let has_fired = self.taps.trigger.as_mut().is_some_and(Trigger::has_fired);
        has_fired || is_requested && self.settings.switching.as_ref().is_some_and(|it| it.on_request)
    }

    /// Returns why sampling ended, how long it lasted, and its end on the samples' clock.
    fn sample(
        &mut self,
        batches: Sender<(Batch, usize)>,
        backlog: &AtomicUsize,
        has_writer_ended: &dyn Fn() -> bool,
    ) -> Result<(Ending, Duration, u64), Error> {
        let send = |batch: Batch| {
            let size = batch.size();
            backlog.fetch_add(size, Ordering::Relaxed);
            // A writer that has stopped is noticed below.
            _ = batches.send((batch, size));
        };
        let mut refreshed = Instant::now();
        let ending = loop {
            let longest = [self.schedule.time_left(), self.taps.longest_wait()]
                .into_iter()
                .flatten()
                .fold(self.intake.longest_wait(), Duration::min);
            let descriptors = Vec::from_iter(self.watch.descriptors().into_iter().chain(self.schedule.descriptor()));
            self.session.wait(&descriptors, longest)?;
            self.wakeups += 1;
            self.schedule.keep_time(&mut self.session, &mut self.intake)?;
            self.schedule.obey(&mut self.session, &mut self.intake)?;
            self.command_escaped |=
                self.is_command() && self.session.has_ended() && proc::is_alive(self.session.tasks()[0].pid);
            match self.watch.ending()? {
                Some(ending) => break ending,
                // A command's events end before it does, and its status is still wanted.
                None if self.session.has_ended() && !self.is_command() => break Ending::TargetEnded,
                None if self.schedule.is_over => break Ending::TargetEnded,
                None if has_writer_ended() => break Ending::Full,
                None => {}
            }
            let waiting = backlog.load(Ordering::Relaxed);
            if waiting > MAX_BACKLOG {
                std::thread::sleep(longest);
                continue;
            }
            // Before the rings are read, so that what led up to it is in the file that ends.
            let switches = self.wants_new_file();
            let mut batch = self
                .intake
                .round(&mut self.session, &mut self.taps, waiting, false)
                .map_err(|cause| self.not_written(cause))?;
            batch.switches = switches;
            if batch.switches || refreshed.elapsed() >= REFRESH_EVERY {
                refreshed = Instant::now();
                self.interference.refresh();
                self.hotplug.look(self.host);
                batch.tags = self.settings.switching.is_some().then(|| self.last_tags(None));
            }
            self.taps.watcher.iter_mut().for_each(Watcher::advance);
            send(batch);
        };
        self.session.stop()?;
        self.taps.stop()?;
        let duration = self.schedule.duration();
        self.hotplug.conclude(self.host);
        let losses = self.intake.settle_losses(self.host, &mut self.session, &mut self.taps);
        self.losses = losses.map_err(|cause| self.not_written(cause))?;
        let last = self.intake.round(&mut self.session, &mut self.taps, backlog.load(Ordering::Relaxed), true);
        let last = last.map_err(|cause| self.not_written(cause))?;
        let end = last.now;
        send(last);
        Ok((ending, duration, end))
    }

    /// The tags for a file that ends now.
    fn last_tags(&mut self, ending: Option<Ending>) -> Tags {
        let mut tags = self.tags.clone();
        let usage = self.watch.workload.as_ref().filter(|_| self.is_command()).and_then(Workload::usage);
        let is_kernel_unseen = !self.plan.samples_kernel();
        let shares = [
            (tachy_trust::STOLEN, self.interference.stolen(self.host)),
            (tachy_trust::HELD_BACK, self.interference.held_back()),
            (tachy_trust::UNSEEN, self.interference.in_kernel(usage).filter(|_| is_kernel_unseen)),
        ];
        tags.extend(shares.into_iter().filter_map(|(key, share)| Some((key, format!("{:.4}", share?)))));
        let dropped: u64 = self.intake.dropped().values().sum();
        tags.extend((dropped > 0).then(|| (tachy_trust::DROPPED, dropped.to_string())));
        if let Some(Ending::Command(status)) = ending.filter(|_| self.is_command()) {
            tags.extend((!status.success()).then(|| (COMMAND_ENDED, status.to_string())));
        }
        self.hotplug.notices().iter().for_each(|notice| self.notices.add_caveat(&notice.to_string()));
        self.configuration.conclude(self.host, self.notices, &mut tags);
        tags
    }

    fn finish(mut self, mut refiner: Refiner, ending: Ending, duration: Duration, end: u64) -> Result<Summary, Error> {
        if self.command_escaped {
            self.notices.add_caveat(COMMAND_ESCAPED);
        }
        let problems = Vec::from_iter(self.taps.problems().into_iter().chain(refiner.heap_problem()));
        problems.iter().for_each(|(problem, fix)| self.notices.add_caveat(&format!("{problem}; {fix}")));
        refiner.set_tags(self.last_tags(Some(ending)));
        let mut losses = self.intake.dropped().clone();
        self.losses.by_id.iter().for_each(|(id, count)| *losses.entry(*id).or_default() += count);
        let finished =
            self.watch.unless_interrupted(self.is_stream, move || refiner.finish(end, &Vec::from_iter(losses)));
        let (written, mut trust) = finished.map_err(|cause| self.not_written(cause))?;
        (trust.lost_is_lower_bound, trust.memory_problems) = (self.losses.is_lower_bound, problems);
        let (rings, ring_size) = self.session.sample_rings();
        self.watch.end_workload()?;
        let (unidentified_files, jit_problems) = self.intake.into_problems();
        Ok(Summary {
            events: written.header.events().to_vec(),
            trust,
            jit_problems,
            series: written.series,
            unidentified_files,
            command_escaped: self.command_escaped,
            changes: written.header.features.tags.changes().collect(),
            duration,
            data_size: written.data_size,
            uncompressed_size: written.uncompressed_size,
            wakeups: self.wakeups,
            rings,
            ring_size,
            ending: if written.reached_limit && ending == Ending::TargetEnded { Ending::Full } else { ending },
        })
    }
}
