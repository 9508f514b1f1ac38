//! `tachy archive`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage =
    Usage { name: "archive", operands: "", summary: "Pack the binaries of a recording, to read it elsewhere" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`archive` is not supported")
}
