//! Messages on standard error.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::{invocation, pager};

/// From `--debug-file`.
static LOG: OnceLock<File> = OnceLock::new();
/// Messages that would be drawn over by the pager, or be lost at the end of its text.
static HELD: Mutex<String> = Mutex::new(String::new());

/// Prints one line on standard error. It may hold names from a recording, so control characters are escaped.
pub(crate) fn notice(message: impl Display) {
    match LOG.get() {
        Some(mut log) => _ = log.write_all(line(message).as_bytes()),
        None => show(&line(message)),
    }
}

/// A [`notice`] of something that makes the result less than it should be. Scripts tell perf's from errors by its word.
pub(crate) fn warning(message: impl Display) {
    notice(format_args!("{}: {message}", if invocation::is_perf() { "Warning" } else { "warning" }));
}

/// Prints a line that callers know from perf, without tachy's name before it.
pub(crate) fn unmarked(message: &str) {
    show(&format!("{}\n", tachy_render::printable(message)));
}

/// Says why the command failed: on standard error, even when notices go to a file.
pub(crate) fn failure(message: impl Display) {
    if LOG.get().is_some() {
        notice(&message);
    }
    show(&line(message));
}

/// A list of events with a mark under a mistake, then the [`failure`], since scripts take the last line for the error.
pub(crate) fn pointing_at(message: impl Display, place: &tachy_events::Place) {
    let [before, after] = [&place.before, &place.after].map(|text| tachy_render::printable(text));
    let column = before.chars().count() + 1;
    show(&format!("    {before}{after}\n    {:>column$} column {column}\n", "^"));
    failure(message);
}

/// A name as one word of a command that a message suggests.
pub(crate) fn shell_word(name: impl Display) -> String {
    let name = name.to_string().replace('\0', "");
    shlex::try_quote(&name).unwrap_or_default().into()
}

/// Sends all later notices to a file.
pub(crate) fn redirect(log: File) {
    _ = LOG.set(log);
}

/// Prints the messages that waited for the pager to end.
pub(crate) fn release() {
    let held = std::mem::take(&mut *HELD.lock().unwrap_or_else(PoisonError::into_inner));
    show(&held);
}

fn line(message: impl Display) -> String {
    format!("tachy: {}\n", tachy_render::printable(&invocation::with_name(&message.to_string())))
}

fn show(text: &str) {
    if pager::is_started() && io::stderr().is_terminal() {
        return HELD.lock().unwrap_or_else(PoisonError::into_inner).push_str(text);
    }
    // There is nowhere left to report a failure to write to standard error.
    _ = io::stderr().write_all(text.as_bytes());
}
