//! `tachy export`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage = Usage { name: "export", operands: "", summary: "" };

pub(crate) fn run(_: Vec<OsString>) -> Result<Exit> {
    bail!("not supported")
}
