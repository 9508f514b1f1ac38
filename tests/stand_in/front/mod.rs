//! The name `perf`, help, man pages, completion, the pager, the config file and the compatibility table.

mod compatibility;
mod completion;
mod config;
mod flags;
mod man;
mod name;
mod pager;

use crate::support::link::Linked;
use crate::support::program::{at, save, start};
use crate::support::recording::{Builder, Outcome};

/// Runs a command line in `sh`, however it ends, without the machine's own config file.
fn run(linked: &Linked, line: &str) -> Outcome {
    Outcome::of(linked.command("sh").args(["-c", line]).env("PERF_CONFIG_NOSYSTEM", "1").env_remove("PERF_CONFIG"))
}

/// Checks that a command line ends with this status and says this.
#[track_caller]
fn fails(linked: &Linked, line: &str, status: i32, message: &str) {
    let outcome = run(linked, line);
    assert!(outcome.code == Some(status) && outcome.stderr.contains(message), "{line}: {outcome:?}");
}

/// A folder with `kallsyms`, and two recordings: `parse` has 3 of 4 samples in the old one, and 1 of 4 in the new.
fn with_recordings() -> Linked {
    let linked = Linked::tachy();
    for (name, functions) in [("perf.data.old", ["parse", "parse", "parse"]), ("perf.data", ["parse", "eval", "eval"])]
    {
        let mut builder = start(Builder::new());
        for function in functions.into_iter().chain(["eval"]) {
            builder.sample(10, 10, &[at(function), at("main")]);
        }
        let saved = save(&builder);
        std::fs::write(linked.path(name), saved.bytes()).unwrap();
        std::fs::copy(saved.folder.path().join("kallsyms"), linked.path("kallsyms")).unwrap();
    }
    linked
}
