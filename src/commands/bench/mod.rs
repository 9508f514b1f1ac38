//! `tachy bench`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage = Usage { name: "bench", operands: "", summary: "Time the scheduler" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`bench` is not supported")
}
