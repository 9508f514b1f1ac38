//! From sets of events to groups: by PMU, with their leaders, and in order.

use tachy_events::{Event, Group};

use crate::assign::Demand;
use crate::search::Search;
use crate::{Packing, Place, Planner};

/// Events, which are named by their places in one list.
pub(crate) struct Gathering<'a> {
    planner: &'a Planner<'a>,
    /// Those given, then the leaders that they lacked.
    events: Vec<Event>,
    leaders: Vec<Option<usize>>,
    demands: Vec<Demand>,
    homes: Vec<Home>,
}

/// Which events an event can be grouped with.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Home {
    Pmu(String),
    Software,
    /// None: it is never opened. The number is its own.
    Tool(usize),
}

/// Events of one set that stay together.
struct Part {
    set: usize,
    home: Home,
    members: Vec<usize>,
}

impl<'a> Gathering<'a> {
    pub fn new(planner: &'a Planner<'a>, mut events: Vec<Event>) -> Self {
        let leaders = (0..events.len()).map(|event| planner.supply_leader(&mut events, event)).collect();
        let demand_and_home = |(place, event): (usize, &Event)| match planner.need(event) {
            _ if event.tool.is_some() => (Demand::default(), Home::Tool(place)),
            Some(need) => (need.demand, Home::Pmu(need.pmu.into())),
            None => (Demand::default(), Home::Software),
        };
        let (demands, homes) = events.iter().enumerate().map(demand_and_home).unzip();
        Self { planner, events, leaders, demands, homes }
    }

    /// Groups for the first `count` events. Those that need no counter stay with the first that is on a core.
    pub fn split(&self, count: usize) -> Vec<Group> {
        let is_software = |event: &usize| self.homes[*event] == Home::Software;
        let mut sets: Vec<_> = (0..count).filter(|event| !is_software(event)).map(|event| vec![event]).collect();
        let software = (0..count).filter(is_software);
        match sets.iter_mut().find(|set| self.is_on_core(set[0])) {
            Some(set) => set.extend(software),
            None => sets.push(software.collect()),
        }
        self.pack(&sets).groups
    }

    pub fn pack(&self, sets: &[Vec<usize>]) -> Packing {
        let parts: Vec<Part> = sets.iter().enumerate().flat_map(|(number, set)| self.parts(number, set)).collect();
        let places = sets.iter().map(|set| vec![Place::default(); set.len()]).collect();
        let mut packing = Packing { places, ..Packing::default() };
        let mut bins: Vec<Vec<&Part>> = Vec::new();
        let mut left: Vec<&Part> = parts.iter().collect();
        while let Some(home) = left.first().map(|part| part.home.clone()) {
            let own: Vec<&Part> = left.extract_if(.., |part| part.home == home).collect();
            let mut search = self.search(&home);
            let members: Vec<_> = own.iter().map(|part| self.with_leaders(&part.members)).collect();
            let found = search.fewest_bins(&members);
            bins.extend(found.iter().map(|bin| bin.sets.iter().map(|part| own[*part]).collect()));
            packing.is_cut_short |= search.is_cut_short();
        }
        bins.sort_by_key(|bin| bin.iter().flat_map(|part| &part.members).min().copied());
        for (group, bin) in bins.iter().enumerate() {
            let members = self.with_leaders(&bin.iter().flat_map(|part| part.members.clone()).collect::<Vec<_>>());
            for (member, event) in members.iter().enumerate() {
                for part in bin.iter().filter(|part| part.members.contains(event)) {
                    let places = packing.places[part.set].iter_mut().zip(&sets[part.set]);
                    places.filter(|(_, own)| *own == event).for_each(|(place, _)| *place = Place { group, member });
                }
            }
            let events = members.iter().map(|event| self.events[*event].clone()).collect();
            packing.groups.push(Group { events, cpus: self.cpus(&bin[0].home), is_weak: true, ..Group::default() });
        }
        packing
    }

    /// Divides a set by PMU, and a share that does not fit into single events.
    fn parts(&self, number: usize, set: &[usize]) -> Vec<Part> {
        // A group outside the cores is opened on few CPUs, where a software event would count the wrong work.
        let core = set.iter().find(|event| self.is_on_core(**event)).map(|event| &self.homes[*event]);
        let mut parts: Vec<Part> = Vec::new();
        for &event in set {
            let home = core.filter(|_| self.homes[event] == Home::Software).unwrap_or(&self.homes[event]);
            match parts.iter_mut().find(|part| part.home == *home) {
                Some(part) => part.members.push(event),
                None => parts.push(Part { set: number, home: home.clone(), members: vec![event] }),
            }
        }
        let divided = |part: Part| {
            if self.search(&part.home).fits(&self.with_leaders(&part.members)) {
                return vec![part];
            }
            let single = |event: &usize| Part { set: number, home: part.home.clone(), members: vec![*event] };
            part.members.iter().map(single).collect()
        };
        parts.into_iter().flat_map(divided).collect()
    }

    /// The events once each and in order, after the leaders that they need.
    fn with_leaders(&self, members: &[usize]) -> Vec<usize> {
        let leaders: Vec<usize> = members.iter().filter_map(|event| self.leaders[*event]).collect();
        let mut all = [members, &leaders].concat();
        // `slots` has to be the very first; `mem-loads-aux` has only to come before its loads.
        all.sort_by_key(|event| {
            let leads = leaders.contains(event);
            (!(leads && self.planner.is_slots(&self.events[*event])), !leads, *event)
        });
        all.dedup();
        all
    }

    fn is_on_core(&self, event: usize) -> bool {
        self.planner.core_event(&self.events[event]).is_some()
    }

    fn search(&self, home: &Home) -> Search<'_> {
        let watchdog = if let Home::Pmu(pmu) = home { self.planner.watchdog_on(pmu) } else { None };
        Search::new(&self.demands, watchdog)
    }

    fn cpus(&self, home: &Home) -> Option<Vec<u32>> {
        let Home::Pmu(name) = home else { return None };
        self.planner.catalogue.cpus_of(self.planner.catalogue.pmus().named(name)?)
    }
}
