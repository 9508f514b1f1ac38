//! Settings that one event makes for itself, as in `cycles/period=1000,call-graph=fp/`.

use tachy_format::BranchSampleType as Branches;

use crate::Error;
use crate::syntax::{Term, Word};

/// The terms that every kind of event takes.
pub(crate) const COMMON: [&str; 17] = [
    "name",
    "period",
    "freq",
    "time",
    "call-graph",
    "stack-size",
    "max-stack",
    "branch_type",
    "inherit",
    "no-inherit",
    "overwrite",
    "no-overwrite",
    "nr",
    "percore",
    "aux-output",
    "aux-sample-size",
    "metric-id",
];
/// A sample's size is kept in 16 bits, and is a multiple of 8.
const MAX_STACK_SIZE: u64 = 65528;
/// The kernel refuses a period whose top bit is set.
const MAX_PERIOD: u64 = i64::MAX as u64;

const STACKS: [(&str, Stacks); 4] =
    [("fp", Stacks::FramePointers), ("dwarf", Stacks::Dwarf), ("lbr", Stacks::Lbr), ("no", Stacks::None)];

const BRANCHES: [(&str, Branches); 21] = [
    ("no", Branches::empty()),
    ("any", Branches::ANY),
    ("any_call", Branches::ANY_CALL),
    ("any_ret", Branches::ANY_RETURN),
    ("call", Branches::CALL),
    ("ind_call", Branches::IND_CALL),
    ("ind_jmp", Branches::IND_JUMP),
    ("cond", Branches::COND),
    ("stack", Branches::CALL_STACK),
    ("abort_tx", Branches::ABORT_TX),
    ("in_tx", Branches::IN_TX),
    ("no_tx", Branches::NO_TX),
    ("u", Branches::USER),
    ("k", Branches::KERNEL),
    ("hv", Branches::HV),
    ("no_flags", Branches::NO_FLAGS),
    ("no_cycles", Branches::NO_CYCLES),
    ("save_type", Branches::TYPE_SAVE),
    ("hw_index", Branches::HW_INDEX),
    ("priv", Branches::PRIV_SAVE),
    ("counter", Branches::COUNTERS),
];

/// How often one event samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Once in this many events; with 0, the event only counts.
    Period(u64),
    /// This many times a second.
    Frequency(u64),
}

/// Where one event's call stacks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stacks {
    /// It records none.
    None,
    /// Frame pointers.
    FramePointers,
    /// Copies of the stack.
    Dwarf,
    /// The CPU's last branch record.
    Lbr,
}

/// Settings that one event makes for itself. Each overrides the command's flags.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Terms {
    /// `period` or `freq`.
    pub pace: Option<Pace>,
    /// The period that the event's table recommends, for when neither a term nor a flag sets one.
    pub usual_period: Option<u64>,
    /// `time`.
    pub time: Option<bool>,
    /// `call-graph`.
    pub stacks: Option<Stacks>,
    /// `stack-size`, in bytes.
    pub stack_size: Option<u32>,
    /// `max-stack`, in frames.
    pub max_stack: Option<u16>,
    /// `branch_type`; empty for `no`.
    pub branches: Option<Branches>,
    /// `inherit` or `no-inherit`.
    pub inherit: Option<bool>,
    /// `overwrite` or `no-overwrite`.
    pub overwrite: Option<bool>,
    /// `nr`: how many of its samples a tracer shows.
    pub max_events: Option<u64>,
    /// `percore`: counts are summed over the threads of a core.
    pub per_core: bool,
    /// `aux-output`, or `aux-sample-size`.
    pub uses_hardware_trace: bool,
    /// `metric-id`.
    pub metric_id: Option<String>,
}

impl Terms {
    /// A term that was given, and means nothing to an event that only counts.
    ///
    /// `period` and `freq` pass, as in perf, so that one list of events serves for sampling and counting.
    pub fn sampling_term(&self) -> Option<&'static str> {
        let given = [
            ("time", self.time.is_some()),
            ("call-graph", self.stacks.is_some()),
            ("stack-size", self.stack_size.is_some()),
            ("max-stack", self.max_stack.is_some()),
            ("branch_type", self.branches.is_some()),
            ("overwrite", self.overwrite.is_some()),
            ("nr", self.max_events.is_some()),
            ("aux-output", self.uses_hardware_trace),
        ];
        given.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
    }

    /// Reads the [`COMMON`] terms among `terms`, and gives the `name=` beside them.
    pub(crate) fn parse<'a>(terms: &[Term<'a>]) -> Result<(Self, Option<&'a str>), Error> {
        let (mut set, mut name) = (Self::default(), None);
        for term in terms {
            match &term.name.text.to_ascii_lowercase()[..] {
                "name" => name = Some(term.value()?.text),
                "metric-id" => set.metric_id = Some(term.value()?.text.into()),
                "period" => set.pace = Some(Pace::Period(term.up_to(MAX_PERIOD)?)),
                "freq" => match term.up_to(MAX_PERIOD)? {
                    0 if terms.iter().any(|other| other.name.is("period")) => {}
                    0 => return Err(term.name.error("freq=0 would take no samples; give a frequency or a period")),
                    rate => set.pace = Some(Pace::Frequency(rate)),
                },
                "time" => set.time = Some(term.switch()?),
                "call-graph" => set.stacks = Some(choose(term.value()?, "kind of call graph", &STACKS)?),
                "stack-size" => set.stack_size = Some(term.up_to(MAX_STACK_SIZE)? as u32),
                "max-stack" => set.max_stack = Some(term.up_to(u16::MAX.into())? as u16),
                "branch_type" => set.branches = Some(branches(term.value()?)?),
                "inherit" => set.inherit = Some(term.switch()?),
                "no-inherit" => set.inherit = Some(!term.switch()?),
                "overwrite" => set.overwrite = Some(term.switch()?),
                "no-overwrite" => set.overwrite = Some(!term.switch()?),
                "nr" => set.max_events = Some(term.up_to(u64::MAX)?),
                "percore" => set.per_core = term.switch()?,
                "aux-output" => set.uses_hardware_trace |= term.switch()?,
                "aux-sample-size" => set.uses_hardware_trace |= term.up_to(u32::MAX.into())? > 0,
                _ => {}
            }
        }
        Ok((set, name))
    }
}

impl<'a> Term<'a> {
    pub(crate) fn is_common(&self) -> bool {
        COMMON.iter().any(|name| self.name.is(name))
    }

    fn value(&self) -> Result<Word<'a>, Error> {
        self.value.ok_or_else(|| self.name.error(format!("{0} needs a value, as in {0}=VALUE", self.name.text)))
    }

    /// Its number. The name alone switches a one-bit field on.
    pub(crate) fn up_to(&self, maximum: u64) -> Result<u64, Error> {
        if self.value.is_none() && maximum == 1 {
            return Ok(1);
        }
        let (name, value) = (self.name.text, self.value()?);
        match value.number()? {
            number if number <= maximum => Ok(number),
            _ => {
                Err(value
                    .error(format!("{} does not fit {name}, whose maximum is {maximum} ({maximum:#x})", value.text)))
            }
        }
    }

    fn switch(&self) -> Result<bool, Error> {
        Ok(self.up_to(1)? == 1)
    }
}

fn choose<T: Copy>(word: Word<'_>, what: &str, choices: &[(&str, T)]) -> Result<T, Error> {
    choices.iter().find(|(name, _)| word.is(name)).map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        word.error(format!("{:?} is no {what}; choose from {}", word.text, names.join(", ")))
    })
}

/// One kind of branch or, in quotes, several. Privilege modes alone apply to every branch.
fn branches(list: Word<'_>) -> Result<Branches, Error> {
    let (mut all, mut at) = (Branches::empty(), 0);
    for text in list.text.split(',') {
        all |= choose(Word { text, ..list.skip(at) }, "kind of branch", &BRANCHES)?;
        at += text.len() + 1;
    }
    let modes = Branches::USER | Branches::KERNEL | Branches::HV;
    Ok(if !all.is_empty() && modes.contains(all) { all | Branches::ANY } else { all })
}
