//! Event names and their encodings.
//!
//! A [`Catalogue`] turns the text of `-e` into [`Group`]s of [`Event`]s, and says what each counts. [`Pmus`] says what
//! counts them. Nothing here opens an event, and every folder that is read is given by the caller.
//!
//! ```
//! let groups = tachy_events::Catalogue::default().resolve("cycles:u,{cpu-clock,faults}")?;
//! assert_eq!(groups[1].events[1].name(), "faults");
//! # Ok::<(), tachy_events::Error>(())
//! ```

mod alias;
mod catalogue;
mod cpu_list;
mod define;
mod encode;
mod error;
mod event;
mod format;
mod generic;
mod groups;
mod list;
mod modifiers;
mod pmu;
mod probes;
mod resolve;
mod syntax;
mod terms;
mod tracefs;

pub use alias::{Alias, Origin};
pub use catalogue::{Catalogue, Sources};
pub use cpu_list::{format_cpu_list, parse_cpu_list};
pub use define::Encoding;
pub use error::{Error, Place};
pub use event::{Event, Group, Tool, Unit};
pub use format::Format;
pub use generic::{GenericEvent, generic_events};
pub use list::EventList;
pub use modifiers::Modifiers;
pub use pmu::{Pmu, Pmus};
pub use probes::PROBE_KINDS;
pub use terms::{Pace, Stacks, Terms};
pub use tracefs::{Tracefs, Tracepoint};
