//! The files that tachy stores: looking inside them, and keeping them readable.

#[path = "../support/recording.rs"]
mod recording;

mod inspect;
mod released;
