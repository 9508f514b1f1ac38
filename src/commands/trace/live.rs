//! Tracing what runs now: the recorder writes to a pipe, and the tracer reads from it.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;

use anyhow::{Result, anyhow, ensure};
use tachy_analysis::RunError;
use tachy_format::Recording;
use tachy_kernel::{Host, Signals, Subject};
use tachy_recorder::{COMMAND_ESCAPED, Ending};
use tachy_syscalls::{Descriptors, Settings, Survey, Tracer, is_same_event};

use super::options::Options;
use super::output::{self, Output};
use super::{USAGE, events, unseen};
use crate::commands::{probe, record};
use crate::exit::Exit;
use crate::flags::UsageError;
use crate::input::{SymbolOptions, output_failure};
use crate::notice::{notice, warning};

pub(super) fn trace(options: &Options, command: Vec<OsString>) -> Result<Exit> {
    let mut recording = record::Options::parse(&USAGE, options.for_record.clone())?;
    recording.command = command;
    let recorded =
        recording.into_settings(&|message| warning(message)).map_err(|error| UsageError(error.to_string()))?;
    // Before signals are held back, as a FIFO waits here for its reader.
    let output = Output::open(options.output.as_deref())?;
    unseen::run(|signals| run(options, recorded, &output, signals)).or_else(record::exit_if_not_started)
}

fn run(options: &Options, mut recorded: tachy_recorder::Settings, output: &Output, signals: &Signals) -> Result<Exit> {
    recorded.omit_symbols = true;
    let added = events::add(options, &Host::running()?, &mut recorded)?;
    let _probes = probe::place(&mut recorded.events, &recorded.command, false)?;
    let (shown, descriptors) = (shown(options, &recorded, &added.names)?, descriptors(&recorded));
    let symbols = SymbolOptions::default().settings()?;
    let (reader, writer) = std::io::pipe()?;
    let (traced, recorder) = std::thread::scope(|scope| {
        let recorder = scope.spawn(|| {
            let pipe = tachy_recorder::Output::pipe(OwnedFd::from(writer).into());
            anyhow::Ok(tachy_recorder::record(&Host::running()?, &recorded, pipe, Some(signals), &mut |it| notice(it))?)
        });
        let traced = Recording::from_file(File::from(OwnedFd::from(reader))).map(|recording| {
            let session = output::session(recording, symbols);
            let tracer = Tracer::new(&session, shown, descriptors);
            output.follow(session, tracer, Some(stop))
        });
        (traced, recorder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let recorder = recorder?;
    let (summary, gaps) = match traced.map_err(|error| anyhow!("the recorder's output {error}"))? {
        Ok(traced) => traced,
        Err(RunError::Output(error)) => return Err(output_failure(error)),
        Err(error) => return Err(error.into()),
    };
    let cause = match added.probe {
        Some(_) => "the kernel did not read them, or they were not in memory yet",
        None => "without kprobes, only constants and those on the stack can be",
    };
    output::tell_of(&gaps, cause);
    if options.verbose {
        summary.symbol_shortfalls().iter().for_each(warning);
    }
    tell_of_recorder(&recorder);
    Ok(if gaps.is_cut_short { Exit::SUCCESS } else { record::exit_of(recorder.ending) })
}

/// The recorder takes this signal, and then ends the command.
fn stop() {
    _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::TERM);
}

fn shown(options: &Options, recorded: &tachy_recorder::Settings, names: &[(String, Option<u64>)]) -> Result<Settings> {
    let limits = names.iter().filter_map(|(name, limit)| Some((name.clone(), (*limit)?)));
    let mut shown =
        Settings { calls: options.wanted_calls(), event_limits: limits.collect(), ..options.settings.clone() };
    // The recorder has chosen the tasks, and follows their children too.
    (shown.processes, shown.threads, shown.cpus) = Default::default();
    for switch in [&shown.window.on, &shown.window.off].into_iter().flatten() {
        let is_opened = names.iter().any(|(name, _)| is_same_event(switch, name));
        ensure!(
            is_opened,
            UsageError(format!("`{switch}` cannot switch the trace, since it is not traced; add it to -e"))
        );
    }
    shown.left_out.push(std::process::id() as i32);
    if matches!(recorded.target.subject, Subject::Cpus(_) | Subject::User(_))
        && options.output.is_none()
        && !shown.omits_lines
    {
        for (pid, name) in unseen::terminal_carriers() {
            notice(format_args!("{name} ({pid}) is left out, since it carries these lines; use -o to trace it too"));
            shown.left_out.push(pid);
        }
    }
    Ok(shown)
}

/// A descriptor's path is known only where every thread that could close it is seen, wherever it runs.
fn descriptors(recorded: &tachy_recorder::Settings) -> Descriptors {
    let (target, is_from_start) = (&recorded.target, recorded.delay.is_zero());
    Descriptors::Live(match &target.subject {
        Subject::Cpus(None) => Survey::default(),
        Subject::Cpus(Some(_)) => return Descriptors::Unknown,
        _ if !target.inherit => return Descriptors::Unknown,
        Subject::Tasks { threads, .. } if !threads.is_empty() => return Descriptors::Unknown,
        Subject::Tasks { processes, .. } if is_from_start => Survey::of_processes(processes),
        Subject::Command if is_from_start => Survey::of_command(&recorded.command),
        _ => Survey::default(),
    })
}

fn tell_of_recorder(recorder: &tachy_recorder::Summary) {
    if let lost @ 1.. = recorder.trust.lost {
        let size = recorder.ring_size >> 10;
        warning(format_args!(
            "{lost} events were lost, so calls are missing and those near a loss may be paired or named wrongly; \
             trace fewer calls with -e, or make the buffers larger than {size}K with -m"
        ));
    }
    if recorder.command_escaped {
        warning(COMMAND_ESCAPED);
    }
    if let Ending::Command(status) = recorder.ending
        && status.signal().is_some()
    {
        warning(format_args!("the command was ended by {status}"));
    }
}
