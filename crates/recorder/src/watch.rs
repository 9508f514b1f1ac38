//! What ends a recording.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use tachy_kernel::{Signals, Workload};

use crate::{Ending, Error};

/// How often a command is asked after where it has no descriptor to wait on.
const CHECK_EVERY: Duration = Duration::from_millis(200);
/// Signals that come within this time of the end repeat the one that caused it, as timeout(1) does.
const REPEATS_FOR: Duration = Duration::from_secs(1);

/// What ends a recording, besides its target.
pub(crate) struct Watch<'a> {
    pub workload: Option<Workload>,
    pub signals: Option<&'a Signals>,
    /// SIGUSR2 has asked for a new file.
    pub wants_switch: bool,
}

impl Watch<'_> {
    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.workload.as_ref().and_then(Workload::end_fd).into_iter().chain(self.signals.map(AsFd::as_fd)).collect()
    }

    pub fn ending(&mut self) -> Result<Option<Ending>, Error> {
        let status = self.workload.as_mut().map(Workload::status).transpose()?.flatten();
        // Ctrl-C reaches the command too, and is the reason even if the command was quicker to act on it.
        let mut signal = self.signals.and_then(Signals::take);
        self.wants_switch |= signal.take_if(|signal| *signal == libc::SIGUSR2).is_some();
        Ok(signal.map(Ending::Signal).or(status.map(Ending::Command)))
    }

    /// Finishes some writing. The reader of a stream may never take it, so there a further signal ends the wait.
    pub fn unless_interrupted<T: Send + 'static>(
        &self,
        is_stream: bool,
        write: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let Some(signals) = self.signals.filter(|_| is_stream) else { return write() };
        let ((done, result), start) = (mpsc::channel::<()>(), Instant::now());
        let writer = std::thread::spawn(move || {
            crate::run::name_thread();
            let _done = done;
            write()
        });
        while result.recv_timeout(CHECK_EVERY) == Err(RecvTimeoutError::Timeout) {
            let is_asked = std::iter::from_fn(|| signals.take()).filter(|signal| *signal != libc::SIGUSR2).count() > 0;
            if is_asked && start.elapsed() > REPEATS_FOR {
                return Err(io::Error::other("a signal came while its reader was not taking the rest"));
            }
        }
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub fn end_workload(mut self) -> Result<(), Error> {
        let Some(workload) = &self.workload else { return Ok(()) };
        workload.terminate();
        // Signals that came while the file was being finished repeat the first, as timeout(1) does.
        while self.signals.and_then(Signals::take).is_some() {}
        while self.ending()?.is_none() {
            let descriptors = self.descriptors();
            let mut polled: Vec<_> = descriptors.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
            _ = rustix::event::poll(&mut polled, Timespec::try_from(CHECK_EVERY).ok().as_ref());
        }
        Ok(())
    }
}
