//! The workloads with known answers, and whether an estimate finds each. The benchmark uses these too.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// What a report must say.
#[derive(Clone, Copy, Debug)]
pub enum Answer {
    /// The first line has this verdict, and these names are in its `variable`.
    First(&'static str, &'static [&'static str]),
    /// No line is called false sharing.
    Nothing,
    /// The costliest field has this type and name.
    HotField(&'static str, &'static str),
}

const fn falsely(names: &'static [&'static str]) -> Answer {
    Answer::First("false-sharing", names)
}

const fn truly(names: &'static [&'static str]) -> Answer {
    Answer::First("true-sharing", names)
}

/// A source file, its mode, and the answer.
pub const CASES: &[(&str, &str, Answer)] = &[
    ("sharing.c", "globals", falsely(&["counters.first", "counters.second"])),
    ("sharing.c", "stores", falsely(&["counters.first", "counters.second"])),
    ("sharing.c", "atomics", falsely(&["atomics.first", "atomics.second"])),
    ("sharing.c", "neighbours", falsely(&["left", "right"])),
    ("sharing.c", "heap", falsely(&["pair.first", "pair.second"])),
    ("sharing.c", "far-apart", falsely(&["wide.first", "wide.last"])),
    ("sharing.c", "mutex-beside", falsely(&["beside.lock", "beside.unrelated"])),
    ("sharing.c", "writer-readers", falsely(&["settings.hits", "settings.limit"])),
    ("sharing.c", "counter", truly(&["total"])),
    ("sharing.c", "mutex", truly(&["guarded.lock"])),
    ("sharing.c", "padded", Answer::Nothing),
    ("sharing.c", "read-only", Answer::Nothing),
    ("sharing.c", "single", Answer::Nothing),
    ("sharing.c", "in-turn", Answer::Nothing),
    ("layout.c", "hot-field", Answer::HotField("struct particle", "mass")),
    ("layout.c", "chase", Answer::HotField("struct node", "next")),
    ("sharing.cpp", "vector", falsely(&["Slot.count"])),
    ("sharing.cpp", "members", falsely(&["Queue.pushed", "Queue.popped"])),
    ("sharing.cpp", "counter", truly(&["Queue.pushed"])),
    ("sharing.cpp", "padded", Answer::Nothing),
    ("sharing.rs", "vec", falsely(&["Slot.count"])),
    ("sharing.rs", "vec-plain", falsely(&["Tally.sum"])),
    ("sharing.rs", "statics", falsely(&["STATS.reads", "STATS.writes"])),
    ("sharing.rs", "counter", truly(&["Slot.count"])),
    ("sharing.rs", "mutex", truly(&[])),
    ("sharing.rs", "padded", Answer::Nothing),
];

/// Builds a workload into a folder, optimised and with debug information.
pub fn build(source: &str, folder: &Path) -> PathBuf {
    let program = folder.join(source.replace('.', "-"));
    let words = match source.rsplit('.').next() {
        Some("c") => "cc -O2 -g -pthread",
        Some("cpp") => "c++ -O2 -g -pthread",
        _ => "rustc --edition 2021 -O -g",
    };
    let mut words = words.split(' ');
    let mut compiler = Command::new(words.next().unwrap());
    compiler.args(words).arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/workloads/memory").join(source));
    let status = compiler.arg("-o").arg(&program).status();
    assert!(status.is_ok_and(|status| status.success()), "this needs {compiler:?} to work");
    program
}

impl Answer {
    /// The command that should find it.
    pub fn command(self) -> &'static str {
        if matches!(self, Self::HotField(..)) { "mem" } else { "c2c" }
    }

    /// Records a run into `perf.data` beside the program, and returns the report if it is wrong.
    pub fn check(self, program: &Path, mode: &str, seconds: &str) -> Result<(), String> {
        let tachy = |args: &[&str]| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_tachy"));
            let output =
                command.arg(self.command()).args(args).current_dir(program.parent().unwrap()).output().unwrap();
            assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8_lossy(&output.stdout).into_owned()
        };
        tachy(&["record", "--software", "-o", "perf.data", "--", program.to_str().unwrap(), mode, seconds]);
        let report: Value = serde_json::from_str(&tachy(&["report", "-i", "perf.data", "--json"])).unwrap();
        let (line, field) = (&report["lines"][0], &report["events"][0]["fields"][0]);
        let is_right = match self {
            Self::First(verdict, names) => {
                line["verdict"] == verdict && names.iter().all(|name| line["variable"].as_str().unwrap().contains(name))
            }
            Self::Nothing => report["lines"].as_array().unwrap().iter().all(|line| line["verdict"] != "false-sharing"),
            Self::HotField(type_name, name) => field["type"] == type_name && field["field"] == name,
        };
        if is_right { Ok(()) } else { Err(tachy(&["report", "-i", "perf.data"])) }
    }
}
