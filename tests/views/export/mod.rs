//! `export`, and merging recordings.

#[allow(clippy::duplicate_mod)]
#[path = "../page/browser.rs"]
mod browser;
mod consumers;
mod formats;
mod in_browser;
mod merging;

use serde_json::Value;
use tachy_format::record::Comm;
use tachy_format::{Record, Sample};

use crate::support::program::{save, stack, start};
use crate::support::recording::{Builder, Saved, event};

const HOSTILE: &str = "</script><svg/onload=console.log(1)>]]>\"';&amp;<!--";
/// How a thread's name with a new line, an escape and a byte that is no UTF-8 is shown.
const GARBLED: &str = "a\\x0a\\x1b[31m\u{fffd}";
const PATHS: [&str; 7] = [
    "main;parse;alloc",
    "main;parse;parse;parse;copy",
    "main;eval;alloc;lock",
    "main;eval;eval",
    "main;eval;parse;eval;parse;alloc",
    "main;eval;copy",
    "main",
];

/// Three threads of two processes with unequal periods, and one sample of a second event.
fn samples(count: usize) -> Builder {
    let mut builder = start(Builder::with_events([event("cpu-clock", 0), event("page-faults:u", 2)]));
    builder.thread(10, 11, "a worker").thread(20, 20, "other");
    for (index, path) in PATHS.iter().cycle().take(count).enumerate() {
        let (pid, tid) = [(10, 10), (10, 11), (20, 20)][index % 3];
        builder.cpu = index as u32 % 2;
        builder.sample_with(&stack(path), Sample { pid, tid, period: 1000 << (index % 4), ..Sample::default() });
    }
    builder.event = 1;
    builder.sample(10, 10, &stack("main;lock")).event = 0;
    builder
}

/// A function, threads, a host and a tag whose names are syntax in one format or another.
fn hostile() -> Saved {
    let mut builder = start(Builder::new());
    let garbled = Comm { pid: 10, tid: 12, name: b"a\n\x1b[31m\xff", is_exec: false };
    builder.thread(10, 11, HOSTILE).record((10, 12), Record::Comm(garbled)).thread(10, 13, "# \u{ffff}");
    builder.sample(10, 11, &stack("main;eval")).sample(10, 12, &stack("main;eval"));
    builder.mapping(10, "/nowhere/lib 7", 0x1000..0x2000, 0).mapping(10, "//anon", 0x3000..0x4000, 0);
    builder.sample(10, 13, &[0x1800]).sample(10, 13, &[0x3800]);
    builder.header.features.hostname = Some(HOSTILE.into());
    builder.header.features.tags.set("tag.note", HOSTILE);
    let saved = save(&builder);
    let symbols = read(&saved, "kallsyms").replace(" eval", &format!(" {HOSTILE}"));
    std::fs::write(saved.folder.path().join("kallsyms"), symbols).unwrap();
    saved
}

fn read(saved: &Saved, name: &str) -> String {
    std::fs::read_to_string(saved.folder.path().join(name)).unwrap()
}

/// Saves another recording in the same folder.
fn add(saved: &Saved, name: &str, builder: &Builder) {
    std::fs::write(saved.folder.path().join(name), builder.file().bytes()).unwrap();
}

#[track_caller]
fn export(saved: &Saved, args: &str) -> String {
    saved.tachy(&format!("export --kallsyms kallsyms {args}")).success()
}

#[track_caller]
fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// What `report` says of the first event.
#[track_caller]
fn report(saved: &Saved, args: &str) -> Value {
    json(&saved.tachy(&format!("report --kallsyms kallsyms --json -g none {args}")).success())["events"][0].take()
}

/// Each folded stack and its weight.
fn folded(text: &str) -> Vec<(String, u64)> {
    let parts = text.lines().map(|line| line.rsplit_once(' ').unwrap());
    parts.map(|(stack, weight)| (stack.into(), weight.parse().unwrap())).collect()
}

fn sum(stacks: &[(String, u64)]) -> u64 {
    stacks.iter().map(|(_, weight)| weight).sum()
}

/// Flags that `export` and `report` share.
const SHARED_FLAGS: [&str; 12] = [
    "",
    "--comms other",
    "--tid 11 --cpu 1",
    "--time 1.02,1.05",
    "-S eval",
    "-S alloc --no-children",
    "--symbol-filter ars",
    "--max-stack 2",
    "--fold-recursion",
    "--focus eval",
    "--collapse alloc,lock -S alloc --no-children",
    "--group-by library",
];
