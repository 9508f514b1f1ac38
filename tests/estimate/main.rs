//! Memory profiles that are estimated from a timer and watchpoints: what the recorder writes.

mod decoding;
