//! What a recording says of the machine that it was made on.

mod kernel_code;
mod topology;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::LazyLock;

pub use kernel_code::{KernelText, Module, kernel_text, modules};
use tachy_format::Features;
use tachy_format::features::{ClockReference, PmuCaps};
pub use topology::clusters;
pub(crate) use topology::memory_topology;

use crate::host::{field, read_line};
use crate::{Host, proc};

/// The header features that describe the machine. Whatever cannot be read is left out.
pub fn describe(host: &Host<'_>) -> Features {
    let names = rustix::system::uname();
    let cpu = first_cpu_info(host);
    let mut features = Features {
        hostname: Some(names.nodename().to_string_lossy().into()),
        os_release: Some(names.release().to_string_lossy().into()),
        arch: Some(names.machine().to_string_lossy().into()),
        cpu_description: field(&cpu, "model name").map(Into::into),
        cpuid: cpuid(host, &cpu),
        total_memory_kb: read_line("/proc/meminfo").and_then(|text| kilobytes(&text, "MemTotal")),
        ..Features::default()
    };
    topology::describe(host, &mut features);
    describe_pmus(host, &mut features);
    features
}

/// Only the first CPU's part of `/proc/cpuinfo`, since the kernel may ask each CPU for its part.
pub(crate) fn first_cpu_info(host: &Host<'_>) -> String {
    let lines = File::open(host.procfs.join("cpuinfo")).into_iter().flat_map(|file| BufReader::new(file).lines());
    lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

fn cpuid(host: &Host<'_>, cpu_info: &str) -> Option<String> {
    let x86: Option<Vec<_>> =
        ["vendor_id", "cpu family", "model", "stepping"].into_iter().map(|key| field(cpu_info, key)).collect();
    x86.map(|parts| parts.join(",")).or_else(|| midr(host, host.online_cpus[0]))
}

/// The register that identifies an Arm core.
pub(crate) fn midr(host: &Host<'_>, cpu: u32) -> Option<String> {
    read_line(host.sysfs.join(format!("devices/system/cpu/cpu{cpu}/regs/identification/midr_el1")))
}

fn kilobytes(text: &str, key: &str) -> Option<u64> {
    field(text, key)?.strip_suffix(" kB")?.parse().ok()
}

fn describe_pmus(host: &Host<'_>, features: &mut Features) {
    for pmu in host.pmus().listed() {
        features.pmu_mappings.push((pmu.kind, pmu.name.clone()));
        match pmu.capabilities() {
            caps if caps.is_empty() => {}
            caps if pmu.name == "cpu" => features.cpu_pmu_caps = Some(caps),
            caps => features.pmu_caps.push(PmuCaps { pmu: pmu.name.clone(), caps }),
        }
    }
    let cores = host.pmus().cores();
    if cores.len() > 1 {
        features.hybrid_cpus = cores.iter().filter_map(|pmu| Some((pmu.name.clone(), pmu.cpus.clone()?))).collect();
    }
}

/// This moment on a clock and on the wall clock, and the clock's resolution in nanoseconds.
pub fn clock_reference(clock: i32) -> Option<(ClockReference, u64)> {
    // The first reading of a clock takes a while before it, which must not come between the two.
    let (clock_ns, wall_ns) = (time_on(clock)?, time_on(libc::CLOCK_REALTIME)?);
    Some((ClockReference { clockid: clock as u32, wall_ns, clock_ns }, ask_clock(libc::clock_getres, clock)?))
}

/// This moment on a clock, in nanoseconds, as the kernel's records have it. Those know nothing of time namespaces.
pub fn time_on(clock: i32) -> Option<u64> {
    let offset = own_offset(clock);
    Some(ask_clock(libc::clock_gettime, clock)?.wrapping_sub_signed(offset))
}

/// The nanoseconds that this process's time namespace adds to a clock.
pub fn own_offset(clock: i32) -> i64 {
    static OFFSETS: LazyLock<[i64; 2]> = LazyLock::new(|| proc::clock_offsets("self").unwrap_or_default());
    match clock {
        libc::CLOCK_MONOTONIC | libc::CLOCK_MONOTONIC_RAW => OFFSETS[0],
        libc::CLOCK_BOOTTIME => OFFSETS[1],
        _ => 0,
    }
}

fn ask_clock(
    call: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int,
    clock: i32,
) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both calls write one timespec through the pointer.
    (unsafe { call(clock, &raw mut time) } == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}
