//! The time and memory that a program takes.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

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
    let start = Instant::now();
    let pid = command.spawn().with_context(|| format!("cannot run {command:?}"))?.id() as libc::pid_t;
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and both pointers are to locals that outlive the call.
    let (waited, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(pid, &mut status, 0, &mut usage), usage)
    };
    ensure!(waited == pid && status == 0, "{command:?} failed with wait status {status:#x}");
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), mebibytes: usage.ru_maxrss as f64 / 1024.0 })
}
