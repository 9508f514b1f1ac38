//! What fits a flag's value or an operand, judging by the name that the help gives it.

use std::process::{Command, Stdio};

use crate::flags::Description;

/// Names that the shell finds.
#[derive(Clone, Copy)]
pub(super) enum Paths {
    Files,
    Folders,
}

#[derive(Default)]
pub(super) struct Wanted {
    /// Those that the help spells out, as in `HZ|max`.
    pub words: Vec<&'static str>,
    pub paths: Option<Paths>,
    pub events: bool,
    pub metrics: bool,
}

impl Wanted {
    /// For a text such as `dwarf[,BYTES]|fp` or `[FILE [FILE]]`, whose capitals stand for something else.
    pub fn by(names: &'static str) -> Self {
        let mut wanted = Self::default();
        for name in names.split(|it: char| !it.is_ascii_alphanumeric() && !"-:".contains(it)) {
            match name {
                "FILE" | "PATH" | "OLD" => wanted.paths = Some(Paths::Files),
                "DIR" | "FOLDER" => wanted.paths = Some(Paths::Folders),
                "EVENT" | "EVENTS" => wanted.events = true,
                "METRIC" => wanted.metrics = true,
                _ if !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase()) => wanted.words.push(name),
                _ => {}
            }
        }
        // A probe's `[GROUP:]EVENT` is a name of the user's own.
        wanted.events &= !names.contains("GROUP");
        wanted
    }

    pub fn by_flag(flag: &Description, value: &'static str) -> Self {
        Self { metrics: flag.names.contains(&"metrics"), ..Self::by(value) }
    }

    /// Every word, with this machine's events and metrics if they are wanted.
    pub fn all_words(&self) -> Vec<String> {
        let mut words: Vec<String> = self.words.iter().map(|word| word.to_string()).collect();
        for (_, kinds) in [(self.events, &[][..]), (self.metrics, &["metric", "metricgroup"])].iter().filter(|it| it.0)
        {
            words.extend(listed(kinds).unwrap_or_default().split_whitespace().filter(is_plain).map(Into::into));
        }
        words
    }
}

fn listed(kinds: &[&str]) -> Option<String> {
    let mut list = Command::new(std::env::current_exe().ok()?);
    let output = list.args(["list", "--raw-dump"]).args(kinds).stderr(Stdio::null()).output().ok()?;
    String::from_utf8(output.stdout).ok()
}

/// Names come from imported lists and from programs' markers, and bash puts them on the line unquoted.
fn is_plain(name: &&str) -> bool {
    name.chars().all(|it| it.is_ascii_alphanumeric() || "_-.:/%@".contains(it))
}
