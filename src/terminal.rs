//! Standard output, for commands that print one text.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use anyhow::Result;

use crate::input::output_failure;
use crate::pager;

/// The width of text that does not go to a terminal.
const DEFAULT_WIDTH: usize = 100;
const LEAST_WIDTH: usize = 60;

/// The columns to lay text out in.
pub(crate) fn width() -> usize {
    let terminal = rustix::termios::tcgetwinsize(std::io::stdout()).ok().filter(|size| size.ws_col > 0);
    terminal.map_or(DEFAULT_WIDTH, |size| usize::from(size.ws_col).max(LEAST_WIDTH))
}

/// Whether output goes to a terminal that can be drawn on.
pub(crate) fn is_interactive() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|name| name != "dumb")
}

pub(crate) fn print(text: &str) -> Result<()> {
    standard_output().and_then(|mut out| out.write_all(text.as_bytes())).map_err(output_failure)
}

/// The pager's input, or else standard output without the line buffering of [`io::stdout`], which splits large writes.
pub(crate) fn standard_output() -> io::Result<File> {
    pager::input()?.map_or_else(|| Ok(io::stdout().as_fd().try_clone_to_owned()?.into()), Ok)
}
