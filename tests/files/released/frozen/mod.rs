//! A writer of version 1, from `docs/format.md` and the kernel's header. Add to it, and change nothing in it.

pub mod bytes;
pub mod counts;
pub mod forms;
pub mod samples;
pub mod stores;
