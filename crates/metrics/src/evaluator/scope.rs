//! What a formula's names stand for.

use std::collections::HashMap;

use tachy_counts::{Absence, Total};
use tachy_format::Attr;

use super::Evaluator;
use crate::chosen::Recipe;
use crate::{Constant, Inputs, Value};

/// What a formula's names stand for at one site.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub evaluator: &'a Evaluator,
    /// In seconds.
    pub times: &'a [(&'static str, Option<f64>)],
    pub counts: HashMap<&'a str, Vec<&'a Total>>,
    /// Other metrics, by name in lower case.
    pub known: HashMap<String, Option<f64>>,
    pub recipe: Option<&'a Recipe>,
}

impl Scope<'_> {
    pub fn time(&self, name: &str) -> Option<Option<f64>> {
        self.times.iter().find(|(own, _)| *own == name).map(|(_, seconds)| *seconds)
    }

    /// Formulas are written for plain counts, not for an event's unit.
    fn count(&self, total: &Total) -> Option<f64> {
        let count = total.value.ok()? / self.evaluator.counter(total).scale();
        let is_short = !self.evaluator.is_scaled && total.is_estimate();
        Some(if is_short { count * total.enabled as f64 / total.running as f64 } else { count })
    }

    /// A value that says how well its counts were measured.
    pub fn outcome(&self, number: Option<f64>) -> Value {
        let totals: Vec<_> = self.counts.values().flatten().collect();
        let is_estimate = number.is_some() && totals.iter().any(|total| total.is_estimate());
        let hardware = totals.iter().filter(|total| self.evaluator.counter(total).attr.kind != Attr::SOFTWARE);
        let mut leaders = hardware.map(|total| self.evaluator.leaders[total.counter]);
        let first = leaders.next();
        let was_counted_apart = is_estimate && leaders.any(|leader| Some(leader) != first);
        Value { number, is_estimate, was_counted_apart, ..Value::default() }
    }
}

impl Inputs for Scope<'_> {
    fn value(&self, name: &str) -> Option<f64> {
        let Some(totals) = self.counts.get(name) else {
            return self.time(name).or_else(|| self.known.get(&name.to_lowercase()).copied())?;
        };
        // A kind of core that nothing ran on adds nothing to the others.
        let mut busy = totals.iter().filter(|total| total.value != Err(Absence::Idle)).peekable();
        busy.peek()?;
        busy.map(|total| self.count(total)).sum()
    }

    fn source_count(&self, name: &str) -> Option<f64> {
        Some(self.recipe?.events.get(name)?.len() as f64)
    }

    fn constant(&self, constant: &Constant) -> Option<f64> {
        match (self.recipe, constant) {
            (Some(recipe), _) => recipe.constants.constant(constant),
            // A rate makes do with the events that were counted.
            (None, Constant::HasEvent(name)) => Some(f64::from(self.counts.contains_key(name.as_str()))),
            (None, _) => None,
        }
    }
}
