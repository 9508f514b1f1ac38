//! The value of `report -g`.

use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use tachy_analysis::profile::{Direction, FrameKey};
use tachy_render::report::{TreeStyle, TreeValue};

use super::options::percentage;
use crate::flags::number;

#[derive(Clone, Copy)]
pub(crate) struct CallGraph {
    /// `None` for no trees.
    pub style: Option<TreeStyle>,
    pub threshold: Option<f64>,
    pub limit: Option<NonZeroUsize>,
    pub direction: Option<Direction>,
    pub frames: FrameKey,
    pub value: TreeValue,
}

impl Default for CallGraph {
    fn default() -> Self {
        Self {
            style: Some(TreeStyle::Graph),
            threshold: None,
            limit: None,
            direction: None,
            frames: FrameKey::Function,
            value: TreeValue::Percent,
        }
    }
}

type Word = (&'static str, fn(&mut CallGraph));

/// A shortened word means the first here that starts with it.
const WORDS: [Word; 13] = [
    ("none", |graph| graph.style = None),
    ("graph", |graph| graph.style = Some(TreeStyle::Graph)),
    ("flat", |graph| graph.style = Some(TreeStyle::Flat)),
    ("fractal", |graph| graph.style = Some(TreeStyle::Fractal)),
    ("folded", |graph| graph.style = Some(TreeStyle::Folded)),
    ("caller", |graph| graph.direction = Some(Direction::Down)),
    ("callee", |graph| graph.direction = Some(Direction::Up)),
    ("function", |graph| graph.frames = FrameKey::Function),
    ("address", |graph| graph.frames = FrameKey::Address),
    ("srcline", |graph| graph.frames = FrameKey::SourceLine),
    ("percent", |graph| graph.value = TreeValue::Percent),
    ("period", |graph| graph.value = TreeValue::Period),
    ("count", |graph| graph.value = TreeValue::Count),
];

impl CallGraph {
    /// Words in any order. The first number is the threshold, and the second the limit.
    pub fn parse(text: &str) -> Result<Self> {
        let mut graph = Self::default();
        for word in text.split(',').map(str::trim).filter(|word| !word.is_empty()) {
            match WORDS.iter().find(|(name, _)| name.starts_with(&word.to_ascii_lowercase())) {
                Some((_, set)) => set(&mut graph),
                None if word == "branch" => bail!("`branch` is not supported: branch histories are not decoded"),
                None if word.starts_with(char::is_alphabetic) => {
                    bail!("`{word}` is not one of {}", WORDS.map(|(name, _)| name).join(", "))
                }
                None if graph.threshold.is_none() => graph.threshold = Some(percentage(word)?),
                None => graph.limit = NonZeroUsize::new(number(word)?),
            }
        }
        Ok(graph)
    }
}
