//! Where an export goes. A file is replaced only once its successor is whole.

use std::fs::{File, Permissions};
use std::io::{self, IsTerminal, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use crate::flags::UsageError;
use crate::input::{Input, output_failure, standard_output};

pub(crate) struct Destination {
    /// `None` for standard output.
    given: Option<PathBuf>,
    /// A stream, or a draft without a name, which an interruption cannot leave behind.
    pub file: File,
    /// What the draft is to replace.
    target: Option<PathBuf>,
}

impl Destination {
    pub fn open(path: Option<&Path>, input: &Input, is_binary: bool) -> Result<Self> {
        let given = path.filter(|path| *path != "-");
        let shown = given.unwrap_or(Path::new("/dev/stdout"));
        if is_read(shown, input) {
            bail!(UsageError(format!("{} is a recording, or is in one; name another file with -o", shown.display())));
        }
        let (file, target) = start(given).map_err(|error| failure(given, error))?;
        if is_binary && file.is_terminal() {
            bail!(UsageError("this format is not text, so it cannot go to a terminal; name a file with -o".into()));
        }
        Ok(Self { given: given.map(Path::to_owned), file, target })
    }

    /// `None` for standard output.
    pub fn path(&self) -> Option<&Path> {
        self.given.as_deref()
    }

    pub fn failure(&self, error: io::Error) -> anyhow::Error {
        failure(self.path(), error)
    }

    /// Puts what was written in its place.
    pub fn finish(&self) -> Result<()> {
        self.finish_as(None)
    }

    /// The same, with these permissions rather than those of the file that it replaces.
    pub fn finish_as(&self, permissions: Option<Permissions>) -> Result<()> {
        let replace = |target: &Path| -> io::Result<()> {
            let create = |path: &Path| File::options().write(true).create_new(true).open(path);
            let mut named = tempfile::Builder::new().prefix(".export").make_in(folder(target), create)?;
            if let Some(permissions) = permissions.or_else(|| Some(target.metadata().ok()?.permissions())) {
                named.as_file().set_permissions(permissions)?;
            }
            (&self.file).rewind()?;
            io::copy(&mut &self.file, named.as_file_mut())?;
            Ok(named.persist(target).map(drop)?)
        };
        self.target.as_deref().map_or(Ok(()), replace).map_err(|error| self.failure(error))
    }
}

fn start(given: Option<&Path>) -> io::Result<(File, Option<PathBuf>)> {
    let Some(path) = given.filter(|path| *path != "/dev/stdout") else { return Ok((standard_output()?, None)) };
    let is_descriptor = path.starts_with("/dev/fd") || path.starts_with("/proc") || path == "/dev/stderr";
    if is_descriptor || path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Ok((File::options().append(true).open(path)?, None));
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    Ok((tempfile::tempfile_in(folder(&target))?, Some(target)))
}

fn folder(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

fn failure(given: Option<&Path>, error: io::Error) -> anyhow::Error {
    match given {
        Some(path) => anyhow!("cannot write {}: {error}; choose another place with -o", path.display()),
        None => output_failure(error),
    }
}

/// Whether a path is an input, is a part of one that is a folder, or is any other recording.
fn is_read(path: &Path, input: &Input) -> bool {
    let identity =
        |path: &Path| path.metadata().ok().filter(|it| it.is_file() || it.is_dir()).map(|it| (it.dev(), it.ino()));
    let own = [identity(path), path.canonicalize().ok().and_then(|real| identity(folder(&real)))];
    let mut inputs = input.paths().filter_map(|it| identity(if it == "-" { Path::new("/dev/stdin") } else { it }));
    let mut magic = [0; 8];
    let has_start = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok();
    inputs.any(|input| own.contains(&Some(input))) || has_start && [b"PERFILE2", b"2ELIFREP"].contains(&&magic)
}
