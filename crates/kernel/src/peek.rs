//! Looking into a running task without stopping it.

use std::fs;
use std::io;
use std::time::{Duration, SystemTime};

use crate::Task;
use crate::host::read_line;
use crate::machine::{own_offset, time_on};

/// Fills as much of `buffer` as is mapped at an address of a process, and returns how much that is.
pub fn read_memory(pid: i32, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: std::ptr::without_provenance_mut(address as usize), iov_len: buffer.len() };
    // SAFETY: the call writes only to the buffer, and the other address is not one of ours.
    let count = unsafe { libc::process_vm_readv(pid, &raw const local, 1, &raw const remote, 1, 0) };
    usize::try_from(count).map_err(|_| io::Error::last_os_error())
}

/// The user stack pointer and address of a thread that is blocked; `None` if it could run.
pub fn blocked_at(Task { pid, tid }: Task) -> io::Result<Option<(u64, u64)>> {
    let line = fs::read_to_string(format!("/proc/{pid}/task/{tid}/syscall"))?;
    let mut last =
        line.split_ascii_whitespace().rev().map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    Ok(last.next().flatten().zip(last.next().flatten()).map(|(pc, sp)| (sp, pc)))
}

/// Whether a thread is asleep or stopped. Unlike [`blocked_at`], this needs no right to trace it.
pub fn is_blocked(Task { pid, tid }: Task) -> bool {
    stat_fields(&format!("/proc/{pid}/task/{tid}/stat"), [0])
        .is_some_and(|[state]| ["S", "D", "T", "t", "I"].contains(&&*state))
}

/// The nanoseconds that a thread has waited for a CPU in its life.
pub fn run_delay(Task { pid, tid }: Task) -> Option<u64> {
    read_line(format!("/proc/{pid}/task/{tid}/schedstat"))?.split(' ').nth(1)?.parse().ok()
}

/// When a process began, to a clock tick.
pub fn start_time(pid: i32) -> Option<SystemTime> {
    let [start] = ticks(pid, [19])?;
    // `/proc` gives it in the reader's time namespace.
    let now = time_on(libc::CLOCK_BOOTTIME)?.wrapping_add_signed(own_offset(libc::CLOCK_BOOTTIME));
    SystemTime::now().checked_sub(Duration::from_nanos(now).saturating_sub(start))
}

/// A process's CPU time in user mode and in the kernel.
pub fn cpu_times(pid: i32) -> Option<[Duration; 2]> {
    ticks(pid, [11, 12])
}

fn ticks<const N: usize>(pid: i32, indices: [usize; N]) -> Option<[Duration; N]> {
    let rate = rustix::param::clock_ticks_per_second() as f64;
    let fields = stat_fields(&format!("/proc/{pid}/stat"), indices)?;
    Some(fields.map(|field| Duration::from_secs_f64(field.parse::<u64>().unwrap_or(0) as f64 / rate)))
}

/// Fields of a `stat` file, counted from the one after the name.
fn stat_fields<const N: usize>(path: &str, indices: [usize; N]) -> Option<[String; N]> {
    let line = read_line(path)?;
    let fields: Vec<&str> = line.rsplit_once(')')?.1.split_ascii_whitespace().collect();
    indices.iter().all(|index| *index < fields.len()).then(|| indices.map(|index| fields[index].into()))
}
