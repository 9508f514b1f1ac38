//! Text and JSON views of recordings.

pub mod compare;
pub mod configuration;
mod data_source;
pub mod dump;
pub mod inspect;
mod printable;
pub mod report;
pub mod screen;
pub mod script;
pub mod stat;
pub mod trust;

pub use printable::printable;
