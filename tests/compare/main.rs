//! `compare`. Live tests are decided by counts that no load can change, never by time.

mod commands;
mod files;

#[path = "../support"]
mod support {
    pub mod program;
    pub mod recording;
}

use serde_json::Value;
use support::recording::{Outcome, Saved, tachy};

fn compare(place: &Saved, args: &[&str]) -> Outcome {
    Outcome::of(tachy().current_dir(place.folder.path()).arg("compare").args(args))
}

#[track_caller]
fn json(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|error| panic!("{error}: {outcome:?}"))
}

/// The first comparison's measure, whose name has `:u` for a normal user.
#[track_caller]
fn measure<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut measures = report["comparisons"][0]["measures"].as_array().unwrap().iter();
    let found = measures.find(|measure| measure["name"].as_str().unwrap().trim_end_matches(":u") == name);
    found.unwrap_or_else(|| panic!("no {name} in {report:#}"))
}

#[track_caller]
fn assert_fails(outcome: Outcome, code: i32, words: &str) {
    assert!(outcome.code == Some(code) && outcome.stderr.contains(words) && outcome.stdout.is_empty(), "{outcome:?}");
}
