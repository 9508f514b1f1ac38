//! `tachy trace`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage =
    Usage { name: "trace", operands: "", summary: "Show the system calls of a command or a process" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`trace` is not supported")
}
