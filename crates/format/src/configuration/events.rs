//! The keys that say how an event was opened.

use bitflags::Flags;
use hashbrown::HashMap;

use crate::{Attr, AttrFlags, Features, Tags};

/// The start of each event's keys: `event.NAME`, and `event.NAME#2` for the second of that name.
pub fn event_prefixes(names: &[String]) -> Vec<String> {
    let mut seen = HashMap::<&str, usize>::new();
    let prefix = |name| {
        let count = seen.entry(name).or_default();
        *count += 1;
        if *count == 1 { format!("event.{name}") } else { format!("event.{name}#{count}") }
    };
    names.iter().map(String::as_str).map(prefix).collect()
}

/// An event's `encoding`, `modes` and `sampling`, without the numbers that change from boot to boot.
pub fn event_tags(prefix: &str, attr: &Attr, features: &Features) -> Tags {
    let known =
        [("encoding", Some(encoding(attr, features))), ("modes", Some(modes(attr))), ("sampling", sampling(attr))];
    known.into_iter().filter_map(|(key, value)| Some((format!("{prefix}.{key}"), value?))).collect()
}

fn encoding(attr: &Attr, features: &Features) -> String {
    let pmu_name = |kind: u32| {
        let found = features.pmu_mappings.iter().find(|(number, _)| *number == kind);
        found.map_or_else(|| format!("type {kind}"), |(_, name)| name.clone())
    };
    let generic = |kind: &str| match (attr.config >> 32) as u32 {
        0 => (kind.to_owned(), attr.config),
        pmu => (format!("{kind} on {}", pmu_name(pmu)), attr.config & u64::from(u32::MAX)),
    };
    let (mut text, config) = match attr.kind {
        Attr::TRACEPOINT => return "tracepoint".into(),
        Attr::HARDWARE => generic("hardware"),
        Attr::HW_CACHE => generic("cache"),
        Attr::SOFTWARE => ("software".into(), attr.config),
        kind => (pmu_name(kind), attr.config),
    };
    text += &format!(" config={config:#x}");
    for (number, config) in (1..).zip([attr.config1, attr.config2, attr.config3, attr.config4]) {
        if config != 0 {
            text += &format!(" config{number}={config:#x}");
        }
    }
    text
}

fn modes(attr: &Attr) -> String {
    let modes = [
        (AttrFlags::EXCLUDE_USER, "user"),
        (AttrFlags::EXCLUDE_KERNEL, "kernel"),
        (AttrFlags::EXCLUDE_HV, "hypervisor"),
        (AttrFlags::EXCLUDE_IDLE, "idle"),
        (AttrFlags::EXCLUDE_HOST, "host"),
        (AttrFlags::EXCLUDE_GUEST, "guest"),
    ];
    let excluded: Vec<_> = modes.iter().filter(|(flag, _)| attr.flags.contains(*flag)).map(|(_, name)| *name).collect();
    if excluded.is_empty() { "all".into() } else { format!("all but {}", excluded.join(", ")) }
}

fn sampling(attr: &Attr) -> Option<String> {
    let mut parts = vec![match attr.sample_period {
        0 => return None,
        frequency if attr.flags.contains(AttrFlags::FREQ) => format!("{frequency} Hz"),
        period => format!("every {period}"),
    }];
    parts.extend((attr.precise_ip() > 0).then(|| format!("precision {}", attr.precise_ip())));
    parts.extend(names("fields", attr.sample_type));
    parts.extend(names("branches", attr.branch_sample_type));
    Some(parts.join(", "))
}

fn names(label: &str, flags: impl Flags) -> Option<String> {
    let names: Vec<_> = flags.iter_names().map(|(name, _)| name.to_lowercase()).collect();
    (!names.is_empty()).then(|| format!("{label} {}", names.join(" ")))
}
