//! Which config files there are, and reading them.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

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
        if !is_on("PERF_CONFIG_NOSYSTEM") && tachy_files::open_regular(SYSTEM_FILE.as_ref()).is_ok() {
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
        Self::of_text(&text(&path)?, path)
    }

    fn of_text(text: &[u8], path: PathBuf) -> Result<Self> {
        Ok(Self { entries: parse(&path, text)?.entries, path, why_ignored: None })
    }

    /// The file can name a pager to run, and `sudo` may leave another user's `HOME` in place.
    fn read_if_trusted(path: PathBuf) -> Result<Option<Self>> {
        let is_foreign = |it: &Metadata| it.uid() != 0 && it.uid() != rustix::process::geteuid().as_raw();
        let cause = match tachy_files::open_regular(&path) {
            // The owner is that of the very file that is read.
            Ok(file) if !is_foreign(&file.metadata()?) => {
                return Self::of_text(&checked(&path, tachy_files::read_all(&file, MAX_SIZE))?, path).map(Some);
            }
            opened => match (opened, path.metadata()) {
                (_, Err(_)) => return Ok(None),
                // Such as a link to /dev/null.
                (_, Ok(found)) if found.file_type().is_char_device() => return Ok(None),
                (Err(error), Ok(found)) if !is_foreign(&found) => match error.kind() {
                    io::ErrorKind::PermissionDenied => "this user may not read it",
                    _ => "it is not a regular file",
                },
                _ => "another user owns it",
            },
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
    checked(path, tachy_files::read_named(path, MAX_SIZE))
}

fn checked(path: &Path, read: io::Result<Vec<u8>>) -> Result<Vec<u8>> {
    read.or_else(|error| match error.kind() {
        io::ErrorKind::NotFound => Ok(Vec::new()),
        io::ErrorKind::FileTooLarge => bail!("the config file {} is over the limit of 1 MiB", path.display()),
        _ => bail!("cannot read the config file {}: {error}", path.display()),
    })
}

pub(super) fn parse(path: &Path, text: &[u8]) -> Result<Document> {
    syntax::parse(text).map_err(|Mistake(line, cause)| anyhow!("{}:{line}: {cause}", path.display()))
}
