//! `tachy record`.

use crate::exit::Exit;
use crate::flags::Usage;

pub(crate) const USAGE: Usage = Usage { name: "record", operands: "[COMMAND...]", summary: "Record samples into perf.data" };

pub(crate) fn run(_args: Vec<std::ffi::OsString>) -> anyhow::Result<Exit> {
    anyhow::bail!("recording is not supported yet")
}
