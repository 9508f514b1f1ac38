//! `tachy config`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage =
    Usage { name: "config", operands: "", summary: "Show and set the keys of the config file" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`config` is not supported")
}
