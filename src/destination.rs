//! Where an export, page or archive goes. A file is replaced only once its successor is whole.

use std::fs::{File, Permissions};
use std::io::{self, IsTerminal, Seek};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use tachy_files::{ORDINARY, PRIVATE, Place, Target, is_trusted};

use crate::flags::UsageError;
use crate::input::{is_recording, output_failure, standard_output};

pub(crate) struct Destination {
    /// `None` for standard output.
    given: Option<PathBuf>,
    /// What to tell the user if it cannot be written.
    fix: &'static str,
    /// A stream, or a draft without a name, which an interruption cannot leave behind.
    pub file: File,
    /// What the draft is to replace.
    place: Option<Place>,
}

impl Destination {
    /// `-` is standard output. No recording is accepted, nor anything in one of the `inputs`.
    pub fn open<'a>(path: &Path, fix: &'static str, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let given = Some(path).filter(|path| *path != "-");
        let shown = given.unwrap_or(Path::new("/dev/stdout"));
        if is_read(shown, inputs) {
            bail!(UsageError(format!("{} is a recording, or is in one; {fix}", shown.display())));
        }
        let (file, place) = start(shown).map_err(|error| failure(given, error, fix))?;
        Ok(Self { given: given.map(Path::to_owned), fix, file, place })
    }

    /// Fails if bytes that are not text would reach a terminal.
    pub fn refuse_terminal(&self) -> Result<()> {
        if self.file.is_terminal() {
            bail!(UsageError("this format is not text, so it cannot go to a terminal; name a file with -o".into()));
        }
        Ok(())
    }

    /// `None` for standard output.
    pub fn path(&self) -> Option<&Path> {
        self.given.as_deref()
    }

    pub fn failure(&self, error: io::Error) -> anyhow::Error {
        failure(self.path(), error, self.fix)
    }

    /// Puts what was written in its place.
    pub fn finish(&self) -> Result<()> {
        self.finish_as(None)
    }

    /// The same, with this mode rather than that of the file that it replaces.
    pub fn finish_as(&self, mode: Option<u32>) -> Result<()> {
        let replace = |place: &Place| -> io::Result<()> {
            // Another user must not choose who may read it.
            let earlier = place.metadata()?.filter(|it| it.is_file() && is_trusted(it.uid()));
            let mode = mode.or(earlier.map(|it| it.mode() & 0o777));
            let mut draft = place.draft(if mode.is_some() { PRIVATE } else { ORDINARY })?;
            mode.map_or(Ok(()), |mode| draft.file.set_permissions(Permissions::from_mode(mode)))?;
            (&self.file).rewind()?;
            io::copy(&mut &self.file, &mut draft.file)?;
            draft.keep()
        };
        self.place.as_ref().map_or(Ok(()), replace).map_err(|error| self.failure(error))
    }
}

/// For a command that writes text in place. Scripts for perf may use one scratch file for both.
pub(crate) fn refuse_recording(path: &Path) -> Result<(), UsageError> {
    match is_recording(path) && !crate::invocation::is_perf() {
        true => {
            Err(UsageError(format!("{} is a recording, and this output is text; name another file", path.display())))
        }
        false => Ok(()),
    }
}

fn start(path: &Path) -> io::Result<(File, Option<Place>)> {
    if path == "/dev/stdout" {
        return Ok((standard_output()?, None));
    }
    match Target::open(path)? {
        Target::Stream(stream) => Ok((stream, None)),
        Target::File(place) if place.metadata()?.is_some_and(|it| it.is_dir()) => {
            Err(io::Error::other("it is not a file but a directory"))
        }
        Target::File(place) => Ok((place.scratch()?, Some(place))),
    }
}

fn failure(given: Option<&Path>, error: io::Error, fix: &str) -> anyhow::Error {
    match given {
        Some(path) => anyhow!("cannot write {}: {error}; {fix}", path.display()),
        None => output_failure(error),
    }
}

/// Whether a path is an input, even one that is still to be recorded, is in one, or is any other recording.
fn is_read<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> bool {
    let identity =
        |path: &Path| path.metadata().ok().filter(|it| it.is_file() || it.is_dir()).map(|it| (it.dev(), it.ino()));
    let (real, own) = (resolved(path), identity(path));
    let is_input = |input: &Path| {
        let input = if input == "-" { Path::new("/dev/stdin") } else { input };
        let is_stream = input.exists() && identity(input).is_none();
        !is_stream && (real.starts_with(resolved(input)) || own.is_some() && own == identity(input))
    };
    inputs.into_iter().any(is_input) || is_recording(path)
}

/// The path without links, whether or not the file itself exists.
fn resolved(path: &Path) -> PathBuf {
    let in_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into())
}
