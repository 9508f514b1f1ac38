//! Version 1 of every stored form, which each later release must open whole.
//!
//! `frozen` makes such files byte by byte, with none of tachy's code, and never changes. If a test here fails, it is
//! the product that has to be mended. A version 2 gets a module of its own beside `frozen`, and these tests stay.

mod cache;
mod counts;
mod frozen;
mod later;
mod recorder;
mod samples;
mod tables;
mod writer;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::recording::{Outcome, Saved, tachy};

/// Runs tachy with the folder as its home, so that it sees only what the test stored.
fn run(saved: &Saved, args: &str) -> Outcome {
    let folder = saved.folder.path();
    let mut command = tachy();
    command.current_dir(folder).env("HOME", folder).env("PERF_CONFIG", "/dev/null");
    command.env_remove("XDG_DATA_HOME").env_remove("PERF_BUILDID_DIR").env("PERF_CPUID", "GenuineIntel-6-4F-1");
    Outcome::of(command.args(args.split_whitespace()))
}

#[track_caller]
fn json(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|error| panic!("{error}: {outcome:?}"))
}

/// Lines with runs of blanks made single, and empty ones left out.
fn lines(text: &str) -> Vec<String> {
    let squeezed = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    squeezed.filter(|line| !line.is_empty()).collect()
}

/// Builds `program` in the folder.
fn compile(folder: &Path, source: &str, flags: &[&str]) {
    std::fs::write(folder.join("program.c"), source).unwrap();
    Outcome::of(Command::new("cc").current_dir(folder).args(["-O0", "program.c", "-o", "program"]).args(flags))
        .success();
}
