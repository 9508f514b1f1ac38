//! `tachy mem record` and `tachy c2c record`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use super::Purpose;
use crate::exit::Exit;

pub(super) fn run(_: Purpose, _: Vec<OsString>) -> Result<Exit> {
    bail!("not supported; use `tachy record -d -W`")
}
