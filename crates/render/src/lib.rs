//! Text and JSON views of recordings.

mod printable;

pub use printable::printable;
