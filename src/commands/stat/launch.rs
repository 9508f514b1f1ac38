//! Starting the command, and those of `--pre` and `--post`.

use std::ffi::{OsStr, OsString};

use anyhow::{Result, ensure};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use tachy_kernel::{StartError, Workload};

/// Gives each process the limit on open files that this one began with, and not the one that its events need.
pub(super) struct Launcher {
    descriptors: Rlimit,
    stdout_to_stderr: bool,
}

impl Launcher {
    /// Must come before any event is planned.
    pub fn new(stdout_to_stderr: bool) -> Self {
        Self { descriptors: getrlimit(Resource::Nofile), stdout_to_stderr }
    }

    pub fn hold(&self, program: &OsStr, arguments: &[OsString]) -> Result<Workload, StartError> {
        let workload = Workload::hold(program, arguments, self.stdout_to_stderr)?;
        // Lowering a limit fails only if the process has been killed, which its status will show.
        _ = prlimit(Pid::from_raw(workload.pid()), Resource::Nofile, self.descriptors);
        Ok(workload)
    }

    /// Runs a flag's shell command, which must succeed.
    pub fn shell(&self, flag: &str, command: Option<&str>) -> Result<()> {
        let Some(command) = command else { return Ok(()) };
        let mut shell = self.hold("/bin/sh".as_ref(), &["-c".into(), command.into()])?;
        shell.release()?;
        let status = shell.wait()?;
        ensure!(status.success(), "{flag}: `{command}` ended with {status}");
        Ok(())
    }
}
