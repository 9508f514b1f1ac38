//! CPU models, and what each event counts on them.
//!
//! A [`CpuId`] picks a [`Cpu`], which has a [`Core`] for each kind of core. A core knows the code that the kernel uses
//! for each generic and cache event, the events that are particular to it, and a [`Definition`] of each. All of that
//! is text in `data/`, which `data/README.md` describes, and only the parts that are asked for are read.
//!
//! ```
//! use tachy_cpus::{Cpu, CpuId};
//!
//! let cpu = Cpu::of(Some(&CpuId::parse("AuthenticAMD-25-11-1")?));
//! let zen4 = &cpu.cores()[0];
//! assert_eq!(zen4.design, "zen4");
//! assert_eq!(zen4.event("cache-misses").and_then(|event| event.code).map(|code| code.config), Some(0x964));
//! # Ok::<(), tachy_cpus::BadCpuId>(())
//! ```

mod addition;
mod core;
mod cpu;
mod data;
mod definition;
mod id;
mod mapping;
mod ratio;

pub use crate::core::{Core, Format, Vendor};
pub use addition::Addition;
pub use cpu::Cpu;
pub use definition::{Aspect, Definition};
pub use id::{BadCpuId, CpuId};
pub use mapping::{Code, Mapping};
pub use ratio::RatioWarning;
pub use tachy_format::event_name::{GENERIC_EVENTS, SOFTWARE_EVENTS, cache_event};
