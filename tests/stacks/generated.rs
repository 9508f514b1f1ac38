//! Code that is made at run time, and the lists that name it.

use crate::folder::Folder;
use crate::support::{DWARF, Stacks, built};

/// Records a mode of generated.c and removes its list. Returns the stacks and the messages.
fn record(folder: &Folder, mode: &str) -> (Stacks, String) {
    let (_, messages) = folder.recorded(&format!("{DWARF} ./g {mode}"));
    let list = messages.lines().find_map(|line| line.strip_prefix("listed in ")).unwrap();
    _ = std::fs::remove_file(folder.path(list));
    (folder.stacks("perf.data"), messages)
}

#[test]
fn an_address_that_is_used_again_has_each_name_in_its_time() {
    let folder = built();
    // Only a jitdump has times. A map's lines are dated by when they are seen.
    for (mode, least) in [("dump", 1.0), ("map", 0.75), ("renewed", 0.75)] {
        let stacks = record(&folder, mode).0.through("tenant");
        for (caller, name) in [("calls_first", "first tenant"), ("calls_second", "second tenant")] {
            stacks.through(caller).assert_share(least, mode, |frames| frames[0] == name && frames[1] == caller);
        }
    }
}

#[test]
fn names_whose_times_cannot_be_known_are_warned_of() {
    assert!(record(&built(), "buffered").1.contains("several functions for one address"));
}

#[test]
fn a_name_that_is_listed_at_the_exit_has_all_its_samples_in_one_row() {
    let folder = built();
    record(&folder, "late").0.assert_share(0.9, "late", |frames| frames[0] == "late tenant");
    assert_eq!(folder.run("\"$TACHY\" report -g none -s sym").0.matches("late tenant").count(), 1);
}

#[test]
fn code_without_a_list_gets_advice() {
    assert!(record(&built(), "none").1.contains("write /tmp/perf-PID.map or a jitdump file"));
}
