//! Importing and keeping vendors' lists of events and metrics.
//!
//! [`import`] reads perf's `pmu-events` layout or Intel's `perfmon` layout into a folder, and [`Tables::open`] takes
//! one CPU's share out of it. `docs/catalogue.md` describes what is stored.

mod convert;
mod entry;
mod error;
mod import;
mod index;
mod keys;
mod layout;
mod lists;
mod map_file;
mod tables;

pub use entry::{TableEvent, TableMetric};
pub use error::Error;
pub use import::{Imported, MetricCheck, import};
pub use tables::Tables;
