//! Which data the samples touched, and what that cost.
//!
//! A [`Query`](crate::profile::Query) that keeps accesses gives a profile from which an [`Overview`] is drawn.

mod access;
mod data;
mod event;
mod layout;
mod level;
mod levels;
mod locate;
mod nodes;
mod overview;
mod pages;
mod sums;

pub use access::Access;
pub(crate) use data::DataTable;
pub use data::{Field, Region, RegionKind};
pub use event::{Mechanism, MemoryEvent};
pub use layout::{CostedLayout, Part};
pub use level::Level;
pub use levels::{LevelCost, Spread};
pub(crate) use locate::{Locator, Needs};
pub use nodes::Nodes;
pub use overview::{Code, Cost, Data, Overview, Subset, TypeField};
pub use pages::{Node, Page};
pub(crate) use sums::Sums;

use tachy_format::Header;

/// Bytes in a cache line of the recorded machine.
pub fn line_size(header: &Header) -> u64 {
    let features = &header.features;
    let listed = features.caches.iter().find(|cache| cache.kind != "Instruction").map(|cache| cache.line_size);
    features.cache_line_size.or(listed).filter(|size| [32, 64, 128, 256].contains(size)).unwrap_or(64).into()
}
