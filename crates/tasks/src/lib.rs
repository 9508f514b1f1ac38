//! Which thread had which name and mappings when.
//!
//! [`Tasks`] takes a recording's records in time order, and hands out [`Thread`]s: immutable views that stay true for
//! their moment, so samples can be resolved later and on other threads.

mod describe;
mod dso;
mod generated;
mod listed;
mod space;
mod tasks;
mod thread;

pub use dso::{Dso, DsoId, DsoKind, is_generated};
pub use listed::{Generated, Kept, Listed};
pub use space::{AddressSpace, Mapping};
pub use tasks::Tasks;
pub use thread::{Finder, Place, Thread, ThreadIdentity};
