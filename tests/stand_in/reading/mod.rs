//! Callers of `script` and `report`, and the flags of perf's that people type at those.

mod branches;
mod callers;
mod config;
mod events;
mod program;
mod stock_perf;
mod tables;

use crate::support::program::{save, stack, start};
use crate::support::recording::{Builder, Saved};

/// Adds samples of a thread of process 10.
fn add(builder: &mut Builder, thread: i32, stacks: &[(&str, usize)]) {
    for (path, count) in stacks {
        (0..*count).for_each(|_| _ = builder.sample(10, thread, &stack(path)));
    }
}

/// Ten samples, two of them in the thread `helper`.
fn two_threads() -> Saved {
    let mut builder = start(Builder::new());
    builder.fork(10, 10, 11).thread(10, 11, "helper");
    add(&mut builder, 10, &[("main;eval;alloc", 4), ("main;eval;parse;copy", 3), ("main;parse", 1)]);
    add(&mut builder, 11, &[("copy;lock", 2)]);
    save(&builder)
}

/// The lines of a text that are not empty, with runs of spaces made single.
fn squeezed(text: &str) -> Vec<String> {
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| !line.is_empty()).collect()
}

#[track_caller]
fn assert_refused(saved: &Saved, args: &str, code: i32, message: &str) {
    let outcome = saved.tachy(args);
    assert!(outcome.code == Some(code) && outcome.stderr.contains(message), "{args}: {outcome:?}");
}
