//! What a pass found missing, each with its cause and fix.

use std::sync::Arc;

use tachy_format::{Damage, RecordKind, Tags};
use tachy_trust::Trust;
use tachy_unwind::{arch_of, has_copies};

use crate::pipeline::Tally;
use crate::session::Events;
use crate::symbols::Symbols;

/// The key of the number of recordings that were merged.
pub(crate) const MERGED: &str = "run.merged_recordings";
/// The key that is there if part of any of those could not be read.
pub(crate) const PART_IS_MISSING: &str = "run.merged_incomplete";

/// What a pass saw besides its results. For merged recordings it has only sums, and what each of them lacks is among
/// their [profile's shortfalls](crate::profile::Profile::shortfalls).
pub struct Summary {
    /// Counts of the records.
    pub tally: Tally,
    /// What is wrong with the file itself.
    pub damage: Vec<Damage>,
    /// What the recorder noted for whoever reads the results.
    pub caveats: Vec<String>,
    pub(crate) tags: Tags,
    pub(crate) events: Arc<Events>,
    pub(crate) symbols: Arc<Symbols>,
}

/// A way in which the results say less than the program did.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Shortfall {
    /// This many records of tasks and mappings were lost while recording.
    #[error(
        "{0} records of tasks and mappings were lost, so samples may have wrong names or none; record with a larger -m"
    )]
    LostSideBand(u64),
    /// Samples were lost while recording.
    #[error(
        "{lost} samples or other records were lost while recording ({:.2}% of all), so shares may be off; {}",
        100.0 * *.lost as f64 / (*.lost as f64 + *.kept as f64),
        if *.by_collision { "sample fewer precise events at once" } else { "record with a larger -m or a lower -F" }
    )]
    Lost {
        /// How many were lost.
        lost: u64,
        /// How many samples are there.
        kept: u64,
        /// The hardware could not tell precise events' samples apart.
        by_collision: bool,
    },
    /// The kernel paused sampling this many times.
    #[error(
        "the kernel throttled sampling {0} times, so busy moments are under-sampled; record with a lower -F or a larger -c"
    )]
    Throttled(u64),
    /// Records of unknown kinds were skipped.
    #[error("{0} records of unknown kinds were skipped; `report --stats` lists them")]
    UnknownRecords(u64),
    /// This many bytes of hardware trace were skipped.
    #[error("{0} bytes of hardware trace were skipped, and only ordinary samples are shown; perf can decode the trace")]
    HardwareTrace(u64),
    /// A decoded trace did not fit in its buffer this many times.
    #[error(
        "the SPE trace overflowed its buffer {0} times, so stretches of it are missing; record with a larger -c or -m"
    )]
    TraceOverflowed(u64),
    /// This many buffers of a decoded trace lack some operations.
    #[error(
        "SPE dropped operations that it picked while following another, in {0} buffers, so slow code is under-sampled; record with a larger -c"
    )]
    TraceCollided(u64),
    /// Samples that belong to no event were skipped.
    #[error("{0} samples have an id that no event of the recording has, and were skipped")]
    StraySamples(u64),
    /// Malformed records were skipped.
    #[error("{0} records are shorter than their fields say, and were skipped; the recording is damaged")]
    Malformed(u64),
    /// The recorder gave up reading some processes' mappings.
    #[error(
        "the recorder gave up reading the mappings of {0} processes, so some addresses are unknown; raise perf's --proc-map-timeout"
    )]
    IncompleteMaps(u64),
    /// User stacks were copied on a machine whose code cannot be unwound.
    #[error("user stacks were recorded as copies, which tachy unwinds only for x86-64 and aarch64; record with -g")]
    NotUnwound,
    /// A tracepoint's text is not all there.
    #[error("{event}: {problem}")]
    Tracepoint {
        /// The event.
        event: String,
        /// What is missing.
        problem: String,
    },
    /// A file has only the names that it exports.
    #[error(
        "{file} is stripped, so {percent}% of samples have only an offset; install its debug symbols, set DEBUGINFOD_URLS, or build it unstripped"
    )]
    Stripped {
        /// The file.
        file: String,
        /// The share of all samples that have no name in it.
        percent: u64,
    },
    /// This percentage of samples is in generated code, which that would name.
    #[error("{0}% of samples are in code that was generated at run time, and have no names; {1}")]
    Generated(u64, &'static str),
    /// This percentage of samples is at addresses that nothing is known to have been mapped at.
    #[error(
        "{0}% of samples are at addresses that the recording has no mapping for; records were lost, or the recorder was not allowed to see them"
    )]
    Unmapped(u64),
    /// Rows are told apart by something that was not recorded: this, which that flag records.
    #[error("the samples have no {0}; record with {1}")]
    NotRecorded(&'static str, &'static str),
    /// Nothing was sampled.
    #[error(
        "there are no samples; the program may have run too briefly or only waited, so record for longer or with a higher -F"
    )]
    NoSamples,
    /// Samples exist, but none is shown.
    #[error("no sample passes the filters; check the names, ids and times that were given")]
    NoMatch,
    /// Names or lines are missing. The text has the file, the cause and the fix.
    #[error("{0}")]
    Symbols(String),
    /// A recording that was merged is damaged. The text names it.
    #[error("{0}")]
    Damaged(String),
    /// A recording does not go with those that it was merged with. The text says how.
    #[error("{0}")]
    Unlike(String),
    /// These of the recordings that were merged have this shortfall.
    #[error("{0}: {1}")]
    In(String, Box<Shortfall>),
}

impl Shortfall {
    /// What is wrong, in whichever recordings.
    pub fn cause(&self) -> &Self {
        if let Self::In(_, cause) = self { cause } else { self }
    }
}

impl Summary {
    /// Whether part of the recording could not be read.
    pub fn is_incomplete(&self) -> bool {
        self.damage.iter().any(Damage::is_loss) || self.tally.malformed > 0 || self.tags.get(PART_IS_MISSING).is_some()
    }

    /// Whether it is of several recordings.
    pub fn is_merged(&self) -> bool {
        self.tags.get(MERGED).is_some()
    }

    /// What was lost or skipped.
    pub fn record_shortfalls(&self) -> Vec<Shortfall> {
        if self.is_merged() {
            return Vec::new();
        }
        let (tally, is_decoded) = (&self.tally, self.events.header().has_traced_events());
        let unknown = tally.records.iter().filter(|(kind, _)| kind.name().is_none()).map(|(_, count)| count).sum();
        let by_collision = tally.has_only_collisions(self.events.header());
        let when = |count: u64, shortfall: &dyn Fn(u64) -> Shortfall| (count > 0).then(|| shortfall(count));
        [
            when(tally.lost_samples(), &|lost| Shortfall::Lost {
                lost,
                kept: tally.count(RecordKind::SAMPLE),
                by_collision,
            }),
            when(tally.lost_side_band, &Shortfall::LostSideBand),
            when(tally.count(RecordKind::THROTTLE), &Shortfall::Throttled),
            when(unknown, &Shortfall::UnknownRecords),
            when(tally.trace_bytes, &Shortfall::HardwareTrace).filter(|_| !is_decoded),
            when(tally.trace_overflows, &Shortfall::TraceOverflowed).filter(|_| is_decoded),
            when(tally.trace_collisions, &Shortfall::TraceCollided).filter(|_| is_decoded),
            when(tally.stray_samples, &Shortfall::StraySamples),
            when(tally.malformed, &Shortfall::Malformed),
            when(tally.incomplete_maps, &Shortfall::IncompleteMaps),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// What is missing from call stacks, for views that show them.
    pub fn stack_shortfalls(&self) -> Vec<Shortfall> {
        let is_foreign = arch_of(self.events.header()).is_none();
        Vec::from_iter(
            (is_foreign && self.sampled_events().any(|event| has_copies(&event.attr))).then_some(Shortfall::NotUnwound),
        )
    }

    /// How far the samples can be trusted, before anything is known of their stacks and names.
    pub fn trust(&self) -> Trust {
        let counts = self.tally.events.iter().map(|event| (event.samples, event.exact_samples));
        let (lost, throttling) = (self.tally.lost_samples(), self.tally.throttling.clone());
        Trust {
            lost,
            is_lost_by_collision: self.tally.has_only_collisions(self.events.header()),
            lost_side_band: self.tally.lost_side_band,
            throttling,
            ..Trust::new(self.events.header(), &self.tags, counts)
        }
    }

    /// What is missing from tracepoints' text, for views that show it.
    pub fn tracepoint_shortfalls(&self) -> Vec<Shortfall> {
        let problem = |event| {
            Some(Shortfall::Tracepoint { event: self.events.name(event), problem: self.events.print_problem(event)? })
        };
        self.sampled_events().filter_map(problem).collect()
    }

    /// The files whose names or lines were wanted and are missing, the most wanted first.
    pub fn symbol_shortfalls(&self) -> Vec<Shortfall> {
        self.symbols.problems().into_iter().chain(self.tally.jit_problems.clone()).map(Shortfall::Symbols).collect()
    }

    fn sampled_events(&self) -> impl Iterator<Item = &tachy_format::Event> {
        let events = self.events.header().events().iter().zip(&self.tally.events);
        events.filter(|(_, tally)| tally.samples > 0).map(|(event, _)| event)
    }
}
