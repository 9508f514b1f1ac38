//! What was measured.

use std::collections::HashMap;

/// What a measure's values are in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// Time.
    Nanoseconds,
    /// Memory.
    Bytes,
    /// Occurrences.
    Count,
    /// An event's own unit, such as Joules.
    Other(String),
}

/// Something that a run has a value of, which is never negative.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Measure {
    /// Its name, such as an event's or a function's.
    pub name: String,
    /// Its unit.
    pub unit: Unit,
}

impl Measure {
    /// The measure with this name and unit.
    pub fn new(name: impl Into<String>, unit: Unit) -> Self {
        Self { name: name.into(), unit }
    }
}

/// The values of each measure in a series of runs.
#[derive(Clone, Debug, Default)]
pub struct Runs {
    count: usize,
    measures: Vec<Measure>,
    /// A column ends at the last run that has a value.
    columns: HashMap<Measure, Vec<Option<f64>>>,
}

impl Runs {
    /// Adds a run. Values of one measure are added up.
    pub fn push(&mut self, values: impl IntoIterator<Item = (Measure, f64)>) {
        for (measure, value) in values {
            let column = self.columns.entry(measure).or_insert_with_key(|measure| {
                self.measures.push(measure.clone());
                Vec::new()
            });
            column.resize(self.count + 1, None);
            *column[self.count].get_or_insert(0.0) += value;
        }
        self.count += 1;
    }

    /// Raises the values of a measure that are under `floor` to it.
    pub fn raise_to(&mut self, measure: &Measure, floor: f64) {
        self.columns.get_mut(measure).into_iter().flatten().flatten().for_each(|value| *value = value.max(floor));
    }

    /// Forgets a measure.
    pub fn remove(&mut self, measure: &Measure) {
        self.columns.remove(measure);
        self.measures.retain(|other| other != measure);
    }

    /// How many runs there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The measures that any run has, in the order in which they were first seen.
    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// Whether any run has the measure.
    pub fn has(&self, measure: &Measure) -> bool {
        self.columns.contains_key(measure)
    }

    /// Each run's value of a measure.
    pub fn values(&self, measure: &Measure) -> impl Iterator<Item = Option<f64>> {
        let column = self.columns.get(measure).into_iter().flatten().copied();
        column.chain(std::iter::repeat(None)).take(self.count)
    }
}

/// One of the things that are compared.
#[derive(Clone, Debug)]
pub struct Side {
    /// The command, or the files.
    pub name: String,
    /// Its times, memory and counts.
    pub runs: Runs,
    /// The cost of each function in sampled runs, which need not be the same runs.
    pub functions: Runs,
}

impl Side {
    /// A side with no runs yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), runs: Runs::default(), functions: Runs::default() }
    }
}
