//! Why a metric cannot be had.

use crate::SyntaxError;

const IMPORT_AGAIN: &str = "correct the table and run `tachy events import` again";

/// Why a metric cannot be had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No metric or group has this name.
    #[error("unknown metric or metric group {name:?}; {advice}")]
    Unknown {
        /// What was written.
        name: String,
        /// What to try.
        advice: String,
    },
    /// An imported formula is malformed.
    #[error("the formula of the imported metric {metric:?} is wrong in {mistake}; {IMPORT_AGAIN}")]
    Formula {
        /// The metric's name.
        metric: String,
        /// What is wrong.
        mistake: SyntaxError,
    },
    /// These metrics are each defined by the next.
    #[error("an imported metric is defined by itself: {}; {IMPORT_AGAIN}", .0.join(" needs "))]
    Cycle(Vec<String>),
    /// This metric rests on more others than any real one does.
    #[error("the imported metric {0:?} rests on too many others; {IMPORT_AGAIN}")]
    TooInvolved(String),
    /// The machine lacks something that the metric needs, or it would mean nothing there.
    #[error("cannot measure {metric}: {reason}")]
    Unavailable {
        /// The metric's name.
        metric: String,
        /// Why.
        reason: String,
    },
    /// Why there is no top-down analysis, or none at the level asked for.
    #[error("cannot do top-down analysis: {0}")]
    NoTopdown(String),
    /// A file's description of a metric is damaged.
    #[error("the definition of one of its metrics is damaged: {0}")]
    Stored(serde_json::Error),
    /// The imported tables could not be read.
    #[error(transparent)]
    Events(#[from] tachy_events::Error),
}
