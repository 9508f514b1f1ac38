//! The keys that come from perf's own header features.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Features, Tags};

pub(super) fn tags(features: &Features) -> Tags {
    let count = |count: usize| (count > 0).then(|| count.to_string());
    let topology = features.cpu_topology.as_ref();
    let known = [
        ("machine.hostname", features.hostname.clone()),
        ("machine.arch", features.arch.clone()),
        ("machine.cpu", features.cpu_description.clone()),
        ("machine.cpuid", features.cpuid.clone()),
        ("machine.sockets", topology.and_then(|topology| count(topology.sockets.len()))),
        ("machine.cores", topology.and_then(|topology| count(topology.cores.len()))),
        ("machine.cpus", features.cpu_counts.map(|counts| counts.online.to_string())),
        ("machine.caches", Some(caches(features))),
        ("machine.memory_kb", features.total_memory_kb.map(|size| size.to_string())),
        ("machine.numa_nodes", count(features.numa_nodes.len())),
        ("machine.pmus", Some(kinds_of_pmu(features))),
        ("kernel.release", features.os_release.clone()),
        ("recorder.version", features.version.clone()),
        ("run.command_line", Some(features.command_line.join(" "))),
    ];
    let mut tags: Tags =
        known.into_iter().filter_map(|(key, value)| Some((key, value.filter(|value| !value.is_empty())?))).collect();
    let own = features.cpu_pmu_caps.iter().map(|caps| ("cpu", caps));
    for (pmu, caps) in own.chain(features.pmu_caps.iter().map(|pmu| (pmu.pmu.as_str(), &pmu.caps))) {
        tags.extend(caps.iter().map(|(key, value)| (format!("pmu.{pmu}.{key}"), value)));
    }
    tags
}

/// Such as `2 x L1 Data 32K, 1 x L2 Unified 1024K`.
fn caches(features: &Features) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for cache in &features.caches {
        *counts.entry((cache.level, &cache.kind, &cache.size)).or_default() += 1;
    }
    let kinds = counts.iter().map(|((level, kind, size), count)| format!("{count} x L{level} {kind} {size}"));
    kinds.collect::<Vec<_>>().join(", ")
}

/// A server has hundreds of PMUs that differ only in a last number.
fn kinds_of_pmu(features: &Features) -> String {
    // perf also lists PMUs of its own making: a core's where there is none, and others with types beyond the kernel's.
    let has_core = features.cpu_pmu_caps.as_ref().is_some_and(|caps| !caps.is_empty());
    let is_real = |(kind, name): &&(u32, String)| kind.cast_signed() >= 0 && (name != "cpu" || has_core);
    let names = features.pmu_mappings.iter().filter(is_real).map(|(_, name)| match name.rsplit_once('_') {
        Some((kind, number)) if number.parse::<u32>().is_ok() => kind,
        _ => name,
    });
    Vec::from_iter(names.collect::<BTreeSet<_>>()).join(" ")
}
