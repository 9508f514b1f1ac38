//! `tachy data`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage = Usage { name: "data", operands: "", summary: "Convert a recording to JSON" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`data` is not supported")
}
