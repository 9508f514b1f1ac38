//! The metrics of one CPU, and choosing among them.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use tachy_events::{Catalogue, Event, Pmu};

use crate::{Error, Metric, built_in};

/// The metrics of one CPU. An imported one takes the place of a built-in one with its name.
#[derive(Debug)]
pub struct Library<'a> {
    pub(crate) catalogue: &'a Catalogue,
    metrics: Vec<Metric>,
    /// By name in lower case. A hybrid CPU has a metric for each kind of core.
    places: HashMap<String, Vec<usize>>,
    /// What the text of an event came to. Metrics share most of theirs.
    pub(crate) resolved: RefCell<HashMap<String, Result<Vec<Event>, String>>>,
}

impl<'a> Library<'a> {
    /// The built-in and imported metrics of the catalogue's CPU.
    pub fn new(catalogue: &'a Catalogue) -> Result<Self, Error> {
        let pmus = catalogue.pmus();
        let identifiers: Vec<_> = pmus.listed().filter_map(Pmu::identifier).collect();
        let mut entries = catalogue.tables()?.metrics().map_err(tachy_events::Error::from)?;
        entries.retain(|entry| {
            entry.suits(&identifiers) && entry.pmu.as_ref().is_none_or(|pmu| pmus.named(pmu).is_some())
        });
        let imported: Vec<_> = entries.into_iter().map(Metric::imported).collect();
        let mut own = built_in::metrics(catalogue);
        own.retain(|own| {
            let mut rivals = imported.iter().filter(|other| other.core.is_none() || other.core == own.core);
            let is_topdown = built_in::is_topdown(own);
            !rivals.any(|other| {
                other.name.eq_ignore_ascii_case(&own.name) || is_topdown && other.topdown_level().is_some()
            })
        });
        let mut seen = HashSet::new();
        let mut metrics = [own, imported].concat();
        metrics.retain(|metric| seen.insert((metric.name.to_lowercase(), metric.core.clone())));
        let mut places = HashMap::<_, Vec<_>>::new();
        for (place, metric) in metrics.iter().enumerate() {
            places.entry(metric.name.to_lowercase()).or_default().push(place);
        }
        Ok(Self { catalogue, metrics, places, resolved: RefCell::default() })
    }

    /// The events that the metrics are made of.
    pub fn catalogue(&self) -> &'a Catalogue {
        self.catalogue
    }

    /// Every metric, the built-in ones first.
    pub fn metrics(&self) -> &[Metric] {
        &self.metrics
    }

    /// The metrics with a name, in any case: one for each kind of core that has it.
    pub fn named(&self, name: &str) -> Vec<&Metric> {
        self.places.get(&name.to_lowercase()).into_iter().flatten().map(|place| &self.metrics[*place]).collect()
    }

    /// Each metric group's name and members, in order of name.
    pub fn groups(&self) -> Vec<(&str, Vec<&Metric>)> {
        let mut groups = BTreeMap::new();
        for metric in &self.metrics {
            for group in &metric.groups {
                groups.entry(group.to_lowercase()).or_insert((group.as_str(), Vec::new())).1.push(metric);
            }
        }
        groups.into_values().collect()
    }

    /// The metrics that a name stands for after `-M`: its own, those of a group, or `all`.
    pub fn select(&self, name: &str) -> Result<Vec<&Metric>, Error> {
        let is_meant = |metric: &&Metric| {
            metric.name.eq_ignore_ascii_case(name) || metric.is_in(name) || name.eq_ignore_ascii_case("all")
        };
        let found: Vec<_> = self.metrics.iter().filter(is_meant).collect();
        if found.is_empty() { Err(self.unknown(name)) } else { Ok(found) }
    }

    /// The shares of one level of top-down analysis.
    pub fn topdown(&self, level: u8) -> Result<Vec<&Metric>, Error> {
        let found: Vec<_> = self.metrics.iter().filter(|metric| metric.topdown_level() == Some(level)).collect();
        let cpu = self.catalogue.cpu().name;
        let more = if self.has_tables() { "" } else { "; `tachy events import` adds the vendor's, if it has any" };
        let deepest = self.metrics.iter().filter_map(Metric::topdown_level).max();
        Err(Error::NoTopdown(match deepest {
            _ if !self.catalogue.pmus().has_counters() => {
                "it needs hardware counters, and this machine has none; in a virtual machine, enable its PMU".into()
            }
            _ if !found.is_empty() => return Ok(found),
            Some(deepest) => format!("{cpu} has metrics down to level {deepest}, and none at level {level}{more}"),
            None => format!("{cpu} lists no events that count pipeline slots, or no method for them is known{more}"),
        }))
    }

    fn has_tables(&self) -> bool {
        self.catalogue.tables().is_ok_and(|tables| tables.name().is_some())
    }

    /// The metric or group whose name is most like this one, if any is near.
    pub fn nearest(&self, name: &str) -> Option<&str> {
        let wanted = name.to_lowercase();
        let reach = wanted.len().div_ceil(3);
        let known = self.metrics.iter().flat_map(|metric| metric.groups.iter().chain([&metric.name]));
        let alike = known.filter(|known| known.len().abs_diff(wanted.len()) <= reach);
        let distances = alike.map(|known| (strsim::osa_distance(&wanted, &known.to_lowercase()), known));
        distances.min().filter(|(distance, _)| *distance <= reach).map(|(_, known)| &known[..])
    }

    fn unknown(&self, name: &str) -> Error {
        let advice = match self.nearest(name) {
            _ if self.catalogue.resolve(name).is_ok() => "it is an event, so give it to -e".into(),
            Some(nearest) => format!("did you mean {nearest}?"),
            None if self.has_tables() => "`tachy list metricgroup` shows this CPU's".into(),
            None => "`tachy list metricgroup` shows this CPU's, and `tachy events import` adds the vendor's".into(),
        };
        Error::Unknown { name: name.into(), advice }
    }
}
