//! How much a set of samples stands for.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

/// A number of samples, and the events that they stand for. Sums wrap, which only a damaged file can make them do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Weight {
    /// The sum of their periods, from which shares are taken.
    pub period: u64,
    /// How many they are.
    pub samples: u64,
}

impl Weight {
    /// Whether there is no sample.
    pub fn is_empty(self) -> bool {
        self.samples == 0
    }

    /// This as a percentage of `whole`.
    pub fn percent_of(self, whole: Self) -> f64 {
        if whole.period == 0 { 0.0 } else { 100.0 * self.period as f64 / whole.period as f64 }
    }
}

impl Add for Weight {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { period: self.period.wrapping_add(other.period), samples: self.samples.wrapping_add(other.samples) }
    }
}

impl Sub for Weight {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self { period: self.period.wrapping_sub(other.period), samples: self.samples.wrapping_sub(other.samples) }
    }
}

impl AddAssign for Weight {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Weight {
    fn sum<I: Iterator<Item = Self>>(weights: I) -> Self {
        weights.fold(Self::default(), Add::add)
    }
}
