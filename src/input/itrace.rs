//! `--itrace`: which events an Arm SPE trace gives samples of.

use anyhow::{Result, bail, ensure};
use tachy_analysis::Session;
use tachy_format::Header;
use tachy_format::hardware::Derivation;
use tachy_format::hardware::spe::Kinds;

use crate::flags::Action::{Attached, Switch};
use crate::flags::{Flag, flag, number};

/// What perf's `report` and `script` show unless they are told otherwise.
const USUAL: Kinds = Kinds::all().difference(Kinds::INSTRUCTIONS);

/// What [`ITRACE_FLAGS`] said.
#[derive(Clone, Copy, Default)]
pub(crate) struct Itrace(Option<Derivation>);

pub(crate) const ITRACE_FLAGS: &[Flag<Itrace>] = &[
    flag(
        "itrace",
        Attached("LETTERS", choose),
        "Events from Arm SPE: M memory, f L1, m LLC, t TLB, a remote, b branch, i all",
    ),
    flag("no-itrace", Switch(|o| o.0 = Some(of(Kinds::empty()))), "Do not decode hardware trace"),
];

fn of(spe_events: Kinds) -> Derivation {
    Derivation { spe_events, ..Derivation::default() }
}

fn choose(itrace: &mut Itrace, letters: Option<&str>) -> Result<()> {
    let mut chosen = of(if letters.is_some() { Kinds::empty() } else { USUAL });
    let mut rest = letters.unwrap_or_default();
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        chosen.spe_events |= match letter {
            'M' => Kinds::MEMORY,
            'f' => Kinds::L1D_ACCESS | Kinds::L1D_MISS,
            'm' => Kinds::LLC_ACCESS | Kinds::LLC_MISS,
            't' => Kinds::TLB_ACCESS | Kinds::TLB_MISS,
            'a' => Kinds::REMOTE_ACCESS,
            'b' => Kinds::BRANCH_MISS,
            'i' => {
                (chosen.instruction_period, rest) = period(rest)?;
                Kinds::INSTRUCTIONS
            }
            ',' | ' ' => Kinds::empty(),
            _ => bail!("`{letter}` is not decoded; choose from M, f, m, t, a, b and i, which are those of Arm SPE"),
        };
    }
    itrace.0 = Some(chosen);
    Ok(())
}

/// The period after `i`, and what follows it.
fn period(text: &str) -> Result<(u64, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    if digits.is_empty() {
        return Ok((1, rest));
    }
    let is_time = ["t", "ms", "us", "ns"].iter().any(|unit| rest.starts_with(unit));
    ensure!(!is_time, "give the period in operations, as in i100i");
    Ok((number::<u64>(digits)?.max(1), rest.strip_prefix('i').unwrap_or(rest)))
}

impl Itrace {
    pub fn is_given(&self) -> bool {
        self.0.is_some()
    }

    /// Chooses the events that hardware trace gives: each access once for a view of memory, and otherwise as perf does.
    pub fn prepare(&self, session: Session, is_about_memory: bool) -> Result<Session> {
        if is_about_memory && !self.is_given() {
            return Ok(session);
        }
        let derivation = self.derivation(session.header())?;
        Ok(session.with_derivation(derivation))
    }

    /// What to work out from a recording. Fails if events were asked of a trace that cannot be decoded.
    pub fn derivation(&self, header: &Header) -> Result<Derivation> {
        let has_other_trace = header.features.auxtrace_index.is_some() && !header.has_spe_trace();
        if has_other_trace && self.0.is_some_and(|chosen| !chosen.spe_events.is_empty()) {
            bail!(
                "--itrace: this recording's trace is not Arm SPE's, the only kind that is decoded; perf can decode it"
            );
        }
        Ok(self.0.unwrap_or(of(USUAL)))
    }
}
