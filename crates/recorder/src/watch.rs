//! What ends a recording.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use tachy_kernel::{Signals, Workload};

use crate::{Ending, Error};

/// How often a command is asked after where it has no descriptor to wait on.
const CHECK_EVERY: Duration = Duration::from_millis(200);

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
