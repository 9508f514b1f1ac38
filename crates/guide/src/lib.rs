//! Explaining events, PMUs and the machine, as text and JSON: `explain`, `list` and `doctor`.

pub mod doctor;
pub mod explain;
pub mod list;
mod manual;
pub mod metrics;
mod page;
pub mod pmus;

pub use manual::manual;
