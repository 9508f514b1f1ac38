//! Views of the scheduler's tracepoints, in perf's layouts.

mod decode;
pub mod latency;
pub mod map;
mod tasks;
mod time;
pub mod timehist;
mod timeline;
