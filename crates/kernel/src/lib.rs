//! Opening events, reading their rings, and asking Linux about tasks and the machine.
//!
//! [`Plan::negotiate`] finds out how the events that were asked for can be opened here, and [`Session::open`] opens
//! them on a [`Target`]. Both reach the kernel through a [`Host`], in which a test can stand in another machine.

mod error;
mod host;
pub mod machine;
mod mounts;
mod notice;
mod plan;
pub mod proc;
mod session;
mod signals;
mod target;
mod workload;

pub use error::Error;
pub use host::{Host, Linux, PerfEventOpen, Place, Scope, page_size};
pub use mounts::find_or_mount_tracefs;
pub use notice::{Notice, Notify};
pub use plan::{CallGraph, Mode, Plan, PlannedEvent, Rate, Request, Sampling};
pub use session::Session;
pub use signals::Signals;
pub use target::{Subject, Target, Task, user_id};
pub use workload::{StartError, Workload};
