//! Where a PMU keeps each of its terms in an attribute.

use std::fmt;

use tachy_format::Attr;

/// The words of an attribute that select an event. Each is also a term of every PMU.
pub(crate) const WORDS: [&str; 5] = ["config", "config1", "config2", "config3", "config4"];

/// A term of a PMU, and its bits. It displays as sysfs writes it: `config:0-7,32-35`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format {
    /// The term's name.
    pub name: String,
    word: usize,
    mask: u64,
}

impl Format {
    pub(crate) fn parse(name: &str, text: &str) -> Option<Self> {
        let (word, ranges) = text.trim().split_once(':')?;
        let word = WORDS.iter().position(|name| *name == word)?;
        let bits = crate::parse_cpu_list(ranges)?;
        let mask = bits.into_iter().try_fold(0, |mask, bit| Some(mask | 1u64.checked_shl(bit)?))?;
        Some(Self { name: name.into(), word, mask })
    }

    /// `config`, `config1` and so on, as fields of 64 bits.
    pub(crate) fn whole_word(name: &str) -> Option<Self> {
        let word = WORDS.iter().position(|word| word.eq_ignore_ascii_case(name))?;
        Some(Self { name: WORDS[word].into(), word, mask: u64::MAX })
    }

    /// Its word, and its lowest bit there.
    pub(crate) fn position(&self) -> (usize, u32) {
        (self.word, self.mask.trailing_zeros())
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.word == other.word && self.mask & other.mask != 0
    }

    /// Its value in an attribute.
    pub(crate) fn value(&self, attr: &Attr) -> u64 {
        let word = *self.word(&mut attr.clone());
        let bits = (0..u64::BITS).filter(|bit| self.mask >> bit & 1 == 1);
        bits.enumerate().fold(0, |value, (to, from)| value | (word >> from & 1) << to)
    }

    /// The largest value that fits.
    pub fn maximum(&self) -> u64 {
        u64::MAX.checked_shr(self.mask.count_zeros()).unwrap_or(0)
    }

    /// Spreads a value that fits over the field's bits, low to high, beside those that are set.
    pub(crate) fn add(&self, attr: &mut Attr, value: u64) {
        let bits = (0..u64::BITS).filter(|bit| self.mask >> bit & 1 == 1);
        *self.word(attr) |= bits.enumerate().fold(0, |spread, (from, to)| spread | (value >> from & 1) << to);
    }

    /// Makes a value that fits the field's only content.
    pub(crate) fn replace(&self, attr: &mut Attr, value: u64) {
        *self.word(attr) &= !self.mask;
        self.add(attr, value);
    }

    fn word<'a>(&self, attr: &'a mut Attr) -> &'a mut u64 {
        match self.word {
            0 => &mut attr.config,
            1 => &mut attr.config1,
            2 => &mut attr.config2,
            3 => &mut attr.config3,
            _ => &mut attr.config4,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits: Vec<u32> = (0..u64::BITS).filter(|bit| self.mask >> bit & 1 == 1).collect();
        write!(out, "{}:{}", WORDS[self.word], crate::format_cpu_list(&bits))
    }
}
