//! How one measure differs between two sides.

use crate::{Design, Measure};

/// Where the truth lies, ends included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The least that it can be.
    pub low: f64,
    /// The most that it can be.
    pub high: f64,
}

/// A median over pairs of runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The median that was seen.
    pub value: f64,
    /// Where the true one lies, if there are runs enough to say.
    pub interval: Option<Interval>,
}

/// What is established.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The later side has more.
    Higher,
    /// The later side has less.
    Lower,
    /// The interval includes no change.
    NoDifferenceFound,
    /// There is no interval.
    TooFewRuns,
}

/// How one measure differs between the first side and a later one.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The measure.
    pub measure: Measure,
    /// The first side's median.
    pub before: f64,
    /// The later side's median.
    pub after: f64,
    /// The change as a fraction: 0.15 is 15% more. It is infinite from zero to anything else.
    pub relative: Estimate,
    /// The change in the measure's unit.
    pub absolute: Estimate,
    /// The fewest runs a side that give an interval.
    pub runs_needed: usize,
}

impl Change {
    /// What is established.
    pub fn verdict(&self) -> Verdict {
        match self.absolute.interval {
            None => Verdict::TooFewRuns,
            Some(interval) if interval.low > 0.0 => Verdict::Higher,
            Some(interval) if interval.high < 0.0 => Verdict::Lower,
            Some(_) => Verdict::NoDifferenceFound,
        }
    }
}

/// Makes [`Change`]s whose intervals each have one risk of being wrong.
pub(crate) struct Estimator {
    design: Design,
    risk: f64,
    runs_needed: usize,
    /// The last numbers of runs and their trim, since thousands of functions have the same.
    last: Option<((usize, usize), Option<usize>)>,
}

impl Estimator {
    pub fn new(design: Design, risk: f64) -> Self {
        Self { design, risk, runs_needed: design.runs_needed(risk), last: None }
    }

    /// `None` if no pair of runs has the measure.
    pub fn change(&mut self, measure: &Measure, before: &[Option<f64>], after: &[Option<f64>]) -> Option<Change> {
        let pairs = Some(self.design.pairs(before, after)).filter(|pairs| !pairs.is_empty())?;
        let [before, after] = [before, after].map(|values| sorted(values.iter().flatten().copied()));
        let counts = match self.design {
            Design::Separate => (before.len(), after.len()),
            Design::Sequential | Design::Paired => (pairs.len(), pairs.len()),
        };
        self.last.take_if(|(last, _)| *last != counts);
        let (_, trim) = *self.last.get_or_insert_with(|| (counts, self.design.trim(counts.0, counts.1, self.risk)));
        let estimate = |of: fn(f64, f64) -> f64| {
            let changes = sorted(pairs.iter().map(|&(before, after)| of(before, after)));
            let interval = trim.map(|trim| Interval { low: changes[trim], high: changes[changes.len() - 1 - trim] });
            Estimate { value: median(&changes), interval }
        };
        Some(Change {
            measure: measure.clone(),
            before: median(&before),
            after: median(&after),
            relative: estimate(|before, after| if before == after { 0.0 } else { (after - before) / before }),
            absolute: estimate(|before, after| after - before),
            runs_needed: self.runs_needed,
        })
    }
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

fn median(sorted: &[f64]) -> f64 {
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}
