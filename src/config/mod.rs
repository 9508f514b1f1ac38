//! perf's config files.

mod edit;
mod files;
mod keys;
mod syntax;

use std::sync::{Once, OnceLock};

use anyhow::{Context, Result, anyhow, bail};
pub(crate) use edit::set;
pub(crate) use files::{ConfigFile, Scope};
use keys::{Kind, kind};
pub(crate) use keys::{check, remark};
pub(crate) use syntax::{Entry, Key};

use crate::notice::warning;

/// Read once, since `PERF_CONFIG` may name a pipe.
static FILES: OnceLock<Result<Vec<ConfigFile>, String>> = OnceLock::new();
static WARNED: Once = Once::new();

/// The keys of the system's and the user's config files. The default has none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Config {
    files: &'static [ConfigFile],
}

impl Config {
    /// Reads the files that the environment names, and warns of any that is ignored.
    pub fn load() -> Result<Self> {
        let config = Self::read()?;
        WARNED.call_once(|| config.files.iter().filter_map(|file| file.why_ignored.as_ref()).for_each(warning));
        Ok(config)
    }

    /// For the keys that all commands share. Help must work with a broken file, and `script` must say nothing.
    pub fn load_silently() -> Self {
        Self::read().unwrap_or_default()
    }

    fn read() -> Result<Self> {
        let files = FILES.get_or_init(|| Scope::All.read().map_err(|error| format!("{error:#}")));
        files.as_ref().map(|files| Self { files }).map_err(|error| anyhow!("{error}"))
    }

    /// The files that the environment names, without a warning.
    pub fn files() -> Result<&'static [ConfigFile]> {
        Self::read().map(|config| config.files)
    }

    /// The value of a key such as `report.sort_order`. An error from `parse` is given the file and the line.
    /// A key that is a number comes in plain decimal, however it is written.
    pub fn get<T>(&self, key: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let key = Key::new(key);
        let Some((file, entry)) = self.last(&key) else { return Ok(None) };
        let parsed = match (entry.value.as_deref(), kind(&key)) {
            (None, Some(Kind::Switch | Kind::SwitchOrText) | None) => parse("true"),
            (None, _) => Err(anyhow!("it has no value; add `= VALUE`")),
            (Some(text), Some(Kind::Number)) => number(text).and_then(|number| parse(&number.to_string())),
            (Some(text), _) => parse(text),
        };
        parsed.map(Some).with_context(|| format!("{}: {key}", file.place(entry)))
    }

    /// The file, line and key, for a fault in a value that shows only later.
    pub fn place(&self, key: &str) -> Option<String> {
        self.last(&Key::new(key)).map(|(file, entry)| format!("{}: {key}", file.place(entry)))
    }

    fn last(&self, key: &Key) -> Option<(&ConfigFile, &Entry)> {
        let mut entries = self.files.iter().flat_map(|file| file.entries.iter().map(move |entry| (file, entry)));
        entries.rfind(|(_, entry)| entry.key == *key)
    }

    /// The value of a key that is on or off.
    pub fn switch(&self, key: &str) -> Result<Option<bool>> {
        self.get(key, switch)
    }
}

/// A value that is on or off.
pub(crate) fn switch(text: &str) -> Result<bool> {
    match &text.to_ascii_lowercase()[..] {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" | "" => Ok(false),
        _ => match number(text) {
            Ok(number) => Ok(number != 0),
            Err(_) => bail!("give true or false, not `{text}`"),
        },
    }
}

/// A whole number, as in C, where `k`, `m` or `g` after it is a power of 1024.
fn number(text: &str) -> Result<i64> {
    let lower = text.to_ascii_lowercase();
    let units = [('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30)];
    let scaled = units.into_iter().find_map(|(suffix, unit)| Some((lower.strip_suffix(suffix)?.trim_end(), unit)));
    let (digits, unit) = scaled.unwrap_or((&lower, 1));
    let value = match digits.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => i64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    value.ok().and_then(|value| value.checked_mul(unit)).with_context(|| format!("give a whole number, not `{text}`"))
}
