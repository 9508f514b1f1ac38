//! perf's language for metrics.

mod evaluate;
mod parse;
mod tokens;

use std::fmt;

pub use evaluate::{Inputs, Needs};
use serde::{Deserialize, Serialize};
pub(crate) use tokens::number_length;

/// The longest formula, in bytes. Vendors' longest are a few thousand.
const MAX_LENGTH: usize = 65_536;
/// How deep brackets, calls, minus signs and `else` may nest.
const MAX_NESTING: usize = 100;
/// How many characters an error quotes.
const EXCERPT: usize = 24;

/// A parsed formula.
///
/// ```
/// use tachy_metrics::{Formula, Inputs};
///
/// struct Counts;
/// impl Inputs for Counts {
///     fn value(&self, name: &str) -> Option<f64> {
///         Some(if name == "branch-misses" { 5.0 } else { 200.0 })
///     }
/// }
/// assert_eq!(Formula::parse(r"100 * branch\-misses / branches")?.evaluate(&Counts), Some(2.5));
/// # Ok::<(), tachy_metrics::SyntaxError>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Formula {
    text: String,
    /// Operands come before their operator and the root is last, so nothing needs to recurse.
    nodes: Vec<Node>,
}

impl Formula {
    /// Parses `text`.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        Ok(Self { nodes: parse::nodes(text)?, text: text.into() })
    }

    /// The formula as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl TryFrom<String> for Formula {
    type Error = SyntaxError;

    fn try_from(text: String) -> Result<Self, SyntaxError> {
        Self::parse(&text)
    }
}

impl From<Formula> for String {
    fn from(formula: Formula) -> Self {
        formula.text
    }
}

/// A question about the machine, which is answered before anything is counted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constant {
    /// `#smt_on` and the like, in lower case and with its `#`.
    Literal(String),
    /// `has_event(NAME)`.
    HasEvent(String),
    /// `strcmp_cpuid_str(ID)`.
    IsCpu(String),
}

impl fmt::Display for Constant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(name) => out.write_str(name),
            Self::HasEvent(name) => write!(out, "has_event({name})"),
            Self::IsCpu(id) => write!(out, "strcmp_cpuid_str({id})"),
        }
    }
}

#[derive(Clone, Debug)]
enum Node {
    Number(f64),
    Name(String),
    SourceCount(String),
    Constant(Constant),
    Negate(usize),
    Binary(Operator, usize, usize),
    If { then: usize, condition: usize, otherwise: usize },
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    Or,
    Xor,
    And,
    Less,
    Greater,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    Ratio,
}

/// What is wrong with a formula, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("column {column}, at {place}: {problem}")]
pub struct SyntaxError {
    /// Where, in characters from 1.
    pub column: usize,
    place: String,
    problem: String,
}

impl SyntaxError {
    fn new(text: &str, offset: usize, problem: &str) -> Self {
        let excerpt: String = text[offset..].chars().take(EXCERPT).collect();
        let place = if excerpt.is_empty() { "the end".into() } else { format!("{excerpt:?}") };
        Self { column: text[..offset].chars().count() + 1, place, problem: problem.into() }
    }
}
