//! Checks of counts whose right value is known.

use std::arch::asm;
use std::hint::black_box;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::time::{ClockId, clock_gettime};
use tachy::Counters;

use super::{Finding, Options, workloads};

const TIMES: u64 = 1000;

/// Counts an event while `work` runs, which gives the values that would be right.
fn count(event: &str, work: impl FnOnce() -> Result<RangeInclusive<u64>>) -> Result<Finding> {
    let counters = match Counters::open(event) {
        Ok(counters) => counters,
        Err(reason) => return Ok(Finding::Skipped(reason.to_string())),
    };
    let region = counters.start()?;
    let right = work()?;
    let counts = region.stop()?;
    let counted = match counts.get(event)?.value() {
        Ok(counted) => counted,
        Err(reason) => return Ok(Finding::Skipped(reason.to_string())),
    };
    let (least, most) = (right.start(), right.end());
    let expected = if least == most { least.to_string() } else { format!("{least} to {most}") };
    let measured = format!("counted {counted}, expected {expected}");
    ensure!(right.contains(&counted), measured);
    Ok(Finding::Right(measured))
}

pub(super) fn page_faults(_: &Options) -> Result<Finding> {
    /// What this function's own code and stack may fault in.
    const SLACK: u64 = 20;
    let page = tachy_kernel::page_size();
    let mut memory = memmap2::MmapMut::map_anon(TIMES as usize * page)?;
    // A kernel that refuses this has no huge pages to keep out.
    _ = memory.advise(memmap2::Advice::NoHugePage);
    count("page-faults:u", || {
        memory.chunks_mut(page).for_each(|page| *black_box(&mut page[0]) = 1);
        Ok(TIMES..=TIMES + SLACK)
    })
}

pub(super) fn task_clock(_: &Options) -> Result<Finding> {
    let on_cpu = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime));
    count("task-clock:u", || {
        let (start, before) = (Instant::now(), on_cpu()?);
        workloads::noploop(start + Duration::from_millis(200));
        // The scheduler's clock leaves out time that a hypervisor took, and the event does not.
        let (least, most) = (on_cpu()? - before, start.elapsed());
        Ok(least.mul_f64(0.9).as_nanos() as u64..=most.mul_f64(1.5).as_nanos() as u64)
    })
}

pub(super) fn watchpoint(_: &Options) -> Result<Finding> {
    let watched = AtomicU64::new(0);
    count(&format!("mem:{:p}/8:w:u", &watched), || {
        (0..TIMES).for_each(|turn| black_box(&watched).store(turn, Ordering::Relaxed));
        Ok(TIMES..=TIMES)
    })
}

pub(super) fn tracepoint(_: &Options) -> Result<Finding> {
    count("syscalls:sys_enter_getppid", || {
        (0..TIMES).for_each(|_| _ = rustix::process::getppid());
        Ok(TIMES..=TIMES)
    })
}

pub(super) fn instructions(_: &Options) -> Result<Finding> {
    const TURNS: u64 = 10_000_000;
    count("instructions:u", || {
        // SAFETY: the loop of two instructions changes only its own register and the flags.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("2: dec {0}", "jnz 2b", inout(reg) TURNS => _, options(nomem, nostack));
            #[cfg(target_arch = "aarch64")]
            asm!("2: subs {0}, {0}, 1", "b.ne 2b", inout(reg) TURNS => _, options(nomem, nostack));
        }
        Ok(2 * TURNS * 99 / 100..=2 * TURNS * 101 / 100)
    })
}
