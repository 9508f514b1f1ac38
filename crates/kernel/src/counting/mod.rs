//! Counting events, without samples.

mod counters;
mod plan;

pub use counters::Counters;
pub use plan::{CountPlan, CountRequest};
