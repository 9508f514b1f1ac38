//! Chosen metrics, tied to the counters of one run, and their form in a file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tachy_counts::Counter;

use crate::metric::full_name;
use crate::{Constant, Error, Formula, Inputs};

/// All that is needed to work out one metric from counts, on any machine. Its fields are a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub name: String,
    pub core: Option<String>,
    pub unit: Option<String>,
    pub scale: f64,
    /// By name in lower case, each after those that it needs. The metric's own is the last.
    pub formulas: Vec<(String, Formula)>,
    pub threshold: Option<Formula>,
    pub constants: BTreeMap<String, f64>,
    /// For each name of an event, the `metric_id`s of the counters whose sum it is.
    pub events: BTreeMap<String, Vec<String>>,
    /// The name of the event on whose line it is printed.
    pub beside: String,
    /// The clock is the time for which `beside` was enabled.
    pub has_own_clock: bool,
    pub caveat: Option<String>,
}

/// The metrics that a run was asked for. The default is none.
#[derive(Clone, Debug, Default)]
pub struct Chosen(pub(crate) Vec<Recipe>);

impl Chosen {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether some are for one kind of core, and so need its counts apart from the others'.
    pub fn is_by_kind_of_core(&self) -> bool {
        self.0.iter().any(|recipe| recipe.core.is_some())
    }

    /// Drops the metrics that need a counter which the kernel refused, and says why of each.
    pub fn drop_unsupported(&mut self, counters: &[Counter]) -> Vec<Error> {
        let refused: BTreeMap<_, _> = counters
            .iter()
            .filter_map(|counter| Some((counter.metric_id.as_ref()?, (&counter.name, counter.unsupported.as_ref()?))))
            .collect();
        let mut errors = Vec::new();
        self.0.retain(|recipe| {
            let Some((event, cause)) = recipe.events.values().flatten().find_map(|id| refused.get(id)) else {
                return true;
            };
            let metric = full_name(&recipe.name, recipe.core.as_deref());
            errors.push(Error::Unavailable { metric, reason: format!("it needs {event}, and {cause}") });
            false
        });
        errors
    }

    /// What lets a file be reported without this machine or its tables.
    pub fn to_stored(&self) -> Vec<serde_json::Value> {
        self.0.iter().map(|recipe| serde_json::to_value(recipe).expect("every key is text")).collect()
    }

    /// Reads what [`Self::to_stored`] gave.
    pub fn from_stored(stored: &[serde_json::Value]) -> Result<Self, Error> {
        stored.iter().map(Recipe::deserialize).collect::<Result<_, _>>().map(Self).map_err(Error::Stored)
    }
}

impl Inputs for BTreeMap<String, f64> {
    fn constant(&self, constant: &Constant) -> Option<f64> {
        self.get(&constant.to_string()).copied()
    }
}
