//! `tachy inject`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage =
    Usage { name: "inject", operands: "", summary: "Copy a recording, adding build ids or JIT-compiled code" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`inject` is not supported")
}
