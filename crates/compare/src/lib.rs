//! Whether repeated measurements differ, and by how much.
//!
//! The [`Runs`] of each [`Side`] and a [`Question`] give a [`Comparison`] of every later side with the first. Its
//! intervals are order statistics, so they assume nothing about the shape of the noise, and they all hold together.
//!
//! ```
//! use tachy_compare::{Comparison, Design, Measure, Question, Side, Unit, Verdict};
//!
//! let time = Measure::new("wall-time", Unit::Nanoseconds);
//! let mut sides = [Side::new("old"), Side::new("new")];
//! for round in 0..20 {
//!     sides[0].runs.push([(time.clone(), 100.0 + f64::from(round % 3))]);
//!     sides[1].runs.push([(time.clone(), 120.0 + f64::from(round % 5))]);
//! }
//! let comparison = Comparison::new(&sides, Question::new(time, Design::Sequential));
//! assert_eq!(comparison.contrasts[0].measures[0].verdict(), Verdict::Higher);
//! ```

mod change;
mod comparison;
mod design;
mod functions;
mod question;
mod runs;
pub mod sampling;

pub use change::{Change, Estimate, Interval, Verdict};
pub use comparison::{Comparison, Contrast, Gate};
pub use design::{Design, MAX_SEPARATE_RUNS};
pub use functions::{FunctionChange, Functions, Presence, source_name};
pub use question::Question;
pub use runs::{Measure, Runs, Side, Unit};
