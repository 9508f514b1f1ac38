//! Words for what the memory views have in common.

use tachy_analysis::memory::{Data, Level, Mechanism, MemoryEvent, RegionKind, TypeField};
use tachy_analysis::profile::Cell;
use tachy_format::Operation;

use crate::report::frame_label;

/// What every view of an estimate says first.
pub const ESTIMATE: &str = "ESTIMATE: this is time, by timer, at the access just before each sample. No latency \
                            or cache level was measured.";

pub(crate) fn mechanism(mechanism: Mechanism) -> (&'static str, Option<&'static str>) {
    match mechanism {
        Mechanism::Pebs => ("pebs", Some("Intel PEBS")),
        Mechanism::Ibs => ("ibs", Some("AMD IBS")),
        Mechanism::Spe => ("spe", Some("Arm SPE")),
        Mechanism::Estimate | Mechanism::Watch => ("estimate", None),
        Mechanism::Other => ("other", None),
    }
}

/// How the choice of samples skews what is made of them.
pub(crate) fn biases(kind: &MemoryEvent) -> impl Iterator<Item = String> {
    let threshold = kind.threshold.map(|cycles| {
        format!(
            "Only accesses slower than a threshold of {cycles} cycles were sampled, so quick hits are missing, and the \
             shares and medians of the rest are too high. A lower --ldlat shows more."
        )
    });
    let misses = "Only accesses that missed the L3 cache were sampled, so nothing that a nearer cache served is here.";
    threshold.into_iter().chain(kind.only_l3_misses.then(|| misses.into()))
}

pub(crate) fn operation(operation: Operation) -> &'static str {
    match (operation.contains(Operation::LOAD), operation.contains(Operation::STORE)) {
        (true, true) => "update",
        (true, false) => "load",
        (false, true) => "store",
        _ if operation.contains(Operation::PREFETCH) => "prefetch",
        _ => "access",
    }
}

/// A level's name for programs, and for people.
pub fn level(level: Level) -> (String, String) {
    let (id, words) = match level {
        Level::Cache(number) => return (format!("l{number}"), format!("L{number} cache")),
        Level::Beyond(number) => return (format!("beyond-l{number}"), format!("beyond L{number}")),
        Level::FillBuffer => ("fill-buffer", "fill buffer (an earlier miss)"),
        Level::OtherCache => ("other-cache", "some other cache"),
        Level::OtherCore => ("other-core", "another core's cache"),
        Level::Modified => ("modified", "another core, which wrote it"),
        Level::LocalRam => ("local-ram", "local RAM"),
        Level::RemoteRam => ("remote-ram", "another node's RAM"),
        Level::Persistent => ("persistent", "persistent memory"),
        Level::Cxl => ("cxl", "CXL memory"),
        Level::Io => ("io", "a device"),
        Level::Uncached => ("uncached", "uncached memory"),
        Level::Unknown => ("unknown", "not reported"),
    };
    (id.into(), words.into())
}

pub(crate) fn region_kind(kind: RegionKind) -> &'static str {
    match kind {
        RegionKind::Variable => "variable",
        RegionKind::Allocation => "allocation",
        RegionKind::Heap => "heap",
        RegionKind::Stack => "stack",
        RegionKind::Anonymous => "anonymous",
        RegionKind::File => "file",
        RegionKind::Kernel => "kernel",
        RegionKind::Unknown => "unknown",
    }
}

/// Where data is, without the pointer that reached it.
pub(crate) fn place(data: &Data) -> String {
    let (name, mapping) = (data.name.as_deref().unwrap_or_default(), data.mapping.as_deref().unwrap_or_default());
    match (data.kind, data.span) {
        (RegionKind::Variable, _) => format!("variable {name} in {mapping}"),
        (RegionKind::Allocation, _) => format!("heap object from {name}"),
        (RegionKind::Heap, _) => "heap".into(),
        (RegionKind::Stack, _) => "stack".into(),
        (RegionKind::Anonymous, Some((start, size))) => {
            format!("heap or anonymous memory at {start:#x} ({})", bytes(size))
        }
        (RegionKind::Anonymous, None) => "heap or anonymous memory".into(),
        (RegionKind::File, _) => format!("file {mapping}"),
        (RegionKind::Kernel, _) => "kernel memory".into(),
        (RegionKind::Unknown, _) if data.through.is_some() => "address not known".into(),
        (RegionKind::Unknown, _) => "no recorded mapping".into(),
    }
}

pub(crate) fn data(data: &Data) -> String {
    data.through.as_ref().map_or_else(|| place(data), |through| format!("{through} ({})", place(data)))
}

pub(crate) fn field(field: &TypeField) -> String {
    if field.name.is_empty() { field.type_name.to_string() } else { format!("{}.{}", field.type_name, field.name) }
}

/// A source line, if there is one, and a function or else an address. Both are printable.
pub(crate) fn code(line: &Cell, function: &Cell) -> (Option<String>, String) {
    match (line, function) {
        (Cell::Text(line), Cell::Function { name, .. }) => {
            (Some(crate::printable(line).into()), crate::printable(name).into())
        }
        (Cell::Text(line), _) => (Some(crate::printable(line).into()), frame_label(function, None)),
        _ => (None, frame_label(function, Some(line))),
    }
}

pub(crate) fn bytes(size: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(shift, _)| size >> shift > 0) {
        Some((shift, unit)) => format!("{:.0} {unit}", size as f64 / (1u64 << shift) as f64),
        None => format!("{size} B"),
    }
}

pub(crate) use crate::counted;
