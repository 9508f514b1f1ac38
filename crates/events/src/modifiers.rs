//! The letters after an event's name.

use tachy_format::{Attr, AttrFlags};

use crate::Error;

const KNOWN: &str = "ukhGHIpPSDe";
/// perf's weak groups, BPF counters and retirement latency.
const UNSUPPORTED: &str = "WbR";
const MAX_PRECISION: usize = 3;

/// The letters after an event's name, with those of its group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Modifiers(String);

impl Modifiers {
    pub(crate) fn parse(event: &str, letters: &str) -> Result<Self, Error> {
        if letters.contains(|letter| UNSUPPORTED.contains(letter)) {
            let (form, instead) = ("the modifiers W, b and R", "leave them out");
            return Err(Error::Unsupported { text: event.into(), form, instead });
        }
        if let Some(letter) = letters.chars().find(|letter| !KNOWN.contains(*letter)) {
            return Err(Error::syntax(event, format!("{letter:?} is not a modifier; choose from {KNOWN}")));
        }
        if letters.matches('p').count() > MAX_PRECISION {
            return Err(Error::syntax(event, "the highest precision is ppp"));
        }
        Ok(Self(letters.into()))
    }

    /// Whether `text` could be modifiers, rather than a tracepoint's name.
    pub(crate) fn could_be(text: &str) -> bool {
        text.chars().all(|letter| KNOWN.contains(letter) || UNSUPPORTED.contains(letter))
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
