//! Text and JSON views of recordings.

pub mod annotate;
pub mod compare;
pub mod configuration;
mod data_source;
pub mod diff;
pub mod dump;
mod grid;
pub mod inspect;
pub mod json;
pub mod memory;
mod plural;
mod printable;
pub mod report;
pub mod screen;
pub mod script;
pub mod sharing;
pub mod stat;
pub mod trust;

pub use plural::counted;
pub use printable::printable;
