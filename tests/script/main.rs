//! `script` and `-D`: their exact text.

#[path = "../support"]
mod support {
    pub mod program;
    pub mod recording;
}

mod dump;
mod fields;
mod records;
mod samples;
mod source;
mod stock_perf;
mod stream;

use support::program::{save, start};
use support::recording::{Builder, event};
use tachy_format::{Attr, Event};

/// What `script` prints for a recording of the made-up program, from a run that must have nothing to warn of.
#[track_caller]
fn script(builder: &Builder, args: &str) -> String {
    let outcome = save(builder).tachy(&format!("script --kallsyms kallsyms {args}"));
    assert_eq!(outcome.stderr, "");
    outcome.success()
}

/// An event whose attribute is the usual one after `change`.
fn event_with(name: &str, change: impl FnOnce(&mut Attr)) -> Event {
    let mut event = event(name, 0);
    change(&mut event.attr);
    event
}

/// The made-up program with these events. Its next record is at 2 s.
fn program(events: impl IntoIterator<Item = Event>) -> Builder {
    let mut builder = start(Builder::with_events(events));
    builder.time = 2_000_000_000;
    builder
}

fn plain_program() -> Builder {
    program([event("cpu-clock", 0)])
}

fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}
