//! The value of `report -g`, and the `call-graph` section of the config file.

use anyhow::{Result, bail, ensure};
use tachy_analysis::profile::{Direction, FrameKey};
use tachy_render::report::{TreeStyle, TreeValue};

use crate::config::Config;
use crate::flags::{number, percentage};

/// What is `None` has not been said.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct CallGraph {
    /// `Some(None)` for no trees.
    pub style: Option<Option<TreeStyle>>,
    pub threshold: Option<f64>,
    /// 0 for no limit.
    pub limit: Option<usize>,
    pub direction: Option<Direction>,
    pub frames: Option<FrameKey>,
    pub value: Option<TreeValue>,
    pub has_branches: bool,
}

type Word = (&'static str, fn(&mut CallGraph));

/// A shortened word means the first here that starts with it.
const WORDS: [Word; 14] = [
    ("none", |graph| graph.style = Some(None)),
    ("graph", |graph| graph.style = Some(Some(TreeStyle::Graph))),
    ("flat", |graph| graph.style = Some(Some(TreeStyle::Flat))),
    ("fractal", |graph| graph.style = Some(Some(TreeStyle::Fractal))),
    ("folded", |graph| graph.style = Some(Some(TreeStyle::Folded))),
    ("caller", |graph| graph.direction = Some(Direction::Down)),
    ("callee", |graph| graph.direction = Some(Direction::Up)),
    ("function", |graph| graph.frames = Some(FrameKey::Function)),
    ("address", |graph| graph.frames = Some(FrameKey::Address)),
    ("srcline", |graph| graph.frames = Some(FrameKey::SourceLine)),
    ("branch", |graph| graph.has_branches = true),
    ("percent", |graph| graph.value = Some(TreeValue::Percent)),
    ("period", |graph| graph.value = Some(TreeValue::Period)),
    ("count", |graph| graph.value = Some(TreeValue::Count)),
];

impl CallGraph {
    /// Words in any order. The first number is the threshold, and the second the limit.
    pub fn parse(text: &str) -> Result<Self> {
        let mut graph = Self::default();
        for word in text.split(',').map(str::trim).filter(|word| !word.is_empty()) {
            match WORDS.iter().find(|(name, _)| name.starts_with(&word.to_ascii_lowercase())) {
                Some((_, set)) => set(&mut graph),
                None if word.starts_with(char::is_alphabetic) => {
                    bail!("`{word}` is not one of {}", WORDS.map(|(name, _)| name).join(", "))
                }
                None if graph.threshold.is_none() => graph.threshold = Some(percentage(word)?),
                None => graph.limit = Some(number(word)?),
            }
        }
        Ok(graph)
    }

    pub(super) fn configured(config: &Config) -> Result<Self> {
        let one_of = |key, words: &[&str]| {
            let parse = |text: &str| {
                let is_known = words.iter().any(|word| word.starts_with(&text.to_ascii_lowercase()));
                ensure!(is_known && !text.is_empty(), "give one of {}, not `{text}`", words.join(", "));
                Self::parse(text)
            };
            config.get(key, parse).map(Option::unwrap_or_default)
        };
        Ok(Self {
            style: one_of("call-graph.print-type", &["graph", "fractal", "flat", "folded", "none"])?.style,
            direction: one_of("call-graph.order", &["caller", "callee"])?.direction,
            threshold: config.get("call-graph.threshold", percentage)?,
            limit: config.get("call-graph.print-limit", number)?,
            frames: one_of("call-graph.sort-key", &["function", "address", "srcline"])?.frames,
            ..Self::default()
        })
    }

    /// Whether whole stacks are asked for, which only text can show.
    pub fn is_of_stacks(&self) -> bool {
        matches!(self.style, Some(Some(TreeStyle::Flat | TreeStyle::Folded)))
    }
}
