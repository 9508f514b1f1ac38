//! Command lines, by perf's rules, from one table of flags for each command.

mod help;
mod parse;
mod perf;
mod spellings;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
pub(crate) use help::{Described, flag_lines, subcommands, word_list};
pub(crate) use parse::{parse, parse_anywhere};
pub(crate) use perf::{PerfCommand, PerfFlag, PerfFlags};

/// What a command is, for its help.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub name: &'static str,
    /// What may follow the flags, such as `[COMMAND...]`. If empty, nothing may.
    pub operands: &'static str,
    pub summary: &'static str,
}

impl Usage {
    /// The words of each subcommand: those that begin the operands, or else perf's. `bench` has `sched pipe`.
    pub fn subcommands(&self) -> Vec<String> {
        let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase());
        let levels = self.operands.split(' ').take_while(|choice| choice.split('|').all(is_word));
        let levels = levels.map(|choice| choice.split('|').map(String::from).collect::<Vec<_>>());
        let own = levels.reduce(|firsts, nexts| {
            firsts.iter().flat_map(|first| nexts.iter().map(move |next| format!("{first} {next}"))).collect()
        });
        let below = |perfs: PerfCommand| Some(perfs.name.strip_prefix(self.name)?.strip_prefix(' ')?.to_owned());
        own.unwrap_or_else(|| PerfCommand::all().filter_map(below).collect())
    }

    /// The flags before a command have no command's name.
    fn command_line(&self) -> String {
        format!("tachy {}", self.name).trim_end().into()
    }
}

/// A bad command line.
#[derive(Debug)]
pub(crate) struct UsageError(pub String);

impl std::fmt::Display for UsageError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// Help was asked for, and is this text.
#[derive(Debug)]
pub(crate) struct Help(pub String);

impl std::fmt::Display for Help {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Help {}

/// One flag, which acts on options of type `O`.
pub(crate) struct Flag<O> {
    /// Its spellings without dashes, separated by spaces: `"o output"`. One letter is a short flag.
    pub names: &'static str,
    pub help: &'static str,
    pub action: Action<O>,
    /// How the result differs from that of perf's flag, and why.
    pub difference: Option<&'static str>,
}

impl<O> Flag<O> {
    /// Marks the flag as giving another result than perf's, for the compatibility table.
    pub const fn differs(self, reason: &'static str) -> Self {
        Self { difference: Some(reason), ..self }
    }
}

/// What a flag takes and does. The strings name the value in the help.
pub(crate) enum Action<O> {
    /// Takes nothing. Like all but a toggle, it has a `--no-` form that takes it back.
    Switch(fn(&mut O)),
    /// Takes nothing, and has an opposite with `no-` added or removed. The function gets `false` for the opposite.
    Toggle(fn(&mut O, bool)),
    /// Takes text, attached or as the next argument.
    Value(&'static str, fn(&mut O, &str) -> Result<()>),
    /// Takes a path, attached or as the next argument.
    Path(&'static str, fn(&mut O, PathBuf)),
    /// May take text, but only attached: `-z3`, `--compression-level=3`.
    Attached(&'static str, fn(&mut O, Option<&str>) -> Result<()>),
    /// Takes text, unless it is last or another flag follows.
    Optional(&'static str, fn(&mut O, Option<&str>) -> Result<()>),
    /// A flag of perf's that is not supported; `help` says why, or what to use.
    Refused,
}

/// A row of a flag table.
pub(crate) const fn flag<O>(names: &'static str, action: Action<O>, help: &'static str) -> Flag<O> {
    Flag { names, help, action, difference: None }
}

/// A table and the options that it fills. Commands share flags by sharing tables.
pub(crate) fn table<'a, O>(flags: &'static [Flag<O>], options: &'a mut O) -> Box<dyn Table + 'a> {
    Box::new((flags, options))
}

/// What a flag takes, whatever it acts on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takes {
    Nothing,
    NothingOrNo,
    Value(&'static str),
    Attached(&'static str),
    Optional(&'static str),
    Refused,
}

/// A flag, whatever it acts on.
#[derive(Clone)]
pub(crate) struct Description {
    pub names: Vec<&'static str>,
    pub help: &'static str,
    pub takes: Takes,
    pub difference: Option<&'static str>,
}

impl Description {
    /// Its names as they are typed, then the opposites of a toggle's.
    pub fn spellings(&self) -> impl Iterator<Item = String> {
        let toggles = self.names.iter().filter(|name| self.takes == Takes::NothingOrNo && name.len() > 1);
        self.names.iter().map(|name| dashed(name)).chain(toggles.map(|name| dashed(&opposite(name))))
    }
}

/// Flags with their options, of any type.
pub(crate) trait Table {
    fn describe(&self) -> Vec<Description>;
    fn apply(&mut self, index: usize, enabled: bool, value: Option<OsString>) -> Result<()>;
}

impl<O> Table for (&'static [Flag<O>], &mut O) {
    fn describe(&self) -> Vec<Description> {
        let takes = |action: &Action<O>| match *action {
            Action::Switch(_) => Takes::Nothing,
            Action::Toggle(_) => Takes::NothingOrNo,
            Action::Value(name, _) | Action::Path(name, _) => Takes::Value(name),
            Action::Attached(name, _) => Takes::Attached(name),
            Action::Optional(name, _) => Takes::Optional(name),
            Action::Refused => Takes::Refused,
        };
        self.0
            .iter()
            .map(|flag| Description {
                names: flag.names.split(' ').collect(),
                help: flag.help,
                takes: takes(&flag.action),
                difference: flag.difference,
            })
            .collect()
    }

    fn apply(&mut self, index: usize, enabled: bool, value: Option<OsString>) -> Result<()> {
        let (flag, options) = (&self.0[index], &mut *self.1);
        let text = || value.as_deref().map(OsStr::to_string_lossy);
        match flag.action {
            Action::Switch(set) => set(options),
            Action::Toggle(set) => set(options, enabled),
            Action::Value(_, set) => set(options, &text().unwrap_or_default())?,
            Action::Path(_, set) => set(options, value.unwrap_or_default().into()),
            Action::Attached(_, set) | Action::Optional(_, set) => set(options, text().as_deref())?,
            Action::Refused => return Err(anyhow!("not supported: {}", flag.help)),
        }
        Ok(())
    }
}

/// Two tables as one.
impl Table for [Box<dyn Table + '_>; 2] {
    fn describe(&self) -> Vec<Description> {
        self.iter().flat_map(|table| table.describe()).collect()
    }

    fn apply(&mut self, index: usize, enabled: bool, value: Option<OsString>) -> Result<()> {
        match index.checked_sub(self[0].describe().len()) {
            Some(in_second) => self[1].apply(in_second, enabled, value),
            None => self[0].apply(index, enabled, value),
        }
    }
}

/// A flag's name as it is typed.
pub(crate) fn dashed(name: &str) -> String {
    if name.len() == 1 { format!("-{name}") } else { format!("--{name}") }
}

/// A long name with `no-` added or removed.
pub(crate) fn opposite(name: &str) -> String {
    name.strip_prefix("no-").map_or_else(|| format!("no-{name}"), str::to_string)
}

/// A flag's value as a number.
pub(crate) fn number<T: FromStr>(text: &str) -> Result<T> {
    text.trim().parse().ok().with_context(|| format!("`{text}` is not a number that fits here"))
}

/// A share from 0 to 100, with or without its sign.
pub(crate) fn percentage(text: &str) -> Result<f64> {
    let percent: f64 = number(text.strip_suffix('%').unwrap_or(text))?;
    ensure!((0.0..=100.0).contains(&percent), "`{text}` is not between 0 and 100");
    Ok(percent)
}

/// ` (did you mean `x`?)` for the nearest of `known`, if one is near.
pub(crate) fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(typed, name), name));
    let nearest = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, name)| format!(" (did you mean `{name}`?)")).unwrap_or_default()
}
