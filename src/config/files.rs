//! Which config files there are, and reading them.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::syntax::{self, Document, Entry, Mistake};

const SYSTEM_FILE: &str = "/etc/perfconfig";
const MAX_SIZE: u64 = 1 << 20;

/// Which files are meant.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The one that `PERF_CONFIG` names, or else the system's and then the user's.
    #[default]
    All,
    System,
    User,
}

/// A config file that has been read. One that does not exist is empty.
pub(crate) struct ConfigFile {
    path: PathBuf,
    pub entries: Vec<Entry>,
    /// A warning, if it exists but is not used.
    pub why_ignored: Option<String>,
}

impl Scope {
    /// The files, of which later ones win.
    pub fn read(self) -> Result<Vec<ConfigFile>> {
        if self != Self::All || std::env::var_os("PERF_CONFIG").is_some() {
            return Ok(vec![ConfigFile::read(self.path()?)?]);
        }
        let is_on = |variable| std::env::var(variable).is_ok_and(|text| super::switch(&text).unwrap_or(true));
        let mut files = Vec::new();
        // One that is private to root is not meant for this user.
        if !is_on("PERF_CONFIG_NOSYSTEM") && File::open(SYSTEM_FILE).is_ok() {
            files.push(ConfigFile::read(SYSTEM_FILE.into())?);
        }
        if let Some(path) = user_file().filter(|_| !is_on("PERF_CONFIG_NOGLOBAL")) {
            files.extend(ConfigFile::read_if_trusted(path)?);
        }
        Ok(files)
    }

    /// The file that keys are set in.
    pub fn path(self) -> Result<PathBuf> {
        match (self, std::env::var_os("PERF_CONFIG")) {
            (Self::System, _) => Ok(SYSTEM_FILE.into()),
            (Self::All, Some(path)) => Ok(path.into()),
            _ => user_file().context("HOME is not set, so the user has no config file; name one with PERF_CONFIG"),
        }
    }
}

fn user_file() -> Option<PathBuf> {
    std::env::var_os("HOME").filter(|home| !home.is_empty()).map(|home| Path::new(&home).join(".perfconfig"))
}

impl ConfigFile {
    fn read(path: PathBuf) -> Result<Self> {
        Ok(Self { entries: parse(&path, &text(&path)?)?.entries, path, why_ignored: None })
    }

    /// The file can name a pager to run, and `sudo` may leave another user's `HOME` in place.
    fn read_if_trusted(path: PathBuf) -> Result<Option<Self>> {
        let Ok(metadata) = path.metadata() else { return Ok(None) };
        let cause = match metadata.uid() {
            owner if owner != 0 && owner != rustix::process::geteuid().as_raw() => "another user owns it",
            _ if rustix::fs::access(&path, rustix::fs::Access::READ_OK).is_err() => "this user may not read it",
            _ => return Self::read(path).map(Some),
        };
        let why = format!("{} is ignored, because {cause}; set PERF_CONFIG to choose a file", path.display());
        Ok(Some(Self { path, entries: Vec::new(), why_ignored: Some(why) }))
    }

    /// `FILE:LINE`.
    pub fn place(&self, entry: &Entry) -> String {
        format!("{}:{}", self.path.display(), entry.line)
    }
}

/// A file's bytes; none if there is no such file.
pub(super) fn text(path: &Path) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_SIZE + 1).read_to_end(&mut text)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            bail!("cannot read the config file {}: {error}", path.display())
        }
        _ => ensure!(text.len() as u64 <= MAX_SIZE, "the config file {} is over the limit of 1 MiB", path.display()),
    }
    Ok(text)
}

pub(super) fn parse(path: &Path, text: &[u8]) -> Result<Document> {
    syntax::parse(text).map_err(|Mistake(line, cause)| anyhow!("{}:{line}: {cause}", path.display()))
}
