//! Opening events, reading their rings and counts, and asking Linux about tasks and the machine.
//!
//! [`Plan::negotiate`] finds out how the events that were asked for can be sampled here, and [`Session::open`] opens
//! them on a [`Target`]. [`CountPlan`] and [`Counters`] do the same for counting. All reach the kernel through a
//! [`Host`], in which a test can stand in another machine.

mod anchor;
mod census;
mod configuration;
mod control;
mod counting;
mod descriptors;
mod diagnosis;
mod error;
mod host;
mod hotplug;
mod linux;
pub mod machine;
mod memory;
mod mounts;
mod notice;
mod opening;
pub mod peek;
mod plan;
pub mod proc;
mod reader;
mod ring;
mod session;
mod signals;
mod smi;
mod target;
pub mod watchpoints;
mod workload;

pub use configuration::{Configuration, Interference, NoticeLog, Opened, Tagging};
pub use control::{Control, Declined, Listing, Order};
pub use counting::{
    CountPlan, CountRequest, CountRun, Counters, Progress, RegionCount, RegionCounters, RegionStart, Schedule, Stop,
};
pub use descriptors::descriptors_left;
pub use diagnosis::{Finding, Verdict, examine};
pub use error::Error;
pub use host::{Host, PerfEventOpen, Place, Scope, page_size};
pub use hotplug::Hotplug;
pub use linux::Linux;
pub use memory::{Mechanism, MemoryRequest, MemorySampling};
pub use mounts::{cgroups, find_cgroups, find_or_mount_tracefs, find_tracefs};
pub use notice::{Notice, Notify};
pub use opening::{Ability, Evidence, Prober};
pub use plan::{CallGraph, GENERAL_REGISTERS, LARGEST_COPY, Mode, Plan, PlannedEvent, Rate, Request, Sampling};
pub use reader::{Affinity, Reader};
pub use session::{Losses, Session};
pub use signals::Signals;
pub use smi::FrozenOnSmi;
pub use target::{Subject, Target, Task, user_id};
pub use workload::{StartError, Workload};
