//! `tachy record`.

pub(super) mod control;
mod flags;
mod options;
mod registers;
mod summary;
mod usual;
pub(super) mod values;

use std::ffi::OsString;
use std::fs;
use std::ops::ControlFlow::{self, Break, Continue};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
pub(crate) use options::{Options, OwnFlags};
use tachy_kernel::{Host, Signals};
use tachy_recorder::{Ending, Output, Settings, Summary};

use super::buildid_cache::keep_files_of;
use crate::exit::Exit;
use crate::flags::{Usage, UsageError};
use crate::notice::{notice, unmarked, warning};

pub(crate) const USAGE: Usage =
    Usage { name: "record", operands: "[COMMAND...]", summary: "Record samples into perf.data" };

const STDOUT: &str = "-";

/// A finished recording.
pub(crate) struct Outcome {
    /// Where it went; `-` is standard output.
    pub output: PathBuf,
    pub summary: Summary,
    /// How the command ended, or the signal that ended recording: what this process should pass on.
    pub exit: Exit,
}

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    run_adjusted(Options::parse(&USAGE, args)?, &|_, _| Ok(()))
}

/// Changes the settings that the flags gave, to suit the machine.
pub(crate) type Adjust<'a> = &'a dyn Fn(&Host<'_>, &mut Settings) -> Result<()>;

/// Records, and says what was written.
pub(crate) fn run_adjusted(options: Options, adjust: Adjust<'_>) -> Result<Exit> {
    let (quiet, has_samples) = (options.quiet, !options.settings.sampling.omit_samples);
    let is_shallow = options.is_shallow;
    let mut outcome = match record_adjusted(options, adjust).or_else(if_not_started)? {
        Continue(outcome) => outcome,
        Break(exit) => return Ok(exit),
    };
    if !quiet {
        match crate::invocation::is_perf() {
            true => summary::closing_lines_of_perf(&outcome).iter().for_each(|line| unmarked(line)),
            false => notice(summary::closing_line(&outcome)),
        }
        outcome.summary.trust.stacks.take_if(|_| is_shallow);
        outcome.summary.trust.lines().into_iter().filter(|_| has_samples).for_each(notice);
    }
    Ok(outcome.exit)
}

/// Records, and prints notices and warnings but not the closing line.
///
/// There is only an exit status if this was a dry run, or the command could not be started.
pub(crate) fn record(options: Options) -> Result<ControlFlow<Exit, Outcome>> {
    record_adjusted(options, &|_, _| Ok(())).or_else(if_not_started)
}

fn if_not_started(error: anyhow::Error) -> Result<ControlFlow<Exit, Outcome>> {
    exit_if_not_started(error).map(Break)
}

fn record_adjusted(options: Options, adjust: Adjust<'_>) -> Result<ControlFlow<Exit, Outcome>> {
    let (quiet, verbose) = (options.quiet, options.verbose);
    let path = options.output.clone().unwrap_or_else(default_output);
    let warn = |message: &str| _ = (!quiet).then(|| warning(message));
    let (is_dry_run, control) = (options.is_dry_run, options.control.clone());
    let fills_cache = options.fills_cache.unwrap_or(options.usual.fills_cache);
    let mut settings = options.into_settings(&warn).map_err(|error| UsageError(error.to_string()))?;
    let host = Host::running()?;
    adjust(&host, &mut settings)?;
    let _probes = super::probe::place(&mut settings.events, &settings.command, quiet)?;
    let notify = &mut |message| _ = (!quiet).then(|| notice(message));
    if is_dry_run {
        tachy_recorder::check_events(&host, &settings, notify)?;
        return Ok(Break(Exit::SUCCESS));
    }
    settings.control = control::open(control.as_deref())?;
    // Before signals are held back, as a FIFO waits here for its reader.
    let output = if path == Path::new(STDOUT) { Output::stdout() } else { Output::open(&path) }?;
    if output.is_stream() && (settings.switching.is_some() || settings.overwrites || settings.copies_kernel) {
        let message = format!(
            "{} is a stream, and --switch-output, --timestamp-filename, --overwrite and --kcore make files; name one with -o",
            output.name()
        );
        return Err(UsageError(message).into());
    }
    let fills_cache = fills_cache && !output.is_stream();
    // As in perf, SIGUSR2 never ends a recording.
    let signals = Signals::hold_with(Some(libc::SIGUSR2))?;
    let summary = tachy_recorder::record(&host, &settings, output, Some(&signals), notify)?;
    if fills_cache {
        let last = summary.series.as_ref().map_or(&path, |(_, last)| last);
        keep_files_of(last).unwrap_or_else(|error| warn(&format!("{error:#}")));
    }
    if verbose {
        summary::details(&summary).for_each(notice);
    }
    summary::warnings(&summary).iter().for_each(|message| warn(message));
    Ok(Continue(Outcome { output: path, exit: exit_of(summary.ending), summary }))
}

/// Reports a command that could not be started, and ends as a shell would. Other errors are handed back.
pub(crate) fn exit_if_not_started(error: anyhow::Error) -> Result<Exit> {
    let Some(tachy_recorder::Error::Start(failure)) = error.downcast_ref() else { return Err(error) };
    notice(failure);
    Ok(Exit::Code(failure.exit_code()))
}

pub(super) fn default_output() -> PathBuf {
    let is_pipe = fs::metadata("/proc/self/fd/1").is_ok_and(|stdout| stdout.file_type().is_fifo());
    if is_pipe { STDOUT } else { "perf.data" }.into()
}

pub(super) fn exit_of(ending: Ending) -> Exit {
    match ending {
        Ending::TargetEnded | Ending::Full => Exit::SUCCESS,
        Ending::Signal(signal) => Exit::Signal(signal),
        Ending::Command(status) => match status.signal() {
            Some(signal) => {
                // Passing on a crash must not put this process's core dump over the command's.
                // SAFETY: this request takes no pointer.
                unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong) };
                Exit::Signal(signal)
            }
            None => status.code().map_or(Exit::FAILURE, |code| Exit::Code(code as u8)),
        },
    }
}
