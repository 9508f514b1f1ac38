//! Each view of the real program, in a real terminal.

use std::process::Command;

use super::fixture::{add, builder, usual};
use super::tmux::Tmux;
use crate::support::program::{rename, save};
use crate::support::recording::{Outcome, Saved};

const REPORT: &str = "tachy report --kallsyms kallsyms";

/// Builds one of the project's workloads as `prog`, and records it.
fn recorded(source: &str, command: &str) -> Saved {
    let (saved, source) = (Saved::new(), format!("{}/tests/workloads/{source}", env!("CARGO_MANIFEST_DIR")));
    let flags = ["-O2", "-g", "-pthread", "-fno-omit-frame-pointer", "-o", "prog", &source];
    Outcome::of(Command::new("cc").args(flags).current_dir(saved.folder.path())).success();
    saved.tachy(command).success();
    saved
}

#[test]
#[ignore = "needs tmux"]
fn the_table_and_the_flame_graph() {
    let saved = usual();
    let tmux = Tmux::run(saved.folder.path(), REPORT);
    tmux.shows("cpu-clock: 10 samples").shows("Trust: 11 samples, none lost").shows("60.00% 20.00% app");
    tmux.press("Down +").shows("- calls\n 40.00% alloc\n - called by");
    tmux.press("P").shows("Wrote perf.hist.0").press("P").shows("Wrote perf.hist.1");
    assert!(tmux.file("perf.hist.0").contains("40.00% alloc"));
    tmux.press("C / lock Enter").shows("search `lock`").lacks("main").press("t").shows("2 of 10 samples");
    tmux.press("Escape").shows(": 10 samples").press("Escape").shows("main");
    tmux.press("Tab").shows("page-faults: 1 sample").press("BTab").shows("cpu-clock");
    tmux.press("g").shows("▏main ▏copy").press("Down Right Enter").lacks("main").press("Escape").shows("main");
    tmux.press("/ alloc Enter").shows("found in 50.00%");
    tmux.press("?").shows("zoom into the selected box").press("q i").shows("hostname : host");
    tmux.press("q q q").ends_with(0);
}

#[test]
#[ignore = "needs tmux"]
fn several_recordings_are_browsed_as_one() {
    let saved = usual();
    std::fs::copy(&saved.path, saved.folder.path().join("other")).unwrap();
    let tmux = Tmux::run(saved.folder.path(), &format!("{REPORT} -i perf.data -i other"));
    tmux.shows("perf.data and other cpu-clock: 20 samples").press("Down Down a").shows("Annotation needs a single -i");
    tmux.press("g").shows("▏main ▏copy").press("q q").ends_with(0);
}

#[test]
#[ignore = "needs tmux"]
fn it_follows_the_size_of_the_terminal() {
    let saved = usual();
    let tmux = Tmux::run(saved.folder.path(), REPORT);
    let resize = |width, height| tmux.command(&["resize-window", "-x", width, "-y", height]);
    tmux.shows("main").press("g").shows("▏main");
    resize("200", "50");
    tmux.until("a wider graph", |_| tmux.screen().contains(&format!("{:160}▏copy", "▏main")));
    resize("3", "2");
    tmux.lacks("main");
    resize("40", "10");
    tmux.until("a narrower graph", |_| tmux.screen().contains(&format!("{:32}▏copy", "▏main")));
}

#[test]
#[ignore = "needs tmux"]
fn no_color_leaves_out_colours_and_an_ascii_locale_lines() {
    let saved = usual();
    let flame_graph = |variables: &str| {
        let tmux = Tmux::run(saved.folder.path(), &format!("{variables} {REPORT}"));
        let table = tmux.shows("main").styled_screen();
        table + &tmux.press("g").shows("depth 0").styled_screen()
    };
    assert!(flame_graph("").contains("48;5;"));
    let plain = flame_graph("NO_COLOR=1 LC_ALL=C");
    assert!(!plain.contains("8;5;") && plain.contains("7m") && plain.contains("|main") && plain.is_ascii(), "{plain}");
}

#[test]
#[ignore = "needs tmux"]
fn names_cannot_drive_the_terminal() {
    let mut builder = builder();
    builder.event = 0;
    add(builder.thread(10, 12, "a\n\x1b]2;owned\x07"), 12, &[("main", 1)]);
    let name = tachy_format::record::Comm { pid: 10, tid: 13, name: b"b\xff\x9b", is_exec: false };
    add(builder.record((10, 13), tachy_format::Record::Comm(name)), 13, &[("main", 1)]);
    let saved = save(&builder);
    rename(&saved, ["\x1b[?1049l", "</script>;'\"", "関数", "alloc", "copy", "lock"]);
    let tmux = Tmux::run(saved.folder.path(), REPORT);
    tmux.shows("\\x1b[?1049l").shows("</script>;'\"").shows("[k] 関数").shows("a\\x0a\\x1b]2;").shows("b\u{fffd}");
    tmux.press("Enter").shows("Focus on \\x1b[?1049l").press(">").shows("focus on \\x1b").press("g").shows("▏関数");
    let state = tmux.command(&["display-message", "-p", "#{alternate_on} #{pane_title}"]);
    assert!(state.starts_with('1') && !state.contains("owned"), "{state}");
}

#[test]
#[ignore = "needs tmux"]
fn functions_are_annotated_and_calls_followed() {
    let saved = recorded("split.c", "record -o perf.data -e cpu-clock:u -g ./prog 30000");
    let tmux = Tmux::run(saved.folder.path(), "tachy report");
    tmux.shows("[.] forty")
        .press("/ forty Enter")
        .shows("search `forty`")
        .lacks("main")
        .press("a")
        .shows("thirty(unit);");
    tmux.press("/ <thirty> Enter Enter").shows("thirty prog").shows("┌").shows("split.c:14");
    tmux.press("l").shows("split.c:1").press("s").lacks("split.c").press("t t").shows("Samples");
    tmux.press("P").shows("Wrote thirty.annotation").press("h").shows("the hottest instruction");
    assert!(tmux.file("thirty.annotation").contains("Disassembly of prog"));
    tmux.press("q q").shows("forty prog").press("q").shows("Children");

    let inlined = Tmux::run(saved.folder.path(), "tachy report --inline");
    inlined
        .shows("churn (inlined)")
        .press("/ churn Enter")
        .shows("search `churn`")
        .lacks("main")
        .press("a")
        .shows("sixty prog");

    // Another recording's addresses would be those of other code.
    let stale = Tmux::run(saved.folder.path(), "tachy report");
    stale.shows("[.] forty");
    saved.tachy("record -o perf.data -e cpu-clock:u true").success();
    stale.press("a").shows("perf.data has changed");

    let tmux = Tmux::run(saved.folder.path(), "tachy annotate -i perf.data.old");
    tmux.shows("sixty prog").press("p").shows("of all samples").press(">").shows("thirty prog");
    tmux.press("Escape").shows("Overhead").press("q").ends_with(0);
    Tmux::run(saved.folder.path(), "tachy annotate -i perf.data.old ten").shows("ten prog").press("q").ends_with(0);
    Tmux::run(saved.folder.path(), "tachy annotate -i perf.data.old sixt").ends_with(1).shows("sixty");
}

#[test]
#[ignore = "needs tmux"]
fn a_field_opens_into_its_structure() {
    let saved = recorded("memory/layout.c", "mem record --software -o perf.data ./prog hot-field");
    let tmux = Tmux::run(saved.folder.path(), "tachy report");
    tmux.shows("ESTIMATE").press("M").shows("Memory (estimated)").shows("struct particle.mass");
    // Where the selection starts depends on how many lines of code have samples.
    tmux.press("Home / Offset Enter Down Enter").shows("256 bytes in 4 cache lines");
    tmux.press("Home / layout.c Enter a").shows("weigh prog");
}

#[test]
#[ignore = "needs tmux"]
fn a_contended_line_opens_into_its_fix_from_a_file_or_a_pipe() {
    let saved = recorded("memory/sharing.c", "c2c record --software -o perf.data ./prog globals 1");
    for command in ["tachy report", "tachy report -i - < perf.data"] {
        let tmux = Tmux::run(saved.folder.path(), command);
        tmux.shows("X lines")
            .press("X")
            .shows("Contended cache lines (estimated)")
            .shows("#0 false-sharing: counters.");
        tmux.press("Enter").shows("Fix: These threads want different bytes");
    }
    Tmux::run(saved.folder.path(), "tachy c2c report --tui")
        .shows("#0 false-sharing: counters.")
        .press("q")
        .ends_with(0);
    Tmux::run(saved.folder.path(), "tachy mem report --tui").shows("Memory (estimated)").press("q").ends_with(0);
    saved.tachy("mem report --html page.html").success();
    assert!(std::fs::read_to_string(saved.folder.path().join("page.html")).unwrap().contains("<script"));
}

#[test]
#[ignore = "needs tmux"]
fn top_is_the_same_view_and_ends_with_its_target() {
    let saved = recorded("split.c", "--version");
    let tmux = Tmux::run(saved.folder.path(), "./prog 1000000000000 & echo $! > pid; tachy top -d 0.2 -p $!");
    tmux.shows("live").shows("Hz").shows("[.] sixty").press("/ sixty Enter a").shows("sixty prog");
    Outcome::of(Command::new("sh").args(["-c", "kill $(cat pid)"]).current_dir(saved.folder.path())).success();
    tmux.shows("what was watched has ended").ends_with(0).assert_given_back();
}
