//! The values of `report`'s flags, some of which other commands and the config file share.

use std::io::IsTerminal;
use std::num::NonZeroU64;

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex_lite::Regex;

use crate::flags::number;

/// When text has a terminal's colours.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Colour {
    #[default]
    Auto,
    Always,
    Never,
}

impl Colour {
    pub fn parse(when: Option<&str>) -> Result<Self> {
        let when = when.unwrap_or("always");
        Ok(match &when.to_ascii_lowercase()[..] {
            "always" => Self::Always,
            "never" | "false" | "no" | "off" => Self::Never,
            "auto" | "true" | "yes" | "on" => Self::Auto,
            _ => bail!("give always, never or auto, not `{when}`"),
        })
    }

    pub fn is_on(self) -> bool {
        let is_wanted = || std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
        self == Self::Always || self == Self::Auto && std::io::stdout().is_terminal() && is_wanted()
    }
}

pub(crate) fn separator(text: &str) -> Result<String> {
    ensure!(
        !text.is_empty() && !text.contains('.'),
        "it must not be empty or have a `.`, which stands in for it inside names"
    );
    Ok(if text == "\\t" { "\t".into() } else { text.into() })
}

pub(super) fn is_relative(text: &str) -> Result<bool> {
    let word = text.to_ascii_lowercase();
    ensure!(word == "absolute" || word == "relative", "give `absolute` or `relative`, not `{text}`");
    Ok(word == "relative")
}

pub(super) fn is_raw(text: &str) -> Result<bool> {
    ensure!(matches!(text, "normal" | "raw"), "give `normal` or `raw`, not `{text}`");
    Ok(text == "raw")
}

pub(super) fn widths(text: &str) -> Result<Vec<usize>> {
    text.split(',').map(|width| if width.trim().is_empty() { Ok(0) } else { number(width) }).collect()
}

pub(super) fn pattern(text: &str) -> Result<Regex> {
    Regex::new(text).map_err(|error| anyhow!("`{text}` is not a regular expression: {error}"))
}

pub(super) fn duration(text: &str) -> Result<NonZeroU64> {
    let units = [("ns", 1), ("us", 1000), ("ms", 1_000_000), ("s", 1_000_000_000)];
    let nanoseconds = units
        .into_iter()
        .find_map(|(unit, size)| text.strip_suffix(unit)?.trim().parse::<u64>().ok()?.checked_mul(size));
    nanoseconds
        .and_then(NonZeroU64::new)
        .with_context(|| format!("`{text}` is not a time; write a whole number and s, ms, us or ns"))
}
