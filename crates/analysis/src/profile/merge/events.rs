//! One header for several recordings, and what they disagree on.

use std::sync::Arc;

use hashbrown::HashMap;
use tachy_format::configuration::{Relevance, differences, event_prefixes, event_tags};
use tachy_format::{Event, Features, Header, Tags};

use super::notes::{Notes, some_of};
use crate::{Events, Shortfall};

/// An event, as the first recording that has it defines it.
struct Known {
    event: Event,
    definition: Tags,
    /// The indices of the recordings that have it.
    recordings: Vec<usize>,
}

#[derive(Default)]
pub(super) struct MergedEvents {
    all: Vec<Known>,
    /// By name, in which the second event of one name has a number.
    indices: HashMap<String, usize>,
    recordings: Vec<String>,
    hosts: Vec<String>,
    /// The first recording's.
    configuration: Tags,
    /// Those that the recordings agree on.
    features: Features,
}

impl MergedEvents {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Takes in a recording's header, and returns the merged index of each of its events.
    pub fn add(&mut self, name: &str, events: &Events, notes: &mut Notes) -> Vec<usize> {
        let (header, recording) = (events.header(), self.recordings.len());
        self.recordings.push(name.into());
        self.add_machine(name, header, notes);
        let names: Vec<String> = header.events().iter().map(|event| events.name(event)).collect();
        let mut indices = Vec::new();
        for ((event, own_name), key) in header.events().iter().zip(&names).zip(event_prefixes(&names)) {
            let definition = event_tags("event", &event.attr, &header.features);
            let index = *self.indices.entry(key).or_insert_with(|| {
                let event = Event { attr: event.attr.clone(), ids: Vec::new(), name: Some(own_name.clone()) };
                self.all.push(Known { event, definition: definition.clone(), recordings: Vec::new() });
                self.all.len() - 1
            });
            let known = &mut self.all[index];
            known.recordings.push(recording);
            // Whatever any recording has of an event can be asked for.
            known.event.attr.sample_type |= event.attr.sample_type;
            let changes = definition.changed_since(&known.definition);
            let changes: Vec<_> = changes.section("event").map(|(part, _)| part).collect();
            if !changes.is_empty() {
                let (parts, first) = (changes.join(" and "), &self.recordings[known.recordings[0]]);
                let text = format!(
                    "{own_name} differs in its {parts} from that of {first}, and is added to it all the same; \
                     `tachy env` compares two recordings"
                );
                notes.note(name, Shortfall::Unlike(text));
            }
            indices.push(index);
        }
        indices
    }

    fn add_machine(&mut self, name: &str, header: &Header, notes: &mut Notes) {
        let (own, configuration) = (&header.features, header.configuration());
        if let Some(host) = own.hostname.as_ref().filter(|host| !self.hosts.contains(host)) {
            self.hosts.push(host.clone());
        }
        if self.recordings.len() == 1 {
            let (build_ids, symbol_records) = Default::default();
            self.features = Features { build_ids, symbol_records, kallsyms: None, tracing_data: None, ..own.clone() };
            self.configuration = configuration;
            return;
        }
        let all = differences(&self.configuration, &configuration).into_iter();
        let weighty = all.filter(|it| it.relevance == Relevance::Measurement && !it.key.starts_with("event."));
        let keys: Vec<String> = weighty.map(|difference| difference.key).collect();
        if !keys.is_empty() {
            let (first, keys) = (&self.recordings[0], some_of(&keys));
            let text = format!("configured unlike {first}, in {keys}; `tachy env` compares two recordings");
            notes.note(name, Shortfall::Unlike(text));
        }
        keep_shared(&mut self.features, own);
    }

    pub fn finish(mut self, notes: &mut Notes) -> Arc<Header> {
        for (index, name) in self.recordings.iter().enumerate() {
            let lacked = self.all.iter().filter(|known| known.recordings.binary_search(&index).is_err());
            let lacked: Vec<String> = lacked.map(|known| known.event.display_name()).collect();
            if !lacked.is_empty() {
                let text = format!("no event named {}; events are merged by name", some_of(&lacked));
                notes.note(name, Shortfall::Unlike(text));
            }
        }
        self.features.hostname = (!self.hosts.is_empty()).then(|| some_of(&self.hosts));
        self.features.sample_times = notes.sample_times();
        Arc::new(Header::new(self.all.into_iter().map(|known| known.event), self.features))
    }
}

/// Forgets what is said of the machine or the run but is not true of `other`.
fn keep_shared(shared: &mut Features, other: &Features) {
    fn keep<T: Default + PartialEq>(shared: &mut T, other: &T) {
        if shared != other {
            *shared = T::default();
        }
    }
    keep(&mut shared.os_release, &other.os_release);
    keep(&mut shared.version, &other.version);
    keep(&mut shared.arch, &other.arch);
    keep(&mut shared.cpu_counts, &other.cpu_counts);
    keep(&mut shared.cpu_description, &other.cpu_description);
    keep(&mut shared.cpuid, &other.cpuid);
    keep(&mut shared.total_memory_kb, &other.total_memory_kb);
    keep(&mut shared.command_line, &other.command_line);
    keep(&mut shared.cpu_topology, &other.cpu_topology);
    keep(&mut shared.numa_nodes, &other.numa_nodes);
    keep(&mut shared.caches, &other.caches);
    shared.tags = shared.tags.iter().filter(|(key, value)| other.tags.get(key) == Some(value)).collect();
}
