//! Running a tracer over a recording, and writing what it makes.

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result};
use tachy_analysis::{Batch, Delivery, RunError, Session, Summary, Worker};
use tachy_files::Target;
use tachy_format::Recording;
use tachy_syscalls::{Gaps, Tracer};

use crate::notice::{notice, warning};

/// Where the lines go.
pub(super) struct Output(File);

/// Each call depends on those before it, so there is one worker.
pub(super) fn session(recording: Recording, symbols: tachy_symbols::Settings) -> Session {
    Session::new(recording, symbols, NonZeroUsize::MIN)
}

struct Writer<'a> {
    tracer: Tracer,
    out: &'a File,
    failure: Option<io::Error>,
    /// Asks the recorder of a live trace to end. Until it has, its records must still be taken.
    stop: Option<fn()>,
    has_stopped: bool,
}

impl Worker for Writer<'_> {
    fn process(&mut self, batch: &Batch) {
        if self.has_stopped {
            return;
        }
        self.failure = self.out.write_all(self.tracer.take(batch).as_bytes()).err();
        self.has_stopped = self.failure.is_some() || self.tracer.is_done();
        self.stop.filter(|_| self.has_stopped).inspect(|stop| stop());
    }

    fn emit(&mut self, _: &Batch) -> io::Result<()> {
        self.failure.take_if(|_| self.stop.is_none()).map_or(Ok(()), Err)
    }
}

impl Output {
    /// Standard error, standard output for `-`, or a file. As in perf, one that is there already is moved to `PATH.old`.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self(io::stderr().as_fd().try_clone_to_owned()?.into())) };
        if path == "-" {
            return Ok(Self(crate::input::standard_output()?));
        }
        crate::destination::refuse_recording(path)?;
        let open = || match Target::displacing(path)? {
            Target::Stream(stream) => Ok(stream),
            Target::File(place) => {
                if place.metadata()?.is_some_and(|it| it.is_symlink() || it.is_file() && it.len() > 0) {
                    place.move_to(&place.with_added_extension("old"))?;
                }
                tachy_files::append(path)
            }
        };
        open().map(Self).with_context(|| format!("cannot write {}; name another file with -o", path.display()))
    }

    /// Writes the whole trace. With `stop`, the recording is being made now.
    pub fn follow(&self, session: Session, tracer: Tracer, stop: Option<fn()>) -> Result<(Summary, Gaps), RunError> {
        // The recorder has put a live one in order already, and doing that again would hold the latest lines back.
        let delivery =
            Delivery { all_records: true, in_file_order: stop.is_some(), emit_in_order: true, ..Delivery::default() };
        let mut writer = Some(Writer { tracer, out: &self.0, failure: None, stop, has_stopped: false });
        let (mut writers, summary) = session.run(delivery, || writer.take().expect("the session has one worker"))?;
        let Writer { tracer, mut out, failure, .. } = writers.remove(0);
        let (ending, gaps) = tracer.finish();
        failure.map_or_else(|| out.write_all(ending.as_bytes()), Err).map_err(RunError::Output)?;
        Ok((summary, gaps))
    }
}

/// Says what the lines lack. `fix` is for strings that were not read.
pub(super) fn tell_of(gaps: &Gaps, fix: &str) {
    if gaps.is_foreign {
        warning("calls are shown by number, since only those of x86 and Arm have names here");
    }
    if gaps.unsure_strings > 0 {
        notice(
            "a string that ends in ? is an argument of the command as it was given; the program may have changed it",
        );
    }
    match gaps.unread_strings {
        0 => {}
        1 => notice(format_args!("1 string could not be read, and is shown as its address; {fix}")),
        count => notice(format_args!("{count} strings could not be read, and are shown as their addresses; {fix}")),
    }
}
