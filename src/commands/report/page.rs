//! `report --html`.

use anyhow::{Result, bail};

use super::Request;
use crate::exit::Exit;

pub(super) fn show(_: Request) -> Result<Exit> {
    bail!("not supported")
}
