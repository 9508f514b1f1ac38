//! What an event counts, in words.

use crate::data::{Layers, MEANINGS};

/// A question that a [`Definition`] may answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// Which cache or TLB.
    Level,
    /// Code, data or both.
    Side,
    /// Whether prefetches are counted.
    Prefetches,
    /// Retired work only, or speculative work too.
    Stage,
    /// Taken branches, or all.
    Branches,
    /// Whether frequency scaling affects it.
    Frequency,
    /// Which clock or bus drives it.
    Clock,
}

impl Aspect {
    /// All of them, in the order in which they are shown.
    pub const ALL: [Self; 7] =
        [Self::Level, Self::Side, Self::Prefetches, Self::Stage, Self::Branches, Self::Frequency, Self::Clock];

    /// Its key in the data, and in JSON.
    pub fn key(self) -> &'static str {
        match self {
            Self::Level => "level",
            Self::Side => "side",
            Self::Prefetches => "prefetches",
            Self::Stage => "stage",
            Self::Branches => "branches",
            Self::Frequency => "frequency",
            Self::Clock => "clock",
        }
    }
}

/// What an event counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Definition {
    /// One line, without a full stop.
    pub summary: String,
    /// Sentences that add to the summary.
    pub detail: Option<String>,
    /// The answers that apply to this kind of event.
    pub aspects: Vec<(Aspect, String)>,
    /// Ways in which it misleads.
    pub traps: Vec<String>,
}

impl Definition {
    /// The definition of an event that is the same on every CPU: a software or tool event by its name, one of another
    /// PMU as `msr/tsc`, any event of a PMU as `ibs_op/`, or one of the kinds `tracepoint` and `watchpoint`.
    pub fn common(name: &str) -> Option<Self> {
        Self::read(&format!("event {name}"), &Layers::default())
    }

    /// The answer to a question, if it applies.
    pub fn aspect(&self, aspect: Aspect) -> Option<&str> {
        self.aspects.iter().find(|(other, _)| *other == aspect).map(|(_, answer)| answer.as_str())
    }

    /// Reads a meaning, and puts a core's `fact.NAME` in place of each `{NAME}`.
    pub(crate) fn read(meaning: &str, core: &Layers) -> Option<Self> {
        let layers = MEANINGS.layers(meaning);
        let fill = |text: &str| {
            let mut pieces = text.split('{');
            let start = pieces.next().unwrap_or_default().to_owned();
            pieces
                .filter_map(|piece| piece.split_once('}'))
                .fold(start, |text, (fact, rest)| text + core.get(&format!("fact.{fact}")).unwrap_or("{?}") + rest)
        };
        let answer = |aspect: Aspect| Some((aspect, fill(layers.get(aspect.key())?)));
        Some(Self {
            summary: fill(layers.get("summary")?),
            detail: layers.get("detail").map(fill),
            aspects: Aspect::ALL.into_iter().filter_map(answer).collect(),
            traps: layers.all("trap").map(fill).collect(),
        })
    }
}
