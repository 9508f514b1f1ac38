//! `tachy probe`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage =
    Usage { name: "probe", operands: "", summary: "Add, list and delete probes on functions and source lines" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`probe` is not supported")
}
