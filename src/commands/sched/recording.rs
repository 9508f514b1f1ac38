//! What `sched` and `lock` share to record: finding tracepoints, and putting them before the user's flags.

use std::ffi::OsString;
use std::io::ErrorKind;

use anyhow::{Result, bail};
use tachy_events::{Error, Tracefs};

use crate::commands::record::Options;
use crate::flags::Usage;
use crate::notice::notice;

/// Every hit, into buffers that hold a burst of them.
const EVERY_HIT: [&str; 6] = ["-R", "-P", "-c", "1", "-m", "4M"];

/// This kernel's tracepoints.
pub(crate) struct Tracepoints(Tracefs);

impl Tracepoints {
    /// Fails if this user may not ask.
    pub fn has(&self, tracepoint: &str) -> Result<bool> {
        match self.0.read(&format!("events/{}/id", tracepoint.replace(':', "/"))) {
            Ok(_) => Ok(true),
            Err(Error::Tracefs { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub fn require(&self, tracepoints: &[impl AsRef<str>], fix: &str) -> Result<()> {
        for tracepoint in tracepoints.iter().map(AsRef::as_ref) {
            if !self.has(tracepoint)? {
                bail!("this kernel does not have the tracepoint {tracepoint}; {fix}");
            }
        }
        Ok(())
    }
}

/// `record`'s options: the flags that `choose` gives, then `args`, which can override them.
pub(crate) fn options(
    usage: &Usage,
    args: Vec<OsString>,
    choose: impl FnOnce(&Tracepoints) -> Result<Vec<String>>,
) -> Result<Options> {
    // Help and mistakes come first, since they need no access to the kernel.
    let given = Options::parse(usage, args.clone())?;
    let quiet = given.quiet;
    let tracefs = tachy_kernel::find_or_mount_tracefs(&mut |message| _ = (!quiet).then(|| notice(message)))?;
    let mut own = choose(&Tracepoints(tracefs))?;
    own.retain(|flag| flag != "-a" || !given.has_target());
    Options::parse(
        usage,
        EVERY_HIT.into_iter().chain(own.iter().map(String::as_str)).map(OsString::from).chain(args).collect(),
    )
}
