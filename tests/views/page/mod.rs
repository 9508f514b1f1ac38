//! `--html`: the file that is written, and then what a browser makes of it.

mod browser;
mod file;
mod in_browser;

use crate::support::program::{save, stack, start};
use crate::support::recording::{Builder, Saved, event};

const HOSTILE: &str = "</script><img/src=x><svg/onload=console.log(1)>\"';&amp;<!--";

/// Two threads and two events. `app` parses for the first half, and then `worker` evaluates.
fn recording() -> Saved {
    let mut builder = start(Builder::with_events([event("cpu-clock", 0), event("page-faults", 2)]));
    builder.thread(10, 11, "worker");
    let halves = [
        (10, ["main;parse;alloc", "main;parse;alloc", "main;parse;parse;parse;copy", "main;parse", "main"]),
        (11, ["main;eval;alloc", "main;eval;eval", "main;eval;eval", "main;eval;alloc;lock", "main;eval;copy"]),
    ];
    for (tid, paths) in halves {
        for (path, index) in paths.iter().cycle().take(100).zip(0..) {
            let fields = tachy_format::Sample { pid: 10, tid, period: 1000 + index % 3 * 500, ..Default::default() };
            builder.sample_with(&stack(path), fields);
        }
    }
    builder.event = 1;
    builder.time = 1_100_000_000;
    builder.sample(10, 10, &stack("main;lock"));
    save(&builder)
}

/// A function, threads, a host and a tag with names that would be markup, or worse.
fn hostile_recording() -> Saved {
    let mut builder = start(Builder::new());
    let name = tachy_format::record::Comm { pid: 10, tid: 12, name: b"a\n\x1b[31m\xff", is_exec: false };
    builder.thread(10, 11, HOSTILE).record((10, 12), tachy_format::Record::Comm(name));
    builder.sample(10, 11, &stack("main;eval")).sample(10, 12, &stack("main;eval"));
    builder.header.features.hostname = Some(format!("{HOSTILE}\u{202e}"));
    builder.header.features.tags.extend([("asked.command", &format!("run </title>{HOSTILE}")[..])]);
    let saved = save(&builder);
    let path = saved.folder.path().join("kallsyms");
    let symbols = std::fs::read_to_string(&path).unwrap().replace(" eval", &format!(" {HOSTILE}"));
    std::fs::write(path, symbols).unwrap();
    saved
}

/// Has `report` write `page.html` with these flags, and returns it.
#[track_caller]
fn page(saved: &Saved, flags: &str) -> String {
    saved.tachy(&format!("report --kallsyms kallsyms --html page.html {flags}")).success();
    std::fs::read_to_string(saved.folder.path().join("page.html")).unwrap()
}

/// A program of `tests/workloads`, with debug information, as `app` in a new folder.
fn built(source: &str) -> Saved {
    let (saved, source) = (Saved::new(), format!("{}/tests/workloads/{source}", env!("CARGO_MANIFEST_DIR")));
    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-O2", "-g", "-pthread", &source, "-o"]).arg(saved.folder.path().join("app"));
    assert!(compiler.status().unwrap().success());
    saved
}
