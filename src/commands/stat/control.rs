//! The value of `--control`.

use std::fs::File;
use std::os::unix::fs::FileTypeExt;

use anyhow::{Context, Result, bail, ensure};
use tachy_kernel::Control;

use super::view::inherited;
use crate::flags::number;

pub(super) fn open(text: &str) -> Result<Control> {
    let (open, names): (fn(&str) -> Result<File>, _) = match text.split_once(':') {
        Some(("fifo", names)) => (fifo, names),
        Some(("fd", numbers)) => (|text| inherited(number(text)?), numbers),
        _ => bail!("`{text}` is not fifo:CTL[,ACK] or fd:CTL[,ACK]"),
    };
    let (commands, acks) = names.split_once(',').unwrap_or((names, ""));
    Ok(Control::new(open(commands)?, (!acks.is_empty()).then(|| open(acks)).transpose()?))
}

/// Having both ends keeps the open from waiting, and lets clients come and go.
fn fifo(path: &str) -> Result<File> {
    let kind =
        std::fs::metadata(path).with_context(|| format!("cannot find {path}, which mkfifo would make"))?.file_type();
    ensure!(kind.is_fifo(), "{path} is not a FIFO; make one with mkfifo");
    File::options().read(true).write(true).open(path).with_context(|| format!("cannot open {path}"))
}
