//! `tachy diff`.

mod lead;
mod noise;
mod tables;
mod versus_perf;

use std::fs;

use crate::support::program::{at, save, start};
use crate::support::recording::{Builder, Saved};

/// So many samples in each function.
fn sampled(builder: Builder, samples: &[(&str, usize)]) -> Builder {
    let mut builder = start(builder);
    for &(function, count) in samples {
        (0..count).for_each(|_| _ = builder.sample(10, 10, &[at(function), at("main")]));
    }
    builder
}

/// A folder with `perf.data.old`, `perf.data` and `kallsyms`.
fn pair(old: &Builder, new: &Builder) -> Saved {
    let saved = save(new);
    add(&saved, "perf.data.old", old);
    saved
}

fn add(saved: &Saved, name: &str, builder: &Builder) {
    fs::write(saved.folder.path().join(name), builder.file().bytes()).unwrap();
}

#[track_caller]
fn text(saved: &Saved, args: &str) -> String {
    saved.tachy(&format!("diff --kallsyms kallsyms {args}")).success()
}

/// The rows by function alone, with runs of spaces made single.
#[track_caller]
fn rows(saved: &Saved, args: &str) -> Vec<String> {
    let text = text(saved, &format!("-q -s sym {args}"));
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ").replace("[k] ", "")).collect()
}
