//! The letters after an event's name.

use tachy_format::{Attr, AttrFlags};

use crate::Error;
use crate::syntax::Word;

const KNOWN: &str = "ukhGHIpPSDeW";
/// Those of perf's that tachy cannot honour.
const REFUSED: [(char, &str); 2] = [('b', "counting through BPF"), ('R', "retirement latency")];
const MAX_PRECISION: usize = 3;

/// The letters after an event's name, with those of its group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Modifiers(String);

impl Modifiers {
    /// An event's own letters, and those after its group's brace.
    pub(crate) fn parse(own: Word<'_>, group: Option<Word<'_>>) -> Result<Self, Error> {
        if let Some(at) = own.text.find('W') {
            return Err(own.skip(at).error("W is for a whole group, as in {cycles,instructions}:W"));
        }
        let mut all = String::new();
        for letters in std::iter::once(own).chain(group) {
            for (at, letter) in letters.text.char_indices() {
                all.push(letter);
                let problem = if let Some((_, meaning)) = REFUSED.iter().find(|(refused, _)| *refused == letter) {
                    format!("the modifier {letter} ({meaning}) is not supported; leave it out")
                } else if !KNOWN.contains(letter) {
                    format!("{letter:?} is not a modifier; choose from {KNOWN}")
                } else if letter != 'p' && letters.text[..at].contains(letter) {
                    format!("the modifier {letter} is given twice")
                } else if all.matches('p').count() > MAX_PRECISION {
                    "the highest precision is ppp".into()
                } else {
                    continue;
                };
                return Err(letters.skip(at).error(problem));
            }
        }
        Ok(Self(all))
    }

    /// Whether `text` could be modifiers, rather than a tracepoint's name.
    pub(crate) fn could_be(text: &str) -> bool {
        text.chars().all(|letter| KNOWN.contains(letter) || REFUSED.iter().any(|(refused, _)| *refused == letter))
    }

    /// `u`, `k` or `h` chose the privilege modes.
    pub fn names_modes(&self) -> bool {
        self.0.contains(['u', 'k', 'h'])
    }

    /// `G` or `H` chose between guests and the host.
    pub fn names_machines(&self) -> bool {
        self.0.contains(['G', 'H'])
    }

    /// `P`: the highest precision that the machine has.
    pub fn wants_best_precision(&self) -> bool {
        self.0.contains('P')
    }

    /// `S`: samples carry counter values.
    pub fn reads_counters(&self) -> bool {
        self.0.contains('S')
    }

    pub(crate) fn apply(&self, attr: &mut Attr) {
        use AttrFlags as Flag;
        let modes = [('u', Flag::EXCLUDE_USER), ('k', Flag::EXCLUDE_KERNEL), ('h', Flag::EXCLUDE_HV)];
        let machines = [('G', Flag::EXCLUDE_GUEST), ('H', Flag::EXCLUDE_HOST)];
        for (named, choices) in [(self.names_modes(), &modes[..]), (self.names_machines(), &machines[..])] {
            for (letter, exclusion) in choices {
                attr.flags.set(*exclusion, named && !self.0.contains(*letter));
            }
        }
        for (letter, flag) in [('I', Flag::EXCLUDE_IDLE), ('D', Flag::PINNED), ('e', Flag::EXCLUSIVE)] {
            attr.flags.set(flag, self.0.contains(letter));
        }
        attr.set_precise_ip(self.0.matches('p').count() as u8);
    }
}
