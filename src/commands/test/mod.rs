//! `tachy test`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage =
    Usage { name: "test", operands: "", summary: "Check this machine, or run a built-in workload" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`test` is not supported")
}
