//! The rates that go with any count.

use std::collections::{BTreeMap, HashSet};

use tachy_counts::{Absence, Counter, Total};
use tachy_cpus::RatioWarning;
use tachy_format::Attr;

use super::pairing::{Pairing, generic_name};
use super::{Evaluator, Scope};
use crate::built_in::rates::{CLOCK, Rate, Style};
use crate::metric::{full_name, on_one_line};
use crate::{Formula, Inputs, Value};

impl Evaluator {
    pub(super) fn rates<'a>(&'a self, totals: &'a [Total], blank: &Scope<'a>) -> Vec<Value> {
        let pairing = Pairing::new(&self.setup, &self.leaders, totals);
        let of_chosen: HashSet<_> = self.chosen.0.iter().flat_map(|recipe| recipe.events.values().flatten()).collect();
        let mut values = Vec::new();
        for (place, total) in totals.iter().enumerate() {
            let counter = self.counter(total);
            if counter.tool.is_some()
                || counter.unsupported.is_some()
                || counter.metric_id.as_ref().is_some_and(|id| of_chosen.contains(id))
            {
                continue;
            }
            let name = generic_name(counter);
            let mut own: Vec<_> = self.rates.iter().filter(|(rate, _)| Some(rate.beside) == name.as_deref()).collect();
            // The raw count of an event with a unit, such as Joules, is no number of events.
            if own.is_empty() && counter.unit.scale.is_none() && !counter.unit.snapshot {
                own.extend(self.rates.last());
            }
            let rate = |(rate, formula): &'a (&Rate, Formula)| self.rate(rate, formula, total, &pairing, blank.clone());
            values.extend(own.into_iter().filter_map(rate).map(|value| Value { total: place, ..value }));
        }
        values
    }

    /// `None` if the other events were not asked for.
    fn rate<'a>(
        &'a self,
        rate: &Rate,
        formula: &'a Formula,
        total: &'a Total,
        pairing: &Pairing<'a>,
        mut scope: Scope<'a>,
    ) -> Option<Value> {
        for name in formula.needs(&BTreeMap::new()).names {
            let found = if name == rate.beside { Some(total) } else { pairing.partner(total, name) };
            scope.counts.extend(
                found.filter(|found| found.value != Err(Absence::Unsupported)).map(|found| (name, vec![found])),
            );
        }
        if formula
            .needs(&scope)
            .names
            .iter()
            .any(|name| scope.value(name).is_none() && !scope.counts.contains_key(name))
        {
            return None;
        }
        let counter = self.counter(total);
        let is_on_one_kind = !total.is_sum && is_aimed(counter);
        if is_on_one_kind && scope.counts.remove(CLOCK).is_some() {
            scope.known.insert(CLOCK.into(), Some(total.enabled as f64));
        }
        let warning = self.warning(rate, total);
        let is_withheld = warning.as_ref().is_some_and(|warning| warning.is_meaningless);
        let number = formula.evaluate(&scope).filter(|_| !is_withheld);
        let (factor, prefix, decimals) = match rate.style {
            Style::Ratio => (1.0, "", 2),
            Style::Percent => (100.0, "", 2),
            Style::Fine => (1.0, "", 3),
            Style::PerSecond => {
                let steps = [(1e9, "G"), (1e6, "M"), (1e3, "K")];
                let (size, prefix) = steps.into_iter().find(|(size, _)| number > Some(*size)).unwrap_or((1.0, ""));
                (1.0 / size, prefix, 3)
            }
        };
        let core = counter.pmu.as_deref().filter(|_| is_on_one_kind).map(on_one_line);
        Some(Value {
            name: full_name(rate.name, core.as_deref()),
            label: format!("{prefix}{}", rate.label),
            core,
            decimals,
            is_percent: rate.style == Style::Percent,
            is_of_time: rate.style == Style::PerSecond || rate.beside == CLOCK,
            is_withheld,
            caveat: warning.map(|warning| warning.to_string()),
            ..scope.outcome(number.map(|number| number * factor))
        })
    }

    /// A sum over kinds of core is as bad as its worst part.
    fn warning(&self, rate: &Rate, total: &Total) -> Option<RatioWarning> {
        let own = self.counter(total).pmu.as_deref().and_then(|pmu| self.cpu.core(pmu)).filter(|_| !total.is_sum);
        let cores = own.map_or(self.cpu.cores(), std::slice::from_ref);
        cores.iter().filter_map(|core| rate.warning(core)).max_by_key(|warning| warning.is_meaningless)
    }
}

/// Whether an event counts on one kind of core only.
fn is_aimed(counter: &Counter) -> bool {
    let is_generic = matches!(counter.attr.kind, Attr::HARDWARE | Attr::HW_CACHE);
    is_generic && counter.attr.config >> 32 != 0 && counter.pmu.as_deref() != Some("cpu")
        || counter.family.as_ref().is_some_and(|family| family.is_hybrid)
        || counter.pmu.as_ref().is_some_and(|pmu| pmu.starts_with("cpu_"))
}
