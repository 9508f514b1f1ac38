//! How far a profile can be trusted, and what would make it better.
//!
//! The recorder and the readers each gather a [`Trust`], so that both say the same in the same words.

mod findings;
mod names;
mod stacks;
mod throttling;

pub use findings::{Finding, Kind};
pub use names::{Names, Unnamed};
pub use stacks::Stacks;
use tachy_format::event_name::MEMORY_ESTIMATE;
use tachy_format::{Attr, Header, Tags};
pub use throttling::Throttling;

/// The key of the share of the machine's busy time that its hypervisor gave to others.
pub const STOLEN: &str = "run.stolen_share";
/// The key of the share of the run for which the target's cgroup was stopped.
pub const HELD_BACK: &str = "run.held_back_share";
/// The key of the share of the target's CPU time that was in the kernel, where that is not sampled.
pub const UNSEEN: &str = "run.unseen_kernel_share";
/// The key of the most that tasks which lived for under two periods can have had of the CPU time.
pub const BRIEF: &str = "run.brief_tasks_share";
/// The key of the number of lost samples that the recorder itself dropped.
pub const DROPPED: &str = "run.dropped_samples";
/// The key that says how the stacks of waiting threads were found: `exact` or `sampled`.
pub const WAITS: &str = "recorder.waits";
/// The key of the share of an estimate's samples that are in code which could not be decoded.
pub const UNDECODED: &str = "run.undecoded_share";
/// The key of the share of an estimate's accesses whose address could not be worked out.
pub const UNADDRESSED: &str = "run.unaddressed_share";

/// How near a sample's address is to the instruction that caused it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Precision {
    /// Every event is one of the kernel's own, taken where it happens.
    #[default]
    Software,
    /// A timer's interrupt, which lands after a slow instruction.
    Timer,
    /// A hardware event.
    Hardware {
        /// The share of its samples that the hardware vouches for.
        exact: f64,
        /// It asked for no precision, on a CPU that offers some.
        could_be_better: bool,
    },
}

/// What is known of a profile's quality. Whatever is `None` was not measured.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trust {
    /// The samples that are there.
    pub samples: u64,
    /// Those of them that stand for more than one occurrence, and so have a sampling error.
    pub estimates: Option<u64>,
    /// The samples that are not there, with any other records that the kernel counted together with them.
    pub lost: u64,
    /// What was lost is precise samples that the hardware could not tell apart, and no buffer was full.
    pub is_lost_by_collision: bool,
    /// The records of tasks and mappings that are not there, where those were counted apart.
    pub lost_side_band: u64,
    /// More may be lost than was counted.
    pub lost_is_lower_bound: bool,
    /// Of the lost, those that the recorder dropped for being behind.
    pub dropped: u64,
    /// The kernel's pauses.
    pub throttling: Throttling,
    /// See [`STOLEN`].
    pub stolen: Option<f64>,
    /// See [`HELD_BACK`].
    pub held_back: Option<f64>,
    /// See [`UNSEEN`].
    pub unseen_in_kernel: Option<f64>,
    /// See [`BRIEF`].
    pub in_brief_tasks: Option<f64>,
    /// How many stacks are whole.
    pub stacks: Option<Stacks>,
    /// How many frames have names.
    pub names: Option<Names>,
    /// That of the first event that has samples.
    pub precision: Precision,
    /// The stacks of waiting threads were found by sampling.
    pub are_waits_sampled: bool,
    /// A timer's samples were moved back to the accesses to memory that they waited for.
    pub is_memory_estimate: bool,
    /// See [`UNDECODED`].
    pub undecoded: Option<f64>,
    /// See [`UNADDRESSED`].
    pub unaddressed: Option<f64>,
    /// What kept watchpoints or the naming of heap objects from working, and its fix. A file has these as caveats.
    pub memory_problems: Vec<(String, String)>,
}

impl Trust {
    /// What a recording says of itself, given each event's number of samples and of exact ones.
    pub fn new(header: &Header, tags: &Tags, counts: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let events: Vec<(&Attr, (u64, u64))> = header.events().iter().map(|event| &event.attr).zip(counts).collect();
        let number = |key| tags.get(key).and_then(|text| text.parse::<f64>().ok()).filter(|number| *number >= 0.0);
        let mut estimates =
            events.iter().filter(|(attr, _)| attr.skips_occurrences()).map(|(_, counts)| counts.0).peekable();
        let first = events.iter().find(|(_, (samples, _))| *samples > 0);
        Self {
            samples: events.iter().map(|(_, (samples, _))| samples).sum(),
            estimates: estimates.peek().is_some().then(|| estimates.sum()),
            dropped: number(DROPPED).map_or(0, |count| count as u64),
            stolen: number(STOLEN),
            held_back: number(HELD_BACK),
            unseen_in_kernel: number(UNSEEN),
            in_brief_tasks: number(BRIEF),
            precision: first.map_or(Precision::Software, |(attr, counts)| precision(header, attr, *counts)),
            are_waits_sampled: tags.get(WAITS) == Some("sampled"),
            is_memory_estimate: header.events().iter().any(|event| event.name.as_deref() == Some(MEMORY_ESTIMATE)),
            undecoded: number(UNDECODED),
            unaddressed: number(UNADDRESSED),
            ..Self::default()
        }
    }
}

fn precision(header: &Header, attr: &Attr, (samples, exact): (u64, u64)) -> Precision {
    match attr.kind {
        _ if attr.is_clock() => Precision::Timer,
        Attr::SOFTWARE | Attr::TRACEPOINT | Attr::BREAKPOINT => Precision::Software,
        _ => {
            let features = &header.features;
            let mut caps =
                features.cpu_pmu_caps.iter().flatten().chain(features.pmu_caps.iter().flat_map(|pmu| &pmu.caps));
            let is_offered = caps.any(|(key, value)| key == "max_precise" && value != "0");
            Precision::Hardware {
                exact: exact as f64 / samples as f64,
                could_be_better: is_offered && attr.precise_ip() == 0 && exact == 0,
            }
        }
    }
}
