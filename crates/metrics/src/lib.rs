//! Figures that are worked out from counts.
//!
//! A [`Library`] has a CPU's [`Metric`]s, built in and imported, each with a [`Formula`] in perf's language. A [`Plan`]
//! puts the events of some of them in groups. An [`Evaluator`] turns totals into [`Value`]s: of the metrics that were
//! [`Chosen`], and of the rates that go with any count. It needs no library, so a plain count loads no tables.

mod built_in;
mod chosen;
mod error;
mod evaluator;
mod expand;
mod language;
mod library;
mod machine;
mod metric;
mod plan;
mod value;

pub use chosen::Chosen;
pub use error::Error;
pub use evaluator::Evaluator;
pub use expand::{Expansion, Operand};
pub use language::{Constant, Formula, Inputs, Needs, SyntaxError};
pub use library::Library;
pub use machine::Machine;
pub use metric::Metric;
pub use plan::{Plan, Sharing};
pub use value::Value;
