//! What is counted, and where.

use serde::{Deserialize, Serialize};
use tachy_events::{Tool, Unit};
use tachy_format::{Attr, AttrFlags};

const MILLISECONDS_IN_NANOSECOND: f64 = 1e-6;
/// The `config` of `cpu-clock` and of `task-clock`.
const CLOCKS: [u64; 2] = [0, 1];

/// What is counted, and where.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    /// The events, in the order asked.
    pub counters: Vec<Counter>,
    /// The CPUs that are watched; none when tasks are followed.
    pub cpus: Vec<u32>,
    /// The threads that are followed; none when CPUs are watched.
    pub threads: Vec<Thread>,
}

/// A thread that is followed. What it starts is counted with it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Thread {
    /// Its id.
    pub tid: i32,
    /// Its name when counting began.
    pub name: String,
}

/// The name that was typed for an event that several PMUs each count a part of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Family {
    /// The name of the parts' sum.
    pub name: String,
    /// The PMUs are kinds of core, rather than copies of one device.
    pub is_hybrid: bool,
}

/// One event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counter {
    /// Its name, with any modifier that was added.
    pub name: String,
    /// What was opened.
    pub attr: Attr,
    /// How its count is to be read.
    pub unit: Unit,
    /// The CPUs that it is open on; none when tasks are followed.
    pub cpus: Vec<u32>,
    /// The cgroup that it is limited to.
    pub cgroup: Option<String>,
    /// The PMU that counts it.
    pub pmu: Option<String>,
    /// What it is a part of.
    pub family: Option<Family>,
    /// What it is, if the kernel does not count it.
    pub tool: Option<Tool>,
    /// It belongs to the group that the nearest earlier non-member leads.
    pub is_member: bool,
    /// It is summed over the threads of a core where other events are shown for each CPU.
    pub per_core: bool,
    /// The name that a metric knows it by.
    pub metric_id: Option<String>,
    /// Why this machine cannot count it.
    pub unsupported: Option<String>,
    /// It fits on the counters with all the other events, so only another program can keep it off.
    pub has_room: bool,
}

impl Counter {
    /// Gives the clocks and the tools their units, which no PMU describes.
    pub fn with_usual_unit(mut self) -> Self {
        if self.unit.name.is_empty() && self.tool.is_some() {
            self.unit.name = "ns".into();
        } else if self.unit.name.is_empty() && self.attr.kind == Attr::SOFTWARE && CLOCKS.contains(&self.attr.config) {
            (self.unit.name, self.unit.scale) = ("msec".into(), Some(MILLISECONDS_IN_NANOSECOND));
        }
        self
    }

    /// Whether it asks to be always on a counter, and so stops for good when there is none.
    pub fn is_pinned(&self) -> bool {
        self.attr.flags.contains(AttrFlags::PINNED)
    }

    /// What kept it off the counters, and the fix, if that was not the taking of turns with the other events.
    pub fn rival(&self) -> Option<&'static str> {
        match (self.is_pinned(), self.has_room) {
            (true, true) => Some(
                "it is pinned (:D), and stopped when another program held the counters; `tachy doctor` helps to find which",
            ),
            (true, false) => {
                Some("it is pinned (:D), and stopped when other pinned events held the counters; pin fewer")
            }
            (false, true) => Some("another program held the counters; `tachy doctor` helps to find which"),
            (false, false) => None,
        }
    }

    /// What a count is multiplied by to be in its unit.
    pub fn scale(&self) -> f64 {
        self.unit.scale.unwrap_or(1.0)
    }
}
