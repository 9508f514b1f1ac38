//! Views of the kernel's locks, in perf's layouts.
//!
//! Most kernels tell only of waits, by `lock:contention_begin` and `lock:contention_end`. One with lockdep and
//! `CONFIG_LOCK_STAT` also tells of every acquisition, and names each lock's class.

mod callers;
mod contention;
mod figures;
mod gather;
mod kind;
mod lockdep;
mod query;
mod rows;
mod text;

pub use figures::Field;
pub use gather::Locks;
pub use kind::Kind;
pub use query::{Grouping, Query};
pub use text::Layout;

/// The tracepoints of a wait's start and end.
pub const CONTENTION: [&str; 2] = ["lock:contention_begin", "lock:contention_end"];
/// Those of lockdep.
pub const LOCKDEP: [&str; 4] = ["lock:lock_acquire", "lock:lock_contended", "lock:lock_acquired", "lock:lock_release"];
