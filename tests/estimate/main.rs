//! Memory profiles that are estimated from a timer and watchpoints: what the recorder writes.

mod allocations;
mod decoding;
#[allow(dead_code)]
#[path = "../record/support.rs"]
mod folder;
mod support;
mod timer;
mod watchpoints;
