//! Which commands and flags perf 6.12 has, so that its abbreviations keep their meaning beside tachy's own flags.

use anyhow::{Result, bail};

use super::{Takes, opposite};

const NAMES: &str = include_str!("perf.txt");

/// A flag of perf's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PerfFlag {
    pub letter: Option<&'static str>,
    pub long: Option<&'static str>,
    /// One of `Nothing`, `Value`, `Attached` and `Optional`, with no name for the value.
    pub takes: Takes,
    /// Its `--no-` form does more than take it back, as for a flag that is on by default.
    pub has_own_opposite: bool,
}

impl PerfFlag {
    fn parse(text: &'static str) -> Self {
        let shaped = text.trim_end_matches('!');
        let takes = match shaped.as_bytes().last() {
            Some(b'=') => Takes::Value(""),
            Some(b'?') => Takes::Attached(""),
            Some(b'~') => Takes::Optional(""),
            _ => Takes::Nothing,
        };
        let names = || shaped.trim_end_matches(['=', '?', '~']).split(',');
        Self {
            letter: names().find(|name| name.len() == 1),
            long: names().find(|name| name.len() > 1),
            takes,
            has_own_opposite: text.ends_with('!'),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.letter.into_iter().chain(self.long)
    }
}

/// A command or subcommand of perf's.
#[derive(Clone, Copy)]
pub(crate) struct PerfCommand {
    /// Such as `sched latency`.
    pub name: &'static str,
    parents: &'static str,
    flags: &'static str,
}

impl PerfCommand {
    /// In alphabetical order, each command before its subcommands.
    pub fn all() -> impl Iterator<Item = Self> {
        let starts_entry = |at: &usize| NAMES[*at..].starts_with(|first: char| first.is_ascii_alphabetic());
        let starts = NAMES.match_indices('\n').map(|(at, _)| at + 1).filter(starts_entry);
        starts.clone().zip(starts.skip(1).chain([NAMES.len()])).filter_map(|(start, end)| {
            let (head, flags) = NAMES[start..end].split_once(':')?;
            let (name, parents) = head.trim_end_matches(')').split_once(" (").unwrap_or((head, ""));
            Some(Self { name, parents, flags })
        })
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|command| command.name == name)
    }

    /// The commands whose flags it also takes.
    pub fn parents(&self) -> impl Iterator<Item = Self> + use<> {
        self.parents.split(", ").filter_map(Self::named)
    }

    fn own_flags(&self) -> Vec<PerfFlag> {
        self.flags.split_whitespace().map(PerfFlag::parse).collect()
    }

    /// Its own flags, then each parent's. Of two flags with one name, the first has it.
    pub fn flags(&self) -> PerfFlags {
        let mut layers: Vec<Vec<PerfFlag>> = Vec::new();
        for mut layer in std::iter::once(*self).chain(self.parents()).map(|command| command.own_flags()) {
            let is_free = |name: &&str| !layers.iter().flatten().flat_map(PerfFlag::names).any(|taken| taken == *name);
            for flag in &mut layer {
                (flag.letter, flag.long) = (flag.letter.filter(is_free), flag.long.filter(is_free));
            }
            layer.retain(|flag| flag.names().next().is_some());
            layers.push(layer);
        }
        PerfFlags(layers)
    }
}

/// The flags that one command of perf's takes; none, for a command of tachy's own.
#[derive(Default)]
pub(crate) struct PerfFlags(Vec<Vec<PerfFlag>>);

impl PerfFlags {
    pub fn of(command: &str) -> Self {
        PerfCommand::named(command).map(|command| command.flags()).unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = &PerfFlag> {
        self.0.iter().flatten()
    }

    /// The flag that has this letter or this whole long name.
    pub fn named(&self, name: &str) -> Option<&PerfFlag> {
        self.iter().find(|flag| flag.names().any(|own| own == name))
    }

    /// The long name that perf takes `--typed` for, and whether it is that flag rather than its opposite.
    pub fn resolve(&self, typed: &str) -> Result<Option<(&'static str, bool)>> {
        let longs = |layer: &[PerfFlag]| layer.iter().filter_map(|flag| flag.long).collect::<Vec<_>>();
        let layers: Vec<_> = self.0.iter().map(|layer| longs(layer)).collect();
        let whole = layers.iter().flatten().find(|long| **long == typed).map(|long| (*long, true));
        let is_opposite = |long: &&&str| typed.strip_prefix("no-") == Some(long) || opposite(long) == typed;
        if let Some(found) = whole.or_else(|| Some((*layers.iter().flatten().find(is_opposite)?, false))) {
            return Ok(Some(found));
        }
        let started = |long: &&'static str| {
            let negates = opposite(long).starts_with(typed) || format!("no-{long}").starts_with(typed);
            (long.starts_with(typed) || negates).then(|| (*long, long.starts_with(typed)))
        };
        let spelled = |&(long, is_plain): &(&str, bool)| if is_plain { long.into() } else { opposite(long) };
        for layer in &layers {
            match layer.iter().filter_map(started).collect::<Vec<_>>().as_slice() {
                [] => {}
                [only] => return Ok(Some(*only)),
                [one, other, ..] => bail!("`--{typed}` could be `--{}` or `--{}`", spelled(one), spelled(other)),
            }
        }
        Ok(None)
    }
}
