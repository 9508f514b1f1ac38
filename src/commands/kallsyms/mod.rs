//! `tachy kallsyms`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage = Usage { name: "kallsyms", operands: "", summary: "Look up kernel symbols" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`kallsyms` is not supported")
}
