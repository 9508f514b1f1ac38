//! What is asked, and how the risk of a wrong answer is shared out.

use crate::change::Estimator;
use crate::{Change, Design, Gate, Interval, Measure, Side};

/// A change that is known to be within this fraction either way is not worth more runs.
const NEGLIGIBLE: f64 = 0.01;
/// An established change is known well enough when its interval is no wider than this part of it.
const WIDEST_INTERVAL: f64 = 0.5;

/// What is asked of the runs.
#[derive(Clone, Debug)]
pub struct Question {
    /// The measure that decides when to stop, and the gate.
    pub deciding: Measure,
    /// How the runs were made.
    pub design: Design,
    /// The chance that every interval holds.
    pub confidence: f64,
    /// The rise in the deciding measure, as a fraction, that fails the gate.
    pub fail_above: Option<f64>,
    /// Functions are compared too.
    pub functions: bool,
}

impl Question {
    /// At 95% confidence, with no gate and no functions.
    pub fn new(deciding: Measure, design: Design) -> Self {
        Self { deciding, design, confidence: 0.95, fail_above: None, functions: false }
    }

    /// The fewest runs a side that give every measure an interval.
    pub fn runs_needed(&self, sides: &[Side]) -> usize {
        let risks =
            sides.iter().take(1).flat_map(|first| first.runs.measures()).map(|measure| self.risk(sides, measure));
        self.design.runs_needed(risks.fold(1.0, f64::min))
    }

    /// The change in the deciding measure, for each later side that has it.
    pub fn deciding_changes(&self, sides: &[Side]) -> Vec<Change> {
        (1..sides.len()).filter_map(|side| self.change(sides, side, &self.deciding)).collect()
    }

    /// Whether more runs would add little to what is known of this change.
    pub fn is_clear(&self, change: &Change) -> bool {
        let Some(Interval { low, high }) = change.relative.interval else { return false };
        match self.fail_above {
            Some(limit) => Gate::of(change, limit) != Gate::Undecided,
            None => {
                let is_narrow = low == high || high - low <= WIDEST_INTERVAL * change.relative.value.abs();
                (-NEGLIGIBLE <= low && high <= NEGLIGIBLE) || ((low > 0.0 || high < 0.0) && is_narrow)
            }
        }
    }

    pub(crate) fn change(&self, sides: &[Side], side: usize, measure: &Measure) -> Option<Change> {
        let [before, after] = [0, side].map(|side| sides[side].runs.values(measure).collect::<Vec<_>>());
        Estimator::new(self.design, self.risk(sides, measure)).change(measure, &before, &after)
    }

    /// The risk that all the functions of one contrast share: half of what the deciding measure leaves.
    pub(crate) fn functions_risk(&self, sides: &[Side]) -> f64 {
        self.contrast_risk(sides) / 4.0
    }

    /// The deciding measure has half of a contrast's risk, so that asking for more counters does not blunt it.
    fn risk(&self, sides: &[Side], measure: &Measure) -> f64 {
        let half = self.contrast_risk(sides) / 2.0;
        if *measure == self.deciding {
            return half;
        }
        let others = sides[0].runs.measures().iter().filter(|other| **other != self.deciding).count();
        (if self.functions { half - self.functions_risk(sides) } else { half }) / others.max(1) as f64
    }

    fn contrast_risk(&self, sides: &[Side]) -> f64 {
        (1.0 - self.confidence) / sides.len().saturating_sub(1).max(1) as f64
    }
}
