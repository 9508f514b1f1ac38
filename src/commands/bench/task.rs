//! Work in a thread or in a forked process.

use std::io;
use std::thread::JoinHandle;

use rustix::process::{Pid, Signal, WaitOptions, set_parent_process_death_signal, waitpid};

/// Work that has been started.
pub(crate) enum Task {
    Thread(JoinHandle<io::Result<()>>),
    Process(Pid),
}

pub(super) fn start(in_thread: bool, work: impl FnOnce() -> io::Result<()> + Send + 'static) -> io::Result<Task> {
    if in_thread { std::thread::Builder::new().spawn(work).map(Task::Thread) } else { fork(work) }
}

/// Runs `work` in a child, which ends with this process at the latest. This process must have only one thread.
pub(crate) fn fork(work: impl FnOnce() -> io::Result<()>) -> io::Result<Task> {
    let parent = rustix::process::getpid();
    // SAFETY: no other thread can hold a lock that the child needs.
    let child = unsafe { libc::fork() };
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    let Some(child) = Pid::from_raw(child) else {
        let is_tied = set_parent_process_death_signal(Some(Signal::KILL)).is_ok();
        let worked = is_tied && rustix::process::getppid() == Some(parent) && work().is_ok();
        // SAFETY: the child must not run the parent's destructors, and this touches no memory.
        unsafe { libc::_exit(if worked { 0 } else { 1 }) }
    };
    Ok(Task::Process(child))
}

impl Task {
    pub fn wait(self) -> io::Result<()> {
        match self {
            Self::Thread(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Self::Process(pid) => match waitpid(Some(pid), WaitOptions::empty())? {
                Some((_, status)) if status.exit_status() == Some(0) => Ok(()),
                _ => Err(io::Error::other(format!("process {pid} did not finish its work"))),
            },
        }
    }
}
