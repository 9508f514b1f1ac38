//! One line on a terminal that says how far the comparison is.

use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

use tachy_render::printable;

/// The terminal draws while the next run is measured, so it is given little to do.
const LEAST_PAUSE: Duration = Duration::from_millis(100);
const ERASE_LINE: &str = "\r\x1b[K";

/// The line, which is erased when this is dropped.
pub(super) struct Progress {
    is_wanted: bool,
    shown: Option<Instant>,
}

impl Progress {
    pub fn new(is_wanted: bool) -> Self {
        Self { is_wanted: is_wanted && stderr().is_terminal(), shown: None }
    }

    pub fn show(&mut self, line: impl FnOnce() -> String) {
        if self.is_wanted && self.shown.is_none_or(|shown| shown.elapsed() >= LEAST_PAUSE) {
            let columns = rustix::termios::tcgetwinsize(stderr()).ok().and_then(|size| size.ws_col.checked_sub(1));
            let line: String = printable(&line()).chars().take(columns.map_or(usize::MAX, usize::from)).collect();
            _ = stderr().write_all(format!("{ERASE_LINE}{line}").as_bytes());
            self.shown = Some(Instant::now());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.shown.is_some() {
            _ = stderr().write_all(ERASE_LINE.as_bytes());
        }
    }
}
