//! Ratios that look like rates and are not.

use crate::Core;
use crate::data::MEANINGS;

/// Why one event's count should not be divided by another's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RatioWarning {
    /// The event above the line.
    pub numerator: String,
    /// The event below it.
    pub denominator: String,
    /// The ratio means nothing. Otherwise it is a rough guide, though not the rate that it seems to be.
    pub is_meaningless: bool,
    /// A clause that says why.
    pub reason: &'static str,
}

impl std::fmt::Display for RatioWarning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verdict = if self.is_meaningless { "means nothing" } else { "is only a rough guide" };
        write!(f, "{} / {} {verdict}: {}", self.numerator, self.denominator, self.reason)
    }
}

impl Core {
    /// What is wrong with a ratio of two events on this core. The names are perf's, without modifiers or a PMU.
    pub fn ratio_warning(&self, numerator: &str, denominator: &str) -> Option<RatioWarning> {
        let (above, below) = (MEANINGS.layers(self.meaning(numerator)?), MEANINGS.layers(self.meaning(denominator)?));
        let (is_meaningless, reason) = below.0.iter().find_map(|below| {
            let reason = |verdict| above.get(&format!("{verdict}-over.{}", below.name));
            reason("meaningless").map(|reason| (true, reason)).or_else(|| reason("rough").map(|reason| (false, reason)))
        })?;
        Some(RatioWarning { numerator: numerator.into(), denominator: denominator.into(), is_meaningless, reason })
    }

    /// The warnings about each event over the one that it is usually divided by.
    pub fn ratio_warnings(&self) -> Vec<RatioWarning> {
        let usual = MEANINGS.layers("usual denominators");
        usual.entries().filter_map(|(numerator, denominator)| self.ratio_warning(numerator, denominator)).collect()
    }
}
