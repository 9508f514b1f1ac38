//! `tachy buildid-cache`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage =
    Usage { name: "buildid-cache", operands: "", summary: "Keep copies of binaries by build id" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`buildid-cache` is not supported")
}
