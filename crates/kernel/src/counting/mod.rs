//! Counting events, without samples.

mod counters;
mod escape;
mod plan;
pub(crate) mod region;
mod run;
mod tools;

pub use counters::Counters;
pub use plan::{CountPlan, CountRequest};
pub use region::{RegionCount, RegionCounters, RegionStart};
pub use run::{CountRun, Progress, Schedule, Stop};
