//! `tachy lock`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage = Usage { name: "lock", operands: "", summary: "Record and analyse the kernel's locks" };

pub(crate) fn run(_args: Vec<OsString>) -> Result<Exit> {
    bail!("`lock` is not supported")
}
