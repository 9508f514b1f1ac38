//! Keeping a trace out of itself, where each line would cause more calls and so more lines.

use std::fs;
use std::io::IsTerminal;

use anyhow::Result;
use tachy_kernel::{Signals, Task, proc};
use tachy_recorder::WRITER_NAME;

/// Works on a thread whose name, which its own threads inherit, [`filter`] leaves out. This thread keeps the name that
/// `killall` looks for, and makes no calls meanwhile.
pub(super) fn run<T: Send>(work: impl FnOnce(&Signals) -> Result<T> + Send) -> Result<T> {
    let signals = Signals::hold_with(Some(libc::SIGUSR2))?;
    let outcome = std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().name(WRITER_NAME.into()).spawn_scoped(scope, || work(&signals))?;
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    // Those that came after recording had ended have nothing left to end.
    while signals.take().is_some() {}
    outcome
}

/// A filter for tracepoints. It goes by name, since the ids of threads that are yet to start are not known.
pub(super) fn filter() -> String {
    format!("COMM != \"{WRITER_NAME}\"")
}

/// The ancestors that carry what is written to the terminal, such as its emulator or `sshd`, with their names.
pub(super) fn terminal_carriers() -> Vec<(i32, String)> {
    let about = |pid| proc::name_and_parent(Task { pid, tid: pid }).map(|(name, parent)| (pid, name, parent));
    let own = about(std::process::id() as i32).filter(|_| std::io::stderr().is_terminal());
    let has_master = |pid: i32| {
        let mut descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        descriptors.any(|entry| fs::read_link(entry.path()).is_ok_and(|path| path.ends_with("ptmx")))
    };
    let ancestors = std::iter::successors(own, |(_, _, parent)| about(*parent)).skip(1);
    let carriers = ancestors.filter(|(pid, ..)| *pid > 1 && has_master(*pid));
    carriers.map(|(pid, name, _)| (pid, String::from_utf8_lossy(&name).into())).collect()
}
