//! The events that can be named, each with its definition.

mod filter;
mod view;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

pub use filter::{Filter, Kind};
use tachy_cpus::Definition;
use tachy_events::{Alias, Catalogue, Error, Event, Origin, generic_events};
use tachy_format::Attr;
pub use view::{Style, json, names, text};

/// Why an event cannot be opened here, if it cannot: the cause, and the fix.
pub type Obstacles<'a> = &'a dyn Fn(&Event) -> Option<(String, String)>;

/// A line of the list.
#[derive(Clone, Debug)]
pub struct Entry {
    kind: Kind,
    name: String,
    other_name: Option<String>,
    pmu: Option<String>,
    topic: Option<String>,
    origin: Origin,
    definition: Option<Definition>,
    encoding: Option<String>,
    scale_unit: Option<String>,
    is_deprecated: bool,
    obstacle: Option<(String, String)>,
}

impl Entry {
    fn new(kind: Kind, name: String) -> Self {
        let (other_name, pmu, topic, definition, encoding, scale_unit, obstacle) = Default::default();
        let origin = Origin::Interface;
        Self {
            kind,
            name,
            other_name,
            pmu,
            topic,
            origin,
            definition,
            encoding,
            scale_unit,
            is_deprecated: false,
            obstacle,
        }
    }
}

/// The events that pass a filter: the generic ones, those of each PMU, then watchpoints and tracepoints.
pub fn entries(catalogue: &Catalogue, filter: &Filter, obstacles: Obstacles<'_>) -> Result<Vec<Entry>, Error> {
    let mut all = Vec::new();
    let mut add = |entry: Entry, event: Option<&Event>| {
        if filter.admits(&entry) {
            let definition = entry.definition.clone().or_else(|| catalogue.define(event?));
            all.push(Entry { definition, obstacle: entry.obstacle.clone().or_else(|| obstacles(event?)), ..entry });
        }
    };
    for generic in generic_events() {
        let kind = match generic.kind {
            Some(Attr::HARDWARE) => Kind::Hardware,
            Some(Attr::HW_CACHE) => Kind::Cache,
            Some(_) => Kind::Software,
            None => Kind::Tool,
        };
        for event in catalogue.resolve(&generic.name)?.iter().flat_map(|group| &group.events) {
            let other_name = generic.aliases.first().cloned().filter(|_| event.name() == generic.name);
            let code = catalogue.encoding(event).map(|encoding| format!("r{:x}", encoding.code.config));
            add(
                Entry { other_name, pmu: event.pmu.clone(), encoding: code, ..Entry::new(kind, event.name()) },
                Some(event),
            );
        }
    }
    let (mut aliases, mut seen) = (catalogue.aliases()?, HashSet::new());
    // The copies of a device have the same events.
    aliases.retain(|alias| seen.insert((alias.pmu.family().to_owned(), alias.name.clone())));
    aliases.sort_by_key(|alias| (alias.imported.as_ref().map(|event| event.topic.clone()), !alias.pmu.is_core()));
    for alias in aliases {
        match catalogue.event_of(&alias) {
            Ok(event) => add(of_alias(catalogue, &alias), Some(&event)),
            Err(error) => {
                let obstacle = Some((error.to_string(), "correct its entry, or import this CPU's own list".into()));
                add(Entry { obstacle, ..of_alias(catalogue, &alias) }, None);
            }
        }
    }
    for pmu in catalogue.pmus().listed().filter(|pmu| pmu.alias_names().is_empty() && !pmu.is_core()) {
        let event =
            catalogue.resolve(&format!("{}//", pmu.name)).ok().and_then(|mut groups| groups.pop()?.events.pop());
        if let Some(event) = event.filter(|event| event.attr.has_dynamic_kind() && catalogue.define(event).is_some()) {
            add(
                Entry { pmu: event.pmu.clone(), origin: Origin::Sysfs, ..Entry::new(Kind::Pmu, event.name()) },
                Some(&event),
            );
        }
    }
    let raw = Definition {
        summary: "A core's event by its code in hexadecimal; PMU/TERM=VALUE,.../ sets each field".into(),
        ..Definition::default()
    };
    add(Entry { definition: Some(raw), ..Entry::new(Kind::Raw, "rNNN".into()) }, None);
    let watchpoint = Entry::new(Kind::Watchpoint, "mem:<addr>[/len][:access]".into());
    add(Entry { definition: Definition::common("watchpoint"), ..watchpoint }, None);
    if let Some(tracefs) = &catalogue.tracefs {
        for tracepoint in tracefs.all()? {
            let entry =
                Entry { pmu: Some("tracepoint".into()), ..Entry::new(Kind::Tracepoint, tracepoint.to_string()) };
            if filter.admits(&entry) {
                let definition = Some(Definition { summary: tracefs.summary(&tracepoint), ..Definition::default() });
                all.push(Entry { definition, ..entry });
            }
        }
    }
    all.sort_by_key(|entry| entry.kind);
    Ok(all)
}

/// The markers that pass a filter, from each one's name as an event and its file. As in perf, a name that several files
/// have is followed by `@FILE`.
pub fn markers(all: &BTreeSet<(String, PathBuf)>, filter: &Filter) -> Vec<Entry> {
    let all: Vec<_> = all.iter().collect();
    let entry = |(name, path): &(String, PathBuf), is_shared: bool| Entry {
        definition: Some(Definition { summary: format!("A marker in {}", path.display()), ..Definition::default() }),
        ..Entry::new(Kind::Marker, if is_shared { format!("{name}@{}", path.display()) } else { name.clone() })
    };
    let admitted = all.chunk_by(|a, b| a.0 == b.0).filter(|same| filter.admits(&entry(same[0], false)));
    admitted.flat_map(|same| same.iter().map(|marker| entry(marker, same.len() > 1))).collect()
}

fn of_alias(catalogue: &Catalogue, alias: &Alias<'_>) -> Entry {
    let (pmu, in_full) = (alias.pmu.family(), format!("{}/{}/", alias.pmu.family(), alias.name));
    // A generic name alone means the generic event.
    let is_generic =
        || generic_events().any(|generic| generic.name == alias.name || generic.aliases.contains(&alias.name));
    let (name, other_name) = match alias.origin {
        Origin::Imported => (alias.name.clone(), None),
        _ if alias.pmu.is_core() && catalogue.pmus().cores().len() == 1 && !is_generic() => {
            (alias.name.clone(), Some(in_full))
        }
        _ => (in_full, None),
    };
    let unit = &alias.unit;
    Entry {
        other_name,
        pmu: Some(pmu.into()),
        topic: alias.imported.as_ref().map(|event| event.topic.clone()),
        origin: alias.origin,
        definition: alias.imported_definition(),
        encoding: Some(format!("{pmu}/{}/", alias.terms)),
        scale_unit: unit.scale.map(|scale| format!("{scale}{}", unit.name)),
        is_deprecated: alias.imported.as_ref().is_some_and(|event| event.is_deprecated),
        ..Entry::new(Kind::Pmu, name)
    }
}
