//! Text and JSON views of recordings.
