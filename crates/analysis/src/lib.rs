//! Queries over the samples of a recording.
