//! Damaged and oversized input: the fuzz targets on seeded mutations, the limits, and the corpus cut and corrupted.

mod capped;
mod corpus;
mod limits;
mod mutate;
#[path = "../support/recording.rs"]
mod recording;
mod seeded;
#[path = "../../fuzz/src/lib.rs"]
mod targets;
