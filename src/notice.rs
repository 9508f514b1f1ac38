//! Messages on standard error.

use std::fmt::Display;
use std::io::Write;

/// Prints one line on standard error. It may hold names from a recording, so control characters are escaped.
pub(crate) fn notice(message: impl Display) {
    let line = format!("tachy: {}\n", tachy_render::printable(&message.to_string()));
    // There is nowhere left to report a failure to write to standard error.
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// A [`notice`] of something that makes the result less than it should be.
pub(crate) fn warning(message: impl Display) {
    notice(format_args!("warning: {message}"));
}
