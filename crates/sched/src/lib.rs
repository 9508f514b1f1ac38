//! Scheduling delays and kernel locks, from tracepoints.
