//! Samples and records as `perf script` prints them.
