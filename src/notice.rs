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

/// A list of events with a mark under a mistake, then a [`notice`] of it, since scripts take the last line for the error.
pub(crate) fn pointing_at(message: impl Display, place: &tachy_events::Place) {
    let [before, after] = [&place.before, &place.after].map(|text| tachy_render::printable(text));
    let column = before.chars().count() + 1;
    let _ = write!(std::io::stderr(), "    {before}{after}\n    {:>column$} column {column}\n", "^");
    notice(message);
}
