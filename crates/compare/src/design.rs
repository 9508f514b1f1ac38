//! How runs were made, and how far into the sorted comparisons of them an interval may therefore reach.

use std::f64::consts::LN_2;

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal};
use statrs::function::factorial::ln_binomial;

/// The most runs a side may have in a [`Design::Separate`], where every run is compared with every other.
pub const MAX_SEPARATE_RUNS: usize = 1000;

/// Up to this many pairs, the orderings of two sides can be counted in 128 bits.
const MAX_EXACT_PAIRS: usize = 2500;

/// How the runs were made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    /// In rounds of one run a side in random order, with a look at the result allowed after every round.
    Sequential,
    /// In such rounds, whose number did not depend on which side was ahead.
    Paired,
    /// Each side by itself, so no run has a partner.
    Separate,
}

impl Design {
    /// The pairs of values to compare, the first side's first.
    pub(crate) fn pairs(self, before: &[Option<f64>], after: &[Option<f64>]) -> Vec<(f64, f64)> {
        match self {
            Self::Sequential | Self::Paired => before.iter().zip(after).filter_map(|(a, b)| a.zip(*b)).collect(),
            Self::Separate => {
                before.iter().flatten().flat_map(|a| after.iter().flatten().map(move |b| (*a, *b))).collect()
            }
        }
    }

    /// How many sorted pairs an interval can leave out at each end, and miss the truth with at most this `risk`.
    /// `None` if even all of them are too few. In rounds, both counts are the number of whole pairs.
    pub(crate) fn trim(self, before: usize, after: usize, risk: f64) -> Option<usize> {
        let rounds = before as u64;
        match self {
            // Robbins's bound: a fair coin's (n + 1) C(n, k) / 2^n ever falls to `risk` with at most that chance.
            Self::Sequential => last_where(before / 2, |heads| {
                ((rounds + 1) as f64).ln() + ln_binomial(rounds, heads as u64) - rounds as f64 * LN_2 <= risk.ln()
            }),
            Self::Paired => {
                let heads = Binomial::new(0.5, rounds).ok()?;
                last_where(before / 2, |count| 2.0 * heads.cdf(count as u64) <= risk)
            }
            Self::Separate => rank_sum_trim(before, after, risk),
        }
    }

    /// The fewest runs a side that give an interval.
    pub(crate) fn runs_needed(self, risk: f64) -> usize {
        (1..MAX_SEPARATE_RUNS).find(|&runs| self.trim(runs, runs, risk).is_some()).unwrap_or(MAX_SEPARATE_RUNS)
    }
}

/// The last number below `end` that passes a test which, once failed, is failed by all larger ones.
fn last_where(end: usize, passes: impl Fn(usize) -> bool) -> Option<usize> {
    let (mut low, mut high) = (0, end);
    while low < high {
        let middle = low.midpoint(high);
        if passes(middle) { low = middle + 1 } else { high = middle }
    }
    low.checked_sub(1)
}

/// The two-sided critical value of Mann and Whitney's U.
fn rank_sum_trim(before: usize, after: usize, risk: f64) -> Option<usize> {
    let pairs = before * after;
    if pairs > MAX_EXACT_PAIRS {
        // U has lighter tails than the normal distribution, so this errs on the wide side.
        let deviation = (pairs as f64 * (before + after + 1) as f64 / 12.0).sqrt();
        let critical = pairs as f64 / 2.0 + deviation * Normal::standard().inverse_cdf(risk / 2.0) - 0.5;
        return (critical >= 0.0).then_some(critical as usize);
    }
    // The orderings with each U are the coefficients of the product of (1 - q^(many + i)) / (1 - q^i).
    let (few, many) = (before.min(after), before.max(after));
    let mut orderings = vec![0_i128; pairs + 1];
    orderings[0] = 1;
    for step in 1..=few {
        (many + step..=pairs).rev().for_each(|u| orderings[u] -= orderings[u - many - step]);
        (step..=pairs).for_each(|u| orderings[u] += orderings[u - step]);
    }
    (1..=pairs).for_each(|u| orderings[u] += orderings[u - 1]);
    last_where(pairs / 2, |u| 2.0 * orderings[u] as f64 <= risk * orderings[pairs] as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_those_of_the_textbooks() {
        let signs = [5, 6, 10, 20, 100].map(|runs| Design::Paired.trim(runs, runs, 0.05));
        assert_eq!(signs, [None, Some(0), Some(1), Some(5), Some(39)]);
        let sizes = [(0, 9), (3, 3), (4, 4), (5, 8), (10, 10), (20, 20)];
        let ranks = sizes.map(|(before, after)| Design::Separate.trim(before, after, 0.05));
        assert_eq!(ranks, [None, None, Some(0), Some(6), Some(23), Some(127)]);
    }

    #[test]
    fn the_approximation_takes_over_smoothly() {
        let share = |after: usize| rank_sum_trim(50, after, 0.01).unwrap() as f64 / (50 * after) as f64;
        assert!((share(50) - share(51)).abs() < 0.002, "{} {}", share(50), share(51));
    }

    #[test]
    fn looking_at_every_round_costs_runs() {
        // 2^8 / 9 is the first to pass 20, and 2 / 2^6 and 2 / C(8, 4) are the first under 0.05.
        let designs = [Design::Sequential, Design::Paired, Design::Separate];
        assert_eq!(designs.map(|design| design.runs_needed(0.05)), [8, 6, 4]);
    }
}
