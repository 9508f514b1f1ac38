//! A formula's value, and what has to be known for it.

use super::{Constant, Formula, Node, Operator};

/// What a formula's names stand for. `None` is a value that is not known.
pub trait Inputs {
    /// The count of an event, or the value of another metric.
    fn value(&self, _name: &str) -> Option<f64> {
        None
    }

    /// How many counters were summed for an event.
    fn source_count(&self, _name: &str) -> Option<f64> {
        None
    }

    /// A fact about the machine.
    fn constant(&self, _constant: &Constant) -> Option<f64> {
        None
    }
}

/// What a formula's value depends on, in the order of its text.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Needs<'a> {
    /// Events and other metrics. A name may repeat.
    pub names: Vec<&'a str>,
    /// Facts about the machine, with those that chose a branch.
    pub constants: Vec<&'a Constant>,
}

impl Formula {
    /// The value. There is none after a division by zero or an overflow, or if an input that matters is not known.
    pub fn evaluate(&self, inputs: &dyn Inputs) -> Option<f64> {
        self.values(inputs).pop().flatten()
    }

    /// What the value depends on, given what is `known`: the rest is needed, but for branches that cannot be taken.
    pub fn needs(&self, known: &dyn Inputs) -> Needs<'_> {
        let values = self.values(known);
        let (mut needs, mut pending) = (Needs::default(), vec![self.nodes.len() - 1]);
        while let Some(place) = pending.pop() {
            match self.nodes[place] {
                Node::Number(_) => {}
                Node::Name(ref name) | Node::SourceCount(ref name) => needs.names.push(name),
                Node::Constant(ref constant) => needs.constants.push(constant),
                Node::Negate(operand) => pending.push(operand),
                // One operand can settle `|`, `&` or d_ratio.
                Node::Binary(_, left, right) => pending.extend(
                    [right, left].into_iter().filter(|&operand| values[place].is_none() || values[operand].is_some()),
                ),
                Node::If { then, condition, otherwise } => match values[condition] {
                    Some(0.0) => pending.extend([otherwise, condition]),
                    Some(_) => pending.extend([condition, then]),
                    None => pending.extend([otherwise, condition, then]),
                },
            }
        }
        needs
    }

    fn values(&self, inputs: &dyn Inputs) -> Vec<Option<f64>> {
        let mut values: Vec<Option<f64>> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let value = match *node {
                Node::Number(number) => Some(number),
                Node::Name(ref name) => inputs.value(name),
                Node::SourceCount(ref name) => inputs.source_count(name),
                Node::Constant(ref constant) => inputs.constant(constant),
                Node::Negate(operand) => values[operand].map(|value| 0.0 - value),
                Node::Binary(operator, left, right) => operator.apply(values[left], values[right]),
                Node::If { then, condition, otherwise } => {
                    values[condition].and_then(|truth| values[if truth == 0.0 { otherwise } else { then }])
                }
            };
            values.push(value.filter(|value| value.is_finite()));
        }
        values
    }
}

impl Operator {
    fn apply(self, left: Option<f64>, right: Option<f64>) -> Option<f64> {
        let truths = [left, right].map(|value| value.map(|value| value != 0.0));
        match self {
            Self::Or if truths.contains(&Some(true)) => return Some(1.0),
            Self::And if truths.contains(&Some(false)) => return Some(0.0),
            Self::Ratio if right == Some(0.0) => return Some(0.0),
            _ => {}
        }
        let (left, right) = (left?, right?);
        Some(match self {
            Self::Or => 0.0,
            Self::And => 1.0,
            Self::Xor => f64::from(truths[0] != truths[1]),
            Self::Less => f64::from(left < right),
            Self::Greater => f64::from(left > right),
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide | Self::Ratio => left / right,
            Self::Remainder => left.trunc() % right.trunc(),
            Self::Min => left.min(right),
            Self::Max => left.max(right),
        })
    }
}
