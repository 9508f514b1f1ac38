//! From registers and a copy of a stack to its callers, for the recorder and for readers alike.
//!
//! An [`Unwinder`] follows the rules that each file gives, and a [`Joiner`] completes stacks that are deeper than a copy.

mod join;
mod known;
mod sampled;
mod walk;

pub use join::{Joiner, Later};
pub use sampled::{arch_of, has_copies, sampled_state};
pub use tachy_symbols::unwind::{Arch, Memory, Registers};
pub use walk::{Files, Frame, Unwinder, Walk};
