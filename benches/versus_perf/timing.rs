//! The time and memory that a program takes.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, PidfdFlags, Resource, Rlimit, Signal};

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// The peak resident size.
    pub mebibytes: f64,
}

impl Cost {
    pub fn median(costs: &[Self]) -> Self {
        let of = |figure: fn(&Self) -> f64| median(&mut costs.iter().map(figure).collect::<Vec<_>>());
        Self { seconds: of(|cost| cost.seconds), mebibytes: of(|cost| cost.mebibytes) }
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:.3} s, {:.0} MiB", self.seconds, self.mebibytes)
    }
}

/// Leaves the values sorted.
pub fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Runs a program, which must succeed.
pub fn measure(command: &mut Command) -> Result<Cost> {
    measure_within(command, Duration::MAX)?.context("it was stopped")
}

/// The same, or `None` if the program was stopped at this limit. It may have three quarters of the machine's memory.
pub fn measure_within(command: &mut Command, limit: Duration) -> Result<Option<Cost>> {
    forget_own_peak()?;
    let start = Instant::now();
    let pid = Pid::from_child(&command.spawn().with_context(|| format!("cannot run {command:?}"))?);
    let machine = rustix::system::sysinfo();
    let cap = Some(machine.totalram * u64::from(machine.mem_unit) / 4 * 3);
    rustix::process::prlimit(Some(pid), Resource::As, Rlimit { current: cap, maximum: cap })?;

    let (process, (running, ended)) = (rustix::process::pidfd_open(pid, PidfdFlags::empty())?, channel::<()>());
    let watchdog = std::thread::spawn(move || {
        ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout)
            && rustix::process::pidfd_send_signal(process, Signal::KILL).is_ok()
    });
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and both pointers are to locals that outlive the call.
    let (waited, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(pid.as_raw_pid(), &mut status, 0, &mut usage), usage)
    };
    let seconds = start.elapsed().as_secs_f64();
    drop(running);
    if watchdog.join().is_ok_and(|has_stopped_it| has_stopped_it) {
        return Ok(None);
    }
    ensure!(waited == pid.as_raw_pid() && status == 0, "{command:?} failed with wait status {status:#x}");
    Ok(Some(Cost { seconds, mebibytes: usage.ru_maxrss as f64 / 1024.0 }))
}

/// A child's peak memory starts at this process's, which comparing outputs makes large.
fn forget_own_peak() -> Result<()> {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only gives back memory that is free.
    unsafe {
        libc::malloc_trim(0)
    };
    std::fs::write("/proc/self/clear_refs", "5").context("cannot reset the peak resident size")
}

/// The seconds that one thread takes to read a file from the page cache, where this leaves it.
pub fn reading_time(path: &Path) -> Result<f64> {
    let mut buffer = vec![0; 256 << 10];
    let read = |_| {
        let (start, mut file) = (Instant::now(), File::open(path)?);
        while file.read(&mut buffer)? > 0 {}
        Ok(start.elapsed().as_secs_f64())
    };
    Ok(median(&mut (0..5).map(read).collect::<Result<Vec<_>>>()?))
}

/// Holds the programs that `run` starts to one CPU.
pub fn on_one_cpu<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    let (allowed, mut one) = (rustix::thread::sched_getaffinity(None)?, rustix::thread::CpuSet::new());
    one.set(rustix::thread::sched_getcpu());
    rustix::thread::sched_setaffinity(None, &one)?;
    let result = run();
    rustix::thread::sched_setaffinity(None, &allowed)?;
    result
}
