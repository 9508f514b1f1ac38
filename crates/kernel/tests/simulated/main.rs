//! Negotiation against a simulated kernel, for hardware that test machines lack.
//!
//! The kernel here is written from Linux's rules, and shares no table or code with the planner.

mod amd;
mod intel;
mod kernel;
mod machine;
mod memory;
mod rules;
