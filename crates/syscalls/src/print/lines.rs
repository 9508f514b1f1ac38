//! The layout of `perf trace`'s lines.

use std::fmt::{self, Write};
use std::sync::Arc;

use tachy_render::printable;
use tachy_tasks::Thread;

use crate::Style;
use crate::decode::Call;
use crate::follow::Names;

/// How much of a thread's name is shown.
const NAME_WIDTH: usize = 14;
const UNFINISHED: &str = " ...";

/// The thread that a line is about.
#[derive(Clone, Debug)]
pub(crate) struct Who {
    pub name: Arc<str>,
    pub pid: i32,
    pub tid: i32,
}

impl Who {
    pub fn of(thread: &Thread) -> Self {
        Self { name: thread.name.clone(), pid: thread.pid, tid: thread.identity.tid }
    }
}

/// Text that is yet to be written out.
pub(crate) struct Lines {
    pub text: String,
    pub style: Style,
    pub names: Names,
    /// The time of the first event.
    pub origin: Option<u64>,
}

/// Nanoseconds as milliseconds with three decimals, right-aligned.
fn write_milliseconds(nanoseconds: u64, width: usize, out: &mut String) -> fmt::Result {
    let microseconds = nanoseconds.saturating_add(500) / 1000;
    write!(out, "{:width$}.{:03}", microseconds / 1000, microseconds % 1000, width = width - 4)
}

impl Lines {
    /// Starts a line. `duration` is `None` if lines have no room for one, and `Some(None)` if it is not known.
    pub fn begin(&mut self, time: Option<u64>, duration: Option<Option<u64>>, who: &Who) -> fmt::Result {
        self.names.viewer = who.pid;
        let out = &mut self.text;
        let origin = self.origin.filter(|_| !self.style.full_time).unwrap_or(0);
        match time.map(|time| time.saturating_sub(origin)) {
            _ if !self.style.time => {}
            Some(time) => write_milliseconds(time, 10, out).map(|()| out.push(' '))?,
            None => out.push_str("         ? "),
        }
        match duration.filter(|_| self.style.duration) {
            Some(Some(duration)) => {
                out.push('(');
                write_milliseconds(duration, 6, out)?;
                out.push_str(" ms): ");
            }
            Some(None) => out.push_str("(         ): "),
            None => {}
        }
        if self.style.comm {
            let end = who.name.char_indices().nth(NAME_WIDTH).map_or(who.name.len(), |(end, _)| end);
            write!(out, "{}/", printable(&who.name[..end]))?;
        }
        write!(out, "{} ", who.tid)
    }

    /// A call that has not returned, and another line comes first.
    pub fn unfinished(&mut self, call: &Call) -> fmt::Result {
        let start = self.text.len();
        self.call(call, true)?;
        self.pad(start, self.style.width.saturating_sub(UNFINISHED.len()), 0);
        writeln!(self.text, "{UNFINISHED}")
    }

    /// A whole call. One without a result never returned.
    pub fn finished(&mut self, call: &Call, result: Option<i64>) -> fmt::Result {
        let start = self.text.len();
        self.call(call, true)?;
        self.result(start, call, result)
    }

    /// The return of a call whose start is on another line, or was not seen.
    pub fn continued(&mut self, call: &Call, repeats_arguments: bool, result: Option<i64>) -> fmt::Result {
        let start = self.text.len();
        self.text.push_str(" ... [continued]: ");
        self.call(call, repeats_arguments)?;
        // As perf has it.
        self.text.push(')');
        self.result(start, call, result)
    }

    fn call(&mut self, call: &Call, has_arguments: bool) -> fmt::Result {
        write!(self.text, "{}(", call.name())?;
        if has_arguments {
            call.write_arguments(&self.style, &self.names, &mut self.text)?;
        }
        self.text.write_char(')')
    }

    fn result(&mut self, start: usize, call: &Call, result: Option<i64>) -> fmt::Result {
        self.pad(start, self.style.width, 1);
        self.text.push_str("= ");
        match result {
            Some(result) => call.write_result(result, &self.style, &self.names, &mut self.text)?,
            None => self.text.push('?'),
        }
        self.text.write_char('\n')
    }

    fn pad(&mut self, start: usize, width: usize, least: usize) {
        let spaces = width.saturating_sub(self.text[start..].chars().count()).max(least);
        self.text.extend(std::iter::repeat_n(' ', spaces));
    }
}
