//! Queries over the samples of a recording.
//!
//! A [`Session`] puts a recording's records in time order, pairs each with its thread as it was then, and hands them
//! in [`Batch`]es to parallel [`Worker`]s. Whatever the number of workers, the results are the same.

pub mod annotate;
pub mod blocks;
pub mod diff;
mod filter;
mod growth;
pub mod memory;
mod pipeline;
pub mod prefetch;
pub mod profile;
mod progress;
mod repair;
mod session;
pub mod shape;
pub mod sharing;
mod shortfall;
mod stack;
mod switches;
mod symbols;
pub mod task_tree;
mod threads;
mod time_range;

pub use filter::Filter;
pub use pipeline::{Batch, Delivery, EventTally, Item, SampleRoom, Tally, Worker};
pub use progress::Progress;
pub use repair::{Repaired, repair, repaired_header};
pub use session::{Events, RunError, Session};
pub use shortfall::{Shortfall, Summary};
pub use stack::{Frame, StackReader};
pub use switches::Switches;
pub use symbols::{Resolver, SpanCache, Symbol, Symbols};
pub use time_range::{TimeRangeError, time_ranges};
