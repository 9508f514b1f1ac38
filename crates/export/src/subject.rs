//! What is exported: one event of a profile, and how its samples are weighed and told apart.

use tachy_analysis::Summary;
use tachy_analysis::memory::{Mechanism, MemoryEvent};
use tachy_analysis::profile::{Cell, Key, Profile, StackTree, Weight};
use tachy_format::event_name::{BLOCKED_TIME, RUNNABLE_TIME, WALL_CLOCK};
use tachy_render::memory::ESTIMATE;
use tachy_render::printable;

/// What a sample weighs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WeighBy {
    /// The events that it stands for, as in a report's percentages.
    #[default]
    Period,
    /// One.
    Samples,
}

/// What tells equal stacks apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    /// Nothing.
    Nothing,
    /// The thread's name.
    Comm,
    /// The process.
    Process,
    /// The thread.
    Thread,
}

impl By {
    /// The keys that the profile's query must have.
    pub fn keys(self) -> Vec<Key> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Comm => vec![Key::Comm],
            Self::Process => vec![Key::Process],
            Self::Thread => vec![Key::Process, Key::Thread],
        }
    }
}

/// One event of a profile whose query has trees.
pub struct Export<'a> {
    pub(crate) profile: &'a Profile,
    pub(crate) tree: StackTree<'a>,
    pub(crate) weigh_by: WeighBy,
    /// Safe to show, as the title and the notes are.
    pub(crate) event: String,
    pub(crate) title: String,
    /// What a reader must know, a line each.
    pub(crate) notes: Vec<String>,
    /// Periods are nanoseconds.
    pub(crate) is_clock: bool,
    /// They are nanoseconds on a CPU.
    pub(crate) is_cpu_time: bool,
    /// Weights are nanoseconds.
    pub(crate) is_time: bool,
    /// What weights count otherwise.
    pub(crate) unit: &'static str,
}

/// Whose samples they are. Names are safe to show.
pub(crate) struct Owner {
    /// `None` if samples are not told apart.
    pub name: Option<String>,
    pub process: Option<(i32, String)>,
    pub tid: Option<i32>,
}

impl Owner {
    /// `app`, `app-10` or `app-10/11`.
    pub fn label(&self) -> Option<String> {
        let pid = self.process.as_ref().map(|(pid, _)| format!("-{pid}")).unwrap_or_default();
        let tid = self.tid.map(|tid| format!("/{tid}")).unwrap_or_default();
        self.name.as_ref().map(|name| format!("{name}{pid}{tid}"))
    }
}

impl<'a> Export<'a> {
    /// The event with this index, under a title such as the recording's name.
    pub fn new(profile: &'a Profile, summary: &Summary, event: usize, weigh_by: WeighBy, title: &str) -> Self {
        let (events, query) = (profile.events(), profile.query());
        let described = events.header().events().get(event);
        let name = described.map_or_else(|| format!("event {event}"), |event| events.name(event));
        let memory = described.map(|event| MemoryEvent::of(events.header(), event));
        let is_latency = query.memory.is_some() && memory.is_some_and(|kind| kind.has_weights);
        let has_waits = [WALL_CLOCK, BLOCKED_TIME, RUNNABLE_TIME].contains(&name.as_str());
        let is_clock = !is_latency && (has_waits || described.is_some_and(|event| event.attr.is_clock()));
        let weigh_by = if profile.is_unweighed(event) { WeighBy::Samples } else { weigh_by };
        let unit = match weigh_by {
            WeighBy::Samples => "samples",
            WeighBy::Period if is_latency => "cycles of latency",
            WeighBy::Period => "events",
        };
        let remarks = [
            (memory.is_some_and(|kind| kind.mechanism == Mechanism::Estimate), ESTIMATE),
            (summary.is_incomplete(), "INCOMPLETE: part of a recording could not be read."),
            (!query.allows_all(), "Only the samples that passed a filter are here."),
        ];
        let remarks = remarks.into_iter().filter(|(is_true, _)| *is_true).map(|(_, remark)| remark.to_string());
        let notes = remarks.chain(profile.trust(summary).lines()).chain(summary.caveats.iter().cloned());
        Self {
            profile,
            tree: profile.stack_tree(event),
            weigh_by,
            event: printable(&name).into(),
            title: printable(title).into(),
            notes: notes.map(|note| printable(note.trim()).into()).collect(),
            is_clock,
            is_cpu_time: is_clock && !has_waits,
            is_time: weigh_by == WeighBy::Period && is_clock,
            unit,
        }
    }

    /// The event's name.
    pub fn event(&self) -> &str {
        &self.event
    }

    /// All the samples that are exported.
    pub fn total(&self) -> Weight {
        self.tree.nodes[0].total
    }

    pub(crate) fn weigh(&self, weight: Weight) -> u64 {
        match self.weigh_by {
            WeighBy::Period => weight.period,
            WeighBy::Samples => weight.samples,
        }
    }

    pub(crate) fn owner(&self, context: u32) -> Owner {
        let [comm, process, thread] =
            [Key::Comm, Key::Process, Key::Thread].map(|key| match self.profile.context_cell(context, key) {
                Cell::Text(name) => Some((0, printable(name).into_owned())),
                Cell::Task { id, name } => Some((*id, printable(name).into_owned())),
                _ => None,
            });
        let tid = thread.as_ref().map(|(tid, _)| *tid);
        Owner { name: thread.or(comm).or(process.clone()).map(|(_, name)| name), process, tid }
    }
}
