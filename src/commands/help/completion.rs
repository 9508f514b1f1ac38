//! Completing command lines. A shell's script passes the line to `help --complete`, so it holds no list of its own.

use std::ffi::OsString;

use anyhow::{Result, bail, ensure};

use super::topic::Topic;
use super::wanted::{Paths, Wanted};
use crate::commands::COMMANDS;
use crate::flags::{Description, Takes};
use crate::invocation;

/// What the scripts have in place of the program's name.
const NAME: &str = "@NAME@";

pub(super) fn script(shell: &str) -> Result<&'static str> {
    match shell {
        "bash" => Ok(include_str!("shells/bash")),
        "zsh" => Ok(include_str!("shells/zsh")),
        "fish" => Ok(include_str!("shells/fish")),
        _ => bail!("`{shell}` is not bash, zsh or fish"),
    }
}

/// Through a link named `perf`, the script is for that name.
pub(super) fn for_this_name(script: &str) -> Result<String> {
    let name = invocation::name();
    let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || "_-.".contains(it));
    ensure!(is_plain, "a script cannot be made for the name {name:?}; call the link `perf`");
    Ok(script.replace(NAME, name))
}

/// What the shell should add to the words that are offered.
enum Extra {
    Nothing,
    /// With the start of the word that is no part of the path, such as `--input=`.
    Paths(Paths, String),
    /// The line of another command, which begins after this many words.
    Command(usize),
}

/// Whole words to replace the last one, each with its description.
type Offers = Vec<(String, &'static str)>;

/// A line for [`Extra`], then one for each word. `words` are those after the program's name, up to the cursor.
pub(super) fn answer(words: &[OsString]) -> Result<String> {
    let mut words: Vec<String> = words.iter().map(|word| word.to_string_lossy().into()).collect();
    let last = words.pop().unwrap_or_default();
    let (extra, mut offers) = Line::read(&words)?.complete(&last);
    offers.retain(|(word, _)| word.starts_with(&last));
    offers.sort_by(|one, other| one.0.cmp(&other.0));
    offers.dedup_by(|one, other| one.0 == other.0);
    let first = match extra {
        Extra::Nothing => "words\t\n".into(),
        Extra::Paths(Paths::Files, lead) => format!("files\t{lead}\n"),
        Extra::Paths(Paths::Folders, lead) => format!("folders\t{lead}\n"),
        Extra::Command(start) => format!("command\t{start}\n"),
    };
    Ok(offers.iter().fold(first, |text, (word, description)| text + word + "\t" + description + "\n"))
}

/// What the finished words of a line say about the next.
struct Line {
    topic: Topic,
    length: usize,
    /// The operands so far. They may be the start of a subcommand, as `sched` is after `bench`.
    operands: Vec<String>,
    /// The last word, if it is a flag that waits for its value.
    waiting: Option<Description>,
    are_flags_over: bool,
    /// Where the command to profile begins.
    command: Option<usize>,
}

impl Line {
    fn read(words: &[String]) -> Result<Self> {
        let (topic, length) = (Topic::named("")?, words.len());
        let mut line =
            Self { topic, length, operands: Vec::new(), waiting: None, are_flags_over: false, command: None };
        for (at, word) in words.iter().enumerate() {
            let is_flag = !line.are_flags_over && word.starts_with('-') && word != "-";
            if line.waiting.take().is_some_and(|flag| !is_flag || matches!(flag.takes, Takes::Value(_))) {
                continue;
            }
            if is_flag {
                line.are_flags_over = word == "--";
                let is_waiting = |it: &(&Description, Option<usize>)| {
                    it.1.is_none() && matches!(it.0.takes, Takes::Value(_) | Takes::Optional(_))
                };
                line.waiting = line.flag_with_value(word).filter(is_waiting).map(|(flag, _)| flag.clone());
            } else if let Some(name) = line.subcommand(word) {
                (line.topic, line.operands) = (Topic::named(&name)?, Vec::new());
            } else if line.runs_command() {
                line.command = Some(at);
                break;
            } else {
                line.operands.push(word.clone());
            }
        }
        Ok(line)
    }

    fn runs_command(&self) -> bool {
        !self.topic.name.is_empty() && self.topic.operands().trim_end_matches(']').ends_with("COMMAND...")
    }

    /// The subcommands that are still possible, each with the words that are missing from it.
    fn subcommands(&self) -> Vec<(String, String)> {
        // Flags that only the subcommand knows may come first, and their values then look like operands.
        let begun = self.operands.iter().filter(|_| self.topic.described.usable().next().is_some());
        let typed = [&self.topic.name].into_iter().chain(begun).fold(String::new(), |line, word| line + word + " ");
        let rest = |name: String| Some((name.strip_prefix(typed.trim_start())?.to_owned(), name));
        let all = self.topic.children().into_iter().filter(|_| !self.are_flags_over);
        all.filter_map(rest).map(|(missing, name)| (name, missing)).collect()
    }

    /// As in perf, three letters of a subcommand are enough.
    fn subcommand(&self, word: &str) -> Option<String> {
        let is_enough = !self.topic.name.is_empty() && word.len() >= 3;
        let is_meant =
            |missing: &str| missing == word || is_enough && !missing.contains(' ') && missing.starts_with(word);
        self.subcommands().into_iter().find(|(_, missing)| is_meant(missing)).map(|(name, _)| name)
    }

    /// The flag in this word that can take a value, and where that begins if it is attached.
    fn flag_with_value(&self, word: &str) -> Option<(&Description, Option<usize>)> {
        let named = |name: &str| self.topic.described.flag(name).filter(|flag| value_name(flag).is_some());
        if let Some(long) = word.strip_prefix("--") {
            let name = long.split('=').next().filter(|name| name.len() > 1)?;
            return Some((named(name)?, word.find('=').map(|sign| sign + 1)));
        }
        word.char_indices().skip(1).find_map(|(at, letter)| {
            let end = at + letter.len_utf8();
            Some((named(&word[at..end])?, (end < word.len()).then_some(end)))
        })
    }

    fn complete(&self, last: &str) -> (Extra, Offers) {
        let is_flag = !self.are_flags_over && last.starts_with('-');
        match (self.command, &self.waiting) {
            (Some(start), _) => (Extra::Command(start), Vec::new()),
            // A command that tachy does not have.
            _ if self.topic.name.is_empty() && !self.operands.is_empty() => (Extra::Nothing, Vec::new()),
            (_, Some(flag)) if !is_flag || matches!(flag.takes, Takes::Value(_)) => value(flag, last, 0),
            _ if is_flag => match self.flag_with_value(last) {
                Some((flag, Some(start))) => value(flag, last, start),
                _ => (Extra::Nothing, self.flags()),
            },
            _ => self.operand(last),
        }
    }

    fn flags(&self) -> Offers {
        let flags = self.topic.described.usable();
        let own = flags.flat_map(|flag| flag.spellings().map(|spelling| (spelling, flag.help)));
        let version = self.topic.name.is_empty().then(|| ("--version".into(), "Show the version"));
        own.chain([("--help".into(), "Show the help")]).chain(version).collect()
    }

    fn operand(&self, last: &str) -> (Extra, Offers) {
        if self.topic.name == "help" {
            let about = Self::read(&self.operands).map(|line| line.next_words());
            return (Extra::Nothing, about.unwrap_or_default());
        }
        let (mut offers, operands) = (self.next_words(), self.topic.operands());
        if self.runs_command() {
            return (Extra::Command(self.length), offers);
        }
        if !self.topic.children().is_empty() {
            return (Extra::Nothing, offers);
        }
        let (extra, more) = choices(&Wanted::by(operands), last, 0);
        offers.extend(more);
        (extra, offers)
    }

    /// The next word of each command or subcommand that is possible.
    fn next_words(&self) -> Offers {
        let summary = |name: &str, missing: &str| match COMMANDS.iter().find(|(usage, _)| usage.name == name) {
            Some((usage, _)) => usage.summary,
            None if missing.contains(' ') => "",
            None => Topic::named(name).map_or("", |topic| topic.described.usage.summary),
        };
        let offer = |(name, missing): (String, String)| {
            (missing.split(' ').next().unwrap_or_default().to_owned(), summary(&name, &missing))
        };
        self.subcommands().into_iter().map(offer).collect()
    }
}

fn value_name(flag: &Description) -> Option<&'static str> {
    match flag.takes {
        Takes::Value(name) | Takes::Attached(name) | Takes::Optional(name) => Some(name),
        Takes::Nothing | Takes::NothingOrNo | Takes::Refused => None,
    }
}

/// Completes a flag's value, which begins at `start` in the word.
fn value(flag: &Description, word: &str, start: usize) -> (Extra, Offers) {
    choices(&Wanted::by_flag(flag, value_name(flag).unwrap_or_default()), word, start)
}

/// Of a list or a group, only the last item is completed.
fn choices(wanted: &Wanted, word: &str, start: usize) -> (Extra, Offers) {
    let item = word[start..].rfind([',', '{']).map_or(start, |at| start + at + 1);
    let offers = wanted.all_words().into_iter().map(|choice| (word[..item].to_owned() + &choice, ""));
    (wanted.paths.map_or(Extra::Nothing, |paths| Extra::Paths(paths, word[..start].into())), offers.collect())
}
