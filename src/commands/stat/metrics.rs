//! The figures that are worked out from counts.

use std::time::Duration;

use tachy_counts::{Settings, Setup, Total};
use tachy_render::stat::Row;

/// The rows for the totals of `duration`, live or from a file. `Settings::metrics` says which metrics were asked for.
pub(super) fn rows(_setup: &Setup, _settings: &Settings, totals: &[Total], _duration: Duration) -> Vec<Row> {
    totals.iter().cloned().map(Row::count).collect()
}
