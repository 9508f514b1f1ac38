//! The metrics that were asked for.

use std::collections::HashMap;

use tachy_counts::{Family, Site, Total};

use super::{Evaluator, Scope};
use crate::Value;
use crate::built_in::rates::CLOCK;
use crate::chosen::Recipe;
use crate::metric::{full_name, on_one_line};

/// The places of the totals of one site and cgroup.
#[derive(Default)]
struct Rows<'a> {
    by_id: HashMap<&'a str, usize>,
    /// Each sum, with the id of its first part.
    sums: HashMap<&'a Family, Vec<(Option<&'a String>, usize)>>,
}

/// The family of each id that has one.
type Families<'a> = HashMap<&'a str, &'a Family>;

impl Rows<'_> {
    /// The totals that add up to these counters. Copies of a device are usually there only as their sum.
    fn places(&self, ids: &[String], families: &Families<'_>) -> Option<Vec<usize>> {
        let parts: Option<Vec<_>> = ids.iter().map(|id| self.by_id.get(id.as_str()).copied()).collect();
        parts.or_else(|| {
            let [first, _, ..] = ids else { return None };
            let sums = self.sums.get(families.get(first.as_str())?)?;
            let own = sums.iter().find(|(id, _)| id.is_some_and(|id| ids.contains(id)));
            own.or(sums.first()).map(|(_, place)| vec![*place])
        })
    }
}

impl Evaluator {
    pub(super) fn chosen<'a>(&'a self, totals: &'a [Total], blank: &Scope<'a>) -> Vec<Value> {
        let mut sites = HashMap::<(Site, Option<&str>), Rows<'_>>::new();
        for (place, total) in totals.iter().enumerate().filter(|_| !self.chosen.is_empty()) {
            let counter = self.counter(total);
            let rows = sites.entry((total.site, counter.cgroup.as_deref())).or_default();
            match (counter.metric_id.as_ref(), &counter.family) {
                (id, Some(family)) if total.is_sum => rows.sums.entry(family).or_default().push((id, place)),
                (Some(id), _) => _ = rows.by_id.insert(id, place),
                (None, _) => {}
            }
        }
        let counters = self.setup.counters.iter();
        let families: Families<'_> =
            counters.filter_map(|counter| Some((counter.metric_id.as_deref()?, counter.family.as_ref()?))).collect();
        let at_site = |rows: &Rows<'_>| {
            let work_out = |recipe| work_out(recipe, totals, &|ids| rows.places(ids, &families), blank.clone());
            with_thresholds(self.chosen.0.iter().filter_map(work_out).collect(), blank)
        };
        sites.values().flat_map(at_site).collect()
    }
}

struct Worked<'a> {
    recipe: &'a Recipe,
    value: Value,
    scope: Scope<'a>,
}

/// `None` if the event that it is printed beside is not counted at this site.
fn work_out<'a>(
    recipe: &'a Recipe,
    totals: &'a [Total],
    places: &dyn Fn(&[String]) -> Option<Vec<usize>>,
    mut scope: Scope<'a>,
) -> Option<Worked<'a>> {
    let beside = *places(recipe.events.get(&recipe.beside)?)?.first()?;
    scope.recipe = Some(recipe);
    for (name, ids) in &recipe.events {
        if let Some(places) = places(ids).filter(|_| scope.time(name).is_none()) {
            scope.counts.insert(name, places.iter().map(|place| &totals[*place]).collect());
        }
    }
    if recipe.has_own_clock {
        scope.known.insert(CLOCK.into(), Some(totals[beside].enabled as f64));
    }
    let mut number = None;
    for (name, formula) in &recipe.formulas {
        number = formula.evaluate(&scope);
        scope.known.insert(name.clone(), number);
    }
    Some(Worked { recipe, value: Value { total: beside, ..present(recipe, number, &scope) }, scope })
}

/// A threshold may name other metrics. Nothing is counted just for it, so it makes do with those that are here.
fn with_thresholds(all: Vec<Worked<'_>>, blank: &Scope<'_>) -> Vec<Value> {
    let mut of_core = HashMap::new();
    for Worked { recipe, scope, .. } in &all {
        let known = scope.known.iter().filter(|(_, value)| value.is_some()).map(|(name, value)| (name.clone(), *value));
        of_core.entry(recipe.core.clone()).or_insert_with(|| blank.clone()).known.extend(known);
    }
    let judge = |Worked { recipe, value, .. }: Worked<'_>| {
        let truth = recipe.threshold.as_ref().and_then(|threshold| threshold.evaluate(&of_core[&recipe.core]));
        Value { is_over_threshold: value.number.and(truth).is_some_and(|truth| truth != 0.0), ..value }
    };
    all.into_iter().map(judge).collect()
}

fn present(recipe: &Recipe, number: Option<f64>, scope: &Scope<'_>) -> Value {
    let (label, decimals) = match &recipe.unit {
        Some(unit) => (format!("{unit}  {}", recipe.name), 1),
        None => (recipe.name.clone(), 2),
    };
    Value {
        name: on_one_line(&full_name(&recipe.name, recipe.core.as_deref())),
        label: on_one_line(&label),
        core: recipe.core.as_deref().map(on_one_line),
        decimals,
        is_chosen: true,
        caveat: recipe.caveat.as_deref().map(on_one_line),
        ..scope.outcome(number.map(|number| number * recipe.scale).filter(|number| number.is_finite()))
    }
}
