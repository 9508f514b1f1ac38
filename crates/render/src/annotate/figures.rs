//! The figures beside an instruction.

use tachy_analysis::annotate::{Annotation, Weights};
use tachy_analysis::profile::EventTotals;

/// What a percentage is of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PercentType {
    /// Of all of the event's samples, not of the function's.
    pub is_global: bool,
    /// Every sample counts the same, whatever its period.
    pub counts_hits: bool,
}

/// What a column shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    /// A percentage.
    Percent,
    /// The number of samples.
    Samples,
    /// The sum of their periods.
    Period,
}

/// How much a percentage should stand out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heat {
    /// Half a percent at most.
    Cold,
    /// Under five.
    Warm,
    /// The rest.
    Hot,
}

impl PercentType {
    /// Such as `local period`.
    pub fn name(self) -> String {
        let scope = if self.is_global { "global" } else { "local" };
        format!("{scope} {}", if self.counts_hits { "hits" } else { "period" })
    }

    /// The percentage that some of an annotation's samples have, of one event.
    pub fn of(self, weights: &Weights, annotation: &Annotation, totals: &EventTotals) -> f64 {
        let own = weights.get(totals.event);
        let whole = if self.is_global { totals.all } else { annotation.total.get(totals.event) };
        match self.counts_hits {
            true => 100.0 * own.samples as f64 / whole.samples.max(1) as f64,
            false => own.percent_of(whole),
        }
    }
}

impl Figure {
    /// Its column's heading.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Percent => "Percent",
            Self::Samples => "Samples",
            Self::Period => "Period",
        }
    }

    /// The figure for some of an annotation's samples, of one event, without padding.
    pub fn text(self, kind: PercentType, weights: &Weights, annotation: &Annotation, totals: &EventTotals) -> String {
        match self {
            Self::Percent => format!("{:.2}", kind.of(weights, annotation, totals)),
            Self::Samples => weights.get(totals.event).samples.to_string(),
            Self::Period => weights.get(totals.event).period.to_string(),
        }
    }
}

impl Heat {
    /// That of a percentage, by perf's thresholds.
    pub fn of(percent: f64) -> Self {
        match percent {
            5.0.. => Self::Hot,
            ..=0.5 => Self::Cold,
            _ => Self::Warm,
        }
    }
}
