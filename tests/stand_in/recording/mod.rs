//! Callers of `record` and `stat`.
