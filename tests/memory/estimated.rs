//! Estimates of real programs whose answers are known.

use crate::answers::{Answer, CASES, build};
use crate::built::{json, rows, squeezed};
use crate::support::recording::Saved;

/// Each test keeps two CPUs busy, so they take turns.
static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());

/// A planted fault may be missed once, on a busy machine. A wrong accusation is never excused.
fn check_all(source: &str) -> Saved {
    let (saved, _turn) = (Saved::new(), TURN.lock());
    let program = build(source, saved.folder.path());
    for (_, mode, answer) in CASES.iter().filter(|(own, ..)| *own == source) {
        let first = answer.check(&program, mode, "0.3");
        let result = if matches!(answer, Answer::Nothing) {
            first
        } else {
            first.or_else(|_| answer.check(&program, mode, "1.5"))
        };
        result.unwrap_or_else(|report| panic!("{source} {mode} should give {answer:?}:\n{report}"));
    }
    saved
}

#[test]
fn sharing_in_c() {
    check_all("sharing.c");
}

#[test]
fn sharing_in_rust() {
    check_all("sharing.rs");
}

#[test]
#[ignore = "needs a C++ compiler"]
fn sharing_in_cpp() {
    check_all("sharing.cpp");
}

#[test]
fn the_hot_field_comes_first_in_every_view() {
    // The last recording is of the chase.
    let saved = check_all("layout.c");
    let first = rows(&saved.tachy("mem report --sort type,typeoff").success()).remove(0);
    assert!(first.ends_with("struct node struct node +0x8 (next)"), "{first}");
    let code = &json(&saved, "mem report --json")["events"][0]["code"][0];
    assert!(code["srcline"].as_str().unwrap().starts_with("layout.c:"), "{code}");
    let layout = squeezed(&saved.tachy("mem report --layout node").success());
    assert!(layout.contains("128 bytes in 2 cache lines") && layout.contains(" 8 8 next struct node *"), "{layout}");
}
