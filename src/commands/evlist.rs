//! `tachy evlist`.

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage = Usage { name: "evlist", operands: "", summary: "" };

pub(crate) fn run(_args: Vec<std::ffi::OsString>) -> anyhow::Result<Exit> {
    anyhow::bail!("not supported yet")
}
