//! A recording's header.

use std::io::{self, Write};
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use tachy_analysis::Events;
use tachy_format::features::{ClockReference, FeatureId};
use tachy_format::{AttrFlags, DataSection, Event, Features, Header, Tags};

use super::attr::{AttrNames, attr_fields};
use super::{evlist, topology};
use crate::printable;

const NANOSECONDS: u64 = 1_000_000_000;

/// What the header's text shows that is not in the header.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileFacts {
    /// When the file was last written.
    pub modified: Option<SystemTime>,
    /// Where the records are; a pipe does not say.
    pub data: Option<DataSection>,
}

/// Writes the header as comment lines, as `perf report --header` does. `full` adds the machine's layout, as `-I` does.
pub fn write_header(out: &mut dyn Write, events: &Events, file: &FileFacts, full: bool) -> io::Result<()> {
    const END: &str = "# ========\n#";
    let DataSection { offset, size } = file.data.unwrap_or(DataSection { offset: 0, size: 0 });
    let modified = file.modified.and_then(|time| Timestamp::try_from(time).ok());
    writeln!(out, "# ========\n# captured on    : {}", local_time(modified, "%a %b %e %T %Y"))?;
    writeln!(out, "# header version : {}", events.header().version())?;
    writeln!(out, "# data offset    : {offset}\n# data size      : {size}")?;
    writeln!(out, "# feat offset    : {}", offset.saturating_add(size))?;
    if file.data.is_none() {
        writeln!(out, "{END}")?;
    }
    let listed = events.header().listed_features();
    for &id in listed {
        let lines = match topology::lines(id, &events.header().features) {
            Some(lines) if full => lines,
            Some(_) => vec![format!("{id} info available, use -I to display")],
            None if id == FeatureId::PMU_CAPS => {
                [feature_lines(id, events), tag_lines(&events.header().features.tags, full)].concat()
            }
            None => feature_lines(id, events),
        };
        lines.iter().try_for_each(|line| write_comment(out, line))?;
    }
    if file.data.is_some() {
        // Later features are not called missing, since most recordings are older than they are.
        let missing = (1..=FeatureId::PMU_CAPS.0).map(FeatureId).filter(|id| !listed.contains(id));
        writeln!(out, "# missing features: {}\n{END}", missing.map(|id| format!("{id} ")).collect::<String>())?;
    }
    Ok(())
}

/// The main facts of the machine, the command and the events. What the recording does not say is null.
pub fn header_json(events: &Events) -> Value {
    let features = &events.header().features;
    let event = |event: &Event| {
        let rate =
            |wanted| Some(event.attr.sample_period).filter(|_| event.attr.flags.contains(AttrFlags::FREQ) == wanted);
        json!({
            "name": events.name(event),
            "type": event.attr.kind,
            // As text, since many readers of JSON lose the low bits of a large number.
            "config": format!("{:#x}", event.attr.config),
            "frequency": rate(true),
            "period": rate(false),
        })
    };
    json!({
        "hostname": features.hostname,
        "kernel": features.os_release,
        "arch": features.arch,
        "cpu": features.cpu_description,
        "cpuid": features.cpuid,
        "cpus_online": features.cpu_counts.map(|counts| counts.online),
        "memory_kb": features.total_memory_kb,
        "recorder_version": features.version,
        "command_line": features.command_line,
        "events": events.header().events().iter().map(event).collect::<Value>(),
    })
}

/// A tab at the start is the line's own indent.
fn write_comment(out: &mut dyn Write, line: &str) -> io::Result<()> {
    let (indent, text) = line.strip_prefix("\tsub_prog ").map_or(("", line), |rest| ("\tsub_prog ", rest));
    writeln!(out, "# {indent}{}", printable(text))
}

fn feature_lines(id: FeatureId, events: &Events) -> Vec<String> {
    let header = events.header();
    let features = &header.features;
    match id {
        FeatureId::NRCPUS => each(features.cpu_counts, |counts| {
            [format!("nrcpus online : {}", counts.online), format!("nrcpus avail : {}", counts.available)]
        }),
        FeatureId::EVENT_DESC => header.events().iter().map(|event| event_line(events, event)).collect(),
        FeatureId::GROUP_DESC => evlist::groups(events).map(|(_, text)| format!("group: {text}")).collect(),
        FeatureId::SAMPLE_TIME => each(features.sample_times, sample_times),
        FeatureId::CLOCK_DATA => each(features.clock, clock),
        FeatureId::BPF_PROG_INFO => bpf_programs(header),
        FeatureId::BPF_BTF => each(&features.bpf_btf, |(id, _)| [format!("btf info of id {id}")]),
        FeatureId::CPU_PMU_CAPS => each(&features.cpu_pmu_caps, |caps| [capabilities("cpu", caps)]),
        FeatureId::PMU_CAPS => pmu_capabilities(features),
        FeatureId::E_MACHINE => each(features.elf_machine, |(machine, flags)| {
            [format!("e_machine : {machine}"), format!("  e_flags : {flags}")]
        }),
        FeatureId::SIMPLEPERF_META_INFO => each(features.simpleperf_notes(), |(key, value)| {
            [format!("simpleperf {key} : {}", value.replace('\n', "; "))]
        }),
        _ => feature_line(id, features).into_iter().collect(),
    }
}

fn each<T, const N: usize>(items: impl IntoIterator<Item = T>, lines: impl FnMut(T) -> [String; N]) -> Vec<String> {
    items.into_iter().flat_map(lines).collect()
}

fn feature_line(id: FeatureId, features: &Features) -> Option<String> {
    let labelled = |label: &str, text: &Option<String>| format!("{label} : {}", text.as_deref().unwrap_or_default());
    Some(match id {
        FeatureId::HOSTNAME => labelled("hostname", &features.hostname),
        FeatureId::OSRELEASE => labelled("os release", &features.os_release),
        FeatureId::VERSION => labelled("perf version", &features.version),
        FeatureId::ARCH => labelled("arch", &features.arch),
        FeatureId::CPUDESC => labelled("cpudesc", &features.cpu_description),
        FeatureId::CPUID => labelled("cpuid", &features.cpuid),
        FeatureId::TOTAL_MEM => format!("total memory : {} kB", features.total_memory_kb?),
        FeatureId::CMDLINE => {
            let words = features.command_line.iter().map(|word| word.replace('\'', "\\'") + " ");
            format!("cmdline : {}", words.collect::<String>())
        }
        FeatureId::BRANCH_STACK => "contains samples with branch stack".into(),
        FeatureId::PMU_MAPPINGS => {
            format!(
                "pmu mappings: {}",
                listing(features.pmu_mappings.iter().map(|(kind, pmu)| format!("{pmu} = {kind}")))
            )
        }
        FeatureId::AUXTRACE => "contains AUX area data (e.g. instruction trace)".into(),
        FeatureId::STAT => "contains stat data".into(),
        FeatureId::CLOCKID => {
            format!("clockid frequency: {} MHz", 1000.0 / features.clock_resolution_ns?.max(1) as f64)
        }
        FeatureId::DIR_FORMAT => format!("directory data version : {}", features.directory_version?),
        FeatureId::COMPRESSED => {
            let how = features.compression?;
            let algorithm = if how.algorithm == 1 { "Zstd" } else { "Unknown" };
            format!("compressed : {algorithm}, level = {}, ratio = {}", how.level as i32, how.ratio as i32)
        }
        FeatureId::CLN_SIZE => format!("cacheline size: {}", features.cache_line_size?),
        _ => format!("feature {id} : {} bytes", features.other.get(&id)?.len()),
    })
}

fn listing(items: impl Iterator<Item = String>) -> String {
    let items: Vec<String> = items.collect();
    if items.is_empty() { "not available".into() } else { items.join(", ") }
}

fn event_line(events: &Events, event: &Event) -> String {
    let ids: Vec<String> = event.ids.iter().map(u64::to_string).collect();
    let ids = if ids.is_empty() { String::new() } else { format!(", id = {{ {} }}", ids.join(", ")) };
    let fields = attr_fields(&event.attr, &AttrNames::recorded(events, event));
    let fields: String = fields.iter().map(|(name, value)| format!(", {name} = {value}")).collect();
    format!("event : name = {}, {ids}{fields}", events.name(event))
}

fn seconds(nanoseconds: u64) -> String {
    format!("{}.{:06}", nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS / 1000)
}

fn sample_times((first, last): (u64, u64)) -> [String; 3] {
    [
        format!("time of first sample : {}", seconds(first)),
        format!("time of last sample : {}", seconds(last)),
        format!("sample duration : {:10.3} ms", last.saturating_sub(first) as f64 / 1e6),
    ]
}

fn local_time(time: Option<Timestamp>, layout: &str) -> String {
    time.map_or_else(|| "unknown".into(), |time| time.to_zoned(TimeZone::system()).strftime(layout).to_string())
}

fn clock(ClockReference { clockid, wall_ns, clock_ns }: ClockReference) -> [String; 2] {
    let name = match clockid {
        0 => "realtime",
        1 => "monotonic",
        4 => "monotonic_raw",
        7 => "boottime",
        11 => "tai",
        _ => "(not found)",
    };
    let date = local_time(Timestamp::from_nanosecond(wall_ns.into()).ok(), "%F %T.%6f");
    let on_clock = format!("{}.{:09}", clock_ns / NANOSECONDS, clock_ns % NANOSECONDS);
    [
        format!("clockid: {name} ({clockid})"),
        format!("reference time: {date} = {} (TOD) = {on_clock} ({name})", seconds(wall_ns)),
    ]
}

fn capabilities(pmu: &str, caps: &[(String, String)]) -> String {
    format!("{pmu} pmu capabilities: {}", listing(caps.iter().map(|(key, value)| format!("{key}={value}"))))
}

fn pmu_capabilities(features: &Features) -> Vec<String> {
    let mut lines = each(&features.pmu_caps, |pmu| [capabilities(&pmu.pmu, &pmu.caps)]);
    let core_is_imprecise =
        features.cpu_pmu_caps.iter().flatten().any(|(key, value)| key == "max_precise" && value == "0");
    if core_is_imprecise && features.pmu_mappings.iter().any(|(_, pmu)| pmu == "ibs_op") {
        lines.push("on this AMD machine, precise events such as cycles:p are counted by the ibs_op PMU".into());
    }
    lines
}

/// The user's own tags, or all.
fn tag_lines(tags: &Tags, full: bool) -> Vec<String> {
    let shown = tags.iter().filter(|(key, _)| full || key.starts_with("tag."));
    let hint = (!full && !tags.is_empty()).then(|| "configuration available, use -I or `tachy env` to display".into());
    shown.map(|(key, value)| format!("{key} : {value}")).chain(hint).collect()
}

fn bpf_programs(header: &Header) -> Vec<String> {
    let mut lines = Vec::new();
    for (id, functions) in header.bpf_functions() {
        let mut texts =
            functions.iter().map(|code| format!("{} addr {:#x} size {}", code.name, code.address, code.size));
        if functions.len() == 1 {
            lines.extend(texts.next().map(|text| format!("bpf_prog_info {id}: {text}")));
        } else {
            lines.push(format!("bpf_prog_info {id}:"));
            lines.extend(texts.enumerate().map(|(index, text)| format!("\tsub_prog {index}: {text}")));
        }
    }
    lines
}
