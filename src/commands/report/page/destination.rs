//! Where a page goes.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::input::{output_failure, standard_output};

/// A place that has been checked, and to which nothing is written until the page is whole.
pub(crate) struct Destination {
    given: PathBuf,
    /// Where links lead.
    real: PathBuf,
}

impl Destination {
    /// `-` is standard output.
    pub fn new<const N: usize>(path: &Path, inputs: [&Path; N]) -> Result<Self> {
        let (name, real) = (path.display(), resolved(path));
        let destination = Self { given: path.into(), real };
        if path == "-" {
            return Ok(destination);
        }
        ensure!(
            !path.as_os_str().is_empty() && !path.is_dir(),
            "--html: `{name}` is not a file; name one, such as profile.html"
        );
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let is_input = |input: &&Path| {
            destination.real.starts_with(resolved(input))
                || identity(path).is_some_and(|own| identity(input) == Some(own))
        };
        ensure!(
            !inputs.iter().any(is_input) && !is_recording(path),
            "--html: {name} is a recording, which the page would overwrite; name another file, such as profile.html"
        );
        if !destination.is_stream() {
            destination.draft().with_context(|| destination.failure())?;
        }
        Ok(destination)
    }

    /// `None` for standard output.
    pub fn name(&self) -> Option<String> {
        (self.given != Path::new("-")).then(|| self.given.display().to_string())
    }

    pub fn write(self, page: &[u8]) -> Result<()> {
        if self.name().is_none() {
            return standard_output()?.write_all(page).map_err(output_failure);
        }
        let replace = || -> io::Result<()> {
            let mut draft = self.draft()?;
            draft.write_all(page)?;
            if let Ok(old) = self.real.metadata() {
                draft.as_file().set_permissions(old.permissions())?;
            }
            Ok(draft.persist(&self.real).map(drop)?)
        };
        if self.is_stream() { fs::write(&self.given, page) } else { replace() }.with_context(|| self.failure())
    }

    /// A pipe or a device, which must be written to and not replaced.
    fn is_stream(&self) -> bool {
        self.given.metadata().is_ok_and(|existing| !existing.is_file())
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        let mut options = File::options();
        options.write(true).create_new(true);
        let folder = self.real.parent().unwrap_or(Path::new("."));
        tempfile::Builder::new().prefix(".page").make_in(folder, |path| options.open(path))
    }

    fn failure(&self) -> String {
        format!("--html: cannot write {}", self.given.display())
    }
}

/// The path without links, whether or not the file itself exists.
fn resolved(path: &Path) -> PathBuf {
    let in_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into())
}

/// `--html perf.data` is an easy slip, and so is naming one of several inputs.
fn is_recording(path: &Path) -> bool {
    let mut magic = [0; 8];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && has_magic(&magic)
}

/// Whether these are the first bytes of a recording, in either byte order.
pub(super) fn has_magic(start: &[u8]) -> bool {
    start.starts_with(b"PERFILE2") || start.starts_with(b"2ELIFREP")
}
