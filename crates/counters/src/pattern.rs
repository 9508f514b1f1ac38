//! How the data files name events.

use std::num::ParseIntError;
use std::ops::RangeInclusive;

use serde::Deserialize;

pub(crate) const CYCLES: u64 = 0;
const INSTRUCTIONS: u64 = 1;

/// What is known of an event's encoding.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Code {
    /// The number of the generic event that it is.
    pub generic: Option<u64>,
    /// What the core is programmed with.
    pub raw: Option<u64>,
}

impl Code {
    pub fn umask(self) -> u8 {
        (self.raw.unwrap_or(0) >> 8) as u8
    }
}

#[derive(Clone, Debug)]
enum Pattern {
    Generic(u64),
    Raw { numbers: RangeInclusive<u64>, is_whole_number: bool, umasks: RangeInclusive<u64> },
}

/// A set of events, written as `data/README.md` says.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Events(Vec<Pattern>);

impl Events {
    pub fn contains(&self, code: Code) -> bool {
        self.0.iter().any(|pattern| match pattern {
            Pattern::Generic(number) => code.generic == Some(*number),
            Pattern::Raw { numbers, is_whole_number, umasks } => code.raw.is_some_and(|raw| {
                // AMD keeps the top four bits of an event's number in bits 32-35.
                let top = if *is_whole_number { raw >> 24 & 0xf00 } else { 0 };
                numbers.contains(&(top | raw & 0xff)) && umasks.contains(&code.umask().into())
            }),
        })
    }
}

impl TryFrom<String> for Events {
    type Error = ParseIntError;

    fn try_from(text: String) -> Result<Self, ParseIntError> {
        let pattern = |word| match word {
            "cycles" => Ok(Pattern::Generic(CYCLES)),
            "instructions" => Ok(Pattern::Generic(INSTRUCTIONS)),
            _ => {
                let (numbers, umasks) = word.split_once('.').unwrap_or((word, "00-ff"));
                let is_whole_number = numbers.split('-').all(|number| number.len() == 3);
                Ok(Pattern::Raw { numbers: range(numbers)?, is_whole_number, umasks: range(umasks)? })
            }
        };
        text.split_whitespace().map(pattern).collect::<Result<_, _>>().map(Self)
    }
}

fn range(text: &str) -> Result<RangeInclusive<u64>, ParseIntError> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Ok(u64::from_str_radix(first, 16)?..=u64::from_str_radix(last, 16)?)
}
