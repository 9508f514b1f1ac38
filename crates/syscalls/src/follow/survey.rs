//! Looking at running processes, and at what a command will start with.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;

use hashbrown::HashMap;

use super::Arguments;
use crate::decode::Bytes;

/// What processes had before any of their calls was seen.
#[derive(Debug, Default)]
pub struct Survey {
    /// The descriptors that a launched command starts with.
    pub(super) inherited: Option<HashMap<i32, Bytes>>,
    /// Those of each process that is attached to.
    pub(super) attached: HashMap<i32, HashMap<i32, Bytes>>,
    pub(crate) arguments: Arguments,
}

impl Survey {
    /// For a command that this process is about to launch, and that is traced from its start.
    pub fn of_command(command: &[OsString]) -> Self {
        let mut own = list(std::process::id() as i32);
        // SAFETY: this request takes no pointer, and only reads a flag.
        own.retain(|number, _| unsafe { libc::fcntl(*number, libc::F_GETFD) } == 0);
        Self { inherited: Some(own), arguments: Arguments::new(command), ..Self::default() }
    }

    /// For processes that are about to be traced.
    pub fn of_processes(pids: &[i32]) -> Self {
        Self { attached: pids.iter().map(|pid| (*pid, list(*pid))).collect(), ..Self::default() }
    }
}

fn list(pid: i32) -> HashMap<i32, Bytes> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    numbers.filter_map(|number| Some((number, path_now(pid, number)?))).collect()
}

pub(super) fn path_now(pid: i32, number: i32) -> Option<Bytes> {
    Some(fs::read_link(format!("/proc/{pid}/fd/{number}")).ok()?.into_os_string().into_vec().into())
}
