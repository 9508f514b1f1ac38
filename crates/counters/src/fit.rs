//! Whether a group fits, and if not, which of its events are to blame.

use tachy_events::Event;

use crate::assign::{Demand, Shortage, shortage};
use crate::misfit::Reason;
use crate::search::Search;
use crate::{Counters, Misfit, Planner};

impl Planner<'_> {
    /// Whether these events can count at once, as a group. A leader that they need and lack is taken to be added.
    pub fn fit(&self, events: &[Event]) -> Result<(), Misfit> {
        let mut all = events.to_vec();
        for member in 0..events.len() {
            self.supply_leader(&mut all, member);
        }
        let (places, needs): (Vec<_>, Vec<_>) =
            all.iter().enumerate().filter_map(|(place, event)| Some((place, self.need(event)?))).unzip();
        let misfit = |members: &[usize], reason| {
            let places = members.iter().map(|member| places[*member]);
            let names = places.clone().map(|place| all[place].name()).collect();
            Err(Misfit::new(places.filter(|place| *place < events.len()).collect(), names, reason))
        };
        let Some(pmu) = needs.first().map(|need| need.pmu) else { return Ok(()) };
        if let Some(other) = needs.iter().position(|need| need.pmu != pmu) {
            return misfit(&[0, other], Reason::Pmus(pmu.into(), needs[other].pmu.into()));
        }
        let demands: Vec<Demand> = needs.iter().map(|need| need.demand).collect();
        // The kernel checks a group against an empty PMU, so what fails there is told first.
        let at_open: Vec<Demand> = demands.iter().map(|demand| Demand { general_in_use: None, ..*demand }).collect();
        let watchdog = self.watchdog_on(pmu);
        for (demands, resident) in [(&at_open, None), (&demands, None), (&demands, watchdog)] {
            let mut search = Search::new(demands, resident);
            if let Some(members) = search.smallest_misfit() {
                let event = &all[places[members[0]]];
                return misfit(&members, self.reason(pmu, event, &search.demands_of(&members), resident.is_some()));
            }
        }
        Ok(())
    }

    /// What a smallest misfit, of which `first` is a member, is short of.
    fn reason(&self, pmu: &str, first: &Event, demands: &[Demand], has_watchdog: bool) -> Reason {
        let all = demands.iter().filter_map(|demand| demand.counters).fold(Counters::default(), |all, one| all | one);
        match (shortage(demands), self.design_of(pmu)) {
            (Some(Shortage::Registers(register)), Some(design)) => {
                Reason::Registers { name: design.registers[register.kind].name.clone(), count: register.count }
            }
            _ if has_watchdog => Reason::Watchdog(all),
            (Some(Shortage::GeneralInUse(limit)), _) => Reason::Halved(limit),
            _ if pmu.starts_with("ibs_") => Reason::OneAtATime(pmu.into()),
            _ if all.is_empty() => Reason::NoCounter { is_precise: first.attr.precise_ip() > 0 },
            _ => Reason::Counters { counters: all, pairs: demands.iter().filter(|demand| demand.is_pair).count() },
        }
    }
}
