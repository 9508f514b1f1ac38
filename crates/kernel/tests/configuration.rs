//! Reading the settings of a machine that is stood in.

use std::fs;

use tachy_events::Sources;
use tachy_format::Tags;
use tachy_kernel::{Configuration, Host, Linux};

/// The settings of a machine with four CPUs and these files, in which `CPU` stands for sysfs's folder of CPUs.
fn settings(files: &[(&str, &str)]) -> Tags {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in [("CPU/online", "0-3")].iter().chain(files) {
        let path = root.path().join(path.replace("CPU", "sys/devices/system/cpu"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }
    let sources = Sources { sysfs: Some(root.path().join("sys")), ..Sources::default() };
    Configuration::of_machine(&Host::new(&sources, &root.path().join("proc"), &Linux).unwrap())
}

#[track_caller]
fn assert_has(found: &Tags, expected: &[(&str, &str)]) {
    expected.iter().for_each(|(key, value)| assert_eq!(found.get(key), Some(*value), "{key}"));
}

#[test]
fn a_bare_metal_machine() {
    let found = settings(&[
        ("proc/cmdline", "ro nosmt rd.luks.key=hunter2"),
        ("proc/cpuinfo", "microcode\t: 0xf0\nflags\t: fpu sse\n\nmicrocode\t: 0xf1"),
        ("proc/sys/kernel/nmi_watchdog", "1"),
        ("CPU/cpu0/cpufreq/scaling_governor", "performance"),
        ("CPU/cpu1/cpufreq/scaling_governor", "performance"),
        ("CPU/cpu2/cpufreq/scaling_governor", "powersave"),
        ("CPU/cpu3/cpufreq/scaling_governor", "performance"),
        ("CPU/intel_pstate/no_turbo", "1"),
        ("CPU/smt/control", "off"),
        ("CPU/nohz_full", "(null)"),
        ("CPU/vulnerabilities/meltdown", "Mitigation: PTI"),
        ("sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never"),
        ("sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages", "64"),
    ]);
    let expected = [
        ("kernel.cmdline", "ro nosmt rd.luks.key=***"),
        ("cpu.microcode", "0xf0"),
        ("cpu.hypervisor", "none"),
        ("cpu.governor", "performance on 0-1,3; powersave on 2"),
        ("cpu.turbo", "off"),
        ("cpu.smt", "off"),
        ("cpu.nohz_full", "none"),
        ("cpu.mitigation.meltdown", "Mitigation: PTI"),
        ("memory.thp", "madvise"),
        ("memory.huge_pages.2048kB", "64"),
        ("sysctl.kernel.nmi_watchdog", "1"),
    ];
    assert_has(&found, &expected);
    assert_eq!(found.get("sysctl.kernel.numa_balancing"), None);
}

#[test]
fn the_tightest_limit_of_a_cgroup_and_its_ancestors_holds() {
    let unified = settings(&[
        ("proc/thread-self/cgroup", "0::/a/b"),
        ("sys/fs/cgroup/a/cpu.max", "50000 100000"),
        ("sys/fs/cgroup/a/memory.max", "2000"),
        ("sys/fs/cgroup/a/b/cpu.max", "max 100000"),
        ("sys/fs/cgroup/a/b/memory.max", "1000"),
    ]);
    assert_has(
        &unified,
        &[("cgroup.cpu_limit", "0.5"), ("cgroup.memory_limit", "1000"), ("cgroup.task_limit", "none")],
    );
    let first_version = settings(&[
        ("proc/thread-self/cgroup", "2:cpu,cpuacct:/docker/1\n1:memory:/docker/1"),
        ("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000"),
        ("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"),
        ("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"),
    ]);
    assert_has(&first_version, &[("cgroup.cpu_limit", "2"), ("cgroup.memory_limit", "none")]);
}

#[test]
fn a_guest_names_its_hypervisor() {
    let flags = ("proc/cpuinfo", "flags\t: fpu hypervisor");
    assert_has(&settings(&[flags]), &[("cpu.hypervisor", "unnamed")]);
    assert_has(&settings(&[flags, ("sys/class/dmi/id/sys_vendor", "VMware, Inc.")]), &[("cpu.hypervisor", "VMware")]);
}
