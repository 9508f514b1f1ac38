//! The kernel's own settings: its command line, its clock, memory and sysctls.

use super::{Found, entries, on_or_off, secrets};
use crate::host::read_line;
use crate::{Host, page_size};

/// The sysctls that change what is measured, or how fast it runs.
const SYSCTLS: [&str; 21] = [
    "kernel.perf_event_paranoid",
    "kernel.perf_event_max_sample_rate",
    "kernel.perf_cpu_time_max_percent",
    "kernel.perf_event_max_stack",
    "kernel.perf_event_mlock_kb",
    "kernel.perf_user_access",
    "kernel.kptr_restrict",
    "kernel.nmi_watchdog",
    "kernel.watchdog",
    "kernel.numa_balancing",
    "kernel.randomize_va_space",
    "kernel.sched_autogroup_enabled",
    "kernel.sched_rt_runtime_us",
    "kernel.sched_schedstats",
    "kernel.timer_migration",
    "kernel.bpf_stats_enabled",
    "vm.dirty_background_ratio",
    "vm.dirty_ratio",
    "vm.overcommit_memory",
    "vm.swappiness",
    "vm.zone_reclaim_mode",
];

pub(super) fn read_kernel(host: &Host<'_>, found: &mut Found) {
    found.add("kernel.build", read_line(host.procfs.join("sys/kernel/version")));
    found.add("kernel.cmdline", read_line(host.procfs.join("cmdline")).map(|line| secrets::mask_parameters(&line)));
    let clock = host.sysfs.join("devices/system/clocksource/clocksource0/current_clocksource");
    found.add("kernel.clock_source", read_line(clock));
    found.add("kernel.lockdown", read_line(host.sysfs.join("kernel/security/lockdown")).map(chosen));
}

pub(super) fn read_memory(host: &Host<'_>, found: &mut Found) {
    let folder = host.sysfs.join("kernel/mm");
    found.add("memory.page_size", Some(page_size().to_string()));
    for (key, file) in [("thp", "enabled"), ("thp_defrag", "defrag"), ("thp_shmem", "shmem_enabled")] {
        found.add(&format!("memory.{key}"), read_line(folder.join("transparent_hugepage").join(file)).map(chosen));
    }
    for pool in entries(&folder.join("hugepages")) {
        let key = format!("memory.huge_pages.{}", pool.trim_start_matches("hugepages-"));
        found.add(&key, read_line(folder.join("hugepages").join(pool).join("nr_hugepages")));
    }
    found.add("memory.ksm", read_line(folder.join("ksm/run")).map(|state| on_or_off(state == "1")));
    // The first line is a heading.
    found.add("memory.swap", read_line(host.procfs.join("swaps")).map(|list| on_or_off(list.lines().count() > 1)));
}

pub(super) fn read_sysctls(host: &Host<'_>, found: &mut Found) {
    for name in SYSCTLS {
        found.add(&format!("sysctl.{name}"), read_line(host.procfs.join("sys").join(name.replace('.', "/"))));
    }
}

/// What says which boot this is, and how busy.
pub(super) fn read_moment(host: &Host<'_>, found: &mut Found) {
    found.add("run.boot_id", read_line(host.procfs.join("sys/kernel/random/boot_id")));
    let averages = |line: String| line.split(' ').take(3).collect::<Vec<_>>().join(" ");
    found.add("run.load", read_line(host.procfs.join("loadavg")).map(averages));
}

/// The word in brackets of a menu such as `always [madvise] never`.
fn chosen(menu: String) -> String {
    menu.split(['[', ']']).nth(1).unwrap_or(&menu).into()
}
