//! Scheduling delays and kernel locks, from tracepoints.
//!
//! Each view pairs events, such as a wake-up with the switch that follows it, so it reads every sample in time order on
//! one thread. What cannot be paired is never guessed: it is left out, and counted in a [`Doubt`].

mod error;
pub mod lock;
mod pass;
pub mod sched;
mod tracepoints;

pub use error::{Doubt, Error};
pub use pass::Outcome;
