//! The list of a recording's events.

use std::io::{self, Write};

use tachy_analysis::Events;
use tachy_format::features::Group;
use tachy_format::{Attr, AttrFlags, Event};

use super::attr::{AttrNames, attr_fields};
use crate::printable;

/// What is shown beside each event's name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EventDetail {
    /// Nothing.
    #[default]
    Name,
    /// Its sampling frequency or period.
    Rate,
    /// Its whole attribute.
    Attribute,
    /// The rest of its group, on the same line.
    Group,
}

/// How events are listed.
#[derive(Clone, Copy, Debug, Default)]
pub struct EventListing {
    /// What is shown beside each name.
    pub detail: EventDetail,
    /// Show the fields of tracepoints, except on the lines of [`EventDetail::Group`].
    pub trace_fields: bool,
}

/// Writes a line for each event or group, as `perf evlist` does.
pub fn write_events(out: &mut dyn Write, events: &Events, listing: EventListing) -> io::Result<()> {
    let all = events.header().events();
    let mut groups = groups(events).peekable();
    let has_groups = groups.peek().is_some();
    let mut index = 0;
    while let Some(event) = all.get(index) {
        match groups.next_if(|(group, _)| listing.detail == EventDetail::Group && group.leader as usize == index) {
            Some((group, text)) => {
                writeln!(out, "{text}")?;
                index += group.members as usize;
            }
            None => {
                writeln!(out, "{}", printable(&describe(events, event, listing)))?;
                index += 1;
            }
        }
    }
    // perf's own words, which scripts filter out.
    if !listing.trace_fields && all.iter().any(|event| event.attr.kind == Attr::TRACEPOINT) {
        writeln!(out, "# Tip: use 'perf evlist --trace-fields' to show fields for tracepoint events")?;
    }
    if has_groups && listing.detail != EventDetail::Group {
        writeln!(out, "# Tip: use 'perf evlist -g' to show group information")?;
    }
    Ok(())
}

/// The groups of several events, each with its text: `name{first,second}`. They are in order and do not overlap.
pub(super) fn groups(events: &Events) -> impl Iterator<Item = (&Group, String)> {
    let (header, mut next_free) = (events.header(), 0);
    header.features.groups.iter().filter_map(move |group| {
        let leader = Some(group.leader as usize).filter(|&leader| leader >= next_free && group.members > 1)?;
        let members = header.events().get(leader..)?.get(..group.members as usize)?;
        next_free = leader + members.len();
        let names: Vec<String> = members.iter().map(|event| events.name(event)).collect();
        let name = if group.name == "{anon_group}" { "" } else { &group.name };
        Some((group, printable(&format!("{name}{{{}}}", names.join(","))).into_owned()))
    })
}

fn describe(events: &Events, event: &Event, listing: EventListing) -> String {
    let attr = &event.attr;
    let mut details = match listing.detail {
        EventDetail::Group => return events.name(event),
        EventDetail::Name => Vec::new(),
        EventDetail::Rate if attr.flags.contains(AttrFlags::FREQ) => {
            vec![format!("sample_freq={}", attr.sample_period)]
        }
        EventDetail::Rate => vec![format!("sample_period={}", attr.sample_period)],
        EventDetail::Attribute => {
            let fields = attr_fields(attr, &AttrNames::recorded(events, event));
            fields.iter().map(|(name, value)| format!("{name}: {value}")).collect()
        }
    };
    details.extend(listing.trace_fields.then(|| trace_fields(events, event)));
    if details.is_empty() { events.name(event) } else { format!("{}: {}", events.name(event), details.join(", ")) }
}

fn trace_fields(events: &Events, event: &Event) -> String {
    let Some(format) = events.format(event) else {
        let is_tracepoint = event.attr.kind == Attr::TRACEPOINT;
        return if is_tracepoint { "(the recording has no format for it)" } else { "(not a tracepoint)" }.into();
    };
    let names: Vec<&str> =
        format.fields().iter().filter(|field| !field.is_common()).map(|field| field.name()).collect();
    if names.is_empty() { "(no trace field)".into() } else { format!("trace_fields: {}", names.join(",")) }
}
