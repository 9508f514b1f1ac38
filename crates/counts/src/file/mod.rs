//! The files of `stat record`: perf's records, and beside them what perf has no place for.

mod config;
mod foreign;
mod notes;
mod read;
mod write;

use std::time::Duration;

pub(crate) use read::MAX_PLACES;
pub use read::{FileError, StatFile};
pub use write::StatWriter;

use crate::{Aggregation, Topology};

/// How a counting run was asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// What was measured, as a table's heading says it: `'make -j'` or `process id '7'`.
    pub title: Option<String>,
    /// What the counts were summed over.
    pub aggregation: Aggregation,
    /// The time between readings, if there were several in a run.
    pub interval: Option<Duration>,
    /// Counts were scaled.
    pub scale: bool,
    /// Where the CPUs are.
    pub topology: Topology,
    /// The metrics that were asked for, in the form that their owner gave.
    pub metrics: Vec<serde_json::Value>,
    /// The tags and values of STAT_CONFIG that mean nothing here.
    pub unknown: Vec<(u64, u64)>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            title: None,
            aggregation: Aggregation::Global,
            interval: None,
            scale: true,
            topology: Topology::default(),
            metrics: Vec::new(),
            unknown: Vec::new(),
        }
    }
}
