//! Records as `perf report -D` prints them.
