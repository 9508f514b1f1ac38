//! Sets of counters.

use std::fmt;
use std::ops::{BitAnd, BitOr};

use serde::Deserialize;

const FIRST_FIXED: u32 = 32;
/// Each share of `slots` is a field of one register, so a group can hold it once: a counter in all but name.
const FIRST_SHARE: u32 = 48;

/// Some of a PMU's counters. It displays as `general counters 0-3 and fixed counter 1`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Counters(pub(crate) u64);

impl Counters {
    pub(crate) const ALL_GENERAL: Self = Self(u32::MAX as u64);
    pub(crate) const NOT_GENERAL: Self = Self(!Self::ALL_GENERAL.0);

    /// The first `count` general counters.
    pub(crate) fn first_general(count: u32) -> Self {
        Self((1 << count.min(FIRST_FIXED)) - 1)
    }

    pub(crate) fn one_fixed(number: u32) -> Self {
        Self(1 << (FIRST_FIXED + number))
    }

    pub(crate) fn one_share(number: u8) -> Self {
        Self(1 << (FIRST_SHARE + u32::from(number % 16)))
    }

    /// Reads the `Counter` field of a vendor's table. What it says of fixed counters is left out: tables number them in
    /// several ways, and an event's code tells which one it is for.
    pub(crate) fn general_in_table(field: &str) -> Option<Self> {
        let numbers = field.split(',').map(|number| number.trim().parse::<u32>().ok());
        let general = numbers.flatten().filter(|number| *number < FIRST_FIXED);
        Some(Self(general.fold(0, |bits, number| bits | 1 << number))).filter(|counters| !counters.is_empty())
    }

    /// The numbers of the general counters.
    pub fn general(self) -> Vec<u32> {
        self.numbers(0, FIRST_FIXED)
    }

    /// The numbers of the fixed counters. Arm's cycle counter is fixed counter 0.
    pub fn fixed(self) -> Vec<u32> {
        self.numbers(FIRST_FIXED, FIRST_SHARE)
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self & other == other
    }

    pub(crate) fn has_share(self) -> bool {
        self.0 >> FIRST_SHARE != 0
    }

    fn numbers(self, first: u32, end: u32) -> Vec<u32> {
        (first..end).filter(|bit| self.0 >> bit & 1 == 1).map(|bit| bit - first).collect()
    }
}

impl BitAnd for Counters {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Counters {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl TryFrom<String> for Counters {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.split_whitespace().try_fold(Self::default(), |counters, word| {
            if let Some(number) = word.strip_prefix('F') {
                return Ok(counters | Self::one_fixed(number.parse()?));
            }
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            let below = Self::first_general(first.parse()?);
            Ok(counters | Self(Self::first_general(last.parse::<u32>()? + 1).0 & !below.0))
        })
    }
}

impl fmt::Display for Counters {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = |kind: &str, numbers: Vec<u32>| {
            let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            });
            let plural = if numbers.len() == 1 { "" } else { "s" };
            (!numbers.is_empty()).then(|| format!("{kind} counter{plural} {}", runs.collect::<Vec<_>>().join(",")))
        };
        let share = self.has_share().then(|| "a field of the top-down register, which is read with slots".into());
        let parts: Vec<String> =
            [kind("general", self.general()), kind("fixed", self.fixed()), share].into_iter().flatten().collect();
        if parts.is_empty() { out.write_str("no counter") } else { out.write_str(&parts.join(" and ")) }
    }
}
