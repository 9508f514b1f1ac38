//! From totals to the values of metrics.

mod pairing;
mod rates;
mod recipes;
mod scope;

use std::collections::HashMap;
use std::time::Duration;

use tachy_counts::{Counter, Setup, Total};
use tachy_cpus::Cpu;
use tachy_events::Tool;

use self::scope::Scope;
use crate::built_in::rates::{ANY_EVENT, RATES, Rate};
use crate::{Chosen, Formula, Value};

/// Works out the chosen metrics, and the built-in rates of the other events.
#[derive(Debug)]
pub struct Evaluator {
    setup: Setup,
    cpu: Cpu,
    chosen: Chosen,
    is_scaled: bool,
    /// For each counter, the leader of its group.
    leaders: Vec<usize>,
    rates: Vec<(&'static Rate, Formula)>,
}

impl Evaluator {
    /// For these events, counted on this CPU. If the totals will not be scaled, metrics make up for multiplexing.
    pub fn new(setup: &Setup, cpu: Cpu, chosen: Chosen, is_scaled: bool) -> Self {
        let mut leader = 0;
        let mut lead = |(place, counter): (usize, &Counter)| {
            if counter.unsupported.is_some() {
                return place;
            }
            leader = if counter.is_member { leader } else { place };
            leader
        };
        let leaders = setup.counters.iter().enumerate().map(&mut lead).collect();
        let parse = |rate: &'static Rate| (rate, Formula::parse(rate.formula).expect("built-in formulas are tested"));
        let rates = RATES.iter().chain([&ANY_EVENT]).map(parse).collect();
        Self { setup: setup.clone(), cpu, chosen, is_scaled, leaders, rates }
    }

    /// The values for the totals of one stretch of time, in the order of the totals that they are printed beside.
    pub fn evaluate(&self, totals: &[Total], elapsed: Duration) -> Vec<Value> {
        let tool = |tool| {
            let of_tool = totals.iter().filter(|total| self.counter(total).tool == Some(tool));
            of_tool.filter_map(|total| total.value.ok()).next().map(|nanoseconds| nanoseconds / 1e9)
        };
        let times = [
            ("duration_time", Some(elapsed.as_secs_f64())),
            ("user_time", tool(Tool::UserTime)),
            ("system_time", tool(Tool::SystemTime)),
        ];
        let blank =
            Scope { evaluator: self, times: &times, counts: HashMap::new(), known: HashMap::new(), recipe: None };
        let mut values = self.rates(totals, &blank);
        values.extend(self.chosen(totals, &blank));
        values.sort_by_key(|value| value.total);
        values
    }

    fn counter(&self, total: &Total) -> &Counter {
        &self.setup.counters[total.counter]
    }
}
