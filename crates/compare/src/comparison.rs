//! Every later side against the first.

use crate::{Change, Design, Functions, Question, Side};

/// How a change stands to the limit of [`Question::fail_above`]. Worse outcomes sort later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    /// The change is established to be under the limit.
    Below,
    /// The limit is inside the interval.
    Undecided,
    /// There is no interval, so no change of any size could have failed.
    TooFewRuns,
    /// A rise of at least the limit is established.
    Above,
}

impl Gate {
    pub(crate) fn of(change: &Change, limit: f64) -> Self {
        match change.relative.interval {
            None => Self::TooFewRuns,
            Some(interval) if interval.low >= limit && interval.low > 0.0 => Self::Above,
            Some(interval) if interval.high < limit || interval.high <= 0.0 => Self::Below,
            Some(_) => Self::Undecided,
        }
    }
}

/// One later side against the first.
#[derive(Clone, Debug)]
pub struct Contrast {
    /// The later side's index.
    pub side: usize,
    /// The measures that both have, in the first side's order.
    pub measures: Vec<Change>,
    /// The functions, if they were asked for and both sides have sampled runs.
    pub functions: Option<Functions>,
    /// How the deciding measure stands to the limit, if there is one.
    pub gate: Option<Gate>,
}

/// The answer to a [`Question`].
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The question.
    pub question: Question,
    /// One for each side but the first.
    pub contrasts: Vec<Contrast>,
}

impl Comparison {
    /// Compares each later side with the first.
    pub fn new(sides: &[Side], question: Question) -> Self {
        let contrast = |side: usize| {
            let measures = sides[0].runs.measures().iter();
            let measures: Vec<_> = measures.filter_map(|measure| question.change(sides, side, measure)).collect();
            let deciding = measures.iter().find(|change| change.measure == question.deciding);
            let gate = |limit| deciding.map_or(Gate::TooFewRuns, |change| Gate::of(change, limit));
            // Which functions are compared is known only at the end, so they are looked at once.
            let design = if question.design == Design::Separate { Design::Separate } else { Design::Paired };
            let (before, after) = (&sides[0].functions, &sides[side].functions);
            let functions = (question.functions && before.count() > 0 && after.count() > 0)
                .then(|| Functions::new(before, after, design, question.functions_risk(sides)));
            Contrast { side, gate: question.fail_above.map(gate), measures, functions }
        };
        Self { contrasts: (1..sides.len()).map(contrast).collect(), question }
    }

    /// A contrast's change in the deciding measure.
    pub fn deciding<'a>(&self, contrast: &'a Contrast) -> Option<&'a Change> {
        contrast.measures.iter().find(|change| change.measure == self.question.deciding)
    }

    /// The worst of the contrasts' gates.
    pub fn gate(&self) -> Option<Gate> {
        self.contrasts.iter().filter_map(|contrast| contrast.gate).max()
    }
}
