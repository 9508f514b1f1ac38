//! Building the workloads, and reading the stacks of a recording from `script`'s text.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;

use crate::folder::{Folder, TACHY, require_root, stderr, succeeded};

pub const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stacks");
pub const OPTIMISED: &str = "cc -O2 -fomit-frame-pointer";
/// Few enough samples for an unoptimised recorder on a busy machine.
pub const DWARF: &str = "--call-graph dwarf -e cpu-clock:u -F 499";
pub const TRUNCATED: &str = "[truncated]";

/// A folder with `./w`, built from workload.c, and `./g`, from generated.c.
pub fn built_with(compiler: &str) -> Folder {
    let folder = Folder::new();
    folder.run(&format!("{compiler} -pthread {SOURCES}/workload.c -o w && cc -O2 {SOURCES}/generated.c -o g"));
    folder
}

pub fn built() -> Folder {
    built_with(OPTIMISED)
}

pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("this test needs {name} to be set"))
}

impl Folder {
    /// What a script prints, and its messages. It must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> (String, String) {
        let output = succeeded(self.shell(script).env_remove("DEBUGINFOD_URLS"));
        (String::from_utf8_lossy(&output.stdout).into(), stderr(&output))
    }

    /// Runs a script as a normal user, with a copy of tachy in reach.
    pub fn run_as_nobody(&self, script: &str) -> (String, String) {
        require_root();
        std::fs::set_permissions(self.path(""), PermissionsExt::from_mode(0o777)).unwrap();
        succeeded(Command::new("cp").arg(TACHY).arg(self.path("tachy")));
        self.run(&format!("TACHY=./tachy HOME=. setpriv --reuid=65534 --regid=65534 --clear-groups sh -c '{script}'"))
    }

    /// Records, and returns the stacks.
    #[track_caller]
    pub fn sampled(&self, arguments: &str) -> Stacks {
        succeeded(&mut self.record(arguments));
        self.stacks("perf.data")
    }

    /// The stacks of a recording, which need not be whole.
    pub fn stacks(&self, file: &str) -> Stacks {
        Stacks::parse(&self.run(&format!("\"$TACHY\" script -f -i {file} -F period,ip,sym || [ $? = 3 ]")).0)
    }

    pub fn report_json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("\"$TACHY\" report -f --json {arguments}")).0).unwrap()
    }
}

/// Each sample's period and functions, innermost first.
pub struct Stacks(pub Vec<(u64, Vec<String>)>);

impl Stacks {
    /// From the text of `script -F period,ip,sym`.
    pub fn parse(text: &str) -> Self {
        let sample = |text: &str| {
            let mut lines = text.trim_start_matches('\n').lines();
            let period = lines.next()?.trim().parse().ok()?;
            Some((period, lines.filter_map(|line| Some(line.trim().split_once(' ')?.1.to_owned())).collect()))
        };
        Self(text.split("\n\n").filter_map(sample).collect())
    }

    /// Those that have a frame whose name has this text.
    pub fn through(&self, name: &str) -> Self {
        self.with(|frames| frames.iter().any(|frame| frame.contains(name)))
    }

    pub fn with(&self, keep: impl Fn(&[String]) -> bool) -> Self {
        Self(self.0.iter().filter(|(_, frames)| keep(frames)).cloned().collect())
    }

    pub fn whole(&self) -> Self {
        self.with(|frames| frames.last().is_some_and(|last| last != TRUNCATED))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn seconds(&self) -> f64 {
        self.0.iter().map(|(period, _)| *period as f64 / 1e9).sum()
    }

    /// Checks that there are enough, and that this share of them passes.
    #[track_caller]
    pub fn assert_share(&self, least: f64, what: &str, passes: impl Fn(&[String]) -> bool) {
        let (all, failed) = (self.count(), self.with(|frames| !passes(frames)));
        assert!(all >= 20, "{what}: only {all} samples");
        // One may always be taken as the program starts, and one as it ends.
        let allowed = if least < 1.0 { ((1.0 - least) * all as f64).max(2.0) } else { 0.0 };
        assert!(failed.count() as f64 <= allowed, "{what}: {} of {all} fail, as {:?}", failed.count(), failed.0[0].1);
    }

    /// Checks that 99% reach their thread's entry.
    #[track_caller]
    pub fn assert_whole(&self, what: &str) {
        let is_entry = |last: &String| {
            ["_start", "clone", "thread_start", "[unknown]", "goexit"].iter().any(|entry| last.contains(entry))
        };
        self.assert_share(0.99, what, |frames| frames.last().is_some_and(is_entry));
    }
}

/// Whether the stack has these frames in a row. `*` stands for any that are not the workload's.
pub fn has_calls(frames: &[String], calls: &str) -> bool {
    let mut rest = frames;
    calls.split(" * ").all(|run| {
        let run: Vec<_> = run.split(' ').collect();
        let found = rest.windows(run.len()).position(|window| window == run);
        found.map(|at| rest = &rest[at + run.len()..]).is_some()
    })
}

pub fn recursion(depth: usize) -> String {
    vec!["recurse"; depth].join(" ")
}
