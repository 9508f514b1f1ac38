//! Which events can be on a CPU's counters together.
//!
//! A [`Planner`] knows each core design's counters from the files in `data/`. It says why a group cannot fit, and
//! divides events into the fewest groups that do. It opens nothing: what only the running kernel can tell is given in
//! [`Conditions`]. Where it knows too little, events fit, and the kernel has the last word.
//!
//! ```
//! use tachy_counters::{Conditions, Planner};
//! use tachy_events::{Catalogue, Sources};
//!
//! let skylake = Sources { cpuid: Some("GenuineIntel-6-55-4".into()), ..Sources::default() };
//! let catalogue = Catalogue::new(&skylake)?;
//! let planner = Planner::new(&catalogue, Conditions::default());
//! let group = catalogue.resolve("{cycles:ppp,branches,cycles:ppp}")?.remove(0);
//! assert_eq!(planner.fit(&group.events).unwrap_err().events(), [0, 2]);
//! assert_eq!(planner.split(group).len(), 2);
//! # Ok::<(), tachy_events::Error>(())
//! ```

mod assign;
mod counters;
mod design;
mod fit;
mod gather;
mod leaders;
mod misfit;
mod pack;
mod pattern;
mod planner;
mod search;

pub use counters::Counters;
pub use misfit::Misfit;
pub use pack::{Packing, Place};
pub use planner::{Conditions, Planner, Precision};
