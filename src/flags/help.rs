//! A command's help, from its flag tables.

use std::fmt::{self, Display};

use super::perf::PerfFlags;
use super::spellings::{Meaning, Spellings};
use super::{Description, Help, Takes, Usage, dashed, opposite};

const HELP_COLUMN: usize = 32;

/// What a command line asks about its command, in place of running it.
pub(super) enum Question {
    /// `-h`, with the flags or words that followed it.
    Help(Vec<String>),
    /// `--help-all`, which adds the flags that are refused.
    HelpAll,
    /// `--list-opts`.
    Flags,
    /// `--list-cmds`.
    Subcommands,
}

/// A command's flag tables. It is the cause of every [`Help`] that parsing gives.
pub(crate) struct Described {
    pub usage: Usage,
    tables: Vec<Vec<Description>>,
    spellings: Spellings,
}

impl Described {
    /// For a command that only chooses a subcommand.
    pub fn without_flags(usage: Usage) -> Self {
        Self::new(usage, Vec::new())
    }

    fn new(usage: Usage, tables: Vec<Vec<Description>>) -> Self {
        Self { usage, spellings: Spellings::new(usage.name, &tables), tables }
    }

    /// The flags that are not refused.
    pub fn usable(&self) -> impl Iterator<Item = &Description> {
        self.flags().filter(|flag| flag.takes != Takes::Refused)
    }

    pub fn refused(&self) -> impl Iterator<Item = &Description> {
        self.flags().filter(|flag| flag.takes == Takes::Refused)
    }

    fn flags(&self) -> impl Iterator<Item = &Description> {
        self.tables.iter().flatten().filter(|flag| !flag.names.is_empty())
    }

    /// The flag that acts when this letter or long name is typed.
    pub fn flag(&self, name: &str) -> Option<&Description> {
        let meaning = match name.parse() {
            Ok(letter) => self.spellings.short(letter),
            Err(_) => self.spellings.long(name),
        };
        let Ok(Meaning::Apply(spelling)) = meaning else { return None };
        Some(&self.tables[spelling.row.0][spelling.row.1])
    }

    /// The long names of tachy's own that perf would take for an abbreviation of another flag, with that flag's name.
    pub fn captured_abbreviations(&self) -> Vec<(String, &'static str)> {
        let perf = PerfFlags::of(self.usage.name);
        let captured = |own: &str| {
            let (long, _) = perf.resolve(own).ok()?.filter(|(long, _)| own != *long && own != opposite(long))?;
            let is_alias = self.flag(own).zip(self.flag(long)).is_some_and(|(own, long)| std::ptr::eq(own, long));
            (!is_alias).then(|| (own.into(), long))
        };
        self.spellings.long_names().filter_map(captured).collect()
    }
}

impl fmt::Debug for Described {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, out)
    }
}

impl Display for Described {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the flags of `{}`", self.usage.name)
    }
}

impl std::error::Error for Described {}

/// The [`Help`] that ends the command.
pub(super) fn answer(question: &Question, usage: &Usage, tables: Vec<Vec<Description>>) -> anyhow::Error {
    let described = Described::new(*usage, tables);
    let usable = || described.usable();
    let text = match question {
        Question::Help(about) if about.is_empty() => text(usage, usable()),
        Question::Help(about) => {
            let is_asked = |flag: &&Description| about.iter().any(|word| is_about(word, flag, &described));
            // What follows may be just the rest of a command line.
            match described.flags().filter(is_asked).collect::<Vec<_>>() {
                asked if asked.is_empty() => text(usage, usable()),
                asked => text(usage, asked.into_iter()),
            }
        }
        Question::HelpAll => text(usage, usable().chain(described.refused())),
        Question::Flags => word_list(usable().flat_map(Description::spellings).filter(|it| it.starts_with("--"))),
        Question::Subcommands => word_list(subcommands(usage)),
    };
    anyhow::Error::new(described).context(Help(text))
}

/// Words on one line, as perf's shell completion reads them.
pub(crate) fn word_list(words: impl IntoIterator<Item = impl Display>) -> String {
    words.into_iter().map(|word| format!("{word} ")).collect::<String>() + "\n"
}

/// The words that may follow a command at once.
pub(crate) fn subcommands(usage: &Usage) -> Vec<String> {
    let mut words: Vec<_> = usage.subcommands().iter().filter_map(|it| it.split(' ').next()).map(Into::into).collect();
    words.dedup();
    words
}

/// As in perf, a word after `-h` is a flag, with or without its dashes, or is looked for in the flags' help.
fn is_about(word: &str, flag: &Description, described: &Described) -> bool {
    let is_named = |name: &str| described.flag(name).is_some_and(|named| std::ptr::eq(named, flag));
    match (word.strip_prefix("--"), word.strip_prefix('-')) {
        (Some(long), _) => is_named(long.split('=').next().unwrap_or(long)),
        (_, Some(letters)) => letters.get(..1).is_some_and(is_named),
        _ => flag.names.contains(&word) || word.len() > 1 && flag.help.to_lowercase().contains(&word.to_lowercase()),
    }
}

fn text<'a>(usage: &Usage, flags: impl Iterator<Item = &'a Description>) -> String {
    let synopsis = format!("{} [FLAGS] {}", usage.command_line(), usage.operands);
    format!("{}\n\nUsage: {}\n\n{}", usage.summary, synopsis.trim_end(), flag_lines(flags))
}

/// A line or two for each flag.
pub(crate) fn flag_lines<'a>(flags: impl Iterator<Item = &'a Description>) -> String {
    let mut text = String::new();
    for flag in flags {
        let spelling = format!("  {}", spelling(flag));
        let help =
            if flag.takes == Takes::Refused { format!("Not supported: {}", flag.help) } else { flag.help.into() };
        if spelling.len() + 2 > HELP_COLUMN {
            text += &format!("{spelling}\n{:HELP_COLUMN$}{help}\n", "");
        } else {
            text += &format!("{spelling:HELP_COLUMN$}{help}\n");
        }
    }
    text
}

fn spelling(flag: &Description) -> String {
    let names = flag.names.iter().copied().map(dashed).collect::<Vec<_>>().join(", ");
    let indent = if names.starts_with("--") { "    " } else { "" };
    match flag.takes {
        Takes::Value(value) => format!("{indent}{names} {value}"),
        Takes::Attached(value) => format!("{indent}{names}[={value}]"),
        Takes::Optional(value) => format!("{indent}{names} [{value}]"),
        Takes::Nothing | Takes::NothingOrNo | Takes::Refused => format!("{indent}{names}"),
    }
}
