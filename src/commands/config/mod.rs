//! `tachy config`.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;

use anyhow::{Context, Result, bail, ensure};
use tachy_render::printable;

use crate::config::{self, Config, ConfigFile, Entry, Key, Scope};
use crate::exit::Exit;
use crate::flags::Action::Switch;
use crate::flags::{self, Flag, Usage, UsageError, flag, table};
use crate::notice::warning;
use crate::terminal;

pub(crate) const USAGE: Usage = Usage {
    name: "config",
    operands: "[SECTION.NAME[=VALUE]]...",
    summary: "Show and set the keys of the config file",
};

#[derive(Default)]
struct Options {
    lists: bool,
    system: bool,
    user: bool,
}

const FLAGS: &[Flag<Options>] = &[
    flag("l list", Switch(|o| o.lists = true), "Show every key, and warn of those that have no effect (the default)"),
    flag("user", Switch(|o| o.user = true), "Use only ~/.perfconfig"),
    flag("system", Switch(|o| o.system = true), "Use only /etc/perfconfig"),
];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut options = Options::default();
    let operands = flags::parse_anywhere(&USAGE, args, &mut [table(FLAGS, &mut options)])?;
    let misuse = |message: &str| UsageError(message.into());
    let scope = match options {
        Options { lists: true, .. } if !operands.is_empty() => bail!(misuse("--list shows every key; name none")),
        Options { system: true, user: true, .. } => bail!(misuse("give only one of --user and --system")),
        Options { system: true, .. } => Scope::System,
        Options { user: true, .. } => Scope::User,
        _ => Scope::All,
    };
    let requests = operands.iter().map(request).collect::<Result<Vec<_>>>();
    let requests = requests.map_err(|error| misuse(&format!("{error:#}")))?;
    let settings: Vec<_> = requests.iter().filter_map(|(key, value)| Some((key.clone(), (*value)?))).collect();
    if !settings.is_empty() {
        config::set(&scope.path()?, &settings)?;
        settings.iter().filter_map(|(key, _)| config::remark(key)).for_each(warning);
    }
    let files = if scope == Scope::All && settings.is_empty() { Config::files()? } else { &scope.read()? };
    files.iter().filter_map(|file| file.why_ignored.as_ref()).for_each(warning);
    let all = in_force(files);
    let asked = requests.iter().filter(|(_, value)| value.is_none());
    let shown = match requests.is_empty() {
        true => all,
        false => asked.filter_map(|(key, _)| all.iter().find(|(_, entry)| entry.key == *key).copied()).collect(),
    };
    show(&shown)?;
    Ok(Exit::SUCCESS)
}

/// A key to show, or one to set with its value.
fn request(operand: &OsString) -> Result<(Key, Option<&str>)> {
    let text = operand.to_str().with_context(|| format!("`{}` is not UTF-8 text", operand.display()))?;
    let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name.trim(), Some(value)));
    let key = Key::checked(name).with_context(|| {
        format!("`{name}` is not a key; write SECTION.NAME or SECTION.NAME=VALUE, as in report.children=false")
    })?;
    if let Some(value) = value {
        ensure!(!value.is_empty(), "{key} has no value after the =");
        ensure!(!value.contains('\r'), "the value of {key} has a carriage return");
        config::check(&key, value).with_context(|| key.to_string())?;
    }
    Ok((key, value))
}

/// The entry that wins for each key. As in perf, sections and their keys are in the order of their first mention.
fn in_force(files: &[ConfigFile]) -> Vec<(&ConfigFile, &Entry)> {
    let (mut sections, mut keys) = (HashMap::new(), HashMap::new());
    let mut winners = BTreeMap::new();
    for (place, (file, entry)) in
        files.iter().flat_map(|file| file.entries.iter().map(move |it| (file, it))).enumerate()
    {
        let section = *sections.entry(entry.key.as_str().split('.').next()).or_insert(place);
        winners.insert((section, *keys.entry(&entry.key).or_insert(place)), (file, entry));
    }
    winners.into_values().collect()
}

fn show(entries: &[(&ConfigFile, &Entry)]) -> Result<()> {
    let line = |entry: &Entry| format!("{}={}", entry.key, entry.value.as_deref().unwrap_or("true"));
    terminal::print(&entries.iter().map(|(_, entry)| format!("{}\n", printable(&line(entry)))).collect::<String>())?;
    for (file, entry) in entries {
        let mistake = entry.value.as_ref().and_then(|value| config::check(&entry.key, value).err());
        if let Some(remark) = mistake.map(|error| format!("{}: {error}", entry.key)).or(config::remark(&entry.key)) {
            warning(format_args!("{}: {remark}", file.place(entry)));
        }
    }
    Ok(())
}
