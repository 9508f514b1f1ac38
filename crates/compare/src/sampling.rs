//! Whether two recordings' samples differ by more than the luck of sampling.
//!
//! Given how many samples a row has on both sides together, and no real difference, those on one side are binomial.
//! Samples with unequal periods count as the fewer equal ones that would vary as much. This knows nothing of how a
//! program varies from run to run.

use statrs::function::beta::checked_beta_reg;
use statrs::function::erf::erfc;

/// From this variance on, the binomial is as good as normal, and its own series converges slowly.
const NORMAL_VARIANCE: f64 = 2500.0;

/// Some samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sums {
    /// How many they are.
    pub samples: f64,
    /// The sum of their periods.
    pub period: f64,
    /// The sum of the squares of their periods.
    pub squares: f64,
}

/// The samples of one row, in one recording.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    /// Its own.
    pub own: Sums,
    /// All that its share is of, its own included.
    pub whole: Sums,
}

impl Part {
    fn mean_period(&self) -> f64 {
        self.whole.period / self.whole.samples
    }

    /// The sum and the sum of squares of the row's periods and of the others', in units of the mean period.
    fn scaled(&self) -> [(f64, f64); 2] {
        let (Self { own, whole }, unit) = (self, self.mean_period());
        let scale = |period: f64, squares: f64| (period.max(0.0) / unit, squares.max(0.0) / (unit * unit));
        [scale(own.period, own.squares), scale(whole.period - own.period, whole.squares - own.squares)]
    }
}

/// The chance that a row's shares differ at least this much, if its true share is the same on both sides.
pub fn chance_of_shares(before: &Part, after: &Part) -> f64 {
    let ([mut own, mut rest], [mut own_after, mut rest_after]) = (before.scaled(), after.scaled());
    // A row and all the others change together, and it is the smaller of the two whose few samples decide.
    if own.0 + own_after.0 > rest.0 + rest_after.0 {
        (own, rest, own_after, rest_after) = (rest, own, rest_after, own_after);
    }
    let (sum, all) = (own.0 + own_after.0, before.whole.samples + after.whole.samples);
    let share = sum / all;
    let variance = (1.0 - share).powi(2) * (own.1 + own_after.1) + share.powi(2) * (rest.1 + rest_after.1);
    binomial_chance(own.0 * sum / variance, own_after.0 * sum / variance, after.whole.samples / all)
}

/// The chance that a row's periods, each side's times its weight, differ at least this much if they are truly the same.
pub fn chance_of_periods(before: &Part, after: &Part, weights: [f64; 2]) -> f64 {
    let ([own, _], [own_after, _]) = (before.scaled(), after.scaled());
    let scale = (own.0 + own_after.0) / (own.1 + own_after.1);
    let (worth, worth_after) = (weights[0] * before.mean_period(), weights[1] * after.mean_period());
    binomial_chance(own.0 * scale, own_after.0 * scale, worth / (worth + worth_after))
}

/// Twice the chance of a split as far to this side, if each of the samples is `after` with a chance of `odds`.
fn binomial_chance(before: f64, after: f64, odds: f64) -> f64 {
    let all = before + after;
    let (more, fewer, odds) = if after >= all * odds { (after, before, odds) } else { (before, after, 1.0 - odds) };
    let variance = all * odds * (1.0 - odds);
    let chance = match variance >= NORMAL_VARIANCE {
        true => erfc((more - all * odds - 0.5).max(0.0) / (2.0 * variance).sqrt()),
        false if more > 0.0 && all.is_finite() => checked_beta_reg(more, fewer + 1.0, odds).map_or(1.0, |it| 2.0 * it),
        false => 1.0,
    };
    // Where nothing was measured it is not a number, which `min` makes one.
    chance.min(1.0)
}

/// The largest chance that counts as a real difference, so that among all these the risk of any false one is `risk`.
/// `None` if none does. This is Holm's method.
pub fn threshold(mut chances: Vec<f64>, risk: f64) -> Option<f64> {
    chances.sort_unstable_by(f64::total_cmp);
    let left = (1..=chances.len()).rev();
    chances.into_iter().zip(left).take_while(|(chance, left)| *chance <= risk / *left as f64).last().map(|it| it.0)
}
