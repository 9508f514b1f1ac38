//! The CPU and the events of a recording.

use tachy_cpus::{Code, CpuId, Definition};
use tachy_events::{Catalogue, Event};
use tachy_format::configuration::event_prefixes;
use tachy_format::event_name::MADE_BY_RECORDER;
use tachy_format::{Attr, Header};

/// The CPU that a recording was made on, if it says.
pub fn recorded_cpu(header: &Header) -> Option<CpuId> {
    CpuId::of_recording(header.features.arch.as_deref(), header.features.cpuid.as_deref())
}

/// The major and minor number of a recording's kernel, if it says.
pub fn recorded_kernel(header: &Header) -> Option<(u32, u32)> {
    let mut numbers = header.features.os_release.as_ref()?.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// The definition of an event whose samples the recorder works out, and which only its name tells from a plain one.
pub(super) fn made_by_recorder(event: &Event) -> Option<Definition> {
    Definition::common(&event.name()).filter(|_| MADE_BY_RECORDER.contains(&event.name().as_str()))
}

/// A recording's events, with the definitions and the generic ones' codes if it stored those.
pub fn recorded_events(header: &Header, catalogue: &Catalogue) -> Vec<Event> {
    let names: Vec<_> = header.events().iter().map(|event| event.display_name()).collect();
    let pmu_of = |attr: &Attr| {
        let kind = match (attr.kind, (attr.config >> 32) as u32) {
            (Attr::HARDWARE | Attr::HW_CACHE, 0) | (Attr::SOFTWARE | Attr::TRACEPOINT | Attr::BREAKPOINT, _) => {
                return None;
            }
            (Attr::HARDWARE | Attr::HW_CACHE, chosen) => chosen,
            (kind, _) => kind,
        };
        header.features.pmu_mappings.iter().find(|(own, _)| *own == kind).map(|(_, name)| &name[..])
    };
    let code_of = |prefix: &str| {
        let mut words = header.features.tags.get(&format!("{prefix}.code"))?.split(' ');
        let mut number = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
        Some(Code { config: number()?, config1: number().unwrap_or(0) })
    };
    let events = header.events().iter().zip(&names).zip(event_prefixes(&names));
    let sampled = events.filter(|((recorded, _), _)| !recorded.attr.is_dummy() || names.len() == 1);
    let event = |((recorded, name), prefix): ((&tachy_format::Event, &String), String)| {
        let mut event = catalogue.recorded_event(name, &recorded.attr, pmu_of(&recorded.attr));
        event.recorded_code = code_of(&prefix);
        event.recorded_summary = header.features.tags.get(&format!("{prefix}.definition")).map(Into::into);
        event
    };
    sampled.map(event).collect()
}
