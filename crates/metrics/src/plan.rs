//! From metrics to groups of events.

use std::collections::BTreeMap;

use tachy_counters::{Conditions, Planner};
use tachy_events::{Event, Group};

use crate::built_in::rates::CLOCK;
use crate::chosen::Recipe;
use crate::expand::known;
use crate::metric::Grouping;
use crate::{Chosen, Error, Expansion, Library, Machine, Metric};

/// Which events share a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    /// Each metric's events are in one group, and metrics share groups and events where they fit.
    #[default]
    Merged,
    /// Each metric has groups of its own.
    Unmerged,
    /// Events are grouped only where the hardware insists.
    Ungrouped,
}

/// How some metrics are to be measured.
#[derive(Debug, Default)]
pub struct Plan {
    /// What to count. Each event has the `metric_id` by which [`Self::chosen`] finds its count.
    pub groups: Vec<Group>,
    /// How to get from the counts to the values.
    pub chosen: Chosen,
    /// Why each of the other metrics was left out.
    pub left_out: Vec<Error>,
}

impl Library<'_> {
    /// Puts the events of each metric in one group, where they fit. One that is named twice is measured once.
    pub fn plan(&self, metrics: &[&Metric], machine: &Machine, conditions: &Conditions, sharing: Sharing) -> Plan {
        let (mut plan, mut expansions) = (Plan::default(), Vec::new());
        for (place, metric) in metrics.iter().enumerate() {
            if metrics[..place].iter().any(|earlier| std::ptr::eq(*earlier, *metric)) {
                continue;
            }
            match self.expand(metric, machine).map(|expansion| (expansion.obstacle(), expansion)) {
                Ok((None, expansion)) => expansions.push((*metric, expansion)),
                Ok((Some(reason), _)) => plan.left_out.push(Error::Unavailable { metric: metric.full_name(), reason }),
                Err(error) => plan.left_out.push(error),
            }
        }
        let planner = Planner::new(self.catalogue, conditions.clone());
        let wanted: Vec<_> = expansions.iter().map(|(metric, expansion)| self.wanted(metric, expansion)).collect();
        let mut batches = Batches::default();
        for (number, ((_, expansion), wanted)) in expansions.iter().zip(&wanted).enumerate() {
            let is_grouped = sharing != Sharing::Ungrouped && may_group(expansion, conditions);
            let owner = (sharing == Sharing::Unmerged).then_some(number);
            batches.add(&planner, number, owner, wanted, is_grouped);
        }
        let ids = batches.pack(&planner, &mut plan.groups);
        for (number, (metric, expansion)) in expansions.iter().enumerate() {
            let mut events = BTreeMap::<_, Vec<_>>::new();
            for (place, (name, _)) in wanted[number].iter().enumerate() {
                events.entry(name.clone()).or_default().push(ids[&(number, place)].clone());
            }
            let beside = wanted[number].iter().min_by_key(|(_, event)| (event.tool.is_some(), !event.is_hardware()));
            let beside = beside.map(|(name, _)| name.clone()).unwrap_or_default();
            plan.chosen.0.push(recipe(metric, expansion, events, beside));
        }
        plan
    }

    /// The events to count, each with its name in the formulas. A metric with none still needs a line to be on.
    fn wanted(&self, metric: &Metric, expansion: &Expansion<'_>) -> Vec<(String, Event)> {
        let operands = expansion.operands.iter().filter(|operand| !(has_own_clock(metric) && operand.name == CLOCK));
        let mut wanted = Vec::new();
        for operand in operands {
            wanted.extend(operand.events.iter().flatten().map(|event| (operand.name.clone(), event.clone())));
        }
        if wanted.is_empty() {
            let events = self.catalogue.resolve("duration_time").into_iter().flatten().flat_map(|group| group.events);
            wanted.extend(events.map(|event| (event.name(), event)));
        }
        wanted
    }
}

/// A rate on one kind of core is over the time spent there, not over all CPU time.
fn has_own_clock(metric: &Metric) -> bool {
    !metric.is_imported && metric.core.is_some()
}

fn may_group(expansion: &Expansion<'_>, conditions: &Conditions) -> bool {
    expansion.formulas.iter().all(|(metric, _)| match metric.grouping {
        Grouping::Always => true,
        Grouping::Never => false,
        Grouping::WithoutWatchdog => !conditions.nmi_watchdog,
        Grouping::WithoutSmt => !conditions.smt,
    })
}

fn recipe(metric: &Metric, expansion: &Expansion<'_>, events: BTreeMap<String, Vec<String>>, beside: String) -> Recipe {
    let (scale, unit) = metric.scale_and_unit();
    let formulas = expansion.formulas.iter().map(|(metric, formula)| (metric.name.to_lowercase(), formula.clone()));
    Recipe {
        name: metric.name.clone(),
        core: metric.core.clone(),
        unit: metric.scale_unit.as_ref().map(|_| unit.into()),
        scale,
        formulas: formulas.collect(),
        threshold: metric.threshold.clone().and_then(|text| text.try_into().ok()),
        constants: known(&expansion.constants),
        events,
        beside,
        has_own_clock: has_own_clock(metric),
        caveat: metric.warning.as_ref().map(ToString::to_string),
    }
}

/// The number of a metric, and of one of its events.
type Use = (usize, usize);

/// Sets of events. Only those of one batch may share a group.
#[derive(Default)]
struct Batches(Vec<Batch>);

struct Batch {
    /// The only metric that it is for.
    owner: Option<usize>,
    /// The only event that it is for.
    lone: Option<Event>,
    sets: Vec<Vec<(Use, Event)>>,
}

impl Batches {
    fn add(
        &mut self,
        planner: &Planner<'_>,
        metric: usize,
        owner: Option<usize>,
        events: &[(String, Event)],
        is_grouped: bool,
    ) {
        let (mut tied, mut others) = (Vec::new(), Vec::new());
        for (place, (_, event)) in events.iter().enumerate() {
            // The copies of a device's event are summed by name, so two names for one code must not share a counter.
            let filter = event.is_uncore().then(|| event.name());
            let mut member = ((metric, place), event.clone());
            member.1.filter = filter;
            // The shares of slots add up only under one leader.
            if planner.leader_for(event, false).is_some() || events.iter().any(|(_, other)| planner.leads(event, other))
            {
                tied.push(member);
            } else if is_grouped && event.tool.is_none() {
                others.push(member);
            } else {
                self.find(owner.filter(|_| event.tool.is_none()), Some(event)).sets.push(vec![member]);
            }
        }
        // The planner would part all the events of a set that is too large, the tied ones too.
        let is_too_large = tied.first().is_some_and(|(_, first)| {
            let all = tied.iter().chain(&others).map(|(_, event)| event);
            planner.fit(&all.filter(|event| event.pmu == first.pmu).cloned().collect::<Vec<_>>()).is_err()
        });
        let mut sets = if is_too_large { vec![tied, others] } else { vec![[tied, others].concat()] };
        sets.retain(|set| !set.is_empty());
        if !sets.is_empty() {
            self.find(owner, None).sets.extend(sets);
        }
    }

    fn find(&mut self, owner: Option<usize>, lone: Option<&Event>) -> &mut Batch {
        let place = self.0.iter().position(|batch| batch.owner == owner && batch.lone.as_ref() == lone);
        let place = place.unwrap_or_else(|| {
            self.0.push(Batch { owner, lone: lone.cloned(), sets: Vec::new() });
            self.0.len() - 1
        });
        &mut self.0[place]
    }

    /// Adds the groups, and gives the id of the event that serves each use.
    fn pack(mut self, planner: &Planner<'_>, groups: &mut Vec<Group>) -> BTreeMap<Use, String> {
        let id = |group: usize, member: usize| format!("metric.{group}.{member}");
        let mut ids = BTreeMap::new();
        self.0.sort_by_key(|batch| batch.lone.as_ref().is_some_and(|event| event.tool.is_some()));
        for batch in self.0 {
            let (uses, sets): (Vec<Vec<_>>, Vec<Vec<_>>) =
                batch.sets.into_iter().map(|set| set.into_iter().unzip()).unzip();
            let packing = planner.pack(&sets);
            for (user, place) in uses.concat().into_iter().zip(packing.places.concat()) {
                ids.insert(user, id(groups.len() + place.group, place.member));
            }
            for mut group in packing.groups {
                for (member, event) in group.events.iter_mut().enumerate() {
                    (event.terms.metric_id, event.filter) = (Some(id(groups.len(), member)), None);
                }
                groups.push(group);
            }
        }
        ids
    }
}
