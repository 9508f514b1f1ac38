//! Whether the operands are commands or saved runs.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tachy_render::compare::MAX_SIDES;

use crate::flags::UsageError;
use crate::notice::shell_word;

pub(super) enum Operands {
    Commands(Vec<OsString>),
    Saved(Vec<SavedSide>),
}

/// The recordings of one side.
pub(super) struct SavedSide {
    pub name: String,
    pub paths: Vec<PathBuf>,
}

impl Operands {
    pub fn classify(operands: Vec<OsString>) -> Result<Self> {
        if !(2..=MAX_SIDES).contains(&operands.len()) {
            bail!(UsageError(format!(
                "give 2 to {MAX_SIDES} commands, each in quotes, or as many recordings: `tachy compare './old -x' './new -x'`"
            )));
        }
        let is_saved = |operand: &&OsString| is_recording(operand.as_ref()) || Path::new(operand).is_dir();
        match (operands.iter().find(|operand| !is_saved(operand)), operands.iter().find(|o| is_recording(o.as_ref()))) {
            (None, _) => Ok(Self::Saved(operands.iter().map(|operand| side(operand)).collect::<Result<_>>()?)),
            // A folder may share its name with a command, such as `test`.
            (Some(_), None) => Ok(Self::Commands(operands)),
            (Some(other), Some(recording)) => bail!(UsageError(format!(
                "{} is taken for a recording, but `{}` is not one; compare commands with commands, or files with files",
                recording.display(),
                other.display()
            ))),
        }
    }
}

fn is_recording(path: &Path) -> bool {
    // So that a missing or damaged recording is reported as that, not run.
    let is_named_so = path.extension().is_some_and(|extension| extension == "data");
    match path.metadata() {
        Ok(found) => is_named_so || found.file_type().is_fifo() || crate::input::is_recording(path),
        Err(_) => is_named_so && !path.as_os_str().as_bytes().contains(&b' '),
    }
}

/// A recording, or all those in a folder but the hidden ones and the `.old` ones that recording again leaves.
fn side(operand: &OsStr) -> Result<SavedSide> {
    let (path, name) = (Path::new(operand), operand.display().to_string());
    ensure!(
        path.exists(),
        "{name} does not exist; make it with `tachy stat record -r 10 -o {} COMMAND`",
        shell_word(&name)
    );
    // With a file named `data`, it is one recording in the directory form.
    if !path.is_dir() || path.join("data").is_file() {
        return Ok(SavedSide { name, paths: vec![path.into()] });
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.with_context(|| format!("{name} cannot be read"))?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().as_bytes();
        !name.starts_with(b".") && !name.ends_with(b".old") && path.is_file() && is_recording(path)
    });
    paths.sort();
    ensure!(!paths.is_empty(), "{name} is a folder with no recording in it; name a recording, or a folder of them");
    Ok(SavedSide { name, paths })
}
