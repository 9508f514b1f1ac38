//! The CPUs' settings: speed, idling, SMT, microcode and mitigations.

use std::path::Path;

use super::{Found, entries, hypervisor, on_or_off};
use crate::Host;
use crate::host::{field, read_line};
use crate::machine::first_cpu_info;

/// Keys, and their files below `devices/system/cpu`.
const SHARED: [(&str, &str); 9] = [
    ("cpu.online", "online"),
    ("cpu.isolated", "isolated"),
    ("cpu.nohz_full", "nohz_full"),
    ("cpu.smt", "smt/control"),
    ("cpu.smt_active", "smt/active"),
    ("cpu.intel_pstate", "intel_pstate/status"),
    ("cpu.amd_pstate", "amd_pstate/status"),
    ("cpu.idle_driver", "cpuidle/current_driver"),
    ("cpu.idle_governor", "cpuidle/current_governor_ro"),
];
/// Keys, and their files in each CPU's `cpufreq` folder.
const FREQUENCY: [(&str, &str); 4] = [
    ("cpu.governor", "scaling_governor"),
    ("cpu.min_khz", "scaling_min_freq"),
    ("cpu.max_khz", "scaling_max_freq"),
    ("cpu.energy_preference", "energy_performance_preference"),
];

pub(super) fn read(host: &Host<'_>, found: &mut Found) {
    let (folder, info) = (host.sysfs.join("devices/system/cpu"), first_cpu_info(host));
    let first = folder.join(format!("cpu{}", host.online_cpus[0]));
    found.add("cpu.microcode", field(&info, "microcode"));
    hypervisor::read(host, &info, found);
    for (key, file) in SHARED {
        let is_unset = |value: &str| value.is_empty() || value == "(null)";
        found.add(key, read_line(folder.join(file)).map(|value| if is_unset(&value) { "none".into() } else { value }));
    }
    found.add("cpu.idle_states", idle_states(&first.join("cpuidle")));
    found.add("cpu.frequency_driver", read_line(first.join("cpufreq/scaling_driver")));
    // A machine whose first CPU lacks a setting is not searched for it.
    for (key, file) in FREQUENCY.into_iter().filter(|(_, file)| first.join("cpufreq").join(file).exists()) {
        let value = |&cpu: &u32| Some((cpu, read_line(folder.join(format!("cpu{cpu}/cpufreq/{file}")))?));
        found.add(key, fold(host.online_cpus.iter().filter_map(value)));
    }
    let is = |path: &Path, on: &str| read_line(path).map(|value| on_or_off(value == on));
    let turbo = is(&folder.join("intel_pstate/no_turbo"), "0").or_else(|| is(&folder.join("cpufreq/boost"), "1"));
    found.add("cpu.turbo", turbo.or_else(|| is(&first.join("cpufreq/boost"), "1")));
    for name in entries(&folder.join("vulnerabilities")) {
        found.add(&format!("cpu.mitigation.{name}"), read_line(folder.join("vulnerabilities").join(&name)));
    }
}

/// The names of the idle states that one CPU may enter.
fn idle_states(folder: &Path) -> Option<String> {
    let state = |number| {
        let read = |file| read_line(folder.join(format!("state{number}/{file}")));
        Some((read("name")?, read("disable")? == "0"))
    };
    let states: Vec<_> = (0..).map_while(state).collect();
    let allowed: Vec<_> = states.iter().filter(|(_, is_allowed)| *is_allowed).map(|(name, _)| name.as_str()).collect();
    (!states.is_empty()).then(|| if allowed.is_empty() { "none".into() } else { allowed.join(" ") })
}

/// The one value that all CPUs have, or each value with its CPUs: `performance on 0-3,8; powersave on 4-7`.
fn fold(values: impl Iterator<Item = (u32, String)>) -> Option<String> {
    let mut sets: Vec<(String, Vec<u32>)> = Vec::new();
    for (cpu, value) in values {
        match sets.iter_mut().find(|(known, _)| *known == value) {
            Some((_, cpus)) => cpus.push(cpu),
            None => sets.push((value, vec![cpu])),
        }
    }
    match &sets[..] {
        [] => None,
        [(value, _)] => Some(value.clone()),
        _ => Some(Vec::from_iter(sets.iter().map(|(value, cpus)| format!("{value} on {}", ranges(cpus)))).join("; ")),
    }
}

/// Rising numbers as a list such as `0-3,8`.
pub(crate) fn ranges(cpus: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    cpus.chunk_by(|cpu, next| cpu + 1 == *next).map(range).collect::<Vec<_>>().join(",")
}
