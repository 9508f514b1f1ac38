//! `tachy sched`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage = Usage { name: "sched", operands: "", summary: "Record and analyse scheduling" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`sched` is not supported")
}
