//! Scaling readings and summing them.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use crate::{Aggregation, Counter, Reading, Round, Setup, Site, Topology};

/// Which of the parts of a [`Family`](crate::Family) are shown only as their sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Merge {
    /// None, and no sums are added.
    Nothing,
    /// Copies of a device. Kinds of core are shown apart, and then summed.
    #[default]
    Devices,
    /// All.
    Everything,
}

/// Why there is no count. It displays as perf's mark for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Absence {
    /// The machine cannot count the event: see [`Counter::unsupported`].
    Unsupported,
    /// Nothing that the event follows ran while it was switched on.
    Idle,
    /// The event was switched on, but never got a counter.
    NoCounter,
}

impl fmt::Display for Absence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(if *self == Self::Unsupported { "<not supported>" } else { "<not counted>" })
    }
}

/// The count of one event at one site.
#[derive(Clone, Debug, PartialEq)]
pub struct Total {
    /// The event's name, or its family's.
    pub name: String,
    /// The index of the event in [`Setup::counters`]; for a sum, that of its first part.
    pub counter: usize,
    /// It is the sum of a family.
    pub is_sum: bool,
    /// Where it was counted.
    pub site: Site,
    /// How many CPUs or threads it was read on.
    pub places: usize,
    /// The count, in the event's unit.
    pub value: Result<f64, Absence>,
    /// Nanoseconds in which it could have counted, summed over the places.
    pub enabled: u64,
    /// Nanoseconds in which it was on a counter.
    pub running: u64,
    /// For the mean of several runs, its standard error as a share of it.
    pub spread: Option<f64>,
}

impl Total {
    /// Whether the event had a counter for only part of the time.
    pub fn is_estimate(&self) -> bool {
        self.value.is_ok() && self.running < self.enabled
    }
}

/// A way to turn rounds into totals.
#[derive(Clone, Debug)]
pub struct Tally {
    /// What counts are summed over.
    pub aggregation: Aggregation,
    /// Which families are shown only as sums.
    pub merge: Merge,
    /// Make up for the time in which an event had no counter.
    pub scale: bool,
    /// Where the CPUs are; needed to sum over cores or anything larger.
    pub topology: Topology,
    /// The count of a core, for an event that is summed by core, is shown for each of its CPUs.
    pub repeats_cores: bool,
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            aggregation: Aggregation::Global,
            merge: Merge::Devices,
            scale: true,
            topology: Topology::default(),
            repeats_cores: false,
        }
    }
}

/// The sum of an event's readings at one site.
#[derive(Clone, Copy, Default)]
struct Sum {
    reading: Reading,
    places: usize,
}

impl Tally {
    /// The totals of a round, in the order in which perf prints them. Every round of a setup gives the same rows.
    pub fn totals(&self, setup: &Setup, round: &Round) -> Vec<Total> {
        let mut sums: Vec<BTreeMap<Site, Sum>> = vec![BTreeMap::new(); setup.counters.len()];
        for (place, reading) in &round.readings {
            let site = self.site(&setup.counters[place.counter], place.cpu, place.thread);
            let value = if self.scale { reading.scaled() } else { reading.value };
            let sum = sums[place.counter].entry(site).or_default();
            *sum = Sum { reading: sum.reading.then(Reading { value, ..*reading }, false), places: sum.places + 1 };
        }
        for (counter, sums) in setup.counters.iter().zip(&mut sums).filter(|(_, sums)| sums.is_empty()) {
            let cpus = counter.cpus.iter().map(|cpu| self.site(counter, Some(*cpu), 0));
            let sites = cpus.chain(counter.cpus.is_empty().then(|| self.site(counter, None, 0)));
            sums.extend(sites.map(|site| (site, Sum::default())));
        }
        let mut totals: Vec<_> = self.rows(setup).iter().flat_map(|parts| totals_of(setup, parts, &sums)).collect();
        if self.aggregation.needs_cpus() && self.aggregation != Aggregation::Cpu {
            let first_in: HashMap<_, _> =
                setup.counters.iter().enumerate().rev().map(|(index, own)| (&own.cgroup, index)).collect();
            totals.sort_by_cached_key(|total| (first_in[&setup.counters[total.counter].cgroup], total.site));
        }
        if self.repeats_cores && self.aggregation == Aggregation::Cpu {
            return totals
                .chunk_by(|a, b| a.counter == b.counter)
                .flat_map(|row| self.for_each_cpu(setup, row))
                .collect();
        }
        totals
    }

    /// One event's totals, with each core's at all of its CPUs.
    fn for_each_cpu(&self, setup: &Setup, row: &[Total]) -> Vec<Total> {
        let counter = &setup.counters[row[0].counter];
        let at = |cpu: &u32| {
            let core = self.site(counter, Some(*cpu), 0);
            row.iter().find(|total| total.site == core).map(|total| Total { site: Site::Cpu(*cpu), ..total.clone() })
        };
        if counter.per_core { counter.cpus.iter().filter_map(at).collect() } else { row.into() }
    }

    fn site(&self, counter: &Counter, cpu: Option<u32>, thread: usize) -> Site {
        match (self.aggregation, cpu) {
            (Aggregation::Thread, _) => Site::Thread(thread),
            (_, None) => Site::All,
            (Aggregation::Cpu, Some(cpu)) if counter.per_core => self.topology.site(cpu, Aggregation::Core),
            (aggregation, Some(cpu)) => self.topology.site(cpu, aggregation),
        }
    }

    /// The events that each row sums.
    fn rows(&self, setup: &Setup) -> Vec<Vec<usize>> {
        let merge = if self.aggregation == Aggregation::Cpu { Merge::Nothing } else { self.merge };
        let mut rows: Vec<_> = (0..setup.counters.len()).map(|index| vec![vec![index]]).collect();
        for parts in families(setup).into_iter().filter(|parts| parts.len() > 1 && merge != Merge::Nothing) {
            let is_hybrid = setup.counters[parts[0]].family.as_ref().is_some_and(|family| family.is_hybrid);
            if is_hybrid && merge == Merge::Devices {
                rows[parts[parts.len() - 1]].push(parts);
            } else {
                parts.iter().for_each(|part| rows[*part].clear());
                rows[parts[0]].push(parts);
            }
        }
        rows.concat()
    }
}

/// The parts of each family. An event that was named twice has two families.
pub(crate) fn families(setup: &Setup) -> Vec<Vec<usize>> {
    let (mut seen, mut families) = (HashMap::new(), HashMap::new());
    for (index, counter) in setup.counters.iter().enumerate() {
        let Some(family) = &counter.family else { continue };
        let times = seen.entry((family, &counter.cgroup, &counter.pmu)).or_insert(0usize);
        *times += 1;
        families.entry((family, &counter.cgroup, *times)).or_insert_with(Vec::new).push(index);
    }
    families.into_values().collect()
}

fn totals_of(setup: &Setup, parts: &[usize], sums: &[BTreeMap<Site, Sum>]) -> Vec<Total> {
    let (first, is_sum) = (&setup.counters[parts[0]], parts.len() > 1);
    let mut sites = BTreeMap::<Site, Vec<(&Counter, Sum)>>::new();
    for part in parts {
        sums[*part].iter().for_each(|(site, sum)| sites.entry(*site).or_default().push((&setup.counters[*part], *sum)));
    }
    let family = first.family.as_ref().filter(|_| is_sum);
    let total = |(site, parts): (Site, Vec<(&Counter, Sum)>)| {
        let Reading { enabled, running, .. } =
            parts.iter().fold(Reading::default(), |all, (_, sum)| all.then(sum.reading, false));
        let places = parts.iter().map(|(_, sum)| sum.places);
        let value = match (enabled, running) {
            // A sum without one of its parts would pass for the whole.
            _ if parts.iter().any(|(counter, _)| counter.unsupported.is_some()) => Err(Absence::Unsupported),
            (0, 0) => Err(Absence::Idle),
            (_, 0) => Err(Absence::NoCounter),
            _ => Ok(parts.iter().map(|(counter, sum)| sum.reading.value as f64 * counter.scale()).sum()),
        };
        Total {
            name: family.map_or(&first.name, |family| &family.name).clone(),
            counter: 0,
            is_sum,
            site,
            places: if family.is_some_and(|family| family.is_hybrid) {
                places.sum()
            } else {
                places.max().unwrap_or(0)
            },
            value,
            enabled,
            running,
            spread: None,
        }
    };
    sites.into_iter().map(|site| Total { counter: parts[0], ..total(site) }).collect()
}
