//! Reading and writing perf.data.
