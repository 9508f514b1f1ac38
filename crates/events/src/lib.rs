//! Event names and their encodings.
//!
//! A [`Catalogue`] turns the text of `-e` into [`Group`]s of [`Event`]s. [`Pmus`] says what counts them. Nothing here
//! opens an event, and every folder that is read is given by the caller.
//!
//! ```
//! let groups = tachy_events::Catalogue::default().resolve("cycles:u,{cpu-clock,faults}")?;
//! assert_eq!(groups[1].events[1].name(), "faults");
//! # Ok::<(), tachy_events::Error>(())
//! ```

mod catalogue;
mod cpu_list;
mod error;
mod event;
mod generic;
mod modifiers;
mod pmu;
mod syntax;
mod terms;
mod tracefs;

pub use catalogue::{Catalogue, Sources};
pub use cpu_list::parse_cpu_list;
pub use error::Error;
pub use event::{Event, Group, Tool, Unit};
pub use modifiers::Modifiers;
pub use pmu::{Pmu, Pmus};
pub use terms::{Pace, Stacks, Terms};
pub use tracefs::{Tracefs, Tracepoint};
